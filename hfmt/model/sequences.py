"""Token sequences of unequal length, held as one Arrow list array so that no step loops over them in Python."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

type Sequences = pa.LargeListArray


def from_parts(ids: np.ndarray, offsets: np.ndarray) -> Sequences:
    return pa.LargeListArray.from_arrays(offsets.astype(np.int64, copy=False), ids.astype(np.int32, copy=False))


def from_lengths(ids: np.ndarray, sizes: np.ndarray) -> Sequences:
    return from_parts(ids, np.concatenate([[0], np.cumsum(sizes)]))


def from_lists(lists: Sequence[Sequence[int]]) -> Sequences:
    return pa.array(lists, pa.large_list(pa.int32()))


def parts(sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
    """All ids end to end, and where each sequence starts in them."""
    offsets = sequences.offsets.to_numpy()
    return sequences.flatten().to_numpy(), offsets - offsets[0]


def lengths(sequences: Sequences) -> np.ndarray:
    return np.diff(sequences.offsets.to_numpy())


def join(sequences: Sequences, groups: np.ndarray) -> Sequences:
    """Join neighbours: result i is sequences groups[i] up to groups[i + 1]."""
    ids, offsets = parts(sequences)
    return from_parts(ids, offsets[groups])


def wrap(sequences: Sequences, prefix: Sequence[int], end: int) -> Sequences:
    """Put `prefix` before and `end` after every sequence."""
    ids, offsets = parts(sequences)
    offsets = offsets + np.arange(len(offsets)) * (len(prefix) + 1)
    marks = np.column_stack([offsets[:-1, None] + np.arange(len(prefix)), offsets[1:] - 1])
    wrapped, is_text = np.empty(offsets[-1], np.int32), np.ones(offsets[-1], bool)
    wrapped[marks], is_text[marks] = [*prefix, end], False
    wrapped[is_text] = ids
    return from_parts(wrapped, offsets)


def padded(sequences: Sequences, fill: int) -> np.ndarray:
    sizes = lengths(sequences)
    table = np.full((len(sizes), sizes.max()), fill, np.int64)
    table[np.arange(table.shape[1]) < sizes[:, None]] = parts(sequences)[0]
    return table
