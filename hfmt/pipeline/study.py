"""What a recipe works with. Its methods describe stages; none of them builds one."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from datasets import Dataset

from hfmt.augment import selection
from hfmt.augment.fragments import fragments
from hfmt.augment.respelling import has_regular_changes, respell
from hfmt.data.arrays import spread_rows
from hfmt.data.cleaning import Report
from hfmt.data.data import Data
from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.data.schema import select
from hfmt.errors import HfmtError
from hfmt.pipeline.planner import TrainingPlanner
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.costs import epoch_tokens, training_work
from hfmt.pipeline.stages.decoding import SetDecoding
from hfmt.pipeline.stages.fingerprints import Fingerprints
from hfmt.pipeline.stages.lookahead import Lookahead
from hfmt.pipeline.stages.models import ModelStage
from hfmt.pipeline.stages.scoring import Split
from hfmt.pipeline.stages.training import Train
from hfmt.pipeline.stages.transforming import Transform
from hfmt.pipeline.stages.translating import Translate
from hfmt.presets import runs_out_of_data, shares_a_model, size_for
from hfmt.settings import Settings

_FRAGMENTS_A_PAIR, _FRAGMENTS_A_PAIR_AND_EPOCH, _FRAGMENTS_IN_A_SENTENCE = 12, 0.5, 3
# Text is cut back later than steps are: a sentence is translated once, and then trained on often.
_TEXT_SHARE_FOR_STEP_SHARE = 2


class MissingCorpusError(HfmtError):
    """The message is what is missing."""


@dataclass(frozen=True)
class System:
    """The models that a recipe trained, by direction, and their training data. One model may serve both."""

    corpora: list[Corpus]
    models: Mapping[Direction, ModelStage]


@dataclass(frozen=True)
class Effort:
    """How a time limit scales a plan: a cap on the model's size, and each stage's share of its usual length.

    `shares` and `seconds` go by identifier. `work` is the multiplications that the time allows for one model.
    """

    cap: int = 0
    shares: Mapping[str, float] = field(default_factory=dict)
    undecided: float = 1
    work: float = math.inf
    seconds: Mapping[str, float] = field(default_factory=dict)

    def share(self, identifier: str) -> float:
        return self.shares.get(identifier, self.undecided)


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
class Study:
    """Corpora come in lists that cover both directions. Under `paper`, each direction's model takes its half."""

    data: Data
    out: Path
    preset: str
    overrides: Mapping[str, Any]
    seed: int
    directions: Sequence[Direction]
    init: ModelStage | None = None
    effort: Effort = Effort()
    name: str = "model"
    shared: SharedState = field(default_factory=SharedState)

    @property
    def low_resource(self) -> str:
        return self.data.pair[0]

    @property
    def partner(self) -> str:
        return self.data.pair[1]

    @property
    def related_languages(self) -> list[str]:
        return list(self.data.related)

    @property
    def settings(self) -> Settings:
        """The settings for training on all real pairs."""
        return self._planner.settings(self.pairs() + self.related())

    def epochs_in_time(self, corpora: Sequence[Corpus]) -> float:
        """How often the time limit would let one training go through these. Infinite without a limit."""
        return self.effort.work / training_work(epoch_tokens(corpora), self.settings)

    def has_time_to_exhaust(self, corpora: Sequence[Corpus]) -> bool:
        """Whether the model would then gain more from new data than from further steps."""
        return runs_out_of_data(self.settings, self.epochs_in_time(corpora))

    def named(self, name: str) -> Self:
        return replace(self, name=name)

    def with_effort(self, effort: Effort) -> Self:
        return replace(self, effort=effort)

    def pairs(self) -> list[Corpus]:
        return _both_ways([self._own])

    def related(self) -> list[Corpus]:
        return _both_ways(self._related)

    def respelt(self) -> list[Corpus]:
        """`related()`, spelt more like the low-resource language where the two have regular changes."""
        return _both_ways(map(self._respelt, self._related))

    def fragments(self) -> list[Corpus]:
        """Phrases cut from `pairs()`. An epoch draws one for every two pairs, from up to twelve times as many."""
        whole, rows = self._own, _FRAGMENTS_A_PAIR * self._own.rows
        becomes = {
            "origin": f"fragments of {whole.origin}",
            "kind": Kind.FRAGMENTS,
            "rows": rows,
            "words": whole.words / _FRAGMENTS_IN_A_SENTENCE,
        }
        cut = self.transform(fragments, whole, becomes=becomes, rows=rows)
        return _both_ways([cut.repeated(_FRAGMENTS_A_PAIR_AND_EPOCH / _FRAGMENTS_A_PAIR)])

    def mono(self) -> list[Corpus]:
        return [self._corpus(rows, Kind.MONOLINGUAL, lang) for lang, rows in self.data.mono.items()]

    def pair_text(self) -> list[Corpus]:
        """Each side of the pair, as monolingual text."""
        return self._own.sides()

    def related_text(self) -> list[Corpus]:
        """The other side of the related pairs, which the low-resource language has no translation of."""
        return [corpus.side("target") for corpus in self._related]

    def training_text(self) -> list[Corpus]:
        """Each side of each real parallel corpus, as monolingual text."""
        return [side for corpus in (self._own, *self._related) for side in corpus.sides()]

    def scored_splits(self, direction: Direction) -> dict[str, Split]:
        def directed(rows: Dataset) -> Corpus:
            corpus = self._corpus(rows, Kind.REAL, self.low_resource, self.partner)
            return corpus if direction.source == self.low_resource else corpus.reversed()

        held = {"dev": self.data.dev, "test": self.data.test}
        return {
            name: Split(directed(rows), directed(self.data.as_given.get(name, rows))) for name, rows in held.items()
        }

    def train(
        self,
        corpora: Sequence[Corpus],
        *,
        name: str | None = None,
        start: System | None = None,
        length: float = 1,
        denoise: Sequence[Corpus] = (),
        **settings: Any,
    ) -> System:
        """Train from random weights or from `start`, for `length` times the usual steps.

        Restoring the noised text of `denoise` is learnt at the same time.
        """
        if not corpora or any(corpus.target_lang is None for corpus in corpora):
            raise HfmtError("train takes a list of parallel corpora. Make pairs of monolingual text first.")
        name, is_shared = name or self.name, shares_a_model(self.preset, {**self.overrides, **settings})
        models = {}
        for direction in self._dev:
            served = list(self._dev) if is_shared else [direction]
            own = [corpus for corpus in corpora if self._direction_of(corpus.source_lang) in served]
            if own:
                models[direction] = self._train(
                    name if is_shared else f"{name} {direction.label}",
                    [*own, *denoise],
                    [self._dev[known] for known in served],
                    start.models[direction] if start else None,
                    length,
                    settings,
                )
        return System(list(corpora), models)

    def denoise(
        self, texts: Sequence[Corpus], *, name: str = "denoising", length: float = 1, **settings: Any
    ) -> System:
        """One model, pre-trained to restore noised text, for `train` to start from."""
        languages = {text.source_lang for text in texts}
        sides = self._dev[self._direction_of(self.low_resource)].sides()
        model = self._train(name, texts, [dev for dev in sides if dev.source_lang in languages], None, length, settings)
        return System([], dict.fromkeys(self._dev, model))

    def back_translate(
        self, system: System, texts: Sequence[Corpus], only: Iterable[str] | None = None, beam: int | None = None
    ) -> list[Corpus]:
        """Pairs whose target is the real text. `only` names the low-resource or related languages to pair with."""
        return self.synthetic(Kind.BACK_TRANSLATED, system, texts, only, beam)

    def self_train(
        self, system: System, texts: Sequence[Corpus], only: Iterable[str] | None = None, beam: int | None = None
    ) -> list[Corpus]:
        """Pairs whose source is the real text."""
        return self.synthetic(Kind.SELF_TRAINED, system, texts, only, beam)

    def synthetic(
        self,
        kind: Kind,
        system: System,
        texts: Sequence[Corpus],
        only: Iterable[str] | None = None,
        beam: int | None = None,
    ) -> list[Corpus]:
        wanted, corpora = [self.low_resource, *self.related_languages] if only is None else list(only), []
        for text in texts:
            lang = text.source_lang
            if lang != self.partner and lang not in wanted:
                continue
            if (model := system.models.get(self._direction_of(lang))) is None:
                raise HfmtError(f"{text.origin} cannot be translated: the system trained on nothing from {lang}.")
            for target in wanted if lang == self.partner else [self.partner]:
                share = _TEXT_SHARE_FOR_STEP_SHARE * self.effort.share(Translate.identifier_for(model, text, target))
                stage = Translate(self.out, model, _part_of(text, share), target, beam)
                strict, reports = model.settings.filter_synthetic, self.shared.synthetic_reports
                corpora.append(stage.pairs(kind, strict=strict, held_out=self.data.held_out, reports=reports))
        return corpora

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
        examples = next(side for side in self.training_text() if side.source_lang == text.source_lang)
        return self.transform(selection.most_similar, text, examples, becomes={"rows": rows}, rows=rows)

    def choose_length_penalty(self, system: System) -> System:
        """Each direction's best on dev, unless the run was given one."""
        if "length_penalty" in self.overrides:
            return system
        tuned = {
            direction: SetDecoding(self.out, model, tunes_penalty=True) for direction, model in system.models.items()
        }
        return replace(system, models=tuned)

    def need(self, corpora: list[Corpus], missing: Callable[[Direction], str]) -> list[Corpus]:
        """The same corpora, if some serve each direction that this run asks for."""
        served = {self._direction_of(corpus.source_lang) for corpus in corpora}
        for direction in self.directions:
            if direction not in served:
                hint = f" (or run only --direction {direction.reversed().label})" if served else ""
                raise MissingCorpusError(missing(direction) + hint)
        return corpora

    @property
    def _own(self) -> Corpus:
        return self._corpus(self.data.train, Kind.REAL, self.low_resource, self.partner)

    @property
    def _related(self) -> list[Corpus]:
        return [self._corpus(rows, Kind.RELATED, lang, self.partner) for lang, rows in self.data.related.items()]

    @cached_property
    def _dev(self) -> dict[Direction, Corpus]:
        directions = map(self._direction_of, self.data.pair)
        return {direction: self.scored_splits(direction)["dev"].scored for direction in directions}

    @cached_property
    def _planner(self) -> TrainingPlanner:
        size = size_for(self.data.sentence_pairs + sum(corpus.rows for corpus in self._related), self.effort.cap)
        dev_tokens, shared = epoch_tokens(list(self._dev.values())), self.shared
        given = (self.out, self.preset, self.overrides, self.seed)
        return TrainingPlanner(*given, size, dev_tokens, shared.lookahead, shared.trainings, self.effort.seconds)

    def _corpus(self, rows: Dataset, kind: Kind, source_lang: str, target_lang: str | None = None) -> Corpus:
        if id(rows) not in self.shared.corpora:
            origin = f"{source_lang}-{target_lang}" if target_lang else f"mono.{source_lang}"
            self.shared.corpora[id(rows)] = Corpus.of(rows, origin, kind, source_lang, target_lang)
        return self.shared.corpora[id(rows)]

    def _respelt(self, related: Corpus) -> Corpus:
        verdicts = self.shared.can_be_respelt
        if related.source_lang not in verdicts:
            verdicts[related.source_lang] = has_regular_changes(related.load(), self.data.train)
        if not verdicts[related.source_lang]:
            return related
        becomes = {"origin": f"respelt {related.origin}", "kind": Kind.RESPELT}
        return self.transform(respell, related, self._own, becomes=becomes)

    def _direction_of(self, source_lang: str) -> Direction:
        """A related language goes with the low-resource one."""
        forward = Direction(*self.data.pair)
        return forward.reversed() if source_lang == self.partner else forward

    def _train(
        self,
        name: str,
        corpora: Sequence[Corpus],
        dev: Sequence[Corpus],
        start: ModelStage | None,
        length: float,
        own_settings: Mapping[str, Any],
    ) -> ModelStage:
        respelt = {corpus.source_lang: corpus for corpus in corpora if corpus.kind is Kind.RESPELT}
        vocabulary_text = [self._own, *(respelt.get(corpus.source_lang, corpus) for corpus in self._related)]
        length *= self.effort.share(Train.identifier_for(name))
        return self._planner.plan(name, corpora, dev, vocabulary_text, start or self.init, length, own_settings)


def _both_ways(corpora: Iterable[Corpus]) -> list[Corpus]:
    return [directed for corpus in corpora for directed in (corpus, corpus.reversed())]


def _part_of(text: Corpus, share: float) -> Corpus:
    if share >= 1:
        return text
    rows = math.ceil(share * text.rows)
    return text.view(["part", rows], lambda whole: select(whole, spread_rows(len(whole), rows)), rows=rows)
