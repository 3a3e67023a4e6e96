"""Time each command on one line and on many: python benchmarks/commands.py MODEL [--lines 1000000]

MODEL is a model of the demo, whose sentences are the input.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import hfmt
from hfmt.data.datafile import load_data


def timed(folder: Path, *command: object) -> str:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "hfmt", *map(str, command)], cwd=folder, check=True, capture_output=True)
    return f"{time.perf_counter() - started:7.2f} s"


def write_inputs(folder: Path, lines: int) -> None:
    """Two sentences a line, so that lines differ."""
    pairs = load_data("demo", with_mono=False).train[:]
    chosen = np.random.default_rng(0).integers(len(pairs["source"]), size=(lines, 2)).tolist()
    for lang, side in (("az", pairs["source"]), ("en", pairs["target"])):
        text = "".join(f"{side[first][:-1]}, {side[second]}\n" for first, second in chosen)
        (folder / f"{lines}.{lang}").write_text(text, encoding="utf-8")


def parse_options(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model")
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--translated-lines", type=int, default=10_000)
    return parser.parse_args()


def main() -> None:
    options = parse_options(__doc__)
    model = hfmt.Translator(options.model).folder.absolute()
    pair, many, translated = ("--pair", "az", "en"), options.lines, options.translated_lines
    sized = {
        "score": (lambda n: ("score", f"{n}.en", "--ref", f"{n}.en", "--lang", "en"), 1, many),
        "pairs": (lambda n: ("pairs", n, *pair), 1, many),
        "check": (lambda n: ("check", n, *pair), 200, many),
        "train --dry-run": (lambda n: ("train", "--dry-run", "--data", n, *pair), 200, many),
        "translate": (lambda n: ("translate", model, f"{n}.az"), 1, translated),
        "evaluate": (lambda n: ("evaluate", model, n, *pair), 1, 200),
    }
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for lines in {1, 200, many, translated}:
            write_inputs(folder, lines)
        for command in (["--help"], ["recipes"], ["models"], ["fetch", "demo", "demo"], ["export", model, "exported"]):
            print(f"{command[0]:16}{timed(folder, *command)}", flush=True)
        for name, (command, *sizes) in sized.items():
            print(f"{name:16}" + "".join(f"{timed(folder, *command(n))} for {n:<10,}" for n in sizes), flush=True)


if __name__ == "__main__":
    main()
