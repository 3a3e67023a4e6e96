"""Scoring files of translations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hfmt.data.text import iter_lines, read_lines
from hfmt.errors import HfmtError
from hfmt.evaluation.scoring import score


def score_files(
    hypotheses: Sequence[Path], references: Sequence[Path], *, lang: str, bertscore: bool
) -> list[dict[str, Any]]:
    """A row for each file. With several, it also has intervals and the significance against the first."""
    first, *others = references
    wanted = sum(1 for _ in iter_lines(first))
    for path in (*others, *hypotheses):
        if (found := sum(1 for _ in iter_lines(path))) != wanted:
            raise HfmtError(f"{path} has {found:,} lines but {first} has {wanted:,}. Line N must answer line N.")
    rows = [{"system": str(path)} for path in hypotheses]
    if len(hypotheses) == 1 or bertscore:
        for row, path in zip(rows, hypotheses, strict=True):
            row |= score(iter_lines(path), map(iter_lines, references), lang=lang, bertscore=bertscore)
    if len(hypotheses) > 1:
        from hfmt.evaluation.significance import compare

        comparison = compare(list(map(read_lines, hypotheses)), map(read_lines, references), lang=lang)
        for row, compared in zip(rows, comparison, strict=True):
            row |= compared
    return rows
