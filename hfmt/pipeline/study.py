"""What a recipe works with. Its methods describe stages; none of them computes anything."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from datasets import Dataset

from hfmt.augment import selection
from hfmt.augment.fragments import fragments
from hfmt.augment.respelling import respell
from hfmt.data.arrays import spread_rows
from hfmt.data.cleaning import HeldOut, Report
from hfmt.data.datafile import Data
from hfmt.data.schema import select
from hfmt.errors import HfmtError
from hfmt.pipeline.decoding_stages import SetDecoding, training_of, with_decoding
from hfmt.pipeline.graph import Corpus
from hfmt.pipeline.lookahead import Lookahead
from hfmt.pipeline.text_stages import Transform, Translate, translation_label
from hfmt.pipeline.training_stages import Existing, LearnVocabulary, Train, epoch_tokens, training_work
from hfmt.settings import FRAGMENTS, RESPELT, Settings, resolve, size_for

Direction = tuple[str, str]


class MissingCorpusError(HfmtError):
    """The message is what is missing."""


@dataclass(frozen=True)
class System:
    """The models that a recipe trained, by direction, and their training data. One model may serve both."""

    corpora: list[Corpus]
    models: Mapping[Direction, Any]


@dataclass(frozen=True)
class Effort:
    """How a time limit scales a plan: a cap on the model's size, and each stage's share of its usual length.

    `work` is the multiplications that the time allows for one model.
    """

    cap: int = 0
    shares: Mapping[str, float] = field(default_factory=dict)
    undecided: float = 1
    work: float = math.inf

    def share(self, label: str) -> float:
        return self.shares.get(label, self.undecided)


class Material:
    """A data file's text as graph nodes, hashed once however often a plan is drawn up."""

    def __init__(self, data: Data) -> None:
        self.data, (self.low, self.other) = data, data.pair
        self.train, self.dev, self.test = (self._pairs(rows, self.low) for rows in (data.train, data.dev, data.test))
        self.related = [self._pairs(rows, lang) for lang, rows in data.related.items()]
        self.mono = {lang: Corpus.of(rows, f"mono.{lang}", lang) for lang, rows in data.mono.items()}
        self.synthetic_reports: dict[str, Report] = {}
        self.lookahead = Lookahead()

    @cached_property
    def held_out(self) -> HeldOut:
        return HeldOut([self.data.dev, self.data.test])

    def _pairs(self, rows: Dataset, lang: str) -> Corpus:
        return Corpus.of(rows, f"{lang}-{self.other}", lang, self.other)


@dataclass(frozen=True)
class Study:
    """Corpora come in lists that cover both directions. Under `paper`, each direction's model takes its half."""

    material: Material
    out: Path
    preset: str
    overrides: Mapping[str, Any]
    seed: int
    directions: Sequence[Direction]
    init: Existing | None = None
    effort: Effort = Effort()
    name: str = "model"

    @property
    def low_resource(self) -> str:
        return self.material.low

    @property
    def related_languages(self) -> list[str]:
        return list(self.material.data.related)

    @property
    def settings(self) -> Settings:
        """The settings for training on all real pairs."""
        return self._settings(self.pairs() + self.related(), 1, {})

    def epochs_in_time(self, corpora: Sequence[Corpus]) -> float:
        """How often the time limit would let one training go through these. Infinite without a limit."""
        return self.effort.work / training_work(epoch_tokens(corpora), self.settings)

    def named(self, name: str) -> Self:
        return replace(self, name=name)

    def pairs(self) -> list[Corpus]:
        return _both_ways([self.material.train])

    def related(self) -> list[Corpus]:
        return _both_ways(self.material.related)

    def respelt(self) -> list[Corpus]:
        """`related()`, spelt more like the low-resource language."""
        return _both_ways(
            self.transform(respell, corpus, self.material.train, becomes={"origin": _respelt_origin(corpus)})
            for corpus in self.material.related
        )

    def fragments(self) -> list[Corpus]:
        """Phrases cut from `pairs()`. An epoch draws one for every two pairs, from up to twelve times as many."""
        whole = self.material.train
        becomes = {"origin": f"{FRAGMENTS} {whole.origin}", "rows": 12 * whole.rows, "words": whole.words / 3}
        return _both_ways([self.transform(fragments, whole, becomes=becomes, rows=becomes["rows"]).repeated(1 / 24)])

    def mono(self) -> list[Corpus]:
        return list(self.material.mono.values())

    def related_text(self) -> list[Corpus]:
        """The other side of the related pairs, which the low-resource language has no translation of."""
        return [corpus.side("target") for corpus in self.material.related]

    def training_text(self) -> list[Corpus]:
        """Each side of each real parallel corpus, as monolingual text."""
        return [
            corpus.side(side)
            for corpus in (self.material.train, *self.material.related)
            for side in ("source", "target")
        ]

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
        name, shared = (
            name or self.name,
            (dict(self.overrides) | settings).get("both_directions", self.preset == "tuned"),
        )
        pair = self.material.data.pair
        dev = {pair: self.material.dev, (pair[1], pair[0]): self.material.dev.reversed()}
        models = {}
        for direction in dev:
            served = [known for known in dev if shared or known == direction]
            own = [corpus for corpus in corpora if self._direction_of(corpus.source_lang) in served]
            if own:
                label = name if shared else f"{name} {'-'.join(direction)}"
                first = start.models[direction] if start else None
                models[direction] = self._train(
                    label, [*own, *denoise], [dev[known] for known in served], first, length, settings
                )
        return System(list(corpora), models)

    def denoise(
        self, texts: Sequence[Corpus], *, name: str = "denoising", length: float = 1, **settings: Any
    ) -> System:
        """One model, pre-trained to restore noised text, for `train` to start from."""
        dev = [self.material.dev.side(side) for side in ("source", "target")]
        dev = [text for text in dev if any(text.source_lang == known.source_lang for known in texts)]
        model = self._train(name, texts, dev, None, length, settings)
        return System([], dict.fromkeys([self._direction_of(lang) for lang in self.material.data.pair], model))

    def back_translate(
        self, system: System, texts: Sequence[Corpus], only: Iterable[str] | None = None, beam: int | None = None
    ) -> list[Corpus]:
        """Pairs whose target is the real text. `only` names the low-resource or related languages to pair with."""
        return self._synthetic(system, texts, only, beam, backwards=True)

    def self_train(
        self, system: System, texts: Sequence[Corpus], only: Iterable[str] | None = None, beam: int | None = None
    ) -> list[Corpus]:
        """Pairs whose source is the real text."""
        return self._synthetic(system, texts, only, beam, backwards=False)

    def transform(
        self,
        function: Callable[..., Dataset],
        corpus: Corpus,
        *others: Corpus,
        becomes: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Corpus:
        """`function(dataset, *others, **options)` as a cached stage.

        `becomes` tells the plan of a new `origin`, `rows`, `source_lang` or `target_lang`.
        """
        name = getattr(function, "__name__", "transform").strip("<>")
        stage = Transform(self.out, f"{name} {corpus.origin}", function, [corpus, *others], options)
        made = replace(corpus, **(becomes or {}))
        held_out = self.material.held_out
        return replace(
            made, load=lambda: stage.load(made.origin, held_out), describe=lambda: held_out.fingerprint, inputs=[stage]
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

        def tuned(model: Train | SetDecoding) -> SetDecoding:
            training = training_of(model)
            return SetDecoding(training, model.settings, training.dev)

        return replace(system, models={direction: tuned(model) for direction, model in system.models.items()})

    def need(self, corpora: list[Corpus], missing: Callable[[Direction], str]) -> list[Corpus]:
        """The same corpora, if some serve each direction that this run asks for."""
        served = {self._direction_of(corpus.source_lang) for corpus in corpora}
        for direction in self.directions:
            if direction not in served:
                hint = f" (or run only --direction {'-'.join(direction[::-1])})" if served else ""
                raise MissingCorpusError(missing(direction) + hint)
        return corpora

    def _direction_of(self, source_lang: str) -> Direction:
        """A related language goes with the low-resource one."""
        low, other = self.material.data.pair
        return (other, low) if source_lang == other else (low, other)

    def _synthetic(
        self, system: System, texts: Sequence[Corpus], only: Iterable[str] | None, beam: int | None, *, backwards: bool
    ) -> list[Corpus]:
        material, corpora = self.material, []
        partners = [material.low, *self.related_languages] if only is None else list(only)
        for text in texts:
            lang = text.source_lang
            for target in partners if lang == material.other else [material.other] * (lang in partners):
                if (model := system.models.get(self._direction_of(lang))) is None:
                    raise HfmtError(f"{text.origin} cannot be translated: the system trained on nothing from {lang}.")
                share = self.effort.share(translation_label(text, target, model.name))
                # Text is cut back later than steps are: a sentence is translated once, and then trained on often.
                stage = Translate(self.out, model, _part_of(text, 2 * share), target, beam)
                strict = model.settings.filter_synthetic
                corpora.append(
                    stage.pairs(
                        backwards=backwards,
                        strict=strict,
                        held_out=material.held_out,
                        reports=material.synthetic_reports,
                    )
                )
        return corpora

    def _train(
        self,
        name: str,
        corpora: Sequence[Corpus],
        dev: Sequence[Corpus],
        start: Any,
        length: float,
        own: Mapping[str, Any],
    ) -> Train | SetDecoding:
        material, start = self.material, start or self.init
        seen = start.tokens_seen if start else 0
        shape = start.settings.model_dump(include=Settings.SHAPE) if start else {}
        settings = self._settings(corpora, length * self.effort.share(f"train {name}"), dict(own) | shape, seen)
        if isinstance(start, SetDecoding):
            start = start.trained
        if start is None:
            # A joint vocabulary serves every recipe; the paper learns one from each experiment's own training set.
            alone = settings.vocabulary == "per_language" and all(self._is_own(corpus) for corpus in corpora)
            given = {(corpus.origin, corpus.source_lang): corpus for corpus in corpora}
            related = [given.get((_respelt_origin(one), one.source_lang), one) for one in material.related]
            start = LearnVocabulary(self.out, [material.train, *([] if alone else related)], settings)
        upsampled = [
            corpus.repeated(corpus.repeat * settings.upsample) if self._is_own(corpus) else corpus for corpus in corpora
        ]
        return with_decoding(Train(self.out, name, start, upsampled, dev, settings, self.seed, material.lookahead))

    def _settings(self, corpora: Sequence[Corpus], length: float, own: Mapping[str, Any], seen: float = 0) -> Settings:
        material = self.material
        size = size_for(sum(corpus.rows for corpus in (material.train, *material.related)), self.effort.cap)
        rows = sum(math.ceil(corpus.rows * min(1, corpus.repeat)) for corpus in corpora)
        own_rows = sum(corpus.rows for corpus in corpora if self._is_own(corpus))
        return resolve(
            self.preset,
            dict(self.overrides) | dict(own),
            size,
            rows=rows,
            own_rows=own_rows,
            tokens=epoch_tokens(corpora),
            length=length,
            seen=seen,
            dev_tokens=epoch_tokens(_both_ways([material.dev])),
        )

    def _is_own(self, corpus: Corpus) -> bool:
        return corpus.origin == self.material.train.origin


def _both_ways(corpora: Iterable[Corpus]) -> list[Corpus]:
    return [directed for corpus in corpora for directed in (corpus, corpus.reversed())]


def _respelt_origin(corpus: Corpus) -> str:
    return f"{RESPELT} {corpus.origin}"


def _part_of(text: Corpus, share: float) -> Corpus:
    if share >= 1:
        return text
    rows = math.ceil(share * text.rows)
    return text.view(["part", rows], lambda whole: select(whole, spread_rows(len(whole), rows)), rows=rows)
