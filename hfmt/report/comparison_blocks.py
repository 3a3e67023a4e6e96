"""The table of languages by systems, for the page and as files."""

from collections import Counter
from itertools import groupby
from statistics import fmean

from hfmt.evaluation.names import TITLES
from hfmt.report import exports
from hfmt.report.cache import TABLE_STEM, TABLES
from hfmt.report.comparison import Column, Comparison, ScoredSet
from hfmt.report.document import Block, Paragraph, Section, Table, Text
from hfmt.report.score_blocks import NOTHING, marked, p_text

TITLE = "Languages by systems"


def section(comparison: Comparison) -> Section:
    note = (
        "A row's scores are all on the same lines. Bold marks its best system on dev, and each other one is tested "
        f"against that: ▲ and ▼ mark a significant gain and loss. {TABLES}/ has these tables as CSV and LaTeX."
    )
    blocks: list[Block] = [Paragraph(note), *(_table(comparison, split) for split in comparison.splits)]
    for column in comparison.columns:
        caveats = dict.fromkeys(caveat for result in column.results for caveat in result.caveats)
        blocks += [Paragraph(f"{comparison.label(column)}: {caveat}", "notice") for caveat in caveats]
    return Section("systems", TITLE, [], blocks)


def files(comparison: Comparison) -> dict[str, str]:
    """The text of each, by its path."""
    return {
        f"{TABLES}/{TABLE_STEM}.{split}.{suffix}": write(_table(comparison, split))
        for split in comparison.splits
        # A split's name comes from a file, and must not lead out of the folder.
        if split.isalnum()
        for suffix, write in (("csv", exports.as_csv), ("tex", exports.as_latex))
    }


def _table(comparison: Comparison, split: str) -> Table:
    sets = comparison.sets(split)
    columns = [column for column in comparison.columns if not column.cells.keys().isdisjoint(sets)]
    sets_of = Counter(scored.direction for scored in sets)
    rows = []
    for way, group in groupby(sets, comparison.way):
        alike = list(group)
        for scored in alike:
            label = scored.direction.label + (f", set {scored.key[:8]}" if sets_of[scored.direction] > 1 else "")
            rows.append([Text(label), *(_score(comparison, column, scored) for column in columns)])
        if len(alike) > 1 and all(sets_of[scored.direction] == 1 for scored in alike):
            rows.append([Text(f"Mean {way}", style="strong"), *(_mean(comparison, one, alike) for one in columns)])
    headings = [Text(comparison.label(column), _origin(column), "system") for column in columns]
    return Table(f"{TITLES[comparison.metric]} on {split}", [Text("Direction"), *headings], rows)


def _score(comparison: Comparison, column: Column, scored: ScoredSet) -> Text:
    if column not in comparison.scored_on(scored):
        return NOTHING
    cell, leader = column.cells[scored], comparison.leader(scored)
    text = marked(cell, leader.cells[scored] if leader else None, comparison.metric)
    if column is leader:
        text.style = "strong"
    elif (p_value := cell.p_value(comparison.metric)) is not None:
        text.note = ", ".join(filter(None, [text.note, p_text(p_value)]))
    return text


def _mean(comparison: Comparison, column: Column, sets: list[ScoredSet]) -> Text:
    """A mean over fewer languages would not compare with the others."""
    if not all(column in comparison.scored_on(scored) for scored in sets):
        return NOTHING
    mean = fmean(column.cells[scored].score(comparison.metric) for scored in sets)
    return Text(f"{mean:.2f}", number=mean)


def _origin(column: Column) -> str:
    if not column.studies:
        return "outside"
    return f"{'studies' if len(column.studies) > 1 else 'study'} {', '.join(map(str, column.studies))}"
