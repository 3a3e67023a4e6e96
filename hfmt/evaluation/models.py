"""Scoring a model on pairs."""

from typing import Any

from datasets import Dataset

from hfmt.data.diagnosis import diagnose, take_sample
from hfmt.data.direction import Direction
from hfmt.data.history import History
from hfmt.data.schema import column, reverse
from hfmt.decoding.translator import Translator
from hfmt.errors import HfmtError
from hfmt.evaluation.scoring import score


def doubts(translator: Translator, pairs: Dataset, name: str) -> list[str]:
    """What `hfmt check` would say of these pairs, and what else would make a score of them mislead."""
    found = diagnose([take_sample(name, pairs, (pairs[0]["source_lang"], pairs[0]["target_lang"]))])
    history = History.of_model(translator.folder)
    if trained := int(history.trained.matches(pairs).sum()):
        found.append(f"The model trained on {trained:,} of these {len(pairs):,} pairs, so its scores are too high.")
    if translator.info and not history.is_complete:
        found.append("These scores cannot be vouched for: there is no full record of what the model trained on.")
    return found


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
        rows.append({"direction": Direction(source, target).label, "lines": len(pairs), **scores})
    if not rows:
        raise refusals[0]
    return rows
