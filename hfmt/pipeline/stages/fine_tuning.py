"""The stages that fine-tune another maker's model, and that set how it then decodes."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hfmt.data.kinds import Kind
from hfmt.data.line_sets import LineSet
from hfmt.data.schema import column
from hfmt.decoding.translator import Translator
from hfmt.evaluation.names import key_of
from hfmt.evaluation.searches import choose_penalty
from hfmt.files import link, remove
from hfmt.pipeline.stages import costs
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.decoding import SetDecoding
from hfmt.pipeline.stages.lookahead import Lookahead
from hfmt.pipeline.stages.models import ModelStage
from hfmt.pipeline.stages.training import Train
from hfmt.settings import DecodingSettings, Settings
from hfmt.terminal import Progress

if TYPE_CHECKING:
    from hfmt.training.pretrained.examples import Text

# About what a pair of languages leaves of a large vocabulary.
_TRIMMED_PIECES = 16_000
# Loading, saving and hashing the weights.
_SECONDS_A_WEIGHT = 5e-8
# For each direction.
_MOST_DEV_LINES, _LINES_FOR_PENALTY = 1000, 200


class FineTune(Train):
    """`characters` get pieces even if no training text has them."""

    version = 1

    def __init__(
        self,
        out: Path,
        name: str,
        start: ModelStage,
        corpora: Sequence[Corpus],
        dev: Sequence[Corpus],
        settings: Settings,
        seed: int,
        lookahead: Lookahead,
        seconds: float | None,
        characters: str,
    ) -> None:
        super().__init__(out, name, start, corpora, dev, settings, seed, lookahead, seconds)
        self.label, self.pretrained, self.characters = f"fine-tune {name}", start.pretrained, characters
        trimmed = settings.model_copy(update={"vocab_size": min(settings.vocab_size, _TRIMMED_PIECES)})
        self.work = costs.training_work(self.tokens_seen - start.tokens_seen, trimmed)
        self.setup_seconds += _SECONDS_A_WEIGHT * costs.weights(settings)

    def look_ahead(self) -> None:
        """Its tokenizer depends on all its text, so nothing can be done early."""

    def reads(self) -> Any:
        return ["fine-tune", super().reads(), self.characters]

    def lines_of(self, corpus: Corpus) -> LineSet:
        return LineSet.with_runs(corpus.load()) if corpus.kind is Kind.REAL else LineSet([corpus.load()])

    def fit(self, folder: Path, curves: Path, progress: Progress) -> str:
        started = time.monotonic()
        from hfmt.training.pretrained.fit import fine_tune

        assert self.pretrained and self.start.weights_folder
        return fine_tune(
            [self._text(corpus) for corpus in self.corpora],
            [self._text(dev, _MOST_DEV_LINES) for dev in self.dev],
            self.start.weights_folder,
            self.pretrained.base,
            plainly_decoded(self.settings),
            folder,
            seed=self.seed,
            curves=curves,
            characters=self.characters,
            progress=progress,
            seconds=self.seconds,
            started=started,
        )

    def _text(self, corpus: Corpus, most: int | None = None) -> "Text":
        from hfmt.training.pretrained.examples import Text, noised

        if corpus.target_lang:
            return Text(corpus.origin, corpus.kind, corpus.direction, *corpus.lines(most), corpus.repeat)
        lines, origin = column(corpus.load(), "text").to_pylist()[:most], f"denoised {corpus.origin}"
        return Text(origin, Kind.MONOLINGUAL, corpus.direction, noised(lines, self.seed), lines, corpus.repeat)


def plainly_decoded(settings: Settings) -> Settings:
    """What a fine-tuning saves, whatever it was given."""
    plain = DecodingSettings(split_sentences=True, safeguards=True)
    return settings.model_copy(update=plain.model_dump())


class SetTunedDecoding(SetDecoding):
    """It links to the weights, where a copy would take gigabytes, and searches dev only once."""

    version = 1

    def __init__(self, out: Path, model: ModelStage, *, tunes_penalty: bool = False) -> None:
        # A greedy search leaves a penalty nothing to rank.
        tunes_penalty = tunes_penalty and model.settings.beam > 1
        super().__init__(out, model, tunes_penalty=tunes_penalty)
        self.pretrained, tuned_on = model.pretrained, self.dev if tunes_penalty else ()
        sources = [replace(dev.side("source"), rows=min(dev.rows, _LINES_FOR_PENALTY)) for dev in tuned_on]
        self.size = f"{sum(text.rows for text in sources):,} dev sentences" if sources else ""
        self.work = sum(model.decoding_work(text) for text in sources)

    def reads(self) -> Any:
        return ["fine-tuned", self.settings.of(DecodingSettings), self.settings.metric if self.tunes_penalty else None]

    def build(self, folder: Path, progress: Progress) -> str:
        from hfmt.model.pretrained.checkpoint import generation_config

        assert self.pretrained
        model = folder / "model"
        remove(model)
        shutil.copytree(self.trained.model_folder, model, copy_function=_link_or_copy)
        self.trained.history().save_beside(model)
        generation_config(self.pretrained.codec, self.settings).save_pretrained(model)
        info = self._record_decoding(model)
        translator, penalties = Translator(model, precision=self.settings.precision), {}
        for dev in self.dev if self.tunes_penalty else ():
            search, metric = translator.search(*dev.direction), key_of(self.settings.metric)
            penalties[dev.direction.label] = choose_penalty(translator, search, *dev.lines(_LINES_FOR_PENALTY), metric)
        replace(info, length_penalties=penalties).save(model)
        return "; ".join(f"{label} length penalty {penalty:g}" for label, penalty in penalties.items())


def _link_or_copy(file: str, name: str) -> None:
    """Only the weights are linked, since nothing writes to them again."""
    (link if file.endswith(".safetensors") else shutil.copy)(Path(file), Path(name))
