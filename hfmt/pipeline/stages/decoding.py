"""The stage that changes how a trained model decodes, so that no such change trains it again."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hfmt.decoding.chrf import sentence_chrf
from hfmt.decoding.confidence import FEWEST_LINES, Calibration, save_calibrations
from hfmt.decoding.job import Job
from hfmt.decoding.translator import Translator
from hfmt.evaluation.names import key_of
from hfmt.evaluation.searches import choose_search
from hfmt.model.folder import ModelInfo
from hfmt.model.vocabulary import Vocabulary
from hfmt.pipeline.graph.nodes import Stage
from hfmt.pipeline.stages.costs import decoding_work
from hfmt.pipeline.stages.models import ModelStage, Schooling
from hfmt.settings import DecodingSettings
from hfmt.terminal import Progress

# A larger dev would choose the same, and take time from training.
_MOST_LINES = 500
# Choosing usually takes this many more than one.
_FURTHER_SEARCHES = 3


class SetDecoding(Stage, ModelStage):
    """A copy of a model with its decoding settings. Dev may choose its search and fit its confidence."""

    kind = "tune"
    version = 4

    def __init__(self, out: Path, model: ModelStage, *, tunes_penalty: bool = False, calibrates: bool = False) -> None:
        self.tunes_penalty, self.calibrates = tunes_penalty, calibrates
        jobs = {"search settings": tunes_penalty, "confidence": calibrates}
        label = " and ".join(job for job, is_done_here in jobs.items() if is_done_here) or "decoding settings"
        self._tuned_on = model.dev if tunes_penalty or calibrates else ()
        super().__init__(out, f"{label} for {model.name}", [model.trained, *self._tuned_on])
        self._trained = model.trained
        self.name, self.settings, self.dev, self.tokens_seen = model.name, model.settings, model.dev, model.tokens_seen
        sources = [replace(dev.side("source"), rows=min(dev.rows, _MOST_LINES)) for dev in self._tuned_on]
        self.size = f"{sum(text.rows for text in sources):,} dev sentences" if sources else ""
        self.work = sum(
            decoding_work(text, self.settings, assessed=calibrates)
            + tunes_penalty * _FURTHER_SEARCHES * decoding_work(text, self.settings)
            for text in sources
        )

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
        recorded = {name: changed[name] for name in self.settings.for_the_model() if name in changed}
        return [recorded, self.settings.metric if self.tunes_penalty else None, self.calibrates]

    def build(self, folder: Path, progress: Progress) -> str:
        from hfmt.model.stock import generation_config

        copy = shutil.copytree(self.trained.model_folder, folder / "model", dirs_exist_ok=True)
        self.trained.history().save_beside(copy)
        generation_config(Vocabulary.load(copy), self.settings).save_pretrained(copy)
        info = self._record_decoding(copy)
        translator = Translator(copy, precision=self.settings.precision)
        penalties, steering, calibrations = {}, {}, {}
        for dev in (dev for dev in self._tuned_on if dev.direction in info.directions):
            sources, references = dev.lines(_MOST_LINES)
            search = translator.search(*dev.direction)
            if self.tunes_penalty:
                job = choose_search(translator, search, sources, references, key_of(self.settings.metric))
                penalties[dev.direction.label] = job.search.length_penalty
                steering[dev.direction.label] = job.search.steering
            else:
                job = translator.job(sources, search)
            if self.calibrates and len(sources) >= FEWEST_LINES:
                calibrations[dev.direction] = _calibrate(job, references)
        replace(info, length_penalties=penalties, steering=steering).save(copy)
        if calibrations:
            save_calibrations(copy, calibrations)
        return "; ".join(
            f"{label} length penalty {penalties[label]:g}, end bias {own.end_bias:g}, "
            f"repetition penalty {own.repetition_penalty:g}"
            for label, own in steering.items()
        )

    def _record_decoding(self, model: Path) -> ModelInfo:
        info = ModelInfo.load(model)
        decoding = {name: one for name, one in self.settings.of(DecodingSettings).items() if name in info.settings}
        info = replace(info, settings=info.settings | decoding)
        info.save(model)
        return info


def _calibrate(job: Job, references: list[str]) -> Calibration:
    texts = [line.text for line in job.written()]
    (chrf,), is_translated = sentence_chrf(texts, [references]), [bool(draft.inputs) for draft in job.drafts]
    # Lines that never reach the model have their own confidence, unless they are all there is.
    rows = np.flatnonzero(is_translated) if any(is_translated) else np.arange(len(texts))
    length_ratio, signs = sum(map(len, references)) / sum(map(len, job.lines)), job.signs(texts)
    return Calibration.fit([signs[row] for row in rows], chrf[rows], length_ratio)


def for_users(out: Path, model: ModelStage) -> ModelStage:
    """The model as it is published: with confidence, which the models of earlier rounds have no use for."""
    if not (model.settings.safeguards and model.dev):
        return model
    return SetDecoding(out, model, tunes_penalty=model.tunes_penalty, calibrates=True)


def with_decoding(out: Path, model: ModelStage) -> ModelStage:
    """A training saves the plain decoding settings, whatever it was given. Others are set on a copy."""
    return model if model.settings == model.settings.plainly_decoded() else SetDecoding(out, model)
