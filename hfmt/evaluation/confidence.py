"""How well confidence foretold each line's chrF."""

from collections.abc import Sequence
from statistics import StatisticsError, correlation

import numpy as np

from hfmt.decoding.chrf import sentence_chrf
from hfmt.evaluation.results import ConfidenceCheck

_QUARTERS = 4


def check_confidence(confidences: Sequence[float], hypotheses: list[str], references: list[str]) -> ConfidenceCheck:
    (chrf,), expected = sentence_chrf(hypotheses, [references]), np.array(confidences)
    quarters = np.array_split(chrf[np.argsort(expected, kind="stable")], min(_QUARTERS, len(chrf)))
    return ConfidenceCheck(
        spearman=_spearman(expected, chrf),
        mean_confidence=expected.mean(),
        mean_chrf=chrf.mean(),
        chrf_of_lowest_quarter=quarters[0].mean(),
        chrf_of_highest_quarter=quarters[-1].mean(),
    )


def _spearman(one: np.ndarray, other: np.ndarray) -> float | None:
    try:
        return correlation(_ranks(one), _ranks(other))
    except StatisticsError:
        return None


def _ranks(values: np.ndarray) -> list[float]:
    """Equal values share their mean rank."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[groups].tolist()
