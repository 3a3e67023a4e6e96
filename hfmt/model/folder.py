"""What a model's folder records beyond the transformers files. Reading it needs no torch."""

import re
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import xxhash

from hfmt.data.direction import Direction
from hfmt.errors import HfmtError
from hfmt.files import check_format, read_json, version_of, write_json

# Since format 2, there is `steering`, and a model may have a base.
FORMAT = 2
INFO = "hfmt.json"
WEIGHTS = "model.safetensors"
CARD = "README.md"
# An output may be `length_ratio` times as long as its source, plus this many tokens.
LENGTH_SLACK = 10


@dataclass(frozen=True)
class Steering:
    """What a beam search does to the log-probabilities of each step.

    `end_bias` is added to the end mark's. `repetition_penalty` multiplies those of the pieces already written.
    """

    end_bias: float = 0.0
    repetition_penalty: float = 1.0


@dataclass(frozen=True)
class Base:
    """Another maker's model. `revision` is its commit on the Hugging Face Hub, or else a hash of its files."""

    name: str
    revision: str
    family: str
    licence: str | None

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def pinned(self) -> str:
        return f"{self.name}@{self.revision}"

    @property
    def terms(self) -> str:
        if self.licence is None:
            return "no licence stated"
        return f"licence {self.licence}" + (", which forbids commercial use" if "-nc" in self.licence.lower() else "")

    def __str__(self) -> str:
        return f"{self.pinned} ({self.family}; {self.terms})"


@dataclass(frozen=True)
class ModelInfo:
    """A model that was fine-tuned from a `base` has that model's code for each language in `codes`."""

    directions: list[Direction]
    settings: dict[str, Any]
    length_ratio: float
    longest_source: int
    mix: list[dict[str, Any]] = field(default_factory=list)
    earlier_mixes: list[list[dict[str, Any]]] = field(default_factory=list)
    length_penalties: dict[str, float] = field(default_factory=dict)
    steering: dict[str, Steering] = field(default_factory=dict)
    base: Base | None = None
    codes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = read_record(folder / INFO, FORMAT)
        try:
            record["directions"] = [Direction(*direction) for direction in record["directions"]]
            record["steering"] = {
                label: Steering(**{name: float(value) for name, value in values.items()})
                for label, values in record.get("steering", {}).items()
            }
            record["base"] = Base(**record["base"]) if record.get("base") else None
            info = cls(**record)
            # A direction names a subfolder, and the folder may have come from anyone.
            is_safe = all(re.fullmatch(r"[\w@-]+", lang) for direction in info.directions for lang in direction)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise damaged(folder / INFO) from error
        if not is_safe:
            raise damaged(folder / INFO)
        return info

    def save(self, folder: Path) -> None:
        write_json(folder / INFO, {"format": FORMAT, **asdict(self)})

    def following(self, earlier: Self) -> Self:
        """This record, for a model whose training went on from `earlier`."""
        return replace(
            self,
            length_ratio=max(self.length_ratio, earlier.length_ratio),
            longest_source=max(self.longest_source, earlier.longest_source),
            earlier_mixes=[*earlier.earlier_mixes, earlier.mix],
        )

    @property
    def has_safeguards(self) -> bool:
        """A model that records no such setting has that of its preset, which `both_directions` tells."""
        return self.settings.get("safeguards", self.settings.get("both_directions", False))

    def length_penalty(self, source: str, target: str) -> float:
        return self.length_penalties.get(Direction(source, target).label, self.settings["length_penalty"])

    def steering_for(self, source: str, target: str) -> Steering:
        return self.steering.get(Direction(source, target).label, Steering())


def read_record(path: Path, supported: int) -> dict[str, Any]:
    """One of hfmt's own JSON files, less its format version."""
    if not path.is_file():
        raise missing(path)
    record = read_json(path)
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise damaged(path)
    check_format(record, supported, path)
    return {key: value for key, value in record.items() if key != "format"}


def missing(path: Path) -> HfmtError:
    return HfmtError(f"{path.parent} has no {path.name}. Copy the model's folder whole.")


def damaged(path: Path) -> HfmtError:
    return HfmtError(f"{path} is damaged: it does not hold what hfmt writes there. Copy it again.")


def model_digest(folder: Path) -> str:
    """A hash of the files that decide what a model writes."""
    files = (path for path in sorted(folder.iterdir()) if path.is_file())
    return _digest(tuple((path, version_of(path)) for path in files if path.name != CARD and path.name[0] != "."))


@cache
def _digest(versions: tuple[tuple[Path, tuple[Any, ...]], ...]) -> str:
    content = xxhash.xxh3_64()
    for path, _ in versions:
        content.update(path.name.encode())
        with path.open("rb") as file:
            while block := file.read(1 << 24):
                content.update(block)
    return content.hexdigest()
