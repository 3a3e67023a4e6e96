"""Typed settings, in three groups. The defaults are the `paper` preset; docs/settings.md explains each."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from hfmt.errors import HfmtError

Rate = Annotated[float, Field(ge=0, le=0.9)]
Amount = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Precision = Literal["auto", "float32", "bfloat16"]
Metric = Literal["bleu", "chrf", "chrf++"]
Engine = Literal["torch", "ctranslate2", "ctranslate2-int8"]


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ShapeSettings(Group):
    """The vocabulary and the model. A training takes these over from the model that it starts from."""

    vocabulary: Literal["joint", "per_language"] = "per_language"
    vocab_size: Annotated[int, Field(ge=16, le=1_000_000)] = 8000

    architecture: Literal["marian", "bart", "mbart"] = "marian"
    heads: PositiveInt = 4
    width: PositiveInt = 512
    layers: PositiveInt = 6
    ffn: PositiveInt = 1024
    max_length: Annotated[int, Field(ge=16, le=2048)] = 256

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


class TrainingSettings(Group):
    """What a training sees, and how it learns."""

    both_directions: bool = False
    upsample: Annotated[float, Field(ge=1)] = 1
    tag_synthetic: bool = False
    filter_synthetic: bool = False

    steps: NonNegativeInt = 0
    epochs: Positive = 40
    batch_tokens: Annotated[int, Field(ge=64, le=2**20)] = 8192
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
    carry: Annotated[float, Field(ge=0, le=1)] = 0
    share_spelling: bool = False
    average: bool = False
    best_by: Literal["loss", "accuracy"] = "loss"
    evaluations: PositiveInt = 40
    precision: Precision = "auto"
    checkpoint_seconds: Amount = 120


class DecodingSettings(Group):
    """How a model translates. No change here trains it again."""

    beam: Annotated[int, Field(ge=1, le=64)] = 5
    length_penalty: float = 1
    split_sentences: bool = False
    safeguards: bool = False
    engine: Engine = "torch"


class Settings(DecodingSettings, TrainingSettings, ShapeSettings):
    """All three groups under flat names, as `--set` takes them, and the metric by which a run makes its choices."""

    metric: Metric = "bleu"

    def of(self, group: type[Group]) -> dict[str, Any]:
        return self.model_dump(include=set(group.model_fields))

    def changed(self, group: type[Group]) -> dict[str, Any]:
        """For stages' keys: a setting that is added later, and left at its default, then changes none."""
        return self.model_dump(include=set(group.model_fields), exclude_defaults=True)

    def for_the_model(self) -> dict[str, Any]:
        """What a model's folder records. The others belong to one run."""
        return self.model_dump(exclude={"checkpoint_seconds", "engine", "metric"})

    def without_noise(self) -> Self:
        """For drawing dev examples."""
        return self.model_copy(update={"bpe_dropout": 0, "join": 0, "carry": 0})

    def plainly_decoded(self) -> Self:
        """With the decoding settings of the preset that `both_directions` belongs to, on the same engine."""
        plain = DecodingSettings(
            split_sentences=self.both_directions, safeguards=self.both_directions, engine=self.engine
        )
        return self.model_copy(update=plain.model_dump())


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
    typed = checked({**overrides, "heads": 1}).model_dump(include=set(overrides))
    if "heads" in overrides:
        typed["heads"] = checked({"heads": overrides["heads"], "width": overrides["heads"]}).heads
    return typed


def checked(values: Mapping[str, Any]) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        subject = f"{problem['loc'][0]}={problem['input']}" if problem["loc"] else "the model's shape"
        raise HfmtError(f"Bad setting, {subject}: {problem['msg'].removeprefix('Value error, ')}.") from None
