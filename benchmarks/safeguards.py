"""What the safeguards keep, cost and foretell: python benchmarks/safeguards.py MODEL PAIRS... --pair az en

Each source of pairs is translated both ways, without the safeguards and with them. A number or a name counts if source
and reference both have it. A name is a word with a capital that is not its sentence's first.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable

import regex

import hfmt
from hfmt.data.spans import find_spans
from hfmt.decoding.loops import has_loop
from hfmt.evaluation.confidence import check_confidence

NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
NAME = regex.compile(r"(?<=[\p{L}\d,] )\p{Lu}[\p{L}\p{M}]+")
WORD = regex.compile(r"[\p{L}\p{M}]+")


def kept(sources: list[str], references: list[str], outputs: list[str], wanted: Callable, found: Callable) -> str:
    shared = [
        set(wanted(source)) & set(found(reference)) for source, reference in zip(sources, references, strict=True)
    ]
    count = sum(len(items & set(found(output))) for items, output in zip(shared, outputs, strict=True))
    return f"{count}/{sum(map(len, shared))}"


def spans_of(line: str) -> Counter[str]:
    return Counter(span[0] for span in find_spans(line))


def describe(sources: list[str], references: list[str], outputs: list[str], lang: str) -> str:
    scores, lines = hfmt.score(outputs, references, lang=lang), list(zip(sources, outputs, strict=True))
    with_spans = [spans_of(source) == spans_of(output) for source, output in lines if spans_of(source)]
    return (
        f"BLEU {scores['bleu']:5.2f}  chrF {scores['chrf']:5.2f}  length {scores['length_ratio']:.2f}"
        f"  numbers {kept(sources, references, outputs, NUMBER.findall, NUMBER.findall)}"
        f"  names {kept(sources, references, outputs, NAME.findall, WORD.findall)}"
        f"  spans {sum(with_spans)}/{len(with_spans)}"
        f"  loops {sum(has_loop(output) and not has_loop(source) for source, output in lines)}"
    )


def measure(model: str, sources: list[str], references: list[str], direction: tuple[str, str]) -> None:
    for safeguards in (False, True):
        translator = hfmt.Translator(model, safeguards=safeguards)
        translator.translate(sources[:8], *direction)
        started = time.perf_counter()
        outputs = translator.translate(sources, *direction)
        seconds = time.perf_counter() - started
        described = describe(sources, references, outputs, direction[1])
        print(f"  {'on ' if safeguards else 'off'} {seconds:5.1f} s  {described}")
    started = time.perf_counter()
    assessed = translator.assess(sources, *direction)
    print(f"  assessed in {time.perf_counter() - started:.1f} s")
    if translator.calibration(translator.direction(*direction)):
        check = check_confidence([line.confidence or 0 for line in assessed], outputs, references)
        print("  " + ", ".join(f"{name} {value:.2f}" for name, value in check))
    print(
        "  " + ", ".join(f"{flag} {count}" for flag, count in Counter(f for one in assessed for f in one.flags).items())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("pairs", nargs="+")
    parser.add_argument("--pair", nargs=2, required=True)
    options = parser.parse_args()
    for name in options.pairs:
        rows, (first, second) = hfmt.load_parallel(name, *options.pair)[:], options.pair
        for direction, sides in (((first, second), ("source", "target")), ((second, first), ("target", "source"))):
            print(f"{name}, {' to '.join(direction)}", flush=True)
            measure(options.model, *(rows[side] for side in sides), direction)


if __name__ == "__main__":
    main()
