"""BPE-dropout on token ids. The libraries' own is unseeded across threads and too slow to feed a GPU."""

from functools import lru_cache

import numba
import numpy as np

from hfmt.model import sequences
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import BYTES, Vocabulary

# The other sentences keep the segmentation that translation will use.
SHARE_OF_SENTENCES = 0.5


class BpeDropout:
    def __init__(self, vocabulary: Vocabulary, lang: str) -> None:
        ids, merges = vocabulary.ids, vocabulary.merges(lang)
        table = np.array([(ids[left], ids[right], ids[left + right]) for left, right in merges], np.int64).reshape(
            -1, 3
        )
        keys = table[:, 0] * len(vocabulary) + table[:, 1]
        ranks = np.argsort(keys)
        self._merges = (keys[ranks], ranks, table[:, 2].copy())
        merged = {left + right for left, right in merges}.difference(BYTES)
        spellings = [
            [ids[letter] for letter in piece] if piece in merged else [ids[piece]] for piece in vocabulary.pieces
        ]
        self._spellings = sequences.parts(sequences.from_lists(spellings))
        self._starts_word = vocabulary.starts_word

    @staticmethod
    @lru_cache(maxsize=8)
    def of(vocabulary: Vocabulary, lang: str) -> "BpeDropout":
        return BpeDropout(vocabulary, lang)

    def __call__(self, text: Sequences, chosen: np.ndarray, longest: int, rate: float, seed: int) -> Sequences:
        """Segment the chosen sentences again, skipping merges at random, unless that makes them over `longest`."""
        tables = (*self._spellings, self._starts_word, *self._merges)
        return sequences.from_parts(*_resegment(*sequences.parts(text), chosen, longest, rate, seed, *tables))


@numba.njit(cache=True, nogil=True)
def _resegment(
    ids: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    longest: int,
    rate: float,
    seed: int,
    letters: np.ndarray,
    letter_offsets: np.ndarray,
    starts_word: np.ndarray,
    keys: np.ndarray,
    ranks: np.ndarray,
    merged: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    np.random.seed(seed)
    capacity = 0
    for token in ids:
        capacity += letter_offsets[token + 1] - letter_offsets[token]
    out, rank_at = np.empty(capacity, np.int32), np.empty(capacity, np.int64)
    out_offsets, end = np.zeros(len(offsets), np.int64), 0
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        word = end
        for index in range(start, stop if chosen[sentence] else start):
            for letter in range(letter_offsets[ids[index]], letter_offsets[ids[index] + 1]):
                out[end] = letters[letter]
                end += 1
            if index + 1 == stop or starts_word[ids[index + 1]]:
                word = end = _merge_word(out, rank_at, word, end, rate, len(starts_word), keys, ranks, merged)
        if not chosen[sentence] or end - out_offsets[sentence] > longest:
            end = out_offsets[sentence]
            for index in range(start, stop):
                out[end] = ids[index]
                end += 1
        out_offsets[sentence + 1] = end
    return out[:end], out_offsets


@numba.njit(cache=True, nogil=True)
def _merge_word(
    out: np.ndarray,
    rank_at: np.ndarray,
    start: int,
    end: int,
    rate: float,
    size: int,
    keys: np.ndarray,
    ranks: np.ndarray,
    merged: np.ndarray,
) -> int:
    """Merge out[start:end] in place, best rank first, and return its new end."""
    never = len(keys)
    stale_from, stale_to = start, end - 1
    while True:
        for index in range(stale_from, stale_to):
            key, low, high = out[index] * size + out[index + 1], 0, never
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
            rank_at[index] = ranks[low] if low < never and keys[low] == key else never
        best, best_rank = -1, never
        for index in range(start, end - 1):
            if rank_at[index] < best_rank:
                best, best_rank = index, rank_at[index]
        if best < 0:
            return end
        if np.random.random() < rate:
            rank_at[best], stale_to = never, stale_from
            continue
        out[best] = merged[best_rank]
        end -= 1
        for index in range(best + 1, end):
            out[index], rank_at[index] = out[index + 1], rank_at[index + 1]
        stale_from, stale_to = max(start, best - 1), min(end - 1, best + 1)
