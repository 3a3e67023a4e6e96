"""Counting shared n-grams for many lines at once, which is where BLEU and chrF spend their time.

Each function takes sides of equally many lines: the hypotheses, and then each reference translation.
"""

from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np


class Counts(NamedTuple):
    """Shaped (sides, lines, order) and (references, lines, order), with matches clipped.

    `pooled_matches` is (lines, order), and clips each n-gram by the reference that has it most often.
    """

    totals: np.ndarray
    matches: np.ndarray
    pooled_matches: np.ndarray


def character_ngrams(sides: Sequence[Sequence[str]], order: int) -> Counts:
    """Over characters, white space left out."""
    lines = ["".join(line.split()) for line in chain(*sides)]
    symbols = np.frombuffer("".join(lines).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    return _count(symbols, np.array([len(line) for line in lines]).reshape(len(sides), -1), order)


def word_ngrams(sides: Sequence[Sequence[list[str]]], order: int) -> Counts:
    """Over tokenised lines."""
    lines = list(chain(*sides))
    ids: dict[str, int] = {}
    symbols = np.fromiter(map(ids.setdefault, chain(*lines), count()), dtype=np.int64)
    return _count(symbols, np.array([len(line) for line in lines]).reshape(len(sides), -1), order)


def _count(symbols: np.ndarray, lengths: np.ndarray, order: int) -> Counts:
    """`symbols` holds every line end to end; `lengths`, shaped (sides, lines), cuts it into those lines."""
    sides, lines = lengths.shape
    totals = np.maximum(lengths[:, :, None] - np.arange(order), 0)
    matches, pooled_matches = np.zeros_like(totals[1:]), np.zeros_like(totals[0])
    alphabet = int(symbols.max(initial=0)) + 1
    starts = np.arange(len(symbols))
    ends = np.repeat(np.cumsum(lengths), lengths.ravel())
    side = np.repeat(np.arange(sides), lengths.sum(axis=1))
    # An n-gram's id stands for its line and its symbols, so the empty n-gram's id is the line.
    line_of_ngram = np.arange(lines)
    ngram = np.repeat(np.tile(line_of_ngram, sides), lengths.ravel())
    for last in range(order):
        distinct, ngram = np.unique(ngram * alphabet + symbols[starts + last], return_inverse=True)
        line_of_ngram = line_of_ngram[distinct // alphabet]
        found = np.bincount(side * len(distinct) + ngram, minlength=sides * len(distinct)).reshape(sides, -1)
        clipped = np.minimum(found[0], found[1:])
        pooled = clipped.max(axis=0)
        matches[:, :, last] = [np.bincount(line_of_ngram, weights=shared, minlength=lines) for shared in clipped]
        pooled_matches[:, last] = np.bincount(line_of_ngram, weights=pooled, minlength=lines)
        # Only an n-gram that is matched can grow into a longer match.
        grows = np.flatnonzero((pooled[ngram] > 0) & (starts + last + 1 < ends))
        starts, ends, side, ngram = starts[grows], ends[grows], side[grows], ngram[grows]
    return Counts(totals, matches, pooled_matches)
