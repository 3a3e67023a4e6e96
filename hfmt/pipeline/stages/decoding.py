"""The stage that changes how a trained model decodes, so that no such change trains it again."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hfmt.data.schema import column
from hfmt.decoding import segments
from hfmt.decoding.translator import Translator
from hfmt.evaluation.scoring import score
from hfmt.model.folder import ModelInfo
from hfmt.model.vocabulary import Vocabulary
from hfmt.pipeline.graph.nodes import Stage
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.costs import decoding_work
from hfmt.pipeline.stages.models import ModelStage, Schooling
from hfmt.settings import DecodingSettings
from hfmt.terminal import Progress

# Nearest to 1 first, which then wins a tie.
_PENALTIES = (1.0, 1.2, 0.8, 1.4, 0.6, 1.7, 2.0)


class SetDecoding(Stage, ModelStage):
    """A copy of a model with its decoding settings, and with the best length penalty for each corpus of `tune_on`."""

    kind = "tune"
    version = 2

    def __init__(self, out: Path, model: ModelStage, tune_on: Sequence[Corpus] = ()) -> None:
        label = f"{'length penalty' if tune_on else 'decoding settings'} for {model.name}"
        super().__init__(out, label, [model.trained, *tune_on])
        self._trained, self.tune_on = model.trained, tune_on
        self.name, self.settings, self.dev, self.tokens_seen = model.name, model.settings, model.dev, model.tokens_seen
        self.size = f"{sum(corpus.rows for corpus in tune_on):,} dev sentences" if tune_on else ""
        self.work = sum(decoding_work(corpus.side("source"), self.settings) for corpus in tune_on)

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    @property
    def trained(self) -> ModelStage:
        return self._trained

    def schooling(self) -> Schooling:
        return self.trained.schooling()

    def reads(self) -> Any:
        changed = self.settings.changed(DecodingSettings)
        return [{name: changed[name] for name in self.settings.for_the_model() if name in changed}, _PENALTIES]

    def build(self, folder: Path, progress: Progress) -> str:
        from hfmt.model.stock import generation_config

        copy = shutil.copytree(self.trained.model_folder, folder / "model", dirs_exist_ok=True)
        self.trained.history().save_beside(copy)
        generation_config(Vocabulary.load(copy), self.settings).save_pretrained(copy)
        info = ModelInfo.load(copy)
        decoding = {name: one for name, one in self.settings.of(DecodingSettings).items() if name in info.settings}
        info = replace(info, settings=info.settings | decoding)
        info.save(copy)
        translator = Translator(copy, precision=self.settings.precision)
        chosen = {dev.direction.label: self._choose(translator, dev) for dev in self.tune_on}
        replace(info, length_penalties=chosen).save(copy)
        return ", ".join(f"{direction} {penalty}" for direction, penalty in chosen.items())

    def _choose(self, translator: Translator, dev: Corpus) -> float:
        """The penalty only ranks the hypotheses that a search has ended, so one search serves them all."""
        pairs, search = dev.load(), translator.search(dev.source_lang, dev.target_lang, n_best=self.settings.beam)
        parts, candidates = translator.candidates_by_part(column(pairs, "source").to_pylist(), search)
        references = column(pairs, "target").to_pylist()

        def bleu(penalty: float) -> float:
            power = search.length_penalty - penalty
            best = iter([max(part, key=lambda one: one.score * one.tokens**power).text for part in candidates])
            lines = [segments.join(line, [next(best) for _ in line]) for line in parts]
            return score(lines, references, lang=search.target)["bleu"]

        return max(_PENALTIES, key=bleu)


def with_decoding(out: Path, model: ModelStage) -> ModelStage:
    """A training saves the plain decoding settings, whatever it was given. Others are set on a copy."""
    return model if model.settings == model.settings.plainly_decoded() else SetDecoding(out, model)
