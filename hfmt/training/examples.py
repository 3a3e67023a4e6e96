"""Corpora as token ids, ready to be drawn from with fresh noise."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hfmt.data.groups import split_by_kind
from hfmt.data.schema import column_digest, iter_column
from hfmt.model import sequences
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import EOS, SYNTHETIC, Vocabulary
from hfmt.settings import BACK_TRANSLATED, Settings
from hfmt.training.bpe_dropout import SHARE_OF_SENTENCES, BpeDropout


class Examples(Protocol):
    """`sizes` is [examples, 2]: source and target tokens before any noise. Each is seen `repeat` times an epoch."""

    sizes: np.ndarray
    repeat: float

    def draw(self, rows: np.ndarray, longest: int, rng: np.random.Generator) -> tuple[Sequences, Sequences]:
        """Sources and targets as `pack` takes them, of at most `longest` tokens."""

    def describe(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class _Side:
    lang: str
    ids: Sequences
    dropout: BpeDropout | None


class Pairs:
    """One direction of one corpus. Pairs past the length limit are left out and counted."""

    def __init__(self, source: _Side, target: _Side, prefix: list[int], origin: str, repeat: float, limit: int) -> None:
        self.source, self.target, self.prefix, self.origin, self.repeat = source, target, prefix, origin, repeat
        sizes = np.column_stack([sequences.lengths(source.ids) + len(prefix), sequences.lengths(target.ids)]) + 1
        self._kept = np.flatnonzero(sizes.max(axis=1) <= limit)
        self.sizes = sizes[self._kept].astype(np.int16)

    def draw(self, rows: np.ndarray, longest: int, rng: np.random.Generator) -> tuple[Sequences, Sequences]:
        chosen = rng.random(len(rows)) < SHARE_OF_SENTENCES

        def side(text: _Side, prefix: list[int]) -> Sequences:
            ids = text.ids.take(self._kept[rows]).cast(pa.large_list(pa.int32()))
            if text.dropout:
                ids = text.dropout(ids, chosen, longest - len(prefix) - 1, int(rng.integers(2**31)))
            return sequences.wrap(ids, prefix, EOS)

        return side(self.source, self.prefix), side(self.target, [EOS])

    def describe(self) -> dict[str, Any]:
        return {
            "origin": self.origin,
            "source_lang": self.source.lang,
            "target_lang": self.target.lang,
            "rows": len(self.sizes),
            "too_long": len(self.source.ids) - len(self.sizes),
            "repeat": self.repeat,
        }


class PairEncoder:
    """Turns datasets into `Pairs`. A column that serves both directions is encoded, and held, once."""

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        self.vocabulary, self.settings = vocabulary, settings
        self._dropouts: dict[str, BpeDropout] = {}
        self._encoded: dict[tuple[str, bytes], Sequences] = {}

    def encode(self, pairs: Dataset, repeat: float = 1, *, noisy: bool = True) -> list[Pairs]:
        encoded = []
        for group in split_by_kind(pairs):
            source = self._side(group.rows, "source", group.source_lang, noisy)
            target = self._side(group.rows, "target", group.target_lang, noisy)
            prefix = [self.vocabulary.tag(group.target_lang)]
            if self.settings.tag_synthetic and group.origin.startswith(BACK_TRANSLATED):
                prefix.append(SYNTHETIC)
            encoded.append(Pairs(source, target, prefix, group.origin, repeat, self.settings.max_length))
        return encoded

    def _side(self, pairs: Dataset, name: str, lang: str, noisy: bool) -> _Side:
        key = (lang, column_digest(pairs, name))
        if key not in self._encoded:
            # A piece of text at a time and in the narrowest ids, or ten million pairs would not fit in 8 GB.
            narrow = pa.large_list(pa.uint16() if len(self.vocabulary) <= 2**16 else pa.int32())
            pieces = [self.vocabulary.encode(text, lang).cast(narrow) for text in iter_column(pairs, name)]
            self._encoded[key] = pa.concat_arrays(pieces)
        ids = self._encoded[key]
        if self.settings.bpe_dropout and lang not in self._dropouts:
            self._dropouts[lang] = BpeDropout(self.vocabulary, lang, self.settings.bpe_dropout)
        return _Side(lang, ids, self._dropouts.get(lang) if noisy else None)
