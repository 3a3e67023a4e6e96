"""Choosing the pairs that become dev and test, where the user has named none."""

import math

import numpy as np
from datasets import Dataset

from hfmt.data.history import History
from hfmt.data.line_sets import LineSet, row_keys
from hfmt.data.schema import select

ONE_IN = 20
MAX_SPLIT_ROWS = 2000
# Shares of a row's runs of letters, and then of all rows.
_LIKE_A_TRAINED_ROW, _LIKE_A_HELD_OUT_ROW, _EDITED_THROUGHOUT = 0.3, 0.6, 0.25
_BUCKET_OF = {"dev": 0, "test": 1}


def draw_split(pairs: Dataset, split: str, taken: LineSet, history: History) -> np.ndarray:
    """A mask of the rows for `dev` or `test`. None shares a line with `taken`, or with what `history` trained on.

    What a starting model held out stays held out. New rows join it only once it is under half the usual size, since
    an edited training row may look new.
    """
    keys = row_keys(pairs)

    def usable(chosen: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(chosen)
        candidates = select(pairs, rows)
        rows = rows[~(taken.matches(candidates) | history.trained.matches(candidates))]
        # A line that is said often would otherwise fill the set.
        return rows[np.unique(keys[rows], axis=0, return_index=True)[1]]

    one_in, remembered = _one_in(len(keys)), _remembered(keys, getattr(history, split))
    rows = usable(remembered)
    if not len(rows) or 2 * len(rows) < len(np.unique(keys[:, 0])) / one_in:
        # By the row's own text, so that neither order nor other rows matter.
        joining = keys[:, 0] % np.uint64(one_in) == _BUCKET_OF[split]
        if len(history.trained):
            joining = _allowing_for_edits(pairs, joining, getattr(history, split), history.trained)
        rows = usable(remembered | joining)
    mask = np.zeros(len(pairs), bool)
    mask[rows] = True
    return mask


def _one_in(rows: int) -> int:
    """Large data halves the share as it doubles, which only ever moves rows into training."""
    halvings = math.ceil(math.log2(max(1, rows / (ONE_IN * MAX_SPLIT_ROWS))))
    return ONE_IN * 2**halvings


def _allowing_for_edits(pairs: Dataset, by_hash: np.ndarray, earlier: LineSet, trained: LineSet) -> np.ndarray:
    """A row that was edited on both sides looks new, but still resembles what it was."""
    likeness = trained.likeness(pairs)
    is_like_trained = likeness > _LIKE_A_TRAINED_ROW
    # Of a row too short to tell, the others must speak.
    is_edited_throughout = (is_like_trained & ~trained.matches(pairs)).mean() > _EDITED_THROUGHOUT
    is_doubtful = is_like_trained | (np.isnan(likeness) & is_edited_throughout)
    return (by_hash | (earlier.likeness(pairs) > _LIKE_A_HELD_OUT_ROW)) & ~is_doubtful


def _remembered(keys: np.ndarray, earlier: LineSet) -> np.ndarray:
    """The rows that are as they were, and those with one side corrected."""
    is_known = earlier.holds(keys)
    unchanged = is_known.all(axis=1)
    is_accounted_for = LineSet.of_keys(keys[unchanged].ravel()).holds(keys)
    return unchanged | (is_known & ~is_accounted_for).any(axis=1)
