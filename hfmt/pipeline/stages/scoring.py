"""The stages that score a model on dev and test."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hfmt.data.schema import column
from hfmt.data.text import read_lines
from hfmt.decoding.translator import Translator
from hfmt.evaluation.confidence import check_confidence
from hfmt.evaluation.names import TITLES, key_of
from hfmt.evaluation.scoring import score
from hfmt.evaluation.texts import Texts, scored_lines
from hfmt.files import digest, read_json, write_json, write_lines
from hfmt.model import hardware
from hfmt.pipeline.graph.nodes import Stage
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.models import ModelStage
from hfmt.terminal import Progress

_SCORES = "scores.json"


class Split(NamedTuple):
    """`as_given` also has the rows that are not scored, so that line N of the output answers the user's line N."""

    scored: Corpus
    as_given: Corpus


class Score(Stage):
    """One direction, on each split, through the same `Translator` that users call.

    `unscored` has the sources of a test set with no references, which are only translated.
    """

    kind = "score"
    version = 3

    def __init__(
        self, out: Path, model: ModelStage, splits: Mapping[str, Split], unscored: Corpus | None = None
    ) -> None:
        self.model, self.splits, self.unscored = model, splits, unscored
        self.direction = splits["dev"].scored.direction
        self.subject = f"{model.name}, {self.direction.source} to {self.direction.target}"
        corpora = [corpus for split in splits.values() for corpus in split]
        super().__init__(out, f"score {self.subject}", [model, *corpora, *filter(None, [unscored])])
        self.size = " and ".join(f"{split.scored.rows:,} {name}" for name, split in splits.items())
        self.work = sum(
            model.decoding_work(split.as_given.side("source"), assessed=self._is_assessed(name))
            for name, split in splits.items()
        )
        if unscored:
            self.size += f", and {unscored.rows:,} test unscored"
            self.work += model.decoding_work(unscored)

    def reads(self) -> Any:
        settings = self.model.settings
        return [settings.engine, hardware.precision(settings.precision), settings.beam]

    def build(self, folder: Path, progress: Progress) -> str:
        translator = self.model.translator()
        scores = {name: self._score(name, translator, folder) for name in self.splits}
        write_json(folder / _SCORES, scores)
        if self.unscored:
            sources = column(self.unscored.load(), "text").to_pylist()
            write_lines(folder / "test.sources", sources)
            written = translator.translate(sources, *self.direction, beam=self.model.settings.beam)
            write_lines(folder / "test.hypotheses", written)
        key = key_of(self.model.settings.metric)
        return f"dev {TITLES[key]} {scores['dev'][key]:.2f}"

    def _is_assessed(self, split: str) -> bool:
        """Confidence was fitted on dev, so only test can check it."""
        return split == "test" and self.model.settings.safeguards and not self.model.pretrained

    def _score(self, split: str, translator: Translator, folder: Path) -> dict[str, Any]:
        scorable, pairs = map(_pairs, self.splits[split])
        is_scorable, sources = set(scorable).__contains__, [source for source, _ in pairs]
        calibration = translator.calibration(self.direction) if self._is_assessed(split) else None
        search = translator.search(*self.direction, self.model.settings.beam)
        translations = translator.job(sources, search).assessments(calibration)
        references = [target if is_scorable((source, target)) else "" for source, target in pairs]
        texts = Texts(sources, references, [translation.text for translation in translations])
        for role, lines in texts._asdict().items():
            write_lines(folder / f"{split}.{role}", lines)
        _, wanted, written = texts.scored()
        # The set's name is the same in either direction and in any order.
        scores = score(written, wanted, lang=self.direction.target) | {"set": digest(sorted(map(sorted, scorable)))[:8]}
        if calibration:
            confidences = scored_lines([translation.confidence or 0.0 for translation in translations], references)
            scores["confidence"] = check_confidence(confidences, written, wanted).model_dump()
        return scores

    def texts(self, split: str) -> Texts:
        return Texts(*(read_lines(self.folder / f"{split}.{role}") for role in Texts._fields))

    def unscored_texts(self) -> dict[str, list[str]]:
        roles = ("sources", "hypotheses") if self.unscored else ()
        return {role: read_lines(self.folder / f"test.{role}") for role in roles}


class BertScore(Stage):
    kind = "score"
    version = 2

    def __init__(self, scored: Score) -> None:
        super().__init__(scored.out, f"BERTScore {scored.subject}", [scored])
        self.scored, self.size, self.lang = scored, scored.size, scored.direction.target

    def reads(self) -> Any:
        from hfmt.evaluation.bertscore import default_model

        return default_model(self.lang)

    def build(self, folder: Path, progress: Progress) -> None:
        from hfmt.evaluation.bertscore import corpus_bertscore

        scores = {}
        for done, split in enumerate(self.scored.splits):
            progress(done, len(self.scored.splits), "")
            texts = self.scored.texts(split).scored()
            scores[split] = corpus_bertscore(texts.hypotheses, texts.references, lang=self.lang)
        write_json(folder / _SCORES, scores)


def scores_of(stage: Score | BertScore) -> dict[str, dict[str, Any]]:
    return read_json(stage.folder / _SCORES)


def _pairs(corpus: Corpus) -> list[tuple[str, str]]:
    return list(zip(*corpus.lines(), strict=True))
