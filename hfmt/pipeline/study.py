"""What a recipe works with. Its methods describe stages; none of them builds one."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from hfmt.data.arrays import spread_rows
from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.data.schema import select
from hfmt.errors import HfmtError
from hfmt.pipeline.corpora import Corpora
from hfmt.pipeline.planner import TrainingPlanner
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.costs import epoch_tokens, training_work
from hfmt.pipeline.stages.decoding import SetDecoding
from hfmt.pipeline.stages.fine_tuning import SetTunedDecoding
from hfmt.pipeline.stages.models import Existing, ModelStage, Pretrained
from hfmt.pipeline.stages.training import Train
from hfmt.pipeline.stages.translating import Translate
from hfmt.presets import runs_out_of_data, shares_a_model, size_for
from hfmt.settings import DecodingSettings, Settings

# Text is cut back later than steps are: a sentence is translated once, and then trained on often.
_TEXT_SHARE_FOR_STEP_SHARE = 2
# The most of a time limit that a teacher may spend translating.
_TEACHERS_SHARE = 0.5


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
    `beam` is that of other makers' models, which cannot be made smaller.
    """

    cap: int = 0
    shares: Mapping[str, float] = field(default_factory=dict)
    undecided: float = 1
    work: float = math.inf
    seconds: Mapping[str, float] = field(default_factory=dict)
    beam: int = DecodingSettings().beam

    def share(self, identifier: str) -> float:
        return self.shares.get(identifier, self.undecided)


@dataclass(frozen=True)
class Study(Corpora):
    """The corpora, and the ways to train on them. Under `paper`, each direction's model takes its half of them."""

    preset: str
    overrides: Mapping[str, Any]
    seed: int
    # Those that the run scores and publishes.
    directions: Sequence[Direction]
    init: ModelStage | None = None
    effort: Effort = Effort()
    name: str = "model"
    teacher: Existing | None = None

    @property
    def pretrained(self) -> Pretrained | None:
        """The other maker's model that its trainings start from."""
        return self.init.pretrained if self.init else None

    @property
    def settings(self) -> Settings:
        """The settings for training on all real pairs."""
        real = self.pairs() + self.related()
        return self._planner.tuning_settings(self.pretrained, real) if self.pretrained else self._planner.settings(real)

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

    def with_seed(self, seed: int) -> Self:
        return replace(self, seed=seed)

    def from_random_weights(self) -> Self:
        return replace(self, init=None)

    def only(self, languages: Sequence[str]) -> Self:
        """The same study, with the corpora and directions of these low-resource languages alone."""
        if unknown := [lang for lang in languages if lang not in self.languages]:
            raise HfmtError(f"{unknown[0]!r} is none of the low-resource languages {', '.join(self.languages)}.")
        asked = [direction for direction in self.directions if self.data.member(direction).pair[0] in languages]
        return replace(self, focus=languages, directions=asked)

    def for_each_language(self, recipe: Callable[[Self], System]) -> System:
        """One system, made of what `recipe` makes of each low-resource language's own study."""
        systems = [recipe(self.only([lang])) for lang in self.languages]
        models = {direction: model for system in systems for direction, model in system.models.items()}
        return System([corpus for system in systems for corpus in system.corpora], models)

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
        name = self._named_for_languages(name or self.name)
        usual = {"both_directions": self.settings.both_directions} if self.pretrained else {}
        is_shared = shares_a_model(self.preset, {**usual, **self.overrides, **settings})
        # Directions share a model if they start from the same one and, under `paper`, go the same way.
        groups: dict[tuple[str | None, bool], list[Direction]] = defaultdict(list)
        for direction in (direction for direction in self._dev if not start or direction in start.models):
            first = start.models[direction].trained.key if start else None
            groups[first, not is_shared and self._is_from_partner(direction)].append(direction)
        models: dict[Direction, ModelStage] = {}
        for directions in groups.values():
            way = self._is_from_partner(directions[0])
            served = [one for one in self._dev if is_shared or self._is_from_partner(one) == way]
            if own := [one for one in corpora if is_shared or self._is_from_partner(one.direction) == way]:
                model = self._train(
                    name if is_shared else f"{name} {self.data.label_for(served)}",
                    [*own, *denoise],
                    [self._dev[known] for known in served],
                    start.models[directions[0]] if start else None,
                    length,
                    settings,
                )
                models |= dict.fromkeys(directions, model)
        return System(list(corpora), models)

    def denoise(
        self, texts: Sequence[Corpus], *, name: str = "denoising", length: float = 1, **settings: Any
    ) -> System:
        """One model, pre-trained to restore noised text, for `train` to start from."""
        languages = {text.source_lang for text in texts}
        sides = [side for lang in self.languages for side in self._dev[Direction(lang, self.partner)].sides()]
        dev = [side for side in sides if side.source_lang in languages]
        model = self._train(self._named_for_languages(name), texts, dev, None, length, settings)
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
        wanted, corpora = [*self.languages, *self.related_languages] if only is None else list(only), []
        for text in texts:
            lang = text.source_lang
            if lang != self.partner and lang not in wanted:
                continue
            for target in wanted if lang == self.partner else [self.partner]:
                if (model := system.models.get(self._scored_as(Direction(lang, target)))) is None:
                    raise HfmtError(f"{text.origin} cannot be translated: the system trained on nothing from {lang}.")
                share = _TEXT_SHARE_FOR_STEP_SHARE * self.effort.share(Translate.identifier_for(model, text, target))
                corpora.append(self._pairs_from(Translate(self.out, model, _part_of(text, share), target, beam), kind))
        return corpora

    def taught(self, texts: Sequence[Corpus], beam: int | None = None) -> list[Corpus]:
        """The teacher's translations of these, as pairs of each direction that the run asks for."""
        if (teacher := self.teacher) is None:
            raise MissingCorpusError("a model to learn from, given by --teacher")
        wanted = [way for way in self._dev if way in self.directions or way.reversed() in self.directions]
        stages = [
            Translate(self.out, teacher, text, way.target, beam)
            for way in filter(teacher.translates, wanted)
            for text in texts
            if text.source_lang == way.source
        ]
        if not stages:
            raise MissingCorpusError(f"a teacher that translates {' or '.join(map(str, wanted))}")
        share = _TEACHERS_SHARE * self.effort.work / sum(stage.work for stage in stages)
        corpora = []
        for whole in stages:
            way = whole.direction
            stage = Translate(self.out, teacher, _part_of(whole.text, share), way.target, beam)
            kinds = {Kind.SELF_TRAINED: way, Kind.BACK_TRANSLATED: way.reversed()}
            corpora += [self._pairs_from(stage, kind) for kind, made in kinds.items() if made in self.directions]
        return corpora

    def choose_length_penalty(self, system: System) -> System:
        """Each direction's best on dev, unless the run was given one."""
        if "length_penalty" in self.overrides:
            return system
        tuned = {
            direction: (SetTunedDecoding if model.pretrained else SetDecoding)(self.out, model, tunes_penalty=True)
            for direction, model in system.models.items()
        }
        return replace(system, models=tuned)

    def need(self, corpora: list[Corpus], missing: Callable[[Direction], str]) -> list[Corpus]:
        """The same corpora, if some go each way that this run asks for. The languages of one model help each other."""
        own = [corpus.direction for corpus in corpora if self._scored_as(corpus.direction) in self._dev]
        ways = set(map(self._is_from_partner, own))
        for direction in self.directions:
            if self._is_from_partner(direction) not in ways:
                others = [other for other in self._dev if self._is_from_partner(other) in ways]
                hint = f" (or run only --direction {self.data.label_for(others)})" if others else ""
                raise MissingCorpusError(missing(direction) + hint)
        return corpora

    @cached_property
    def _dev(self) -> dict[Direction, Corpus]:
        directions = (one for one in self.data.directions() if self.data.member(one).pair[0] in self.languages)
        return {direction: self.scored_splits(direction)["dev"].scored for direction in directions}

    @cached_property
    def _planner(self) -> TrainingPlanner:
        pairs = sum(data.sentence_pairs for data in self.data.members) + sum(map(len, self.data.related.values()))
        size, shared = size_for(pairs, self.effort.cap), self.shared
        given, dev_tokens = (self.out, self.preset, self.overrides, self.seed), epoch_tokens(list(self._dev.values()))
        kept = (shared.lookahead, shared.trainings, self.effort.seconds, self.effort.beam)
        return TrainingPlanner(*given, size, dev_tokens, *kept, self.data.test_characters if self.pretrained else "")

    def _pairs_from(self, stage: Translate, kind: Kind) -> Corpus:
        strict, reports = stage.model.settings.filter_synthetic, self.shared.synthetic_reports
        return stage.pairs(kind, strict=strict, held_out=self.data.held_out, reports=reports)

    def _named_for_languages(self, name: str) -> str:
        """A time limit knows trainings by their names, so those of different languages must differ."""
        return name if self.languages == self.data.languages else f"{name} {'+'.join(self.languages)}"

    def _is_from_partner(self, direction: Direction) -> bool:
        return direction.source == self.partner

    def _scored_as(self, direction: Direction) -> Direction:
        """A related language goes with its low-resource one."""
        forward = Direction(*self.data.member(direction).pair)
        return forward.reversed() if self._is_from_partner(direction) else forward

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
        vocabulary_text = [*self._own, *(respelt.get(corpus.source_lang, corpus) for corpus in self._related)]
        length *= self.effort.share(Train.identifier_for(name))
        return self._planner.plan(name, corpora, dev, vocabulary_text, start or self.init, length, own_settings)


def _part_of(text: Corpus, share: float) -> Corpus:
    if share >= 1:
        return text
    rows = math.ceil(share * text.rows)
    return text.view(["part", rows], lambda whole: select(whole, spread_rows(len(whole), rows)), rows=rows)
