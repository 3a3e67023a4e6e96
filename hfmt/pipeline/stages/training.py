"""The stage that trains one of hfmt's own models."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hfmt.data.direction import Direction
from hfmt.data.history import History
from hfmt.data.kinds import Kind
from hfmt.data.line_sets import LineSet
from hfmt.evaluation.results import CurvePoint, MixEntry
from hfmt.files import read_json
from hfmt.model import hardware
from hfmt.model.conventions import Conventions, load_conventions, save_conventions
from hfmt.model.folder import ModelInfo
from hfmt.pipeline.graph.nodes import Stage, stages_of
from hfmt.pipeline.stages import costs
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.lookahead import Lookahead
from hfmt.pipeline.stages.models import ModelStage, Schooling, Start
from hfmt.settings import Settings, ShapeSettings, TrainingSettings
from hfmt.terminal import Progress
from hfmt.training.encoding import Encoded, EncodedText
from hfmt.training.limits import check_most_fit

if TYPE_CHECKING:
    from hfmt.training.examples import Examples

_SECONDS_TO_START, _SECONDS_TO_PREPARE_A_ROW = 3, 3e-6
# The first changes no result, and the others are in the corpora's keys and repeats.
_NOT_KEYED = {"checkpoint_seconds", "upsample", "filter_synthetic"}


class Train(Stage, ModelStage):
    """Pairs are translated and monolingual corpora are denoised. With `seconds`, its steps follow the clock."""

    kind = "train"
    version = 4
    is_shared = True
    sets_pace = True

    def __init__(
        self,
        out: Path,
        name: str,
        start: Start,
        corpora: Sequence[Corpus],
        dev: Sequence[Corpus],
        settings: Settings,
        seed: int,
        lookahead: Lookahead,
        seconds: float | None = None,
    ) -> None:
        super().__init__(out, f"train {name}", [start, *corpora, *dev])
        self.name, self.start, self.settings, self.seed = name, start, settings, seed
        self.corpora, self.dev, self.lookahead, self.seconds = corpora, dev, lookahead, seconds
        self.identifier = self.identifier_for(name)
        rows = sum(corpus.rows for corpus in corpora)
        tokens = settings.steps * settings.batch_tokens or settings.epochs * costs.epoch_tokens(corpora)
        self.planned_steps = math.ceil(tokens / settings.batch_tokens)
        length = f"{settings.steps:,} steps" if settings.steps else f"{settings.epochs:.3g} epochs"
        self.size = f"{length} over {rows:,} rows"
        self.tokens_seen = tokens + start.tokens_seen
        self.setup_seconds = _SECONDS_TO_START + rows * _SECONDS_TO_PREPARE_A_ROW
        self.work = costs.training_work(tokens, settings) * (2 if settings.rdrop and settings.dropout else 1)

    @staticmethod
    def identifier_for(name: str) -> str:
        return f"train/{name}"

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    @property
    def vocabulary_folder(self) -> Path:
        return self.start.vocabulary_folder

    @property
    def is_first_round(self) -> bool:
        return not self.start.tokens_seen

    def seconds_at(self, pace: float) -> float:
        """With measuring dev, which the few steps that set a first pace never get to."""
        passes = self.settings.evaluations * (2 if self.settings.average else 1)
        return super().seconds_at(pace) + pace * passes * costs.epoch_tokens(self.dev) * costs.weights(self.settings)

    def look_ahead(self) -> None:
        if not self._waits_for_vocabulary():
            self.lookahead.start(self.vocabulary_folder, [*self.corpora, *self.dev])

    def reads(self) -> Any:
        learning = {
            name: one for name, one in self.settings.changed(TrainingSettings).items() if name not in _NOT_KEYED
        }
        learning["precision"] = hardware.precision(self.settings.precision, training=True)
        mix = [[corpus.origin, corpus.kind, corpus.repeat] for corpus in self.corpora]
        # A history from this run follows from the start's key. One from elsewhere is not part of that.
        inherited = self.start.history().fingerprint if self.is_first_round else None
        return [self.settings.changed(ShapeSettings), learning, self.seed, mix, inherited, self.seconds]

    def build(self, folder: Path, progress: Progress) -> str:
        name = re.sub(r"[^\w-]+", "_", self.name)
        # Learnt in another thread meanwhile.
        conventions = self.lookahead.conventions(self.corpora) if self.settings.carry else None
        dev_loss = self.fit(folder, self.out / "tensorboard" / f"{name}-{self.key[:6]}", progress)
        if not hardware.processes().is_main_process:
            return ""
        trained, dev = (LineSet.union(map(self.lines_of, group)) for group in (self.corpora, self.dev))
        History.joined([self.start.history(), History(trained, dev)]).save_beside(folder / "model")
        if conventions:
            self._save_conventions(conventions.result(), folder / "model")
        info = ModelInfo.load(folder / "model")
        remarks = [f"{info.settings['steps']:,} steps", dev_loss, *_left_out(info.mix, self.settings.max_length)]
        return ", ".join(filter(None, remarks))

    def lines_of(self, corpus: Corpus) -> LineSet:
        return self.lookahead.lines(corpus)

    def fit(self, folder: Path, curves: Path, progress: Progress) -> str:
        started = time.monotonic()
        # First, so that tokenising overlaps the slow imports.
        self.look_ahead()
        from hfmt.training.fit import fit

        settings, vocabulary = self.settings.plainly_decoded(), self.lookahead.encoder.vocabulary
        corpora, dev = self._examples(self.corpora, settings), self._examples(self.dev, settings.without_noise())
        check_most_pairs_fit(corpora, settings.max_length)
        return fit(
            corpora,
            dev,
            vocabulary,
            settings,
            folder,
            seed=self.seed,
            curves=curves,
            start=self.start.weights_folder,
            progress=progress,
            seconds=self.seconds,
            started=started,
        )

    def schooling(self) -> Schooling:
        info, earlier = ModelInfo.load(self.model_folder), self.start.schooling()
        makers = {(corpus.origin, corpus.source_lang, corpus.target_lang): corpus.made_by for corpus in self.corpora}
        mix = [
            MixEntry(**row, made_by=makers.get((row["origin"], row["source_lang"], row["target_lang"])))
            for row in info.mix
        ]
        epochs = dict(earlier.epochs)
        for real in (entry for entry in mix if entry.kind is Kind.REAL):
            way = Direction(real.source_lang, real.target_lang)
            epochs[way] = earlier.epochs.get(way, 0) + real.repeat * info.settings["epochs"]
        return Schooling(
            steps=earlier.steps + info.settings["steps"],
            epochs=epochs,
            hardware=self.record()["hardware"],
            mix=mix,
            curve=[CurvePoint(**point) for point in read_json(self.folder / "curve.json")],
        )

    def _save_conventions(self, learnt: Mapping[str, Conventions], model: Path) -> None:
        earlier = load_conventions(self.start.weights_folder) if self.start.weights_folder else {}
        following = {lang: own.following(earlier.get(lang, own)) for lang, own in learnt.items()}
        save_conventions(model, earlier | following)

    def _waits_for_vocabulary(self) -> bool:
        return any(stage.folder == self.vocabulary_folder and not stage.is_done for stage in stages_of([self.start]))

    def _examples(self, corpora: Sequence[Corpus], settings: Settings) -> list["Examples"]:
        from hfmt.augment.denoising import Denoising
        from hfmt.training.examples import Pairs

        vocabulary = self.lookahead.encoder.vocabulary

        def examples(corpus: Corpus, part: Encoded | EncodedText) -> "Examples":
            if isinstance(part, Encoded):
                return Pairs(part._replace(kind=corpus.kind), vocabulary, settings, corpus.repeat)
            described = (part, f"denoised {corpus.origin}", vocabulary, settings.max_length)
            return Denoising(*described, lead_with_tag=not settings.both_directions, repeat=corpus.repeat)

        return [examples(corpus, part) for corpus in corpora for part in self.lookahead.encoded(corpus)]


def check_most_pairs_fit(corpora: Sequence["Examples"], max_length: int) -> None:
    check_most_fit([corpus.describe() for corpus in corpora], max_length)


def _left_out(mix: Sequence[Mapping[str, Any]], max_length: int) -> list[str]:
    """A corpus stands in the mix once for each direction, and its pairs count once."""
    too_long: dict[str, int] = {}
    for row in mix:
        if row["too_long"] and row["kind"] != Kind.MONOLINGUAL:
            too_long[row["origin"]] = max(too_long.get(row["origin"], 0), row["too_long"])
    return [f"{rows:,} pairs of {origin} left out as over {max_length} tokens" for origin, rows in too_long.items()]
