"""The settings of a fine-tuning. docs/pretrained.md lists them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hfmt.model import hardware
from hfmt.model.pretrained.families import Family
from hfmt.presets import affordable_evaluations, lengthened
from hfmt.settings import DecodingSettings, Settings, checked, validate

# The others belong to hfmt's own models.
READ = {
    *("max_length", "both_directions", "upsample", "filter_synthetic", "steps", "epochs", "batch_tokens"),
    *("learning_rate", "schedule", "warmup", "weight_decay", "clip", "dropout", "label_smoothing", "best_by"),
    *("evaluations", "precision", "checkpoint_seconds", "metric", *DecodingSettings.model_fields),
} - {"engine"}
SHAPE = ("vocab_size", "width", "layers", "ffn")
_EPOCHS = 20
# With fewer, dropout and smoothing only slow a training down.
_EPOCHS_TO_OVERFIT = 4
_FEWEST_STEPS, _MOST_STEPS = 200, 10_000
_BATCH_TOKENS = {"cpu": 1024, "cuda": 2048}
# A checkpoint takes about a hundredth of this to write.
_SECONDS_A_WEIGHT, _LEAST_CHECKPOINT_SECONDS = 2e-6, 120


def shape_of(config: Any) -> dict[str, int]:
    """What hfmt's estimates of cost go by."""
    ffn = config.d_ff if config.model_type == "t5" else config.encoder_ffn_dim
    sizes = (config.vocab_size, config.hidden_size, config.num_hidden_layers, ffn)
    return dict(zip(SHAPE, sizes, strict=True)) | {"heads": 1}


def settings_for(
    family: Family, overrides: Mapping[str, Any], *, tokens: float, dev_tokens: float, length: float, upsample: float
) -> Settings:
    """For `length` times the usual steps, on a mix of about `tokens` target tokens."""
    given = {name: value for name, value in validate(overrides).items() if name in READ}
    shape = shape_of(family.config)
    weights = shape["layers"] * shape["width"] * (12 * shape["width"] + 4 * shape["ffn"])
    values: dict[str, Any] = {
        "both_directions": family.goes_both_ways,
        "upsample": upsample,
        "filter_synthetic": True,
        "batch_tokens": _BATCH_TOKENS[hardware.device().type],
        "learning_rate": family.learning_rate,
        "schedule": "linear",
        "warmup": 500,
        "clip": 1,
        "best_by": "accuracy",
        "checkpoint_seconds": max(_LEAST_CHECKPOINT_SECONDS, round(_SECONDS_A_WEIGHT * weights)),
        "split_sentences": True,
        "safeguards": True,
        "metric": "chrf",
    } | given
    if not given.get("steps") and "epochs" not in given:
        values["steps"] = int(np.clip(math.ceil(_EPOCHS * tokens / values["batch_tokens"]), _FEWEST_STEPS, _MOST_STEPS))
    values = lengthened(values, length)
    trained = values.get("steps", 0) * values["batch_tokens"] or values["epochs"] * tokens
    values.setdefault("evaluations", affordable_evaluations(trained, dev_tokens))
    regularisation = 0.1 if trained >= _EPOCHS_TO_OVERFIT * tokens else 0
    return checked({"dropout": regularisation, "label_smoothing": regularisation} | values | shape)
