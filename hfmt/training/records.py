"""What any training tells of itself: its progress, its curve, and what its model's folder records."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from transformers import TrainerCallback

from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.model.folder import ModelInfo
from hfmt.settings import Settings
from hfmt.terminal import Progress


class Reporter(TrainerCallback):
    def __init__(self, progress: Progress) -> None:
        self.progress, self.note = progress, ""

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.progress(state.global_step, state.max_steps, self.note)

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, float], **_: Any) -> None:
        self.note = f"dev loss {metrics['eval_loss']:.2f}"


def info_of(
    mix: list[dict[str, Any]], sizes: Sequence[np.ndarray], settings: Settings, recorded: dict[str, Any]
) -> ModelInfo:
    """`sizes` has the source and target tokens of each corpus's examples."""
    return ModelInfo(_directions(mix), recorded, _length_ratio(sizes), _longest_source(sizes, settings), mix)


def _directions(mix: Sequence[dict[str, Any]]) -> list[Direction]:
    # A respelt language is nobody's, so the model does not offer it.
    offered = [row for row in mix if row["rows"] and row["kind"] not in (Kind.RESPELT, Kind.MONOLINGUAL)]
    return list(dict.fromkeys(Direction(row["source_lang"], row["target_lang"]) for row in offered))


def _length_ratio(sizes: Sequence[np.ndarray]) -> float:
    """How many times its source's length an output may be: half again what the data's longest direction has."""
    ratio = max(corpus[:, 1].sum() / corpus[:, 0].sum() for corpus in sizes)
    return round(1.5 * max(1.0, float(ratio)), 2)


def _longest_source(sizes: Sequence[np.ndarray], settings: Settings) -> int:
    """Longer input is cut before it is translated: the model has hardly seen such lengths."""
    usual = np.quantile(np.concatenate([corpus[:, 0] for corpus in sizes]), 0.999)
    return min(settings.max_length, max(32, math.ceil(usual)))


def curve_of(history: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    curve, train_loss = [], None
    for entry in history:
        train_loss = entry.get("loss", train_loss)
        if "eval_loss" in entry:
            dev = {name.replace("eval_", "dev_"): value for name, value in entry.items() if name.startswith("eval_")}
            curve.append(
                {
                    "step": entry["step"],
                    "train_loss": train_loss,
                    **dev,
                    "tokens_per_second": entry["tokens_per_second"],
                }
            )
    return curve
