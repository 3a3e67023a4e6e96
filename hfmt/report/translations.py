"""The text files that results point to, and the confidence intervals and p-values that come from them."""

from collections import defaultdict
from pathlib import Path

from hfmt.data.text import read_lines
from hfmt.errors import HfmtError
from hfmt.evaluation.results import Result
from hfmt.evaluation.significance import compare
from hfmt.evaluation.texts import scored_lines
from hfmt.report.cache import ReportCache, cache_key
from hfmt.report.studies import UNCERTAINTY, Cell, Contest, TestedResult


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

    def references(self, result: Result) -> list[str]:
        return list(filter(None, self.lines(result.references)))

    def sources(self, result: Result) -> list[str]:
        return self._scored(result.sources, result)

    def hypotheses(self, result: Result) -> list[str]:
        return self._scored(result.hypotheses, result)

    def _scored(self, name: str | None, result: Result) -> list[str]:
        """The lines that were scored, or none unless the file has a line for each reference."""
        lines, references = self.lines(name), self.lines(result.references)
        if len(lines) == len(references):
            return scored_lines(lines, references)
        if name and references:
            self.problems.setdefault(name, f"It has {len(lines):,} lines for {len(references):,} references.")
        return []


def add_uncertainty(contests: list[Contest], translations: Translations, cache: ReportCache) -> None:
    """Fill in each row's intervals, and its p-values against the cell that it is paired with."""
    batches: dict[tuple[str, tuple[str, ...], tuple[str, ...]], list[TestedResult]] = defaultdict(list)
    for result, opponent in contests:
        if translations.hypotheses(result):
            rival = _rival(result, opponent, translations)
            against = translations.hypotheses(rival) if rival else []
            batches[result.target_lang, tuple(translations.references(result)), tuple(against)].append(result)
    for (lang, references, baseline), results in batches.items():
        shared = cache_key(lang, references, baseline)
        keys = [cache_key(shared, translations.hypotheses(result)) for result in results]
        systems = {key: translations.hypotheses(result) for key, result in zip(keys, results, strict=True)}
        new = {key: lines for key, lines in systems.items() if not cache.recall_comparison(key)}
        if new:
            try:
                compared = compare(
                    ([list(baseline)] if baseline else []) + list(new.values()), list(references), lang=lang
                )
            except HfmtError as error:  # this machine lacks the language's tokenizer
                translations.problems[str(results[0].references)] = str(error)
                continue
            for key, scores in zip(new, compared[-len(new) :], strict=True):
                cache.comparisons[key] = {name: scores[name] for name in UNCERTAINTY if baseline or "_ci" in name}
        for key, result in zip(keys, results, strict=True):
            for name in UNCERTAINTY:
                setattr(result, name, cache.comparisons[key].get(name))


def _rival(result: Result, baseline: Cell | None, translations: Translations) -> Result | None:
    """The baseline's run to test against; none unless it translated the same lines."""
    if baseline is None:
        return None
    rival = baseline.run_with_seed(result.seed)
    same_lines = translations.references(rival) == translations.references(result)
    return rival if same_lines and translations.hypotheses(rival) else None
