"""The blocks about how a study's models came to be: curves, data, time, and what they wrote."""

import math
from collections import defaultdict
from dataclasses import dataclass

from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.evaluation.results import MixEntry, Result, StageTime
from hfmt.report import figures
from hfmt.report.cache import ReportCache
from hfmt.report.document import Block, Figure, Group, Heading, Paragraph, Table, Text
from hfmt.report.looks import recipe_rank
from hfmt.report.studies import StudyResults
from hfmt.report.translations import Translations

SAMPLES, SAMPLED_RECIPES = 3, 2
SAMPLE_CHARACTERS = range(30, 200)
SHARES = {"pair": "The pair", "related": "Other real text", "synthetic": "Synthetic"}
SHARE_OF_KIND = {
    Kind.REAL: "pair",
    **dict.fromkeys([Kind.RELATED, Kind.RESPELT, Kind.MONOLINGUAL], "related"),
    **dict.fromkeys([Kind.FRAGMENTS, Kind.BACK_TRANSLATED, Kind.SELF_TRAINED], "synthetic"),
}
STAGE_KINDS = {
    "vocabulary": "Learning the vocabulary",
    "train": "Training",
    "translate": "Translating",
    "transform": "Transforming data",
    "tune": "Tuning",
    "score": "Scoring",
}


@dataclass
class Trained:
    """A trained model, with one of its rows and every direction that it was scored in."""

    result: Result
    directions: list[Direction]

    @property
    def served(self) -> str:
        sources, targets = (list(dict.fromkeys(side)) for side in zip(*self.directions, strict=True))
        if set(sources).isdisjoint(targets):
            return f"{', '.join(sources)} → {', '.join(targets)}"
        partner = (self.result.pair or self.directions[0])[1]
        return f"{', '.join(lang for lang in dict.fromkeys(sources + targets) if lang != partner)} ↔ {partner}"


def models(study: StudyResults) -> list[Trained]:
    """The lowest seed's model for each recipe and direction. One that serves both directions is listed once."""
    found: list[Trained] = []
    for direction in study.directions:
        cells = {recipe: cell for split in study.splits[::-1] for recipe, cell in study.cells(direction, split).items()}
        for result in (cell.first for cell in cells.values()):
            if twin := next((model for model in found if _same_training(model.result, result)), None):
                twin.directions.append(direction)
            else:
                found.append(Trained(result, [direction]))
    return sorted(found, key=lambda model: recipe_rank(model.result.recipe))


def _same_training(one: Result, other: Result) -> bool:
    return (one.recipe, one.mix, one.curve) == (other.recipe, other.mix, other.curve)


def curves(trained: list[Trained], cache: ReportCache) -> list[Block]:
    panels: dict[str, dict[str, list[figures.Point]]] = defaultdict(dict)
    for model in trained:
        for loss, name in {"train_loss": "training loss", "dev_loss": "dev loss"}.items():
            values = [(float(point.step), getattr(point, loss)) for point in model.result.curve]
            if points := [(step, value) for step, value in values if value is not None and math.isfinite(value)]:
                panels[f"{model.served}, {name}"][model.result.recipe] = points
    if not panels:
        return []
    caption = "The lowest seed of each recipe. Each training loss is measured on that recipe's own data."
    return [Heading("Learning curves"), Figure(caption, *cache.figure(figures.learning_curves, list(panels.items())))]


def data_mix(trained: list[Trained]) -> list[Block]:
    trained = [model for model in trained if _examples(model.result.mix)]
    if not trained:
        return []
    largest = max(_examples(model.result.mix) for model in trained)
    rows: list[list[str | Text]] = []
    details = []
    for model in trained:
        result, total = model.result, _examples(model.result.mix)
        amounts = {
            share: _examples([one for one in result.mix if SHARE_OF_KIND[one.kind] == share]) for share in SHARES
        }
        bar = Text("", bar={kind: amount / largest for kind, amount in amounts.items()})
        counts = [f"{amount:,.0f}" for amount in (*amounts.values(), total)]
        rows.append([Text(result.recipe, style="name"), model.served, bar, *counts])
        columns = ["Corpus", "Languages", "Made by", "Rows", "Repeat", "Share"]
        corpora = [_corpus_row(corpus, total) for corpus in result.mix]
        details.append(Table(f"{result.recipe}, {model.served}", columns, corpora, numbers_from=3))
    key = [Text(name, style=f"key {kind}") for kind, name in SHARES.items()]
    summary = Table("Examples in one pass, repeats included", ["Recipe", "Model", "", *key, "Total"], rows, 3)
    return [Heading("What each model trained on"), summary, Group(details, "Every corpus of every model")]


def _examples(corpora: list[MixEntry]) -> float:
    return sum(corpus.examples for corpus in corpora)


def _corpus_row(corpus: MixEntry, total: float) -> list[str | Text]:
    languages = str(Direction(corpus.source_lang, corpus.target_lang))
    maker = corpus.made_by or Text(corpus.kind, style="muted")
    repeat = f"×{round(corpus.repeat, 2):g}"
    return [corpus.origin, languages, maker, f"{corpus.rows:,}", repeat, f"{corpus.examples / total:.1%}"]


def time_by_stage(study: StudyResults) -> list[Block]:
    stages = {stage.key: stage for result in study.results for stage in result.stages}.values()
    if not stages:
        return []
    by_kind: dict[str, list[StageTime]] = defaultdict(list)
    for stage in stages:
        by_kind[STAGE_KINDS.get(stage.kind, stage.kind)].append(stage)
    seconds = {kind: sum(stage.seconds for stage in members) for kind, members in by_kind.items()}
    total = sum(seconds.values())
    rows: list[list[str | Text]] = []
    for kind in sorted(seconds, key=lambda kind: -seconds[kind]):
        share = seconds[kind] / total if total else 0
        rows.append(
            [kind, Text("", bar={"time": share}), str(len(by_kind[kind])), duration(seconds[kind]), f"{share:.0%}"]
        )
    each = [[stage.label, stage.kind, duration(stage.seconds)] for stage in sorted(stages, key=lambda s: -s.seconds)]
    title = f"{duration(total)} in all, with a stage that recipes share counted once"
    return [
        Heading("Time by stage"),
        Table(title, ["Work", "", "Stages", "Time", "Share"], rows, numbers_from=2),
        Group([Table("", ["Stage", "Kind", "Time"], each, numbers_from=2)], "Every stage, longest first"),
    ]


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    if seconds < 3599.5:
        return "{} min {:02} s".format(*divmod(round(seconds), 60))
    return "{} h {:02} min".format(*divmod(round(seconds / 60), 60))


def samples(study: StudyResults, translations: Translations) -> list[Block]:
    tables: list[tuple[int, Table]] = []
    for direction in study.leading_cells:
        ranked = study.ranked(direction)
        shown = [cell.first for cell in [*ranked[:SAMPLED_RECIPES], study.baseline(direction)] if cell]
        sources, references = translations.sources(shown[0]), translations.references(shown[0])
        outputs = {
            result.recipe: lines
            for result in shown
            if (lines := translations.hypotheses(result)) and translations.references(result) == references
        }
        if not outputs or len(sources) != len(references):
            continue
        for place, line in enumerate(_sample_lines(references)):
            rows = [[Text("Reference", style="muted"), Text(references[line], style="sentence")]]
            for recipe, lines in outputs.items():
                rows.append([Text(recipe, style="name"), Text(lines[line], style="sentence")])
            columns = [Text("Source"), Text(sources[line], style="sentence")]
            tables.append((place, Table(f"{direction}, scored line {line + 1:,}", columns, rows, numbers_from=2)))
    if not tables:
        return []
    note = "The best recipes on dev and the baseline, on lines chosen by position and length, not by score."
    side_by_side = [table for _, table in sorted(tables, key=lambda entry: entry[0])]
    return [Heading("Sample translations"), Paragraph(note), Group(side_by_side)]


def _sample_lines(references: list[str]) -> list[int]:
    lines = [number for number, line in enumerate(references) if len(line) in SAMPLE_CHARACTERS]
    if len(lines) < SAMPLES:
        lines = list(range(len(references)))
    return sorted({lines[(2 * part + 1) * len(lines) // (2 * SAMPLES)] for part in range(SAMPLES)})
