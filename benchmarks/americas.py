"""AmericasNLP 2021 from Spanish, beside the published scores: python benchmarks/americas.py FOLDER [hfmt's options]

FOLDER has a data file for each language, such as gn.toml with pair = ["gn", "es"] and the task's train, dev and test.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from hfmt.data.text import read_lines
from hfmt.evaluation.texts import Texts

LANGUAGES = ["aym", "bzd", "cni", "gn", "nah", "shp", "tar"]
MINUTES_A_LANGUAGE = 8
CREDIT = "The published rows are from Helsinki-NLP/americasnlp2021-st (results.md), all trained on GPUs."
# Dev chrF, in the order of LANGUAGES.
PUBLISHED = {
    "Helsinki, one pair": [23.2, 11.3, 19.5, 23.8, 20.7, 18.7, 14.3],
    "Helsinki, ten languages (model A)": [22.3, 20.3, 22.2, 24.7, 24.2, 15.8, 16.2],
    "Helsinki's winner, with more data (B+FT150)": [32.4, 23.8, 26.8, 31.1, 27.3, 31.7, 19.0],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mode", choices=["alone", "joint"], default="alone", help="a model each, or one for all")
    parser.add_argument("--languages", default=",".join(LANGUAGES), help="with commas")
    parser.add_argument("--minutes", type=float, help=f"of each run; by default {MINUTES_A_LANGUAGE} a language")
    parser.add_argument("--out", type=Path, help="a new folder to keep the runs and their report in")
    own, options = parser.parse_known_args()
    languages = own.languages.split(",")
    if missing := [lang for lang in languages if not (own.folder / f"{lang}.toml").is_file()]:
        parser.error(f"{own.folder} has no {missing[0]}.toml")
    if own.out and own.out.exists():
        parser.error(f"{own.out} exists, and what is cached there would take no time")

    seconds = []
    with tempfile.TemporaryDirectory() as temporary:
        out = own.out or Path(temporary)
        for group in [languages] if own.mode == "joint" else [[lang] for lang in languages]:
            minutes = own.minutes or MINUTES_A_LANGUAGE * len(group)
            data = [word for lang in group for word in ("--data", str(own.folder / f"{lang}.toml"))]
            seconds.append(
                train([*data, "--direction", "es-all", "--minutes", str(minutes), "--out", str(out), *options])
            )
        results = json.loads((out / "results.json").read_text(encoding="utf-8"))
        rows = own_rows(results, out, languages)

    published = {
        f"{name}: dev chrF": [dict(zip(LANGUAGES, scores, strict=True)).get(lang) for lang in languages]
        for name, scores in PUBLISHED.items()
    }
    times = {"Wall time, s": seconds} if own.mode == "alone" else {}
    print(f"| | {' | '.join(languages)} | Mean |\n|---|{'--:|' * (len(languages) + 1)}")
    for group, digits in ((published, 1), (rows, 2), (times, 0)):
        for name, values in group.items():
            print(table_row(name, values, digits))
    print(f"\nMode {own.mode}: {sum(seconds):,.0f} s in all, on {results[0]['hardware']}. {CREDIT}")
    print("A length is that of the translations over that of the references.")


def train(options: list[str]) -> float:
    """Its wall time. What it says goes to stderr, so that stdout has only the table."""
    started = time.perf_counter()
    if subprocess.run([sys.executable, "-m", "hfmt", "train", *options], stdout=sys.stderr).returncode:
        sys.exit(1)
    return time.perf_counter() - started


def own_rows(results: list[dict[str, Any]], out: Path, languages: list[str]) -> dict[str, list[float | None]]:
    """Means over the seeds, if there are several."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in results:
        figures = {
            "chrF": row["chrf"],
            "length in characters": length_in_characters(row, out),
            "length in tokens": row["length_ratio"],
        }
        for name, figure in figures.items():
            found[f"hfmt {row['recipe']}: {row['split']} {name}"][row["target_lang"]].append(figure)
    return {
        name: [fmean(by_language[lang]) if lang in by_language else None for lang in languages]
        for name, by_language in found.items()
    }


def length_in_characters(row: dict[str, Any], out: Path) -> float:
    """Without spaces, as chrF reads the lines."""
    texts = Texts(*(read_lines(out / row[role]) for role in Texts._fields)).scored()
    written, wanted = (len("".join(" ".join(lines).split())) for lines in (texts.hypotheses, texts.references))
    return written / wanted


def table_row(name: str, values: Sequence[float | None], digits: int) -> str:
    known = [value for value in values if value is not None]
    mean = fmean(known) if len(known) == len(values) else None
    return f"| {name} | {' | '.join('' if one is None else f'{one:.{digits}f}' for one in (*values, mean))} |"


if __name__ == "__main__":
    main()
