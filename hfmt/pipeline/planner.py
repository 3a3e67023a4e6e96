"""Planning one training, for recipes and for `hfmt.train` alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hfmt.data.kinds import Kind
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.costs import epoch_tokens
from hfmt.pipeline.stages.decoding import with_decoding
from hfmt.pipeline.stages.lookahead import Lookahead
from hfmt.pipeline.stages.models import ModelStage
from hfmt.pipeline.stages.training import Train
from hfmt.pipeline.stages.vocabulary import LearnVocabulary
from hfmt.presets import resolve
from hfmt.settings import Settings, ShapeSettings


@dataclass(frozen=True)
class TrainingPlanner:
    """What all the trainings on one body of data share. `planned` collects them, by key.

    `seconds` has the time that a limit gives each, by its identifier.
    """

    out: Path
    preset: str
    overrides: Mapping[str, Any]
    seed: int
    size: Mapping[str, int]
    dev_tokens: float
    lookahead: Lookahead = field(default_factory=Lookahead)
    planned: dict[str, Train] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)

    def plan(
        self,
        name: str,
        corpora: Sequence[Corpus],
        dev: Sequence[Corpus],
        vocabulary_text: Sequence[Corpus],
        start: ModelStage | None,
        length: float = 1,
        own_settings: Mapping[str, Any] | None = None,
    ) -> ModelStage:
        """A training that goes on from `start`, or else from random weights and a vocabulary of `vocabulary_text`."""
        shape = start.settings.of(ShapeSettings) if start else {}
        settings = self.settings(corpora, length, dict(own_settings or {}) | shape, start.tokens_seen if start else 0)
        # A joint vocabulary serves every recipe; the paper learns one from each experiment's own training set.
        if settings.vocabulary == "per_language" and all(corpus.kind is Kind.REAL for corpus in corpora):
            vocabulary_text = [corpus for corpus in vocabulary_text if corpus.kind is Kind.REAL]
        upsampled = [
            corpus.repeated(corpus.repeat * settings.upsample) if corpus.kind is Kind.REAL else corpus
            for corpus in corpora
        ]
        first = start.trained if start else LearnVocabulary(self.out, vocabulary_text, settings)
        seconds = self.seconds.get(Train.identifier_for(name))
        training = Train(self.out, name, first, upsampled, dev, settings, self.seed, self.lookahead, seconds)
        self.planned[training.key] = training
        return with_decoding(self.out, training)

    def settings(
        self, corpora: Sequence[Corpus], length: float = 1, own: Mapping[str, Any] | None = None, seen: float = 0
    ) -> Settings:
        return resolve(
            self.preset,
            {**self.overrides, **(own or {})},
            self.size,
            rows=sum(math.ceil(corpus.rows * min(1, corpus.repeat)) for corpus in corpora),
            own_rows=sum(corpus.rows for corpus in corpora if corpus.kind is Kind.REAL),
            tokens=epoch_tokens(corpora),
            length=length,
            seen=seen,
            dev_tokens=self.dev_tokens,
        )
