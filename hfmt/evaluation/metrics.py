"""The scores as `evaluate.Metric`s that need no download: `Bleu("az").compute(predictions=..., references=...)`."""

import uuid
from pathlib import Path
from typing import Any

import datasets
import evaluate

from hfmt.errors import HfmtError
from hfmt.evaluation.pairing import aligned_lists
from hfmt.evaluation.scoring import score


class _TranslationMetric(evaluate.Metric):
    def __init__(self, lang: str, **options: Any) -> None:
        self.lang = lang
        super().__init__(**{"keep_in_memory": True, "experiment_id": uuid.uuid4().hex, **options})

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        features = datasets.Features({"predictions": text, "references": datasets.List(text)})
        return evaluate.MetricInfo(description=self.__doc__ or "", citation="", features=features)

    def add(self, *, prediction: Any = None, reference: Any = None, **inputs: Any) -> None:
        """Add one line, with its reference or a list of them."""
        # evaluate.combine passes them on under the features' names.
        self.add_batch(
            predictions=[inputs.get("predictions", prediction)], references=[inputs.get("references", reference)]
        )

    def add_batch(self, *, predictions: Any = None, references: Any = None, **inputs: Any) -> None:
        """Add lines. As everywhere in evaluate, `references` has an entry for each: one string, or a list of them."""
        lines = aligned_lists(predictions, _by_translation(references))
        by_line = [list(row) for row in zip(*lines.references, strict=True)]
        super().add_batch(predictions=lines.hypotheses, references=by_line, **inputs)


def _by_translation(by_line: Any) -> Any:
    """From evaluate's shape to the one that `score` takes."""
    if isinstance(by_line, str):
        return by_line
    rows = [entry if isinstance(entry, list | tuple) else [entry] for entry in by_line]
    if len(counts := sorted({len(row) for row in rows})) > 1:
        raise HfmtError(f"Every line needs as many references, but some have {counts[0]} and some {counts[-1]}.")
    return list(zip(*rows, strict=True))


class Bleu(_TranslationMetric):
    """Cased, detokenised sacreBLEU: `bleu`, `signature` and `length_ratio`."""

    def _compute(self, predictions: list[str], references: list[list[str]]) -> dict[str, Any]:
        scores = score(predictions, _by_translation(references), lang=self.lang)
        return {key: scores[key] for key in ("bleu", "signature", "length_ratio")}


class Chrf(_TranslationMetric):
    """sacreBLEU's chrF2 and chrF2++: `chrf`, `chrfpp`, `chrf_signature` and `chrfpp_signature`."""

    def _compute(self, predictions: list[str], references: list[list[str]]) -> dict[str, Any]:
        # chrF reads characters, so it must not need the language's word tokenizer to be installed.
        scores = score(predictions, _by_translation(references), lang="und")
        return {key: scores[key] for key in ("chrf", "chrfpp", "chrf_signature", "chrfpp_signature")}


class BertScore(_TranslationMetric):
    """Mean idf-weighted BERTScore F1 from 0 to 100: `bertscore` and `bertscore_signature`."""

    def __init__(
        self, lang: str, *, model: str | Path | None = None, num_layers: int | None = None, **options: Any
    ) -> None:
        self.model, self.num_layers = model, num_layers
        super().__init__(lang, **options)

    def _compute(self, predictions: list[str], references: list[list[str]]) -> dict[str, Any]:
        from hfmt.evaluation.bertscore import corpus_bertscore

        return corpus_bertscore(
            predictions, _by_translation(references), lang=self.lang, model=self.model, num_layers=self.num_layers
        )
