"""The scores as `evaluate.Metric`s that need no download: `Bleu("az").compute(predictions=..., references=...)`."""

import uuid
from pathlib import Path
from typing import Any

import datasets
import evaluate

from hfmt.evaluation.scoring import aligned_lists, score


class _TranslationMetric(evaluate.Metric):
    def __init__(self, lang: str, **options: Any) -> None:
        self.lang = lang
        super().__init__(**{"keep_in_memory": True, "experiment_id": uuid.uuid4().hex, **options})

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        features = datasets.Features({"predictions": text, "references": text})
        return evaluate.MetricInfo(description=self.__doc__ or "", citation="", features=features)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **inputs: Any) -> None:
        """Add lines, with one reference each."""
        predictions, references = aligned_lists(predictions, references)
        super().add_batch(predictions=predictions, references=references, **inputs)


class Bleu(_TranslationMetric):
    """Cased, detokenised sacreBLEU: `bleu`, `signature` and `length_ratio`."""

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, Any]:
        scores = score(predictions, references, lang=self.lang)
        return {key: scores[key] for key in ("bleu", "signature", "length_ratio")}


class Chrf(_TranslationMetric):
    """sacreBLEU's chrF2: `chrf` and `chrf_signature`."""

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, Any]:
        # chrF reads characters, so it must not need the language's word tokenizer to be installed.
        scores = score(predictions, references, lang="und")
        return {key: scores[key] for key in ("chrf", "chrf_signature")}


class BertScore(_TranslationMetric):
    """Mean idf-weighted BERTScore F1 from 0 to 100: `bertscore` and `bertscore_signature`."""

    def __init__(
        self, lang: str, *, model: str | Path | None = None, num_layers: int | None = None, **options: Any
    ) -> None:
        self.model, self.num_layers = model, num_layers
        super().__init__(lang, **options)

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, Any]:
        from hfmt.evaluation.bertscore import corpus_bertscore

        return corpus_bertscore(predictions, references, lang=self.lang, model=self.model, num_layers=self.num_layers)
