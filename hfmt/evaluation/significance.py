"""sacreBLEU's paired bootstrap test (`--paired-bs`), with its resamples and its formulas.

Its own `PairedTest` copies every line once for each resample, 72 GB for a million lines. Here a resample is a
vector of weights, so memory does not grow with their number. Tests hold the two equal.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.significance import _compute_p_value, estimate_ci

from hfmt.errors import HfmtError
from hfmt.evaluation.pairing import References, aligned_lists
from hfmt.evaluation.scoring import scorer_and_statistics

RESAMPLES = 1000
SEED = 12345
WEIGHTS_AT_ONCE = 4_000_000


def compare(systems: Sequence[Sequence[str]], references: References, *, lang: str) -> list[dict[str, Any]]:
    """Score each system, with 95% half-widths (`bleu_ci`, ...) and p-values against the first (`bleu_p`, ...)."""
    if not systems:
        raise HfmtError("There is nothing to compare: give at least one system.")
    # Read once, since every system needs them.
    references = aligned_lists(systems[0], references).references
    statistics = []
    for system in systems:
        scorer, chunks = scorer_and_statistics(system, references, lang)
        statistics.append(np.concatenate(list(chunks)))
    results = [scorer.summary(lines.sum(axis=0)) for lines in statistics]
    resampled_totals = _resampled_totals(statistics)
    for name, metric in scorer.metrics.items():
        resampled = np.array([[metric(totals) for totals in system.tolist()] for system in resampled_totals])
        for index, (result, scores) in enumerate(zip(results, resampled, strict=True)):
            result[f"{name}_ci"] = float(estimate_ci(scores)[1])
            p_value = _p_value(scores - resampled[0], result[name] - results[0][name], len(statistics[0]))
            result[f"{name}_p"] = p_value if index else None
    return results


def _resampled_totals(statistics: list[np.ndarray]) -> np.ndarray:
    """Sum each system's statistics over the same resamples of the lines: (systems, resamples, statistics)."""
    # Floats multiply far faster than integers, and are exact at these sizes.
    side_by_side = np.concatenate(statistics, axis=1, dtype=np.float64)
    lines = len(side_by_side)
    generator = np.random.default_rng(SEED)
    step = max(1, WEIGHTS_AT_ONCE // lines)
    totals = []
    for start in range(0, RESAMPLES, step):
        draws = generator.choice(lines, size=(min(step, RESAMPLES - start), lines))
        weights = np.array([np.bincount(draw, minlength=lines) for draw in draws], dtype=np.float64)
        totals.append(weights @ side_by_side)
    return np.concatenate(totals).astype(np.int64).reshape(RESAMPLES, len(statistics), -1).transpose(1, 0, 2)


def _p_value(resampled_differences: np.ndarray, difference: float, lines: int) -> float:
    # sacreBLEU's strict inequality would call a system significantly different from itself,
    # and would find certainty in a test set of one line, where every resample is the same.
    if difference == 0 or lines == 1:
        return 1.0
    gaps = np.abs(resampled_differences)
    return _compute_p_value(gaps - gaps.mean(), abs(difference))
