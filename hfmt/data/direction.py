"""From one language into another."""

from typing import NamedTuple


class Direction(NamedTuple):
    source: str
    target: str

    @property
    def label(self) -> str:
        """`az-en`, for options, folders and results. `pt` and `pt-pt` would read alike both ways, so get a `to`."""
        plain = f"{self.source}-{self.target}"
        return f"{self.source}-to-{self.target}" if plain == f"{self.target}-{self.source}" else plain

    def reversed(self) -> "Direction":
        return Direction(self.target, self.source)

    def __str__(self) -> str:
        return f"{self.source} → {self.target}"
