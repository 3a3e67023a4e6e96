"""The text files that results point to, and the confidence intervals and p-values that come from them."""

from collections import defaultdict
from pathlib import Path

from hfmt.data.text import read_lines
from hfmt.errors import HfmtError
from hfmt.evaluation.report.cache import ReportCache, digest
from hfmt.evaluation.report.studies import Cell, Result, Study
from hfmt.evaluation.significance import compare

UNCERTAINTY = ("bleu_ci", "bleu_p", "chrf_ci", "chrf_p")


class Translations:
    """Reads each file once. One that is lost costs the report a detail, noted in `problems`, and not the report."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._lines: dict[str, list[str]] = {}
        self.problems: dict[str, str] = {}

    def lines(self, name: str | None) -> list[str]:
        if name is None:
            return []
        if name not in self._lines:
            try:
                self._lines[name] = read_lines(self._out / name)
            except HfmtError:
                self._lines[name] = []
                self.problems[name] = "It is missing or cannot be read."
        return self._lines[name]

    def hypotheses(self, result: Result) -> list[str]:
        """A row's translations, or none unless there is one for each reference."""
        hypotheses, references = self.lines(result.hypotheses), self.lines(result.references)
        if result.hypotheses and references and len(hypotheses) != len(references):
            problem = f"It has {len(hypotheses):,} lines for {len(references):,} references."
            self.problems.setdefault(result.hypotheses, problem)
        return hypotheses if len(hypotheses) == len(references) else []


def add_uncertainty(study: Study, translations: Translations, cache: ReportCache) -> None:
    """Fill in each row's intervals, and its p-values against the baseline."""
    batches: dict[tuple[str, str | None, str | None], list[Result]] = defaultdict(list)
    for result in study.results:
        if translations.hypotheses(result):
            rival = _rival(result, study.baseline(result.direction, result.split), translations)
            batches[result.target_lang, result.references, rival.hypotheses if rival else None].append(result)
    for (lang, reference_file, baseline_file), results in batches.items():
        references, baseline = translations.lines(reference_file), translations.lines(baseline_file)
        shared = digest(lang, references, baseline)
        keys = [digest(shared, translations.hypotheses(result)) for result in results]
        systems = {key: translations.hypotheses(result) for key, result in zip(keys, results, strict=True)}
        new = {key: lines for key, lines in systems.items() if not cache.recall_comparison(key)}
        if new:
            try:
                compared = compare(([baseline] if baseline else []) + list(new.values()), references, lang=lang)
            except HfmtError as error:  # this machine lacks the language's tokenizer
                translations.problems[str(reference_file)] = str(error)
                continue
            for key, scores in zip(new, compared[-len(new) :], strict=True):
                cache.comparisons[key] = {name: scores[name] for name in UNCERTAINTY if baseline or "_ci" in name}
        for key, result in zip(keys, results, strict=True):
            for name in UNCERTAINTY:
                setattr(result, name, cache.comparisons[key].get(name))


def _rival(result: Result, baseline: Cell | None, translations: Translations) -> Result | None:
    """The baseline's run to test against; none unless it translated the same lines."""
    if baseline is None or baseline.recipe == result.recipe:
        return None
    rival = baseline.run_with_seed(result.seed)
    same_lines = translations.lines(rival.references) == translations.lines(result.references)
    return rival if same_lines and translations.hypotheses(rival) else None
