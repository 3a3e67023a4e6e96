"""What a review sheet's corrections do to the training data."""

from collections.abc import Sequence

import numpy as np
from datasets import Dataset

from hfmt.data.cleaning import Report, drop
from hfmt.data.line_sets import whole_keys

# How often an epoch sees each correction.
CORRECTION_REPEATS = 3
REPLACED = "replaced by a correction"


def without_corrected(pairs: Dataset, sheets: Sequence[tuple[Dataset, int]], report: Report) -> Dataset:
    """The pairs whose source no correction has. Each sheet comes with the side, 0 or 1, that holds its sources."""
    is_corrected = np.zeros(len(pairs), bool)
    for side in {side for _, side in sheets}:
        sources = np.concatenate([whole_keys(rows, side) for rows, its_side in sheets if its_side == side])
        is_corrected |= np.isin(whole_keys(pairs, side), sources)
    return drop(pairs, is_corrected, REPLACED, report)
