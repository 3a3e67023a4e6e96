"""The commands that read data and train nothing."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hfmt.cli.options import Columns, MaybePair, MonoSize, Pair
from hfmt.terminal import console, printable, table


def check(
    data: Annotated[list[str], Argument(help="As for `hfmt train --data`.")],
    pair: MaybePair = None,
    columns: Columns = None,
    mono_size: MonoSize = None,
) -> None:
    """Show what would be trained on, what is dropped and why, and which recipes can run."""
    from hfmt.data.datafile import load_joint
    from hfmt.pipeline import advice, checks
    from hfmt.pipeline.plan import what_is_missing
    from hfmt.pipeline.study import Study
    from hfmt.settings import validate

    loaded, screen = load_joint(data, pair=pair, columns=columns, mono_size=mono_size), console()
    rows = [(r.name, f"{r.read:,}", f"{r.kept:,}", r.describe_drops()) for r in loaded.reports]
    screen.print(table(["Corpus", "Read", "Kept", "Left out"], rows, (1, 2)))
    for report in loaded.reports:
        if report.paragraphs:
            screen.print(f"\n{report.describe_splits()}", soft_wrap=True)
        for reason, examples in report.examples.items():
            if examples:
                screen.print(f"\n{report.name}, {reason}:", style="bold")
                screen.print("\n".join(f"  {printable(example)}" for example in examples), soft_wrap=True)
    for warning in (*loaded.warnings, *loaded.caveats):
        screen.print(f"\nWarning: {warning}", style="yellow", soft_wrap=True)
    study = Study(loaded, Path(), "tuned", validate(loaded.settings), 1, loaded.directions())
    checks.check_enough_pairs(loaded)
    if too_long := checks.count_too_long(loaded, study.settings):
        screen.print(f"\nTraining leaves out {too_long:,} more pairs, as over {study.settings.max_length} tokens.")
    by_need: dict[str | None, list[str]] = {}
    for recipe, missing in what_is_missing(study).items():
        by_need.setdefault(missing, []).append(recipe)
    screen.print()
    for missing, names in by_need.items():
        screen.print(
            f"{', '.join(names)}: would need {missing}" if missing else f"Can run: {', '.join(names)}", soft_wrap=True
        )
    options = [word for one in data for word in ("--data", one)]
    options += [*(["--pair", *pair] if pair else []), *(["--columns", *columns] if columns else [])]
    if hint := advice.about_nllb(loaded, options):
        screen.print(f"\n{hint}", soft_wrap=True)


def pairs(
    path: Annotated[str, Argument(help="A file, a prefix of two files, a saved Dataset or a Hub dataset.")],
    pair: Pair,
    columns: Columns = None,
    detokenize: Annotated[bool, Option("--detokenize", help="Undo Moses tokenisation.")] = False,
) -> None:
    """Print the pairs as hfmt reads them, as JSON Lines."""
    from hfmt.data.loading import load_parallel

    quote = json.JSONEncoder(ensure_ascii=False).encode
    for block in load_parallel(path, *pair, columns=columns, detokenize=detokenize).iter(10_000):
        sides = zip(block["source"], block["target"], strict=True)
        sys.stdout.buffer.write(
            "".join(f'{{"source": {quote(one)}, "target": {quote(other)}}}\n' for one, other in sides).encode()
        )
    sys.stdout.buffer.flush()


def fetch(
    data: Annotated[str, Argument(help="ted, ted:gl+pt or demo.")],
    folder: Annotated[Path, Argument(metavar="DIR")],
    mono_size: MonoSize = None,
) -> None:
    """Save built-in data as plain files with their data file, for machines with no network."""
    from hfmt.data.builtin import fetch as fetching

    print(fetching.fetch(data, folder, mono_size))
