"""Planning one training, for recipes and for `hfmt.train` alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hfmt.data.kinds import Kind
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.costs import epoch_tokens
from hfmt.pipeline.stages.decoding import for_users, with_decoding
from hfmt.pipeline.stages.fine_tuning import FineTune, SetTunedDecoding, plainly_decoded
from hfmt.pipeline.stages.lookahead import Lookahead
from hfmt.pipeline.stages.models import ModelStage, Pretrained
from hfmt.pipeline.stages.training import Train
from hfmt.pipeline.stages.vocabulary import LearnVocabulary
from hfmt.presets import resolve
from hfmt.settings import DecodingSettings, Settings, ShapeSettings


@dataclass(frozen=True)
class TrainingPlanner:
    """What all the trainings on one body of data share. `planned` collects them, by key.

    `seconds` has the time that a limit gives each, by its identifier, and `tuned_beam` the beam that it leaves a
    fine-tuned model. `characters` are those of text that no training sees, which a pretrained tokenizer must read.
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
    tuned_beam: int = DecodingSettings().beam
    characters: str = ""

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
        if start and start.pretrained:
            settings = self.tuning_settings(start.pretrained, corpora, length, own_settings)
            return self._fine_tuning(name, corpora, dev, start, settings)
        shape = start.settings.of(ShapeSettings) if start else {}
        settings = self.settings(corpora, length, dict(own_settings or {}) | shape, start.tokens_seen if start else 0)
        # A joint vocabulary serves every recipe; the paper learns one from each experiment's own training set.
        if settings.vocabulary == "per_language" and all(corpus.kind is Kind.REAL for corpus in corpora):
            vocabulary_text = [corpus for corpus in vocabulary_text if corpus.kind is Kind.REAL]
        upsampled = _upsampled(corpora, settings)
        first = start.trained if start else LearnVocabulary(self.out, vocabulary_text, settings)
        seconds = self.seconds.get(Train.identifier_for(name))
        training = Train(self.out, name, first, upsampled, dev, settings, self.seed, self.lookahead, seconds)
        self.planned[training.key] = training
        return with_decoding(self.out, training)

    def _fine_tuning(
        self, name: str, corpora: Sequence[Corpus], dev: Sequence[Corpus], start: ModelStage, settings: Settings
    ) -> ModelStage:
        taught = {corpus.direction for corpus in corpora}
        dev = [corpus for corpus in dev if corpus.direction in taught]
        if not any(direction.reversed() in taught for direction in taught):
            settings = settings.model_copy(update={"both_directions": False})
        seconds = self.seconds.get(Train.identifier_for(name))
        given = (self.out, name, start.trained, _upsampled(corpora, settings), dev, settings, self.seed)
        training = FineTune(*given, self.lookahead, seconds, self.characters)
        self.planned[training.key] = training
        return training if settings == plainly_decoded(settings) else SetTunedDecoding(self.out, training)

    def tuning_settings(
        self, start: Pretrained, corpora: Sequence[Corpus], length: float = 1, own: Mapping[str, Any] | None = None
    ) -> Settings:
        from hfmt.training.pretrained.settings import settings_for

        given = {"both_directions": False} if self.preset == "paper" else {}
        return settings_for(
            start.codec.family,
            {**given, "beam": self.tuned_beam, **self.overrides, **(own or {})},
            tokens=epoch_tokens(corpora),
            dev_tokens=self.dev_tokens,
            length=length,
            upsample=self.settings(corpora).upsample,
        )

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


def as_published(out: Path, model: ModelStage) -> ModelStage:
    """A fine-tuned model has no confidence, which would take several more searches of dev and of test."""
    return model if model.pretrained else for_users(out, model)


def _upsampled(corpora: Sequence[Corpus], settings: Settings) -> list[Corpus]:
    return [one.repeated(one.repeat * settings.upsample) if one.kind is Kind.REAL else one for one in corpora]
