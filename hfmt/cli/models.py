"""The commands over published models."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from hfmt.cli.options import Hub, Model
from hfmt.errors import HfmtError
from hfmt.evaluation.names import TITLES, UNSTATED_METRIC, key_of
from hfmt.model import hub as local_hub
from hfmt.model.folder import INFO, ModelInfo
from hfmt.terminal import console, table

_UNKNOWN, _DOUBTED = "unknown", "?"


class _Row(NamedTuple):
    name: str
    revision: str
    published: str
    directions: str
    steps: str
    test_set: str
    scores: str


def models(hub: Hub = Path(local_hub.DEFAULT)) -> None:
    """List the published models, with the revision that each name means first."""
    rows, problems = [], []
    for name in local_hub.names(hub):
        try:
            rows += _revisions(hub, name)
        except HfmtError as error:
            # One unreadable model must not hide the others.
            problems.append(str(error))
    sets = {row.test_set for row in rows} - {""}
    notes = ["Scores compare only on the same test set."] if len(sets) > 1 or _UNKNOWN in sets else []
    if any(_DOUBTED in row.scores for row in rows):
        notes.append(f"{_DOUBTED} marks a score that cannot be vouched for. The run's report says why.")
    headings = ["Name", "Revision", "Published (UTC)", "Directions", "Steps", "Test set", "Test scores"]
    if rows or not problems:
        console().print(table(headings, rows) if rows else f"The hub {hub} has no models.")
    for note in notes:
        console().print(note, style="dim", soft_wrap=True)
    if problems:
        raise HfmtError("\n".join(problems))


def _revisions(hub: Path, name: str) -> list[_Row]:
    """A row for each test set of each revision."""
    rows = []
    for entry in reversed(local_hub.revisions(hub / name)):
        folder = hub / name / entry["revision"]
        if (folder / INFO).is_file():
            directions = ", ".join(direction.label for direction in ModelInfo.load(folder).directions)
            about = (name, entry["revision"], entry["published"][:16].replace("T", " "), directions)
            by_set: dict[str, list[dict[str, Any]]] = {}
            for score in (score for score in entry["scores"] if score["split"] == "test"):
                by_set.setdefault(score.get("set", _UNKNOWN), []).append(score)
            scored = [
                _Row(*about, _steps(scores[0]), test_set, _leading(scores)) for test_set, scores in by_set.items()
            ]
            rows += scored or [_Row(*about, "", "", "")]
    return rows


def _steps(score: dict[str, Any]) -> str:
    return f"{score['steps']:,}" if "steps" in score else ""


def _leading(scores: list[dict[str, Any]]) -> str:
    def describe(score: dict[str, Any]) -> str:
        key = key_of(score.get("metric", UNSTATED_METRIC))
        return f"{score['direction']} {score[key]:.2f} {TITLES[key]}"

    listed = ", ".join(map(describe, scores))
    # A score from before caveats were recorded has not been checked for any.
    return f"{listed} {_DOUBTED}" if any(score.get("caveats", True) for score in scores) else listed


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
