"""Loading and tokenising a training's corpora in other threads, while earlier stages still have the device."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from hfmt.model.vocabulary import Vocabulary
from hfmt.pipeline.graph import Corpus, stages_of
from hfmt.training.encoding import Encoded, PairEncoder

_WORKERS = 4


class Lookahead:
    """It holds the corpora of one training. What the next training shares with that one is not tokenised again."""

    encoder: PairEncoder

    def __init__(self) -> None:
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._vocabulary: Path | None = None
        self._futures: dict[tuple[str, str], Future[list[Encoded]]] = {}

    def start(self, vocabulary: Path, corpora: Sequence[Corpus]) -> None:
        """Begin on the parallel corpora whose stages are done, and forget all that are not among `corpora`."""
        if vocabulary != self._vocabulary:
            self._vocabulary, self.encoder, self._futures = vocabulary, PairEncoder(Vocabulary.load(vocabulary)), {}
        ready = {
            (corpus.key, corpus.origin): corpus
            for corpus in corpora
            if corpus.target_lang and all(stage.is_done for stage in stages_of([corpus]))
        }
        self._futures = {
            name: self._futures.get(name) or self._workers.submit(_encode, self.encoder, corpus)
            for name, corpus in ready.items()
        }

    def encoded(self, corpus: Corpus) -> list[Encoded]:
        return self._futures[corpus.key, corpus.origin].result()


def _encode(encoder: PairEncoder, corpus: Corpus) -> list[Encoded]:
    return encoder.encode(corpus.load())
