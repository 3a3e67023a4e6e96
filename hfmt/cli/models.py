"""The commands over published models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hfmt.cli.options import Hub, Model
from hfmt.errors import HfmtError
from hfmt.model import hub as local_hub
from hfmt.model.folder import INFO, ModelInfo
from hfmt.terminal import console, table


def models(hub: Hub = Path(local_hub.DEFAULT)) -> None:
    """List the published models, each one's newest revision first."""
    rows, problems = [], []
    for name in local_hub.names(hub):
        try:
            rows += _revisions(hub, name)
        except HfmtError as error:
            # One unreadable model must not hide the others.
            problems.append(str(error))
    headings = ["Name", "Revision", "Published (UTC)", "Directions", "test BLEU"]
    if rows or not problems:
        console().print(table(headings, rows) if rows else f"The hub {hub} has no models.")
    if problems:
        raise HfmtError("\n".join(problems))


def _revisions(hub: Path, name: str) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for entry in reversed(local_hub.revisions(hub / name)):
        folder = hub / name / entry["revision"]
        if (folder / INFO).is_file():
            directions = ", ".join("-".join(direction) for direction in ModelInfo.load(folder).directions)
            tested = [row for row in entry["scores"] if row["split"] == "test"]
            bleu = ", ".join(f"{row['direction']} {row['bleu']:.2f}" for row in tested)
            rows.append((name, entry["revision"], entry["published"][:16].replace("T", " "), directions, bleu))
    return rows


def export(
    model: Model,
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    hub: Hub = Path(local_hub.DEFAULT),
    int8: Annotated[bool, Option("--int8", help="Store the weights in 8 bits.")] = False,
) -> None:
    """Convert a model for CTranslate2."""
    found = local_hub.resolve(model, hub)
    if not (found / INFO).is_file():
        raise HfmtError(f"{model} is not a model that hfmt trained. CTranslate2 has its own converter for others.")
    from hfmt.decoding import ctranslate

    ctranslate.export(found, folder, int8=int8)
    print(folder)
