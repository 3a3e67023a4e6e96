"""The blocks about a study's scores: headlines, the overview, the paper's tables and its two figures."""

from statistics import StatisticsError, correlation

from hfmt.data.direction import Direction
from hfmt.evaluation.names import TITLES, led_by
from hfmt.report import figures, paper
from hfmt.report.cache import ReportCache
from hfmt.report.document import Block, Figure, Group, Heading, Headline, Headlines, Paragraph, Table, Text
from hfmt.report.looks import recipe_rank
from hfmt.report.studies import Cell, StudyResults

SIGNIFICANCE = 0.05
NOTHING = Text("–", style="muted")
# The paper's BLEU by direction and recipe, for the directions whose references are the paper's.
PaperScores = dict[Direction, dict[str, float]]


def headlines(study: StudyResults) -> Headlines:
    cards, metric = [], study.metric
    for direction, cells in study.leading_cells.items():
        best, baseline = study.ranked(direction)[0], study.baseline(direction)
        detail = f"from {best.recipe}"
        if len(cells) > 1 and study.cells(direction, "dev"):
            detail += " (the best on dev)"
        if baseline and baseline is not best:
            detail += f", {best.score(metric) - baseline.score(metric):+.2f} over {baseline.recipe}"
            if (p_value := best.p_value(metric)) is not None:
                detail += f" ({p_text(p_value)})"
        label = f"{direction}, {study.splits[0]} {TITLES[metric]}"
        cards.append(Headline(label, f"{best.score(metric):.2f}", detail))
    return Headlines(cards)


def overview(study: StudyResults, reported: PaperScores, cache: ReportCache) -> list[Block]:
    panels, metric = [], study.metric
    # The paper reports BLEU alone.
    drawn = reported if metric == "bleu" else {}
    for direction, cells in study.leading_cells.items():
        theirs = drawn.get(direction, {})
        bars = {
            name: figures.Bar(cell.score(metric), cell.mean(f"{metric}_ci"), theirs.get(name))
            for name, cell in cells.items()
        }
        panels.append((str(direction), bars))
    caption = f"{TITLES[metric]} on the {study.splits[0]} set. Lines are 95% confidence intervals."
    caption += " Diamonds are the paper's scores." if drawn else ""
    blocks: list[Block] = [Heading("All recipes"), Figure(caption, *cache.figure(figures.score_bars, panels))]
    for split in study.splits:
        leads = split == study.splits[0]
        tables = [
            _overview_table(study, direction, split, reported.get(direction, {}) if leads else {})
            for direction in study.directions
            if study.cells(direction, split)
        ]
        blocks += tables if leads else [Group(tables, f"Scores on the {split} set")]
    return blocks


def _overview_table(study: StudyResults, direction: Direction, split: str, theirs: dict[str, float]) -> Table:
    cells, baseline = study.cells(direction, split), study.baseline(direction, split)
    winners = [cell.recipe for cell in study.ranked(direction)[:1] if len(cells) > 1]
    compared = led_by(study.setup.metric)

    def row(recipe: str, cell: Cell) -> dict[str, Text]:
        made = {"Recipe": Text(recipe, cell.first.description, "name")}
        for key in dict.fromkeys([*compared, *TITLES]):
            leads = key == study.metric
            made[TITLES[key]] = _mean(cell, key, "strong" if leads and recipe in winners else "")
            made |= {"95% CI": _interval(cell, key)} if leads else {}
            made |= {"Paper": _reported(theirs, recipe)} if key == "bleu" else {}
            made |= {f"{TITLES[key]} gain": _gain(cell, baseline, key)} if key in compared else {}
        return made | {
            "Length": NOTHING if (ratio := cell.mean("length_ratio")) is None else Text(f"{ratio:.2f}"),
            "Steps": _count(cell, "steps"),
            "Epochs": _count(cell, "epochs"),
            "Seeds": Text(str(len(cell.results))),
        }

    rows = [row(recipe, cell) for recipe, cell in cells.items()]
    columns = [column for column in rows[0] if any(row[column] is not NOTHING for row in rows)]
    return Table(f"{direction}, {split}", columns, [[row[column] for column in columns] for row in rows])


def confidence(study: StudyResults) -> list[Block]:
    rows: list[list[str | Text]] = []
    for direction in study.directions:
        for recipe, cell in study.cells(direction, "test").items():
            if check := cell.first.confidence:
                spearman = NOTHING if check.spearman is None else f"{check.spearman:.2f}"
                means = (
                    check.mean_confidence,
                    check.mean_chrf,
                    check.chrf_of_lowest_quarter,
                    check.chrf_of_highest_quarter,
                )
                rows.append([Text(recipe, style="name"), str(direction), spearman, *(f"{mean:.1f}" for mean in means)])
    if not rows:
        return []
    note = (
        "A line's confidence is the chrF that the model expects of it. It was fitted on dev, and stands here beside "
        "each test line's true chrF, for the lowest seed."
    )
    columns = ["Recipe", "Direction", "Spearman", "Expected", "True", "Least sure quarter", "Surest quarter"]
    return [Heading("How well confidence held"), Paragraph(note), Table("Sentence chrF", columns, rows, numbers_from=2)]


def paper_tables(study: StudyResults, reported: PaperScores) -> list[Block]:
    ran = {recipe for cells in study.leading_cells.values() for recipe in cells}
    columns = [Text("Recipe")]
    for direction in study.leading_cells:
        columns += [Text(str(direction)), *([Text("Paper")] if direction in reported else [])]
    tables = []
    for number, table in enumerate(paper.TABLES, start=1):
        if ran.isdisjoint(table.recipes):
            continue
        rows = []
        for recipe in sorted(table.for_comparison + table.recipes, key=recipe_rank):
            row = [Text(recipe, style="name")]
            for direction, cells in study.leading_cells.items():
                row.append(marked(cells.get(recipe), study.baseline(direction), "bleu"))
                row += [_reported(reported[direction], recipe)] if direction in reported else []
            rows.append(row)
        tables.append(Table(f"Table {number}. {table.title}", columns, rows))
    if not tables:
        return []
    key = f"BLEU on the {study.splits[0]} set. ▲ and ▼ mark a significant gain and loss against our baseline recipe."
    return [Heading("The paper's tables"), Paragraph(key), Group(tables)]


def bertscore_figures(study: StudyResults, cache: ReportCache) -> list[Block]:
    panels: figures.PointPanels = []
    correlations = []
    for direction, cells in study.leading_cells.items():
        points = {}
        for recipe, cell in cells.items():
            if (bertscore := cell.mean("bertscore")) is not None:
                points[recipe] = (cell.score("bleu"), bertscore)
        if points:
            title = f"Figure {len(panels) + 1}. {direction}"
            panels.append((title, {recipe: [point] for recipe, point in points.items()}))
            correlations += [f"{value:.2f} for {direction}" for value in _pearson(list(points.values()))]
    if not panels:
        return []
    caption = "Each point is a recipe."
    caption += f" Pearson's r is {' and '.join(correlations)}." if correlations else ""
    return [
        Heading("Figures 1 and 2. BERTScore against BLEU"),
        Figure(caption, *cache.figure(figures.bertscore_against_bleu, panels)),
    ]


def _pearson(points: list[figures.Point]) -> list[float]:
    """The correlation, or nothing where it means nothing: two points always lie on a line."""
    try:
        return [correlation([x for x, _ in points], [y for _, y in points])] if len(points) > 2 else []
    except StatisticsError:
        return []


def _mean(cell: Cell, name: str, style: str = "") -> Text:
    mean, spread = cell.mean(name), cell.spread(name)
    if mean is None:
        return NOTHING
    return Text(f"{mean:.2f}", "" if spread is None else f"sd {spread:.2f}", style, number=mean)


def _count(cell: Cell, name: str) -> Text:
    """A range, where a time limit gave the seeds different lengths."""
    values = cell.values(name)
    ends = dict.fromkeys(f"{round(end, 1):,.10g}" for end in (min(values), max(values))) if values else {}
    return Text("–".join(ends)) if ends else NOTHING


def _interval(cell: Cell, name: str) -> Text:
    interval = cell.mean(f"{name}_ci")
    return NOTHING if interval is None else Text(f"±{interval:.2f}", style="muted")


def _reported(theirs: dict[str, float], recipe: str) -> Text:
    return Text(f"{theirs[recipe]:.2f}", style="muted") if recipe in theirs else NOTHING


def _gain(cell: Cell, baseline: Cell | None, name: str) -> Text:
    if baseline is None:
        return NOTHING
    if cell is baseline:
        return Text("baseline", style="muted")
    p_value = cell.p_value(name)
    gain = f"{_difference(cell, baseline, name):+.2f}".replace("-", "−")
    return Text(gain, "" if p_value is None else p_text(p_value), _verdict(cell, baseline, name))


def marked(cell: Cell | None, baseline: Cell | None, name: str) -> Text:
    if cell is None:
        return Text("not run", style="muted")
    verdict = _verdict(cell, baseline, name) if baseline else ""
    text = _mean(cell, name, verdict)
    text.text = {"gain": "▲ ", "loss": "▼ ", "": ""}[verdict] + text.text
    return text


def _verdict(cell: Cell, baseline: Cell, name: str) -> str:
    """`gain` or `loss` if every seed differs significantly from the baseline, and in the same direction."""
    p_value = cell.p_value(name)
    if p_value is None or p_value >= SIGNIFICANCE:
        return ""
    ahead = {getattr(run, name) > getattr(baseline.run_with_seed(run.seed), name) for run in cell.results}
    if ahead != {_difference(cell, baseline, name) > 0}:
        return ""
    return "gain" if ahead == {True} else "loss"


def _difference(cell: Cell, baseline: Cell, name: str) -> float:
    return (cell.mean(name) or 0) - (baseline.mean(name) or 0)


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
