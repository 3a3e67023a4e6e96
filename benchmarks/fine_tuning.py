"""What a timed fine-tuning gains over its start, and whether the card's snippet gives hfmt's text.

python benchmarks/fine_tuning.py DATA.toml --init google-t5/t5-small --direction en-de --minutes 5
"""

import argparse
import contextlib
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hfmt
from hfmt.data.sentences import split_sentences
from hfmt.data.text import read_lines
from hfmt.evaluation.results import read_results

COMPARED_LINES = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--out", type=Path, help="a new folder; a temporary one by default")
    options, others = parser.parse_known_args()
    out, started = options.out or Path(tempfile.mkdtemp()), time.monotonic()
    subprocess.run([sys.executable, "-m", "hfmt", "train", "--data", options.data, "--out", out, *others], check=True)
    print(f"\nThe run took {time.monotonic() - started:.0f} s.")

    tests = {(row["recipe"], row["direction"]): row for row in read_results(out) if row["split"] == "test"}
    for (recipe, direction), row in tests.items():
        if recipe != "best":
            continue
        source, target, names = row["source_lang"], row["target_lang"], {}
        if start := tests.get(("untuned", direction)):
            print(
                f"{direction}: test chrF {start['chrf']:.2f} to {row['chrf']:.2f}, {row['chrf'] - start['chrf']:+.2f}"
            )
        # The snippet takes one sentence at a time.
        lines = [line for line in read_lines(out / row["sources"]) if len(split_sentences(line, source)) == 1]
        lines, card = lines[:COMPARED_LINES], Path(row["model"], "README.md").read_text(encoding="utf-8")
        with contextlib.chdir(row["model"]):
            exec(re.search(r"```python\n(.*?)```", card, re.S)[1], names)
        ours = hfmt.Translator(row["model"], safeguards=False).translate(lines, source, target)
        same = sum(names["translate"](line, direction) == own for line, own in zip(lines, ours, strict=True))
        print(f"{direction}: plain transformers gives the same text for {same} of {len(lines)} sentences")


if __name__ == "__main__":
    main()
