"""mBART's denoising task: restore text whose sentences are shuffled and whose spans of words are masked."""

from typing import Any

import numba
import numpy as np

from hfmt.data.kinds import Kind
from hfmt.model import sequences
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import EOS, MASK, Vocabulary
from hfmt.training.encoding import EncodedText

MASKED_SHARE = 0.35
MEAN_SPAN = 3.5
# Neighbouring sentences are joined up to the width of a usual row, less the tag and end mark.
_JOINED_TOKENS = 120
# Where spaces are rarer than this, the script does not mark words, and each piece stands for one.
_MOST_PIECES_A_WORD = 8


class Denoising:
    """One language's monolingual text as training examples, with fresh noise at every draw."""

    def __init__(
        self,
        text: EncodedText,
        origin: str,
        vocabulary: Vocabulary,
        max_length: int,
        *,
        lead_with_tag: bool,
        repeat: float = 1.0,
    ) -> None:
        self.lang, self.origin, self.repeat, self._tag = text.lang, origin, repeat, vocabulary.tag(text.lang)
        self._decoder_start = self._tag if lead_with_tag else EOS
        fits = sequences.lengths(text.sentences) + 2 <= max_length
        self._too_long = int((~fits).sum())
        ids, self._offsets = sequences.parts(text.sentences.filter(fits))
        self._ids, documents = ids.astype(np.int32), text.documents[fits]
        self._first_sentence = _join_neighbours(self._offsets, documents, min(_JOINED_TOKENS, max_length - 2))
        has_words = vocabulary.starts_word[self._ids].sum() * _MOST_PIECES_A_WORD >= len(self._ids)
        self._starts_word = vocabulary.starts_word | (not has_words)
        tokens = np.diff(self._offsets[self._first_sentence])
        self.sizes = np.column_stack([tokens + 2, tokens + 1]).astype(np.int16)

    def draw(self, rows: np.ndarray, longest: int, rng: np.random.Generator) -> tuple[Sequences, Sequences]:
        seed = int(rng.integers(2**31))
        noised = _add_noise(self._ids, self._offsets, self._first_sentence, rows, self._starts_word, longest - 2, seed)
        whole = sequences.from_parts(self._ids, self._offsets[self._first_sentence]).take(rows)
        return sequences.wrap(sequences.from_parts(*noised), [self._tag], EOS), sequences.wrap(
            whole, [self._decoder_start], EOS
        )

    def describe(self) -> dict[str, Any]:
        rows = {"rows": len(self._offsets) - 1, "too_long": self._too_long, "repeat": self.repeat}
        return {
            "origin": self.origin,
            "kind": Kind.MONOLINGUAL,
            "source_lang": self.lang,
            "target_lang": self.lang,
            **rows,
        }


@numba.njit(cache=True, nogil=True)
def _join_neighbours(offsets: np.ndarray, documents: np.ndarray, tokens: int) -> np.ndarray:
    """Each example's first sentence, and then the number of sentences."""
    first, count = np.empty(len(documents) + 1, np.int64), 0
    for sentence in range(len(documents)):
        if (
            not count
            or documents[sentence] != documents[sentence - 1]
            or offsets[sentence + 1] - offsets[first[count - 1]] > tokens
        ):
            first[count] = sentence
            count += 1
    first[count] = len(documents)
    return first[: count + 1]


@numba.njit(cache=True, nogil=True)
def _add_noise(
    ids: np.ndarray,
    offsets: np.ndarray,
    first_sentence: np.ndarray,
    rows: np.ndarray,
    starts_word: np.ndarray,
    longest: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    np.random.seed(seed)
    out, out_offsets = np.empty(len(rows) * longest, np.int32), np.zeros(len(rows) + 1, np.int64)
    shuffled = np.empty(longest, np.int32)
    for index, row in enumerate(rows):
        size = 0
        for sentence in np.random.permutation(first_sentence[row + 1] - first_sentence[row]) + first_sentence[row]:
            for position in range(offsets[sentence], offsets[sentence + 1]):
                shuffled[size] = ids[position]
                size += 1
        start = out_offsets[index]
        out_offsets[index + 1] = start + _mask_spans(shuffled[:size], starts_word, out[start : start + longest])
    return out[: out_offsets[-1]], out_offsets


@numba.njit(cache=True, nogil=True)
def _mask_spans(tokens: np.ndarray, starts_word: np.ndarray, out: np.ndarray) -> int:
    """Write `tokens` with each span as one mask, and return the length. An empty span inserts a mask."""
    words = 1
    for token in tokens[1:]:
        words += starts_word[token]
    # Rounded at random, so that short sentences are masked at the stated rate too.
    to_mask = int(MASKED_SHARE * words + np.random.random())
    spans, count, left = np.empty(len(out) + 1, np.int64), 0, to_mask
    room = len(out) - len(tokens)
    while left:
        span = min(left, np.random.poisson(MEAN_SPAN))
        if span or room:
            spans[count], count, left, room = span, count + 1, left - span, room - (span == 0)
    np.random.shuffle(spans[:count])
    # Spans and kept words are laid out in a uniformly random order.
    kept, at, size = words - to_mask, 0, 0
    while kept + count:
        is_span = np.random.random() * (kept + count) < count
        count, kept = count - is_span, kept - (not is_span)
        if is_span:
            out[size] = MASK
            size += 1
        for _ in range(spans[count] if is_span else 1):
            while True:
                if not is_span:
                    out[size] = tokens[at]
                    size += 1
                at += 1
                if at == len(tokens) or starts_word[tokens[at]]:
                    break
    return size
