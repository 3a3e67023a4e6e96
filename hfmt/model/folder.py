"""What a model's folder records beyond the transformers files. Reading it needs no torch."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import xxhash

from hfmt.files import check_format, read_json, write_json

FORMAT = 1
INFO = "hfmt.json"
WEIGHTS = "model.safetensors"
CARD = "README.md"
# An output may be `length_ratio` times as long as its source, plus this many tokens.
LENGTH_SLACK = 10


@dataclass(frozen=True)
class ModelInfo:
    directions: list[tuple[str, str]]
    settings: dict[str, Any]
    length_ratio: float
    longest_source: int
    mix: list[dict[str, Any]] = field(default_factory=list)
    earlier_mixes: list[list[dict[str, Any]]] = field(default_factory=list)
    length_penalties: dict[str, float] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = read_json(folder / INFO)
        check_format(record, FORMAT, folder / INFO)
        del record["format"]
        return cls(**record | {"directions": [tuple(direction) for direction in record["directions"]]})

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

    def length_penalty(self, source: str, target: str) -> float:
        return self.length_penalties.get(f"{source}-{target}", self.settings["length_penalty"])


def digest(folder: Path) -> str:
    """A hash of the files that decide what a model writes."""
    content = xxhash.xxh3_64()
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.name != CARD and not path.name.startswith("."):
            content.update(path.name.encode())
            with path.open("rb") as file:
                while block := file.read(1 << 24):
                    content.update(block)
    return content.hexdigest()
