"""Loading and tokenising a training's corpora in other threads, while earlier stages still have the device."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

from hfmt.augment import carrying
from hfmt.data.arrays import spread_rows
from hfmt.data.groups import Group, split_by_kind
from hfmt.data.kinds import Kind
from hfmt.data.line_sets import LineSet
from hfmt.data.schema import column, select
from hfmt.model.conventions import Conventions
from hfmt.model.vocabulary import Vocabulary
from hfmt.pipeline.graph.nodes import stages_of
from hfmt.pipeline.stages.conventions import ConventionLearner
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.training.encoding import CorpusEncoder, Encoded, EncodedText, Marked

Parts = Sequence[Encoded | EncodedText]
_WORKERS = 4


class Lookahead:
    """It holds the corpora of one training. What the next training shares with that one is not tokenised again."""

    encoder: CorpusEncoder

    def __init__(self) -> None:
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._vocabulary: Path | None = None
        self._futures: dict[tuple[str, str], Future[tuple[Parts, LineSet]]] = {}
        self._conventions = ConventionLearner()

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

    def conventions(self, corpora: Sequence[Corpus]) -> Future[dict[str, Conventions]]:
        return self._workers.submit(self._conventions.learn, corpora)

    def encoded(self, corpus: Corpus) -> Parts:
        parts, _ = self._futures[corpus.key, corpus.origin].result()
        return parts

    def lines(self, corpus: Corpus) -> LineSet:
        _, lines = self._futures[corpus.key, corpus.origin].result()
        return lines


def _encode(encoder: CorpusEncoder, corpus: Corpus) -> tuple[Parts, LineSet]:
    rows = corpus.load()
    if not corpus.target_lang:
        return [encoder.encode_text(rows, corpus.source_lang)], LineSet([rows])
    parts = encoder.encode(rows)
    if corpus.kind is Kind.REAL and encoder.vocabulary.marks:
        parts = [
            part._replace(marked=_marked(group, encoder.vocabulary))
            for part, group in zip(parts, split_by_kind(rows), strict=True)
        ]
    return parts, LineSet.with_runs(rows) if corpus.kind is Kind.REAL else LineSet([rows])


def _marked(group: Group, vocabulary: Vocabulary) -> Marked:
    sampled = spread_rows(len(group.rows), carrying.MOST_ROWS)
    sample = select(group.rows, sampled)
    by_row = carrying.marked_pairs(column(sample, "source").to_pylist(), column(sample, "target").to_pylist())
    sources = pa.array([source for source, _ in by_row.values()], pa.string())
    targets = pa.array([target for _, target in by_row.values()], pa.string())
    return Marked(
        sampled[list(by_row)],
        vocabulary.encode(sources, group.source_lang),
        vocabulary.encode(targets, group.target_lang),
    )
