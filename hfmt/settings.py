"""Typed settings, the two presets, and the rule that sizes `tuned` from the data."""

import difflib
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from hfmt.errors import HfmtError

# The `origin` of a row that hfmt made starts with one of these.
BACK_TRANSLATED, SELF_TRAINED, RESPELT, FRAGMENTS = "back-translated", "self-trained", "respelt", "fragments of"

Rate = Annotated[float, Field(ge=0, le=0.9)]
Amount = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Precision = Literal["auto", "float32", "bfloat16"]
Engine = Literal["torch", "ctranslate2", "ctranslate2-int8"]


class Settings(BaseModel):
    """Every setting of one training. The defaults are the `paper` preset; docs/settings.md explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    DECODING: ClassVar[set[str]] = {"beam", "length_penalty", "split_sentences"}
    # What a training takes over from the model that it starts from.
    SHAPE: ClassVar[set[str]] = {
        "vocabulary",
        "vocab_size",
        "architecture",
        "width",
        "layers",
        "heads",
        "ffn",
        "max_length",
    }

    vocabulary: Literal["joint", "per_language"] = "per_language"
    vocab_size: Annotated[int, Field(ge=16)] = 8000

    architecture: Literal["marian", "bart", "mbart"] = "marian"
    heads: PositiveInt = 4
    width: PositiveInt = 512
    layers: PositiveInt = 6
    ffn: PositiveInt = 1024
    max_length: Annotated[int, Field(ge=16, le=2048)] = 256

    both_directions: bool = False
    upsample: Annotated[float, Field(ge=1)] = 1
    tag_synthetic: bool = False
    filter_synthetic: bool = False

    steps: NonNegativeInt = 0
    epochs: Positive = 40
    batch_tokens: Annotated[int, Field(ge=64)] = 8192
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: Positive = 2e-4
    schedule: Literal["inverse_sqrt", "linear"] = "inverse_sqrt"
    warmup: PositiveInt = 4000
    weight_decay: Amount = 0
    embedding_decay: Amount = 0
    clip: Amount = 0
    dropout: Rate = 0.3
    label_smoothing: Rate = 0.1
    rdrop: Amount = 0
    bpe_dropout: Rate = 0
    word_dropout: Rate = 0
    join: Rate = 0
    share_spelling: bool = False
    average: bool = False
    best_by: Literal["loss", "accuracy"] = "loss"
    evaluations: PositiveInt = 40
    precision: Precision = "auto"
    checkpoint_seconds: Amount = 120

    beam: Annotated[int, Field(ge=1, le=64)] = 5
    length_penalty: float = 1
    split_sentences: bool = False
    engine: Engine = "torch"

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self

    def read_by_training(self) -> dict[str, Any]:
        """The settings that can change trained weights. Those that only choose the data are in the data's keys."""
        return self.model_dump(exclude={"checkpoint_seconds", "engine", "upsample", "filter_synthetic", *self.DECODING})

    def runs_out_of_data(self, epochs: float) -> bool:
        """Whether this model gains more from new data than from further steps, once it has had these epochs."""
        return epochs * min(_capacity(self.width), 1) >= _EPOCHS_TO_OVERFIT

    def without_noise(self) -> Self:
        """For drawing dev examples."""
        return self.model_copy(update={"bpe_dropout": 0, "join": 0})

    def plainly_decoded(self) -> Self:
        """With the decoding settings of the preset that `both_directions` belongs to."""
        return self.model_copy(update={"beam": 5, "length_penalty": 1.0, "split_sentences": self.both_directions})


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
# The most dev tokens to measure for each token trained on, so that a short training spends its time training.
_DEV_SHARE = 0.05
# Limits on `tuned`'s size, from none to the tightest, for when time is short.
CAPS: list[dict[str, int]] = [
    {},
    {"vocab_size": 16000, "width": 512, "layers": 6, "batch_tokens": 8192},
    {"vocab_size": 6000, "width": 256, "layers": 4, "batch_tokens": 4096},
    {"vocab_size": 3000, "width": 128, "layers": 3, "batch_tokens": 2048},
    {"vocab_size": 2000, "width": 64, "layers": 2, "batch_tokens": 1024},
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
        return _checked(_lengthened(values, length))
    values = {**size, **given}
    width, batch = values["width"], values["batch_tokens"]
    capacity, epochs_a_step = _capacity(width), batch / max(tokens, 1)
    is_sized = not given.get("steps") and "epochs" not in given
    if is_sized:
        values["steps"] = _nearest(_interpolate(_BY_TRAINING_ROWS, rows)["passes"], 1000)
    values = _lengthened(values, length)
    epochs, earlier = values.get("steps", 0) * epochs_a_step or values["epochs"], seen / max(tokens, 1)
    overfits = (epochs + earlier) * min(capacity, 4) >= _EPOCHS_TO_OVERFIT and rows <= _MOST_ROWS_FOR_RDROP
    if values.setdefault("rdrop", 2.5 if overfits else 0) and is_sized:
        values["steps"], epochs = math.ceil(values["steps"] / 2), epochs / 2
    values.setdefault("evaluations", int(np.clip(_DEV_SHARE * epochs * tokens / max(dev_tokens, 1), 2, 10)))
    return _checked(_tuned(width, (epochs + earlier) * min(capacity, 1), rows / (own_rows or rows)) | values)


def _capacity(width: int) -> float:
    return (width / _USUAL_WIDTH) ** 2


def _lengthened(values: dict[str, Any], length: float) -> dict[str, Any]:
    if values.get("steps"):
        return values | {"steps": math.ceil(values["steps"] * length)}
    return values | {"epochs": values.get("epochs", Settings.model_fields["epochs"].default) * length}


def check_preset(preset: str) -> None:
    if preset not in PRESETS:
        raise HfmtError(f"There is no preset {preset!r}. The presets are {' and '.join(PRESETS)}.")


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise HfmtError(f"The seed must be from 0 to {2**32 - 1:,}, not {seed}.")


def validate(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides with their types, or an error that names the bad key or value."""
    for key in overrides:
        if key not in Settings.model_fields:
            (nearest,) = difflib.get_close_matches(key, Settings.model_fields, n=1, cutoff=0)
            raise HfmtError(f"There is no setting {key!r}. Did you mean {nearest!r}?")
    # Width and heads are checked together only once the preset has filled in the other.
    typed = _checked({**overrides, "heads": 1}).model_dump(include=set(overrides))
    if "heads" in overrides:
        typed["heads"] = _checked({"heads": overrides["heads"], "width": overrides["heads"]}).heads
    return typed


def _checked(values: Mapping[str, Any]) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        subject = f"{problem['loc'][0]}={problem['input']}" if problem["loc"] else "the model's shape"
        raise HfmtError(f"Bad setting, {subject}: {problem['msg'].removeprefix('Value error, ')}.") from None


def _tuned(width: int, epochs: float, rows_for_each_own: float) -> dict[str, Any]:
    regularisation = _interpolate(_BY_EPOCHS, epochs) | _interpolate(_BY_MANY_EPOCHS, epochs)
    return {name: round(value, 2) for name, value in regularisation.items()} | {
        "vocabulary": "joint",
        "architecture": "mbart",
        "heads": 4 if width <= 512 else 8,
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
        "split_sentences": True,
    }


def _interpolate(table: Mapping[str, Sequence[float]], at: float) -> dict[str, float]:
    (_, anchors), *rows = table.items()
    return {name: float(np.interp(math.log(max(at, 1)), np.log(anchors), values)) for name, values in rows}


def _nearest(value: float, multiple: int) -> int:
    return round(value / multiple) * multiple
