"""The order of the report: languages by systems, an index, a section for each study, and how to read them."""

from pathlib import Path
from typing import Any

from hfmt.evaluation.names import SIGNATURE_KEYS, TITLES
from hfmt.evaluation.results import OUTSIDE, RESULTS
from hfmt.evaluation.significance import RESAMPLES
from hfmt.report import comparison_blocks, paper, run_blocks, score_blocks, starts
from hfmt.report.cache import ReportCache
from hfmt.report.comparison import Comparison
from hfmt.report.document import Block, Group, Page, Paragraph, Section, Table, Text
from hfmt.report.ownership import LAST_HEADING
from hfmt.report.studies import StudyResults, checked_results, group_studies
from hfmt.report.translations import Translations, add_uncertainty

DEMO_NOTE = "The demo corpus is generated. Its scores show that the pipeline works, not which method suits real text."
GLOSSARY = {
    "Scores": "Means over seeds, with their sample standard deviation (sd). BLEU and chrF are sacreBLEU's, on cased, "
    "detokenised text. BERTScore is F1 with idf weights.",
    "Metric": "The first score of a table is the one by which its runs chose, and by which dev chooses the best.",
    "95% CI": f"How far the score moves when the scored lines are resampled {RESAMPLES:,} times, averaged over seeds. "
    "It says nothing of how much another seed would differ.",
    "Gain": "The difference from the baseline: multilingual if it was run, else bilingual, else untuned.",
    "p": "The paired bootstrap test against the baseline's run with the same seed, or else its lowest seed. "
    "With several seeds the largest p is shown. A difference is marked when every seed agrees with "
    f"p < {score_blocks.SIGNIFICANCE}. There is no correction for the number of recipes.",
    "Steps, epochs": "Updates, and passes over the low-resource pair, in all of a recipe's rounds.",
    "Length": "Tokens in the translations for each token in the references.",
}


def build_page(out: Path, rows: list[dict[str, Any]], outside: list[dict[str, Any]], cache: ReportCache) -> Page:
    studies, translations = group_studies(rows, out / RESULTS), Translations(out)
    sections = []
    for number, study in enumerate(studies, start=1):
        add_uncertainty(study.contests(), translations, cache)
        title = f"{study.setup.data}, {study.setup.preset} preset"
        title = f"Study {number}: {title}" if len(studies) > 1 else title
        sections.append(Section(f"study-{number}", title, _facts(study), _blocks(study, translations, cache)))
    if len(studies) > 1:
        sections.insert(0, _index(studies, sections))
    comparison, exported = Comparison(studies, checked_results(outside, out / OUTSIDE)), {}
    if comparison.adds_to_the_studies:
        add_uncertainty(comparison.contests(), translations, cache)
        sections.insert(0, comparison_blocks.section(comparison))
        exported = comparison_blocks.files(comparison)
    sections = starts.sections(comparison) + sections
    if translations.problems:
        note = Paragraph("Intervals, tests and samples that need these files are left out.", "notice")
        files = Table("", ["File", "Problem"], list(translations.problems.items()), numbers_from=2)
        sections.append(Section("problems", "Files that could not be used", [], [note, files]))
    glossary = Table("", ["Term", "Meaning"], list(GLOSSARY.items()), numbers_from=2)
    return Page([*sections, Section("terms", LAST_HEADING, [], [glossary])], not translations.problems, exported)


def _blocks(study: StudyResults, translations: Translations, cache: ReportCache) -> list[Block]:
    reported = {
        direction: scores
        for direction, cells in study.leading_cells.items()
        if (scores := paper.paper_scores(next(iter(cells.values())).first, translations))
    }
    notes = [DEMO_NOTE] if study.setup.builtin == "demo" else []
    notes += dict.fromkeys(caveat for result in study.results for caveat in result.caveats)
    if reported:
        compared = [cell.first for direction in reported for cell in study.cells(direction).values()]
        notes.append(paper.comparability(compared))
    trained = run_blocks.models(study)
    return [
        score_blocks.headlines(study),
        *(Paragraph(note, "notice") for note in notes),
        *score_blocks.overview(study, reported, cache),
        *score_blocks.confidence(study),
        *score_blocks.paper_tables(study, reported),
        *score_blocks.bertscore_figures(study, cache),
        *run_blocks.curves(trained, cache),
        *run_blocks.data_mix(trained),
        *run_blocks.time_by_stage(study),
        *run_blocks.samples(study, translations),
        _provenance(study),
    ]


def _facts(study: StudyResults) -> list[str]:
    setup = study.setup
    seeds = sorted({result.seed for result in study.results})
    facts = [f"{', '.join(sorted([setup.pair[0], *setup.trained_with]))} ↔ {setup.pair[1]}"] if setup.pair else []
    facts += [f"related: {', '.join(setup.related)}"] if setup.related else []
    facts.append(f"seed{'s' if len(seeds) > 1 else ''} {', '.join(map(str, seeds))}")
    return facts + _settings(study) + sorted({result.hardware for result in study.results if result.hardware})


def _settings(study: StudyResults) -> list[str]:
    """What tells apart two studies with one title."""
    setup, settings = study.setup, study.settings
    if setup.data_key:
        settings.append(f"data hash {setup.data_key[:8]}")
    return settings + sorted({f"monolingual hash {one.mono_key[:8]}" for one in study.results if one.mono_key})


def _index(studies: list[StudyResults], sections: list[Section]) -> Section:
    rows: list[list[str | Text]] = []
    for study, section in zip(studies, sections, strict=True):
        name = Text(section.title, ", ".join(_settings(study)), link=section.anchor)
        for place, (direction, cells) in enumerate(study.leading_cells.items()):
            best = study.ranked(direction)[0]
            recipe = Text(best.recipe, best.first.method_key[:8], "name")
            scored_on = f"{study.splits[0]} {best.first.set or 'unknown'}"
            score = Text(f"{best.score(study.metric):.2f}", TITLES[study.metric])
            rows.append([name if place == 0 else "", str(direction), recipe, scored_on, score, str(len(cells))])
    note = (
        "Runs that differ in their text, preset, settings or recipe's code are separate studies. "
        "Two scores compare only if they are on the same set."
    )
    table = Table("", ["Study", "Direction", "Best on dev", "Set", "Score", "Recipes"], rows, numbers_from=4)
    return Section("studies", "Studies", [], [Paragraph(note), table])


def _provenance(study: StudyResults) -> Group:
    signatures = {
        (TITLES[metric], result.target_lang, signature): None
        for metric, field in SIGNATURE_KEYS.items()
        for result in study.results
        if (signature := getattr(result, field))
    }
    folders = {(run.recipe, str(run.languages), str(run.seed), run.model): None for run in study.results if run.model}
    tables = [
        Table("Signatures", ["Metric", "Language", "Signature"], list(signatures), numbers_from=3),
        Table("Models", ["Recipe", "Direction", "Seed", "Folder"], list(folders), numbers_from=4),
    ]
    return Group([table for table in tables if table.rows], "Signatures and model folders")
