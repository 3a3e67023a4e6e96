"""The command that translates."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hfmt.cli.options import Engine, Hub, Model
from hfmt.model.hub import DEFAULT


def translate(
    model: Model,
    file: Annotated[Path | None, Argument(help="One sentence or paragraph a line.  [default: standard input]")] = None,
    source: Annotated[str | None, Option("--from", metavar="LANG")] = None,
    target: Annotated[str | None, Option("--to", metavar="LANG")] = None,
    hub: Hub = Path(DEFAULT),
    output: Annotated[Path | None, Option("--output", "-o", help="Written whole or not at all.")] = None,
    beam: Annotated[int | None, Option(help="The beam size.  [default: the model's]")] = None,
    n_best: Annotated[
        int | None, Option(help="Give this many candidates with scores, as one JSON list a line.")
    ] = None,
    sample: Annotated[bool, Option("--sample", help="Sample instead of searching.")] = False,
    temperature: Annotated[float | None, Option(help="Sample at this temperature.  [default: 1]")] = None,
    seed: Annotated[int, Option(help="For sampling.")] = 0,
    engine: Engine = "torch",
    precision: Annotated[str, Option(help="auto, float32 or bfloat16.")] = "auto",
) -> None:
    """Translate text. Line N of the output answers line N of the input."""
    from hfmt.decoding.streaming import translate_stream
    from hfmt.decoding.translator import Translator
    from hfmt.files import open_output

    translator = Translator(model, hub, precision=precision, engine=engine)
    temperature = 1.0 if sample and temperature is None else temperature
    search = translator.search(source, target, beam, 1 if n_best is None else n_best, temperature)
    with ExitStack() as files:
        destination = files.enter_context(open_output(output, file)) if output else sys.stdout.buffer
        for block in translate_stream(
            translator, sys.stdin.buffer if file in (None, Path("-")) else file, search, seed
        ):
            for found in block:
                scored = [{"text": candidate.text, "score": round(candidate.score, 4)} for candidate in found]
                destination.write(
                    (json.dumps(scored, ensure_ascii=False) if n_best else found[0].text).encode() + b"\n"
                )
            destination.flush()
