"""Corpora as token ids."""

from threading import Lock
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hfmt.data.groups import split_by_kind
from hfmt.data.kinds import Kind
from hfmt.data.schema import column, column_digest, iter_column
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import Vocabulary


class Marked(NamedTuple):
    """Some rows of a corpus again, with marks in place of their names, numbers and placeholders."""

    rows: np.ndarray
    source: Sequences
    target: Sequences


class Encoded(NamedTuple):
    """One direction of one corpus, without tags or end marks."""

    origin: str
    kind: Kind
    source_lang: str
    target_lang: str
    source: Sequences
    target: Sequences
    marked: Marked | None = None


class EncodedText(NamedTuple):
    """Monolingual sentences, with the number of each one's document."""

    lang: str
    sentences: Sequences
    documents: np.ndarray


class CorpusEncoder:
    """A column that serves both directions is encoded, and held, once, even if two threads ask for it."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._locks: dict[tuple[str, bytes], Lock] = {}
        self._columns: WeakValueDictionary[tuple[str, bytes], Sequences] = WeakValueDictionary()

    def encode(self, pairs: Dataset) -> list[Encoded]:
        return [
            Encoded(
                group.origin,
                group.kind,
                group.source_lang,
                group.target_lang,
                self._column(group.rows, "source", group.source_lang),
                self._column(group.rows, "target", group.target_lang),
            )
            for group in split_by_kind(pairs)
        ]

    def encode_text(self, text: Dataset, lang: str) -> EncodedText:
        return EncodedText(lang, self._column(text, "text", lang), column(text, "document").to_numpy())

    def _column(self, rows: Dataset, name: str, lang: str) -> Sequences:
        key = (lang, column_digest(rows, name))
        with self._locks.setdefault(key, Lock()):
            if (ids := self._columns.get(key)) is None:
                # A piece of text at a time and in the narrowest ids, or ten million pairs would not fit in 8 GB.
                narrow = pa.large_list(pa.uint16() if len(self.vocabulary) <= 2**16 else pa.int32())
                pieces = [self.vocabulary.encode(text, lang).cast(narrow) for text in iter_column(rows, name)]
                self._columns[key] = ids = pa.concat_arrays([pa.array([], narrow), *pieces])
        return ids
