"""Choosing among the regions of one language that a source's rows state, such as `pt-BR` and `pt-PT`.

Only the whole source shows whether a nearer one exists, so rows carry their nearness until all of it is read.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.languages import parse
from hfmt.data.readers.request import Batch

OTHER_REGION = "of another region"


class _Nearness(IntEnum):
    UNSTATED = 0
    OTHER_VARIANT = 1
    OTHER_REGION = 2
    NO_REGION = 3
    WANTED = 4


class Regional(Batch):
    """Two sides, and how near the label of each row is to the wanted one."""

    def __init__(self, sides: Iterable[pa.Array], labels: Sequence[pa.Array], wanted: Sequence[str]) -> None:
        super().__init__(sides)
        self.nearness = np.stack(list(map(_nearness_of_rows, labels, wanted)))


def nearness_of(batch: Batch) -> np.ndarray:
    """By side and row."""
    return batch.nearness if isinstance(batch, Regional) else unstated(len(batch[0]))


def unstated(rows: int) -> np.ndarray:
    return np.zeros((2, rows), np.int8)


def nearest_rows(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For the nearness of each part of one source, the rows to keep. A row that states no language stays."""
    kept = [np.ones(part.shape[1], bool) for part in parts]
    # The second side chooses among what the first has left, so that some row always stays.
    for side in range(2) if any(map(np.any, parts)) else ():
        nearest = max(part[side][rows].max(initial=0) for part, rows in zip(parts, kept, strict=True))
        for part, rows in zip(parts, kept, strict=True):
            rows &= np.isin(part[side], (nearest, _Nearness.UNSTATED))
    return kept


def _nearness_of_rows(labels: pa.Array, wanted: str) -> np.ndarray:
    encoded = pc.dictionary_encode(labels)
    by_label = np.array([_nearness(label, wanted) for label in encoded.dictionary.to_pylist()], np.int8)
    return by_label[encoded.indices.to_numpy()]


@lru_cache(maxsize=4096)
def _nearness(label: str, wanted_label: str) -> _Nearness:
    if not label:
        return _Nearness.UNSTATED
    found, wanted = parse(label), parse(wanted_label)
    # Older memories write `et-01`, whose number means nothing.
    if found.variant != wanted.variant and not found.variant.isdecimal():
        return _Nearness.OTHER_VARIANT
    if wanted.region in ("", found.region):
        return _Nearness.WANTED
    return _Nearness.OTHER_REGION if found.region else _Nearness.NO_REGION
