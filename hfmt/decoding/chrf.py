"""The chrF of single sentences, as sacreBLEU's chrF2."""

from collections.abc import Sequence

import numpy as np

from hfmt.data.ngrams import character_ngrams

ORDER, _BETA = 6, 2


def sentence_chrf(hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
    """[references, lines], from 0 to 100."""
    counts = character_ngrams([hypotheses, *references], ORDER)
    written, wanted = counts.totals[0], counts.totals[1:]
    is_counted = (written > 0) & (wanted > 0)
    orders = np.maximum(is_counted.sum(2), 1)
    precision, recall = (
        (counts.matches / np.maximum(total, 1) * is_counted).sum(2) / orders for total in (written, wanted)
    )
    return 100 * f_score(precision, recall)


def f_score(precision: np.ndarray | float, recall: np.ndarray | float) -> np.ndarray:
    return (1 + _BETA**2) * precision * recall / np.maximum(_BETA**2 * precision + recall, 1e-12)
