"""OUT/outside.json: the scores of other systems' translations, on the sets that the runs in OUT were scored on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hfmt.data.text import read_lines
from hfmt.errors import HfmtError
from hfmt.evaluation.results import OUTSIDE, Result, add_results, read_results
from hfmt.evaluation.scoring import score
from hfmt.evaluation.texts import Texts, folder_for, keep_texts

_LONGEST_NAME = 48
# What an outside system's row takes over from the result whose set it is scored on.
_ABOUT_THE_SET = {"direction", "source_lang", "target_lang", "split", "set", "pair", "metric"}


def score_outside(
    name: str, files: Mapping[str, Path], split: str | None, results: Sequence[Result], out: Path
) -> list[dict[str, Any]]:
    """Score and record a system's file for each direction. Nothing is recorded unless all can be scored."""
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise HfmtError(f"{name!r} cannot be a system's name. Give up to {_LONGEST_NAME} characters on one line.")
    if not files:
        raise HfmtError("There is nothing to add: give a file for at least one direction.")
    results = [result for result in results if result.references and result.sources]
    if not results:
        raise HfmtError(f"{out} has no results, so no references. Train there first, or name the run's folder.")
    read_results(out, OUTSIDE)
    found = [_set_answered_by(path, direction, split, results, out) for direction, path in files.items()]
    rows = [_row(name, like, texts, out) for like, texts in found]
    add_results(out, rows, OUTSIDE)
    return rows


def _set_answered_by(
    path: Path, direction: str, split: str | None, results: Sequence[Result], out: Path
) -> tuple[Result, Texts]:
    """The newest result on the one set that has a line for each of the file's, and the file beside that set."""
    directions = list(dict.fromkeys(result.direction for result in results))
    if direction not in directions:
        raise HfmtError(f"{out} has no results for {direction!r}. It has {', '.join(directions)}.")
    newest = {(one.split, one.scored_on): one for one in results if one.direction == direction}
    hypotheses = read_lines(path)
    sets = [(one, read_lines(out / str(one.references))) for one in newest.values()]
    fitting = [
        (one, lines) for one, lines in sets if len(lines) == len(hypotheses) and split in (None, one.split, one.set)
    ]
    if len(fitting) != 1:
        listed = ", ".join(f"{one.split} {one.set or 'unknown'} has {len(lines):,}" for one, lines in sets)
        advice = "Give --split with dev, test or a set's hash." if fitting else "Line N must answer line N."
        fits = "more than one set" if fitting else f"no {split} set" if split else "no set"
        raise HfmtError(f"{path} has {len(hypotheses):,} lines, and fits {fits} of {direction} ({listed}). {advice}")
    like, references = fitting[0]
    return like, Texts(read_lines(out / str(like.sources)), references, hypotheses)


def _row(name: str, like: Result, texts: Texts, out: Path) -> dict[str, Any]:
    _, references, hypotheses = texts.scored()
    return Result(
        recipe=name,
        preset="",
        seed=0,
        caveats=[],
        data_key=like.scored_on,
        **like.model_dump(include=_ABOUT_THE_SET),
        **score(hypotheses, references, lang=like.target_lang),
        **keep_texts(out, folder_for(name, like.direction, texts), like.split, texts._asdict()),
    ).as_row()
