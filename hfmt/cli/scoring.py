"""The commands that score and report."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hfmt.cli.options import Bertscore, Columns, Engine, Hub, Json, Model, Out, Pair
from hfmt.errors import HfmtError
from hfmt.evaluation.names import SIGNATURE_KEYS, TITLES
from hfmt.model.hub import DEFAULT
from hfmt.terminal import console, table


def score(
    hypotheses: Annotated[
        list[Path], Argument(metavar="HYP...", help="With several, each is tested against the first.")
    ],
    ref: Annotated[list[Path], Option(help="The references, line by line. Repeat it for several translations.")],
    lang: Annotated[str, Option(help="The language of the translations.")],
    bertscore: Bertscore = False,
    as_json: Json = False,
) -> None:
    """Score translations with BLEU, chrF and chrF++."""
    from hfmt.evaluation.files import score_files

    rows = score_files(hypotheses, ref, lang=lang, bertscore=bertscore)
    _show(rows, "system", as_json)


def evaluate(
    model: Model,
    path: Annotated[str, Argument(help="Pairs, in any format that hfmt reads.")],
    pair: Pair,
    columns: Columns = None,
    hub: Hub = Path(DEFAULT),
    engine: Engine = "torch",
    bertscore: Bertscore = False,
    as_json: Json = False,
) -> None:
    """Score a model on a file of pairs, in each of the two directions that it knows."""
    from hfmt.data.loading import load_parallel
    from hfmt.decoding.translator import Translator
    from hfmt.evaluation.models import doubts, score_model
    from hfmt.model import hardware

    translator, pairs = Translator(model, hub, engine=engine), load_parallel(path, *pair, columns=columns)
    warnings = doubts(translator, pairs, path)
    for warning in (*hardware.notices(), *warnings):
        console(stderr=True).print(f"Warning: {warning}", style="yellow", soft_wrap=True)
    rows = score_model(translator, pairs, bertscore=bertscore)
    _show([row | {"warnings": warnings} for row in rows], "direction", as_json)


def report(out: Out = Path("runs")) -> None:
    """Write the HTML and Markdown report on a run's folder."""
    from hfmt.report import write_report

    print(write_report(out))


def add(
    name: Annotated[str, Argument(help="What the report calls the system.")],
    outputs: Annotated[list[str], Argument(metavar="DIRECTION=FILE...", help="Its translations, as in es-gn=dev.gn.")],
    split: Annotated[
        str | None, Option(help="dev, test or a set's hash, if the number of lines does not tell.")
    ] = None,
    out: Annotated[Path, Option(help="The folder of the runs to compare with.")] = Path("runs"),
    as_json: Json = False,
) -> None:
    """Score an outside system's translations, and set them beside a folder's runs in its report."""
    files: dict[str, str] = {}
    for output in outputs:
        direction, _, path = output.partition("=")
        if not path or direction in files:
            raise HfmtError(f"Give each direction once, with its file, as in es-gn=dev.gn, not {output!r}.")
        files[direction] = path
    from hfmt.report import add_system, write_report

    rows = add_system(name, files, out, split)
    _show(rows if as_json else [row | {"set": f"{row['direction']} {row['split']}"} for row in rows], "set", as_json)
    if not as_json:
        print(f"Report: {write_report(out)}")


def _show(rows: Sequence[dict[str, Any]], name: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(rows[0] if name == "system" and len(rows) == 1 else rows, indent=1, ensure_ascii=False))
        return

    def cell(row: dict[str, Any], metric: str) -> str:
        interval, chance = row.get(f"{metric}_ci"), row.get(f"{metric}_p")
        return (
            f"{row[metric]:.2f}"
            + (f" ± {interval:.2f}" if interval is not None else "")
            + (f" (p = {chance:.3f})" if chance else "")
        )

    metrics, screen = [metric for metric in TITLES if metric in rows[0]], console()
    cells = [[row[name], *(cell(row, metric) for metric in metrics)] for row in rows]
    screen.print(table([name.capitalize(), *(TITLES[metric] for metric in metrics)], cells))
    for line in dict.fromkeys(
        f"{TITLES[metric]}: {row[key]}" for metric, key in SIGNATURE_KEYS.items() for row in rows if key in row
    ):
        screen.print(line, style="dim", soft_wrap=True)
