"""Loading and tokenising a training's corpora in other threads, while earlier stages still have the device."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from hfmt.data.line_sets import LineSet
from hfmt.model.vocabulary import Vocabulary
from hfmt.pipeline.graph.nodes import stages_of
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.training.encoding import CorpusEncoder, Encoded, EncodedText

Parts = Sequence[Encoded | EncodedText]
_WORKERS = 4


class Lookahead:
    """It holds the corpora of one training. What the next training shares with that one is not tokenised again."""

    encoder: CorpusEncoder

    def __init__(self) -> None:
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._vocabulary: Path | None = None
        self._futures: dict[tuple[str, str], Future[tuple[Parts, LineSet]]] = {}

    def start(self, vocabulary: Path, corpora: Sequence[Corpus]) -> None:
        """Begin on the corpora whose stages are done, and forget all that are not among `corpora`."""
        if vocabulary != self._vocabulary:
            self._vocabulary, self.encoder, self._futures = vocabulary, CorpusEncoder(Vocabulary.load(vocabulary)), {}
        ready = {
            (corpus.key, corpus.origin): corpus
            for corpus in corpora
            if all(stage.is_done for stage in stages_of([corpus]))
        }
        self._futures = {
            name: self._futures.get(name) or self._workers.submit(_encode, self.encoder, corpus)
            for name, corpus in ready.items()
        }

    def encoded(self, corpus: Corpus) -> Parts:
        parts, _ = self._futures[corpus.key, corpus.origin].result()
        return parts

    def lines(self, corpus: Corpus) -> LineSet:
        _, lines = self._futures[corpus.key, corpus.origin].result()
        return lines


def _encode(encoder: CorpusEncoder, corpus: Corpus) -> tuple[Parts, LineSet]:
    rows = corpus.load()
    parts: Parts = encoder.encode(rows) if corpus.target_lang else [encoder.encode_text(rows, corpus.source_lang)]
    return parts, LineSet([rows])
