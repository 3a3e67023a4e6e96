"""The stage that changes how a trained model decodes, so that no such change trains it again."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hfmt.data.schema import column
from hfmt.decoding.translator import Translator
from hfmt.evaluation.scoring import score
from hfmt.model.folder import ModelInfo
from hfmt.model.vocabulary import Vocabulary
from hfmt.pipeline.graph import Corpus, Stage
from hfmt.pipeline.training_stages import Train, decoding_work
from hfmt.settings import Settings
from hfmt.terminal import Progress

# Nearest to 1 first, which then wins a tie.
_PENALTIES = (1.0, 1.2, 0.8, 1.4, 0.6, 1.7, 2.0)


class SetDecoding(Stage):
    """A copy of a model with other decoding settings, and with the best length penalty for each `dev` corpus."""

    kind = "tune"

    def __init__(self, trained: Train, settings: Settings, dev: Sequence[Corpus] = ()) -> None:
        label = f"{'length penalty' if dev else 'decoding settings'} for {trained.name}"
        super().__init__(trained.out, label, [trained, *dev])
        self.trained, self.settings, self.dev = trained, settings, dev
        self.name, self.tokens_seen = trained.name, trained.tokens_seen
        self.size = f"{sum(corpus.rows for corpus in dev):,} dev sentences" if dev else ""
        self.work = sum(decoding_work(corpus.side("source"), settings) for corpus in dev)

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    def reads(self) -> Any:
        return [self.settings.model_dump(include=Settings.DECODING), _PENALTIES]

    def build(self, folder: Path, progress: Progress) -> str:
        from hfmt.model.stock import generation_config

        copy = shutil.copytree(self.trained.model_folder, folder / "model", dirs_exist_ok=True)
        generation_config(Vocabulary.load(copy), self.settings).save_pretrained(copy)
        info = ModelInfo.load(copy)
        info = replace(info, settings=info.settings | self.settings.model_dump(include=Settings.DECODING))
        info.save(copy)
        translator = Translator(copy, precision=self.settings.precision)
        chosen = {f"{corpus.source_lang}-{corpus.target_lang}": self._choose(translator, corpus) for corpus in self.dev}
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
            lines = [" ".join(next(best) for _ in range(count)) for count in parts]
            return score(lines, references, lang=search.target)["bleu"]

        return max(_PENALTIES, key=bleu)


def with_decoding(training: Train) -> Train | SetDecoding:
    """A training saves the plain decoding settings, whatever it was given. Others are set on a copy."""
    return (
        training
        if training.settings == training.settings.plainly_decoded()
        else SetDecoding(training, training.settings)
    )


def training_of(model: Train | SetDecoding) -> Train:
    return model.trained if isinstance(model, SetDecoding) else model
