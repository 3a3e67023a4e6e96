"""The text that a recipe can train on, as nodes of the graph."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset

from hfmt.augment import selection
from hfmt.augment.fragments import fragments
from hfmt.augment.respelling import has_regular_changes, respell
from hfmt.data.cleaning import Report
from hfmt.data.data import Data
from hfmt.data.direction import Direction
from hfmt.data.joint import JointData
from hfmt.data.kinds import Kind
from hfmt.data.mixing import repeats_at
from hfmt.data.schema import concatenate
from hfmt.errors import HfmtError
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.fingerprints import Fingerprints
from hfmt.pipeline.stages.lookahead import Lookahead
from hfmt.pipeline.stages.scoring import Split
from hfmt.pipeline.stages.training import Train
from hfmt.pipeline.stages.transforming import Transform

# Several low-resource languages have shares of an epoch in proportion to their pairs ** (1 / this).
LANGUAGE_TEMPERATURE = 3
_FRAGMENTS_A_PAIR, _FRAGMENTS_A_PAIR_AND_EPOCH, _FRAGMENTS_IN_A_SENTENCE = 12, 0.5, 3


@dataclass(frozen=True)
class SharedState:
    """What outlives one drawing of the plan. A time limit draws it many times, and nothing is hashed twice."""

    corpora: dict[int, Corpus] = field(default_factory=dict)
    can_be_respelt: dict[str, bool] = field(default_factory=dict)
    trainings: dict[str, Train] = field(default_factory=dict)
    synthetic_reports: dict[str, Report] = field(default_factory=dict)
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    lookahead: Lookahead = field(default_factory=Lookahead)


@dataclass(frozen=True)
class Corpora:
    """Pairs come in lists that cover both directions of each language."""

    data: JointData
    out: Path
    _: KW_ONLY
    # The low-resource languages that it is about, if not all of the data's.
    focus: Sequence[str] | None = None
    shared: SharedState = field(default_factory=SharedState)

    @property
    def languages(self) -> list[str]:
        """The low-resource ones."""
        return [data.pair[0] for data in self._members]

    @property
    def low_resource(self) -> str:
        if len(self.languages) > 1:
            raise HfmtError(
                f"The recipe reads study.low_resource, but there are several: {', '.join(self.languages)}. "
                "Use study.languages or study.for_each_language."
            )
        return self.languages[0]

    @property
    def partner(self) -> str:
        return self.data.partner

    @property
    def related_languages(self) -> list[str]:
        return [lang for data in self._members for lang in data.related]

    def pairs(self) -> list[Corpus]:
        """Of several languages, the smaller ones are repeated."""
        return _both_ways(self._own)

    def related(self) -> list[Corpus]:
        return _both_ways(self._related)

    def respelt(self) -> list[Corpus]:
        """`related()`, spelt more like the low-resource language where the two have regular changes."""
        return _both_ways(map(self._respelt, self._related))

    def fragments(self) -> list[Corpus]:
        """Phrases cut from `pairs()`. An epoch draws one for every two pairs, from up to twelve times as many."""
        return _both_ways(map(self._fragments, self._own))

    def mono(self) -> list[Corpus]:
        known = [*self.languages, *self.related_languages, self.partner]
        return [self._corpus(rows, Kind.MONOLINGUAL, lang) for lang, rows in self.data.mono.items() if lang in known]

    def pair_text(self) -> list[Corpus]:
        """Each side of the pair, as monolingual text."""
        return [side for corpus in self._own for side in corpus.sides()]

    def related_text(self) -> list[Corpus]:
        """The other side of the related pairs, which the low-resource language has no translation of."""
        return [corpus.side("target") for corpus in self._related]

    def training_text(self) -> list[Corpus]:
        """Each side of each real parallel corpus, as monolingual text."""
        return self.pair_text() + [side for corpus in self._related for side in corpus.sides()]

    def scored_splits(self, direction: Direction) -> dict[str, Split]:
        data = self.data.member(direction)

        def directed(rows: Dataset) -> Corpus:
            corpus = self._corpus(rows, Kind.REAL, *data.pair)
            return corpus.reversed() if direction.source == self.partner else corpus

        held = {name: rows for name, rows in (("dev", data.dev), ("test", data.test)) if len(rows)}
        return {name: Split(directed(rows), directed(data.as_given.get(name, rows))) for name, rows in held.items()}

    def test_sources(self, direction: Direction) -> Corpus | None:
        """Those of a test set that has no references."""
        rows = self.data.member(direction).test_sources.get(direction.source)
        return None if rows is None else self._corpus(rows, Kind.MONOLINGUAL, direction.source)

    def transform(
        self,
        function: Callable[..., Dataset],
        corpus: Corpus,
        *others: Corpus,
        becomes: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Corpus:
        """`function(dataset, *others, **options)` as a cached stage.

        `becomes` tells the plan of a new `origin`, `kind`, `rows`, `source_lang` or `target_lang`.
        """
        stage = Transform(self.out, function, [corpus, *others], options, self.shared.fingerprints)
        made, held_out = replace(corpus, **(becomes or {})), self.data.held_out
        return replace(
            made,
            kind=Kind(made.kind),
            load=lambda: stage.load(made.origin, held_out),
            describe=lambda: held_out.fingerprint,
            inputs=[stage],
        )

    def most_similar(self, text: Corpus, rows: int) -> Corpus:
        """The `rows` sentences of a monolingual corpus that most resemble the training text of its language."""
        if text.rows <= rows:
            return text
        own, every = (
            [side for side in sides if side.source_lang == text.source_lang]
            for sides in (self.pair_text(), self.training_text())
        )
        return self.transform(selection.most_similar, text, _joined(own or every), becomes={"rows": rows}, rows=rows)

    @property
    def _members(self) -> list[Data]:
        return [data for data in self.data.members if self.focus is None or data.pair[0] in self.focus]

    @property
    def _own(self) -> list[Corpus]:
        return [self._pairs_of(data) for data in self._members]

    @property
    def _related(self) -> list[Corpus]:
        return [
            self._corpus(self.data.related[lang], Kind.RELATED, lang, self.partner) for lang in self.related_languages
        ]

    def _pairs_of(self, data: Data) -> Corpus:
        corpus = self._corpus(data.train, Kind.REAL, *data.pair)
        if not self.data.is_several:
            return corpus
        repeats = repeats_at(LANGUAGE_TEMPERATURE, np.array([len(other.train) for other in self.data.members]))
        # Rounded, so that keys are the same on every machine.
        return corpus.repeated(round(float(repeats[self.data.languages.index(data.pair[0])]), 2))

    def _corpus(self, rows: Dataset, kind: Kind, source_lang: str, target_lang: str | None = None) -> Corpus:
        if id(rows) not in self.shared.corpora:
            origin = f"{source_lang}-{target_lang}" if target_lang else f"mono.{source_lang}"
            self.shared.corpora[id(rows)] = Corpus.of(rows, origin, kind, source_lang, target_lang)
        return self.shared.corpora[id(rows)]

    def _fragments(self, whole: Corpus) -> Corpus:
        rows = _FRAGMENTS_A_PAIR * whole.rows
        becomes = {
            "origin": f"fragments of {whole.origin}",
            "kind": Kind.FRAGMENTS,
            "rows": rows,
            "words": whole.words / _FRAGMENTS_IN_A_SENTENCE,
        }
        cut = self.transform(fragments, whole, becomes=becomes, rows=rows)
        return cut.repeated(whole.repeat * _FRAGMENTS_A_PAIR_AND_EPOCH / _FRAGMENTS_A_PAIR)

    def _respelt(self, related: Corpus) -> Corpus:
        verdicts, own = self.shared.can_be_respelt, self._pairs_of(self.data.member(related.direction))
        if related.source_lang not in verdicts:
            verdicts[related.source_lang] = has_regular_changes(related.load(), own.load())
        if not verdicts[related.source_lang]:
            return related
        becomes = {"origin": f"respelt {related.origin}", "kind": Kind.RESPELT}
        return self.transform(respell, related, own, becomes=becomes)


def _both_ways(corpora: Iterable[Corpus]) -> list[Corpus]:
    return [directed for corpus in corpora for directed in (corpus, corpus.reversed())]


def _joined(texts: Sequence[Corpus]) -> Corpus:
    if len(texts) == 1:
        return texts[0]
    return replace(
        texts[0],
        rows=sum(text.rows for text in texts),
        load=lambda: concatenate([text.load() for text in texts]),
        describe=lambda: "joined",
        inputs=texts,
    )
