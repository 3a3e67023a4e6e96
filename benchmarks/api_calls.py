"""Time each function of the API on one line and on many: python benchmarks/api_calls.py MODEL [--lines 1000000]

MODEL is a model of the demo. Imports and compiling are not counted: commands.py has those.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from commands import parse_options, write_inputs

import hfmt


def time_calls(model: hfmt.Translator, folder: Path, lines: int, translated: int) -> dict[str, str]:
    times = {}

    def timed(function: Callable[..., Any], *arguments: Any, rows: int = lines, **options: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments, **options)
        times[function.__name__] = f"{time.perf_counter() - started:8.3f} s for {rows:<10,}"
        return result

    folder.mkdir()
    write_inputs(folder, lines)
    cached = {"out": folder, "quiet": True}
    pairs = timed(hfmt.load_parallel, folder / str(lines), "az", "en")
    text = timed(hfmt.load_monolingual, folder / f"{lines}.en", "en")
    few = text.select(range(min(translated, len(text))))
    timed(hfmt.mix, [pairs, pairs.select([0])], temperature=5)
    timed(hfmt.learn_vocabulary, pairs, 300)
    timed(hfmt.tokenize, pairs, model)
    timed(hfmt.score, pairs["target"], pairs["target"], lang="en")
    timed(model.translate, few["text"], "en", "az", rows=len(few))
    timed(hfmt.back_translate, model, few, "az", rows=len(few), **cached)
    # One step, so that the time is that of everything around the steps.
    trained = timed(hfmt.train, pairs, init=model, settings={"steps": 1, "batch_tokens": 1024}, **cached)
    timed(hfmt.publish, trained, folder / "hub", "model")
    return times


def main() -> None:
    options = parse_options(__doc__)
    model = hfmt.Translator(options.model)
    with tempfile.TemporaryDirectory() as temporary:
        sizes = {"warm-up": 2, "few": 1, "many": options.lines}
        _, few, many = (
            time_calls(model, Path(temporary, name), sizes[name], options.translated_lines) for name in sizes
        )
    for name in few:
        print(f"{name:18}{few[name]}{many[name]}")


if __name__ == "__main__":
    main()
