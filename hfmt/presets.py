"""The two presets, and the rule that sizes `tuned` from the data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hfmt.errors import HfmtError
from hfmt.settings import Settings, checked, validate

PRESETS = ("tuned", "paper")
# On the pair alone, dev loss turns upward while translations are still improving.
_PAPER_PAIR_ALONE = {"epochs": 80, "batch_tokens": 4096, "best_by": "accuracy"}

# `tuned` follows these tables, interpolated over the logarithm of their first row.
_BY_REAL_PAIRS = {
    "pairs": (1_000, 6_000, 200_000, 1_000_000, 10_000_000),
    "vocab_size": (2000, 6000, 12000, 16000, 32000),
    "width": (256, 256, 512, 512, 1024),
    "layers": (3, 4, 6, 6, 6),
    "batch_tokens": (2048, 4096, 8192, 16384, 32768),
}
# A step is one pass over its batch, or two under R-Drop.
_BY_TRAINING_ROWS = {
    "rows": (2_000, 12_000, 400_000, 2_000_000, 20_000_000),
    "passes": (6000, 20000, 24000, 40000, 100000),
}
# A model needs as much regularisation as it has chances to learn its data by heart.
_BY_EPOCHS = {
    "epochs": (1, 3, 6, 12, 40, 130),
    "dropout": (0.05, 0.1, 0.15, 0.2, 0.25, 0.3),
    "weight_decay": (0.05, 0.1, 0.1, 0.1, 0.15, 0.2),
    "bpe_dropout": (0, 0.05, 0.1, 0.1, 0.1, 0.1),
}
# These slow learning down, which pays only on data that is seen this often.
_BY_MANY_EPOCHS = {"epochs": (30, 70), "join": (0, 0.4), "word_dropout": (0, 0.1), "embedding_decay": (0, 0.2)}
# The tables count the epochs of a model this wide. A narrower one memorises less in each.
_USUAL_WIDTH = 256
_EPOCHS_TO_OVERFIT, _MOST_ROWS_FOR_RDROP = 12, 4_000_000
_RDROP_WEIGHT = 2.5
# A model twice as wide as the usual one, or wider, learns by heart this many times as fast.
_MOST_CAPACITY = 4
# Those that the GPU kernels take, the most usual first.
_HEAD_WIDTHS = (64, 128, 32, 16)
_FEWEST_EVALUATIONS, _MOST_EVALUATIONS = 2, 10
# The most dev tokens to measure for each token trained on, so that a short training spends its time training.
_DEV_SHARE = 0.05
# Limits on `tuned`'s size, from none to the tightest, for when time is short.
CAPS: list[dict[str, int]] = [
    {},
    {"vocab_size": 16000, "width": 512, "layers": 6, "batch_tokens": 8192},
    {"vocab_size": 12000, "width": 256, "layers": 4, "batch_tokens": 4096},
    {"vocab_size": 6000, "width": 128, "layers": 3, "batch_tokens": 2048},
    {"vocab_size": 4000, "width": 64, "layers": 2, "batch_tokens": 1024},
]


def size_for(real_pairs: int, cap: int = 0) -> dict[str, int]:
    """The vocabulary, model and batch of `tuned` for a data file with this much parallel text."""
    size = _interpolate(_BY_REAL_PAIRS, real_pairs)
    rounded = {
        "vocab_size": _nearest(size["vocab_size"], 1000),
        "width": _nearest(size["width"], 128),
        "layers": round(size["layers"]),
        "batch_tokens": 2 ** round(math.log2(size["batch_tokens"])),
    }
    return {name: min(value, CAPS[cap].get(name, value)) for name, value in rounded.items()}


def resolve(
    preset: str,
    overrides: Mapping[str, Any],
    size: Mapping[str, int],
    *,
    rows: int,
    own_rows: int,
    tokens: float,
    length: float = 1,
    seen: float = 0,
    dev_tokens: float = 0,
) -> Settings:
    """Settings for one training, `length` times as long as usual.

    Its mix has `rows` rows and about `tokens` target tokens. `own_rows` of them are the low-resource pair's.
    The weights that it starts from have trained on `seen` tokens, and dev has about `dev_tokens`.
    """
    check_preset(preset)
    given = validate(overrides)
    if preset == "paper":
        values: dict[str, Any] = (_PAPER_PAIR_ALONE if rows == own_rows else {}) | given
        return checked(lengthened(values, length))

    values = {**size, **given}
    is_sized = not given.get("steps") and "epochs" not in given
    if is_sized:
        values["steps"] = _nearest(_interpolate(_BY_TRAINING_ROWS, rows)["passes"], 1000)
    values = lengthened(values, length)

    capacity, tokens = _capacity(values["width"]), max(tokens, 1)
    epochs = values["steps"] * (values["batch_tokens"] / tokens) if values.get("steps") else values["epochs"]
    earlier_epochs = seen / tokens
    overfits = (epochs + earlier_epochs) * min(capacity, _MOST_CAPACITY) >= _EPOCHS_TO_OVERFIT
    # A narrower model gains more from the steps that R-Drop would cost.
    pays = overfits and capacity >= 1 and rows <= _MOST_ROWS_FOR_RDROP
    values.setdefault("rdrop", _RDROP_WEIGHT if pays else 0)
    if values["rdrop"] and is_sized:
        values["steps"], epochs = math.ceil(values["steps"] / 2), epochs / 2
    values.setdefault("evaluations", affordable_evaluations(epochs * tokens, dev_tokens))
    exposure = (epochs + earlier_epochs) * min(capacity, 1)
    return checked(_tuned(values["width"], exposure, rows / (own_rows or rows)) | values)


def affordable_evaluations(trained_tokens: float, dev_tokens: float) -> int:
    return int(np.clip(_DEV_SHARE * trained_tokens / max(dev_tokens, 1), _FEWEST_EVALUATIONS, _MOST_EVALUATIONS))


def runs_out_of_data(settings: Settings, epochs: float) -> bool:
    """Whether this model gains more from new data than from further steps, once it has had these epochs."""
    return epochs * min(_capacity(settings.width), 1) >= _EPOCHS_TO_OVERFIT


def shares_a_model(preset: str, overrides: Mapping[str, Any]) -> bool:
    """Whether one model learns both directions."""
    return validate(overrides).get("both_directions", preset == "tuned")


def _capacity(width: int) -> float:
    return (width / _USUAL_WIDTH) ** 2


def lengthened(values: dict[str, Any], length: float) -> dict[str, Any]:
    if values.get("steps"):
        return values | {"steps": math.ceil(values["steps"] * length)}
    return values | {"epochs": values.get("epochs", Settings.model_fields["epochs"].default) * length}


def check_preset(preset: str) -> None:
    if preset not in PRESETS:
        raise HfmtError(f"There is no preset {preset!r}. The presets are {' and '.join(PRESETS)}.")


def _heads(width: int) -> int:
    """Four, or eight in a wide model, unless the kernels cannot take heads of that width."""
    usual = 4 if width <= 512 else 8
    if width / usual in _HEAD_WIDTHS:
        return usual
    return next((width // head for head in _HEAD_WIDTHS if width % head == 0), usual)


def _tuned(width: int, epochs: float, rows_for_each_own: float) -> dict[str, Any]:
    regularisation = _interpolate(_BY_EPOCHS, epochs) | _interpolate(_BY_MANY_EPOCHS, epochs)
    return {name: round(value, 2) for name, value in regularisation.items()} | {
        "vocabulary": "joint",
        "architecture": "mbart",
        "heads": _heads(width),
        "ffn": 2 * width if width == 512 else 4 * width,
        "both_directions": True,
        "upsample": max(1, round(0.75 * math.sqrt(rows_for_each_own))),
        "tag_synthetic": True,
        "filter_synthetic": True,
        "optimizer": "muon",
        "learning_rate": round(min(1.024 / width, 0.008), 5),
        "schedule": "linear",
        "warmup": 200,
        "clip": 1,
        "average": True,
        "share_spelling": True,
        "best_by": "accuracy",
        "carry": 0.7,
        "split_sentences": True,
        "safeguards": True,
        "metric": "chrf",
    }


def _interpolate(table: Mapping[str, Sequence[float]], at: float) -> dict[str, float]:
    (_, anchors), *rows = table.items()
    return {name: float(np.interp(math.log(max(at, 1)), np.log(anchors), values)) for name, values in rows}


def _nearest(value: float, multiple: int) -> int:
    return round(value / multiple) * multiple
