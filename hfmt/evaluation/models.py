"""Scoring a model on pairs."""

from typing import Any

from datasets import Dataset

from hfmt.data.schema import column, reverse
from hfmt.decoding.translator import Translator
from hfmt.errors import HfmtError
from hfmt.evaluation.scoring import score


def score_model(translator: Translator, pairs: Dataset, *, bertscore: bool = False) -> list[dict[str, Any]]:
    """A row for each of the pairs' two directions that the model translates."""
    rows, refusals = [], []
    for directed in (pairs, reverse(pairs)):
        source, target = directed[0]["source_lang"], directed[0]["target_lang"]
        try:
            translator.direction(source, target)
        except HfmtError as refusal:
            refusals.append(refusal)
            continue
        hypotheses = translator.translate(column(directed, "source").to_pylist(), source, target)
        scores = score(hypotheses, column(directed, "target").to_pylist(), lang=target, bertscore=bertscore)
        rows.append({"direction": f"{source}-{target}", "lines": len(pairs), **scores})
    if not rows:
        raise refusals[0]
    return rows
