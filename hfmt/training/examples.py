"""Corpora as token ids, ready to be drawn from with fresh noise."""

from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from hfmt.model import sequences
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import EOS, SYNTHETIC, Vocabulary
from hfmt.settings import Settings
from hfmt.training.bpe_dropout import SHARE_OF_SENTENCES, BpeDropout
from hfmt.training.encoding import Encoded

# With BPE-dropout, a joined pair then still fits a usual row.
_LONGEST_JOINED = 110


class Examples(Protocol):
    """`sizes` is [examples, 2]: source and target tokens before any noise. Each is seen `repeat` times an epoch."""

    sizes: np.ndarray
    repeat: float

    def draw(self, rows: np.ndarray, longest: int, rng: np.random.Generator) -> tuple[Sequences, Sequences]:
        """Sources and targets as `pack` takes them, of at most `longest` tokens."""

    def describe(self) -> dict[str, Any]: ...


class Pairs:
    """One direction of one corpus. Pairs past the length limit are left out and counted."""

    def __init__(self, encoded: Encoded, vocabulary: Vocabulary, settings: Settings, repeat: float = 1) -> None:
        self.encoded, self.vocabulary, self.settings, self.repeat = encoded, vocabulary, settings, repeat
        self.prefix = [vocabulary.tag(encoded.target_lang)]
        if settings.tag_synthetic and encoded.kind.is_tagged:
            self.prefix.append(SYNTHETIC)
        sizes = [sequences.lengths(encoded.source) + len(self.prefix) + 1, sequences.lengths(encoded.target) + 1]
        self._kept = np.flatnonzero(np.maximum(*sizes) <= settings.max_length)
        self.sizes = np.column_stack([side[self._kept].astype(np.int16) for side in sizes])
        self._dropouts = [
            BpeDropout.of(vocabulary, vocabulary.first_with_same_bpe(lang)) if settings.bpe_dropout else None
            for lang in (encoded.source_lang, encoded.target_lang)
        ]

    def draw(self, rows: np.ndarray, longest: int, rng: np.random.Generator) -> tuple[Sequences, Sequences]:
        sides = self._sides(self._kept[rows], longest - len(self.prefix) - 1, rng)
        if self.settings.join:
            sides = _join_some(sides, self.settings.join, min(longest, _LONGEST_JOINED) - len(self.prefix) - 1, rng)
        chosen, rate = rng.random(len(sides[0])) < SHARE_OF_SENTENCES, self.settings.bpe_dropout

        def finish(ids: Sequences, dropout: BpeDropout | None, prefix: list[int]) -> Sequences:
            if dropout:
                ids = dropout(ids, chosen, longest - len(prefix) - 1, rate, int(rng.integers(2**31)))
            return sequences.wrap(ids, prefix, EOS)

        source, target = map(finish, sides, self._dropouts, (self.prefix, [EOS]))
        return source, target

    def _sides(self, rows: np.ndarray, longest: int, rng: np.random.Generator) -> list[Sequences]:
        """Where a row has a marked form of at most `longest` tokens, that is taken `carry` of the time."""
        plain, marked = (self.encoded.source, self.encoded.target), self.encoded.marked
        if not self.settings.carry or marked is None or not len(marked.rows):
            return [_take(text, rows) for text in plain]
        place = np.searchsorted(marked.rows, rows).clip(max=len(marked.rows) - 1)
        fits = np.maximum(sequences.lengths(marked.source), sequences.lengths(marked.target)) <= longest
        is_marked = (marked.rows[place] == rows) & fits[place] & (rng.random(len(rows)) < self.settings.carry)
        order = np.argsort(np.argsort(is_marked, kind="stable"))
        return [
            pa.concat_arrays([_take(text, rows[~is_marked]), _take(other, place[is_marked])]).take(order)
            for text, other in zip(plain, (marked.source, marked.target), strict=True)
        ]

    def describe(self) -> dict[str, Any]:
        return {
            "origin": self.encoded.origin,
            "kind": self.encoded.kind,
            "source_lang": self.encoded.source_lang,
            "target_lang": self.encoded.target_lang,
            "rows": len(self.sizes),
            "too_long": len(self.encoded.source) - len(self.sizes),
            "repeat": self.repeat,
        }


def _take(text: Sequences, rows: np.ndarray) -> Sequences:
    return text.take(rows).cast(pa.large_list(pa.int32()))


def _join_some(sides: list[Sequences], share: float, longest: int, rng: np.random.Generator) -> list[Sequences]:
    """Join this share of the pairs two by two, where the result has at most `longest` tokens."""
    sizes = np.maximum(*map(sequences.lengths, sides))
    second = np.arange(1, len(sizes), 2)
    joined = second[(rng.random(len(second)) < share) & (sizes[second - 1] + sizes[second] <= longest)]
    return [sequences.join(side, np.delete(np.arange(len(sizes) + 1), joined)) for side in sides]
