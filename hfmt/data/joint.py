"""The data of a run: one data file's, or that of several low-resource languages for one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from datasets import Dataset

from hfmt.data.cleaning import HeldOut, Report
from hfmt.data.data import Data
from hfmt.data.direction import Direction
from hfmt.data.schema import column, text_columns
from hfmt.errors import HfmtError

_EVERY_LANGUAGE = "all"


@dataclass(frozen=True)
class JointData:
    """One `Data` for each low-resource language. They share their partner language and their held-out lines.

    The related pairs and the monolingual text of any one language are in one of them only.
    """

    members: Sequence[Data]
    name: str
    settings: Mapping[str, Any]

    @property
    def languages(self) -> list[str]:
        return [data.pair[0] for data in self.members]

    @property
    def partner(self) -> str:
        return self.members[0].pair[1]

    @property
    def is_several(self) -> bool:
        return len(self.members) > 1

    @property
    def builtin(self) -> str | None:
        return None if self.is_several else self.members[0].builtin

    @property
    def held_out(self) -> HeldOut:
        return self.members[0].held_out

    @property
    def related(self) -> dict[str, Dataset]:
        return {lang: rows for data in self.members for lang, rows in data.related.items()}

    @property
    def mono(self) -> dict[str, Dataset]:
        return {lang: rows for data in self.members for lang, rows in data.mono.items()}

    @property
    def reports(self) -> list[Report]:
        return [report for data in self.members for report in data.reports]

    @property
    def warnings(self) -> list[str]:
        return [self._placed(data, warning) for data in self.members for warning in data.warnings]

    @property
    def caveats(self) -> list[str]:
        return [self._placed(data, caveat) for data in self.members for caveat in data.caveats]

    @cached_property
    def test_characters(self) -> str:
        tests = [rows for data in self.members for rows in (data.test, *data.test_sources.values())]
        lines = (line for rows in tests for name in text_columns(rows) for line in column(rows, name).to_pylist())
        return "".join(sorted(set("".join(lines))))

    def member(self, direction: Direction) -> Data:
        """The one that a direction belongs to. A related language goes with its low-resource one."""
        lang = direction.target if direction.source == self.partner else direction.source
        return next((data for data in self.members if lang in (data.pair[0], *data.related)), self.members[0])

    def directions(self, wanted: str | None = None) -> list[Direction]:
        """All, or those that `wanted` lists with commas: `es-gn`, or `es-all` for every one out of the partner."""
        into_partner = [Direction(lang, self.partner) for lang in self.languages]
        every = [direction for forward in into_partner for direction in (forward, forward.reversed())]
        if wanted is None:
            return every
        by_label = {
            f"{_EVERY_LANGUAGE}-{self.partner}": into_partner,
            f"{self.partner}-{_EVERY_LANGUAGE}": [direction.reversed() for direction in into_partner],
        } | {direction.label: [direction] for direction in every}
        labels = [label.strip() for label in wanted.split(",")]
        if unknown := [label for label in labels if label not in by_label]:
            offered = by_label if self.is_several else [direction.label for direction in every]
            raise HfmtError(f"The direction must be {' or '.join(offered)}, not {unknown[0]!r}.")
        return [direction for direction in every if any(direction in by_label[label] for label in labels)]

    def label_for(self, directions: Sequence[Direction]) -> str:
        """`es-gn` for one direction, and `es-all` for several that go the same way."""
        first = directions[0]
        if len(directions) == 1:
            return first.label
        return "-".join(lang if lang == self.partner else _EVERY_LANGUAGE for lang in first)

    def _placed(self, data: Data, message: str) -> str:
        return f"{data.pair[0]}: {message}" if self.is_several else message
