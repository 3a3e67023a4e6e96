"""Sets of lines, held as their keys, so that no text is kept."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import xxhash
from datasets import Dataset

from hfmt.data.arrays import as_strings
from hfmt.data.schema import iter_column, text_columns

if TYPE_CHECKING:
    from hfmt.data.line_keys import LineKeys

MOST_ROWS_WITH_RUNS = 200_000


class LineSet:
    """The lines on either side of some datasets, and their sentences. Languages are not told apart."""

    def __init__(self, datasets: Iterable[Dataset] = ()) -> None:
        parts = (keys for rows in datasets for name in text_columns(rows) for keys in _iter_keys(rows, name))
        self.keys = _distinct(part for keys in parts for part in (keys.whole, keys.sentences))

    @classmethod
    def with_runs(cls, pairs: Dataset) -> Self:
        """A set that can also tell `likeness`, unless the pairs are too many for that."""
        runs = (
            [keys for name in text_columns(pairs) for keys, _ in _iter_runs(pairs, name)]
            if len(pairs) <= MOST_ROWS_WITH_RUNS
            else []
        )
        return cls.of_keys(cls([pairs]).keys, *runs)

    @classmethod
    def of_keys(cls, *keys: np.ndarray) -> Self:
        made = cls()
        made.keys = _distinct(keys)
        return made

    @classmethod
    def union(cls, sets: Iterable["LineSet"]) -> Self:
        return cls.of_keys(*(lines.keys for lines in sets))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def fingerprint(self) -> str:
        return xxhash.xxh3_64_hexdigest(self.keys.tobytes())

    def holds(self, keys: np.ndarray) -> np.ndarray:
        if not len(self):
            return np.zeros(keys.shape, bool)
        return self.keys.take(np.searchsorted(self.keys, keys), mode="clip") == keys

    def matches(self, dataset: Dataset) -> np.ndarray:
        """For each row, whether either side, or any sentence of it, is in the set."""
        found = np.zeros(len(dataset), bool)
        for name in text_columns(dataset) if len(self) else ():
            first = 0
            for keys in _iter_keys(dataset, name):
                found[first : first + len(keys.whole)] |= self.holds(keys.whole)
                found[first + keys.owners[self.holds(keys.sentences)]] = True
                first += len(keys.whole)
        return found

    def likeness(self, pairs: Dataset) -> np.ndarray:
        """For each row, the share of its runs of letters that the set has. NaN if it is too short to have any."""
        known, runs = np.zeros(len(pairs)), np.zeros(len(pairs))
        for name in text_columns(pairs):
            for keys, owners in _iter_runs(pairs, name):
                known += np.bincount(owners, self.holds(keys), len(pairs))
                runs += np.bincount(owners, minlength=len(pairs))
        return np.divide(known, runs, out=np.full(len(pairs), np.nan), where=runs > 0)


def whole_keys(pairs: Dataset, side: int) -> np.ndarray:
    """The key of each row's source (0) or target (1)."""
    parts = (keys.whole for keys in _iter_keys(pairs, text_columns(pairs)[side]))
    return np.concatenate([np.zeros(0, np.uint64), *parts])


def row_keys(pairs: Dataset) -> np.ndarray:
    """[rows, 2]: the keys of each row's sides, the lower first, so that their order makes no difference."""
    sides = [whole_keys(pairs, side) for side in (0, 1)]
    return np.column_stack([np.minimum(*sides), np.maximum(*sides)])


def _iter_keys(dataset: Dataset, name: str) -> Iterator["LineKeys"]:
    # Imported here, since numba would slow the commands that only read.
    from hfmt.data.line_keys import line_keys

    return (line_keys(piece) for chunk in iter_column(dataset, name) for piece in as_strings(chunk).chunks)


def _iter_runs(dataset: Dataset, name: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    from hfmt.data.line_keys import run_keys

    first = 0
    for piece in (piece for chunk in iter_column(dataset, name) for piece in as_strings(chunk).chunks):
        keys, owners = run_keys(piece)
        yield keys, first + owners
        first += len(piece)


def _distinct(parts: Iterable[np.ndarray]) -> np.ndarray:
    keys = np.concatenate([np.zeros(1, np.uint64), *parts])
    keys.sort()
    # The first is 0, the key of a blank line, and goes with its repeats.
    return keys[1:][keys[1:] != keys[:-1]]
