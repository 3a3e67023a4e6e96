"""The section that sets a pretrained model as it was, fine-tuned, and a model from random weights side by side."""

import math

from hfmt.evaluation.names import TITLES, UNTUNED
from hfmt.evaluation.results import Result
from hfmt.report.comparison import Column, Comparison, ScoredSet
from hfmt.report.document import Block, Paragraph, Section, Table, Text

AS_IT_WAS, FINE_TUNED, RANDOM, DISTILLED = "As it was", "Fine-tuned", "From random weights", "Distilled"
_IF_ABSENT = {
    AS_IT_WAS: Text("–", "it lacks this direction, or was not run", "muted"),
    FINE_TUNED: Text("not run", "--init", "muted"),
    RANDOM: Text("not run", "--recipe scratch", "muted"),
    DISTILLED: Text("not run", "--recipe distill", "muted"),
}


def sections(comparison: Comparison) -> list[Section]:
    """None unless a run has used a pretrained model."""
    results = [result for column in comparison.columns for result in column.results]
    bases = dict.fromkeys(base for result in results for base in (result.base, result.teacher) if base)
    if not bases:
        return []
    starts = [start for start in _IF_ABSENT if start != DISTILLED or any(result.teacher for result in results)]
    note = "Each score is that of the best such system on dev, and bold marks the best of all on dev."
    blocks: list[Block] = [Paragraph(note)]
    for split in comparison.splits:
        rows = [_row(comparison, scored, starts) for scored in comparison.sets(split) if _has_base(comparison, scored)]
        blocks += [Table(f"{TITLES[comparison.metric]} on {split}", ["Direction", *starts], rows)] if rows else []
    caveats = dict.fromkeys(filter(None, (result.pretraining_caveat for result in results)))
    blocks += [Paragraph(caveat, "notice") for caveat in caveats]
    described = [[base.name, base.revision, base.family, base.terms] for base in bases]
    blocks.append(Table("Pretrained models", ["Model", "Revision", "Family", "Terms"], described, numbers_from=4))
    return [Section("starts", "Pretrained or from random weights", [], blocks)]


def _has_base(comparison: Comparison, scored: ScoredSet) -> bool:
    return any(_start(column.cells[scored].first) != RANDOM for column in comparison.scored_on(scored))


def _row(comparison: Comparison, scored: ScoredSet, starts: list[str]) -> list[Text]:
    def on_dev(column: Column) -> float:
        cells = (cell for one, cell in column.cells.items() if (one.direction, one.split) == (scored.direction, "dev"))
        return next((cell.score(comparison.metric) for cell in cells if cell.values(comparison.metric)), -math.inf)

    ranked = sorted((column for column in comparison.scored_on(scored) if column.studies), key=on_dev, reverse=True)
    best: dict[str, Text] = {}
    for column in ranked:
        cell = column.cells[scored]
        score, base = cell.score(comparison.metric), cell.first.base or cell.first.teacher
        note = ", ".join([cell.recipe, *([base.short_name] if base else [])])
        best.setdefault(_start(cell.first), Text(f"{score:.2f}", note, "" if best else "strong", number=score))
    return [Text(str(scored.direction)), *(best.get(start, _IF_ABSENT[start]) for start in starts)]


def _start(result: Result) -> str:
    if result.base:
        return AS_IT_WAS if result.recipe == UNTUNED else FINE_TUNED
    return DISTILLED if result.teacher else RANDOM
