"""Counting shared n-grams for many lines at once, which is where BLEU and chrF spend their time."""

from collections.abc import Sequence
from itertools import chain

import numpy as np


def character_ngrams(hypotheses: Sequence[str], references: Sequence[str], order: int) -> np.ndarray:
    """`count_ngrams` over characters, white space left out."""
    lines = ["".join(line.split()) for line in chain(hypotheses, references)]
    symbols = np.frombuffer("".join(lines).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    return count_ngrams(symbols, np.array([len(line) for line in lines]), order)


def word_ngrams(hypotheses: Sequence[list[str]], references: Sequence[list[str]], order: int) -> np.ndarray:
    """`count_ngrams` over tokenised lines."""
    lines = [*hypotheses, *references]
    ids: dict[str, int] = {}
    symbols = np.array([ids.setdefault(word, len(ids)) for line in lines for word in line], dtype=np.int64)
    return count_ngrams(symbols, np.array([len(line) for line in lines]), order)


def count_ngrams(symbols: np.ndarray, lengths: np.ndarray, order: int) -> np.ndarray:
    """Return hypothesis, reference and clipped match counts, shaped (3, pairs, order).

    `symbols` holds every hypothesis and then every reference, end to end; `lengths` cuts it into those lines.
    """
    pairs = len(lengths) // 2
    counts = np.zeros((3, pairs, order), dtype=np.int64)
    counts[:2] = np.maximum(lengths[:, None] - np.arange(order), 0).reshape(2, pairs, order)
    alphabet = int(symbols.max(initial=0)) + 1
    ends = np.cumsum(lengths)
    starts = np.arange(len(symbols))
    line = np.repeat(np.arange(2 * pairs), lengths)
    # An n-gram's id stands for its pair and its symbols, so the empty n-gram's id is the pair.
    ngram = line % pairs
    pair_of_ngram = np.arange(pairs)
    for last in range(order):
        distinct, ngram = np.unique(ngram * alphabet + symbols[starts + last], return_inverse=True)
        pair_of_ngram = pair_of_ngram[distinct // alphabet]
        in_hypothesis = line < pairs
        matches = np.minimum(
            np.bincount(ngram[in_hypothesis], minlength=len(distinct)),
            np.bincount(ngram[~in_hypothesis], minlength=len(distinct)),
        )
        counts[2, :, last] = np.bincount(pair_of_ngram, weights=matches, minlength=pairs)
        # Only an n-gram that both sides have can grow into a longer match.
        grows = (matches[ngram] > 0) & (starts + last + 1 < ends[line])
        starts, line, ngram = starts[grows], line[grows], ngram[grows]
    return counts
