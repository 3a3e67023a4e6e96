"""The stages that score a model on dev and test."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hfmt.data.schema import column
from hfmt.data.text import read_lines
from hfmt.decoding.translator import Translator
from hfmt.evaluation.scoring import score
from hfmt.files import read_json, write_json, write_text
from hfmt.model import hardware
from hfmt.pipeline.graph import Corpus, Stage
from hfmt.pipeline.training_stages import decoding_work
from hfmt.terminal import Progress

TEXTS = ("sources", "references", "hypotheses")
_SCORES = "scores.json"


class Score(Stage):
    """One direction, on each split, through the same `Translator` that users call."""

    kind = "score"

    def __init__(self, out: Path, model: Any, splits: Mapping[str, Corpus]) -> None:
        self.model, self.splits, self.settings = model, splits, model.settings
        self.source, self.target = splits["dev"].source_lang, str(splits["dev"].target_lang)
        super().__init__(out, f"score {model.name}, {self.source} to {self.target}", [model, *splits.values()])
        self.size = " and ".join(f"{corpus.rows:,} {split}" for split, corpus in splits.items())
        self.work = sum(decoding_work(corpus.side("source"), self.settings) for corpus in splits.values())

    def reads(self) -> Any:
        return [self.settings.engine, hardware.precision(self.settings.precision)]

    def build(self, folder: Path, progress: Progress) -> str:
        translator = Translator(self.model.model_folder, precision=self.settings.precision, engine=self.settings.engine)
        pairs = {split: corpus.load() for split, corpus in self.splits.items()}
        sources = {split: column(rows, "source").to_pylist() for split, rows in pairs.items()}
        translations = iter(
            translator.translate([line for lines in sources.values() for line in lines], self.source, self.target)
        )
        scores = {}
        for split, rows in pairs.items():
            references, hypotheses = column(rows, "target").to_pylist(), [next(translations) for _ in range(len(rows))]
            for name, lines in zip(TEXTS, (sources[split], references, hypotheses), strict=True):
                write_text(folder / f"{split}.{name}", "".join(f"{line}\n" for line in lines))
            scores[split] = score(hypotheses, references, lang=self.target)
        write_json(folder / _SCORES, scores)
        return f"dev BLEU {scores['dev']['bleu']:.2f}"

    def lines(self, split: str, name: str) -> list[str]:
        return read_lines(self.folder / f"{split}.{name}")


class BertScore(Stage):
    kind = "score"

    def __init__(self, scored: Score) -> None:
        super().__init__(scored.out, f"BERT{scored.label.replace('score', 'Score', 1)}", [scored])
        self.scored, self.size = scored, scored.size

    def reads(self) -> Any:
        from hfmt.evaluation.bertscore import default_model

        return default_model(self.scored.target)

    def build(self, folder: Path, progress: Progress) -> None:
        from hfmt.evaluation.bertscore import corpus_bertscore

        scored, scores = self.scored, {}
        for done, split in enumerate(scored.splits):
            progress(done, len(scored.splits), "")
            scores[split] = corpus_bertscore(
                scored.lines(split, "hypotheses"), scored.lines(split, "references"), lang=scored.target
            )
        write_json(folder / _SCORES, scores)


def scores_of(stage: Score | BertScore) -> dict[str, dict[str, Any]]:
    return read_json(stage.folder / _SCORES)
