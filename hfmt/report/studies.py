"""Rows of results.json, checked and grouped. Only rows that differ in nothing but their seed are averaged."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Self

from pydantic import ValidationError

from hfmt.data.direction import Direction
from hfmt.errors import HfmtError
from hfmt.evaluation.names import key_of
from hfmt.evaluation.results import Result
from hfmt.report.looks import BASELINES, recipe_rank


class TestedResult(Result):
    """With what the report works out from the translations."""

    bleu_ci: float | None = None
    bleu_p: float | None = None
    chrf_ci: float | None = None
    chrf_p: float | None = None
    chrfpp_ci: float | None = None
    chrfpp_p: float | None = None

    def untested(self) -> Self:
        return self.model_copy(update=dict.fromkeys(UNCERTAINTY))


UNCERTAINTY = [name for name in TestedResult.model_fields if name not in Result.model_fields]


@dataclass
class Cell:
    """One recipe, direction and split, with a result for each seed, lowest seed first."""

    results: list[TestedResult]

    @property
    def first(self) -> TestedResult:
        return self.results[0]

    @property
    def recipe(self) -> str:
        return self.first.recipe

    def score(self, name: str) -> float:
        """The mean of a score that the results have."""
        return fmean(self.values(name))

    def run_with_seed(self, seed: int) -> TestedResult:
        """The run to pair with one of another recipe: the same seed's, else the first."""
        return next((result for result in self.results if result.seed == seed), self.first)

    def values(self, name: str) -> list[float]:
        return [value for result in self.results if (value := getattr(result, name)) is not None]

    def mean(self, name: str) -> float | None:
        return fmean(values) if (values := self.values(name)) else None

    def spread(self, name: str) -> float | None:
        return stdev(values) if len(values := self.values(name)) > 1 else None

    def p_value(self, name: str) -> float | None:
        """The largest of the seeds' p-values; none unless every seed was tested."""
        values = self.values(f"{name}_p")
        return max(values) if len(values) == len(self.results) else None


# A result, and the cell to test it against.
Contest = tuple[TestedResult, Cell | None]


@dataclass
class StudyResults:
    """Results that share their data and settings, and in which each recipe is one method."""

    results: list[TestedResult]

    @property
    def setup(self) -> TestedResult:
        """A row to read the shared fields from: the newest."""
        return self.results[-1]

    @property
    def metric(self) -> str:
        """The key of the score that ranks the recipes and leads the tables."""
        return key_of(self.setup.metric)

    @cached_property
    def directions(self) -> list[Direction]:
        """Out of the low-resource language first."""
        directions = {result.languages for result in self.results}
        return sorted(directions, key=lambda direction: ([direction.source] == self.setup.pair[1:], direction))

    @cached_property
    def splits(self) -> list[str]:
        """The split that leads the report first: test, unless it was scored in fewer directions."""
        directions = Counter(split for _, split in self._cells)
        return sorted(directions, key=lambda split: (-directions[split], split != "test", split))

    @property
    def settings(self) -> list[str]:
        """What the user set."""
        settings = [] if self.setup.mono_size is None else [f"mono size {self.setup.mono_size:,}"]
        for key, value in sorted((self.setup.overrides or {}).items()):
            settings.append(f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}")
        return settings

    def cells(self, direction: Direction, split: str | None = None) -> dict[str, Cell]:
        """By recipe, in the paper's order. The split defaults to the leading one."""
        return self._cells.get((direction, split or self.splits[0]), {})

    def baseline(self, direction: Direction, split: str | None = None) -> Cell | None:
        cells = self.cells(direction, split)
        return next((cells[recipe] for recipe in BASELINES if recipe in cells), None)

    def contests(self) -> list[Contest]:
        """Each result, with the baseline unless it is one of the baseline's."""
        baselines = ((result, self.baseline(result.languages, result.split)) for result in self.results)
        return [(result, cell if cell and cell.recipe != result.recipe else None) for result, cell in baselines]

    def ranked(self, direction: Direction) -> list[Cell]:
        """The leading split's cells, the best on dev first. Test chooses nothing, unless there is no dev at all."""
        cells = self.cells(direction)
        judged = self.cells(direction, "dev") or cells
        scores = {recipe: cell.score(self.metric) for recipe, cell in judged.items()}
        return sorted(cells.values(), key=lambda cell: -scores.get(cell.recipe, -math.inf))

    @cached_property
    def leading_cells(self) -> dict[Direction, dict[str, Cell]]:
        return {direction: cells for direction in self.directions if (cells := self.cells(direction))}

    @cached_property
    def _cells(self) -> dict[tuple[Direction, str], dict[str, Cell]]:
        cells: dict[tuple[Direction, str], dict[str, Cell]] = defaultdict(dict)
        for result in sorted(self.results, key=lambda result: (recipe_rank(result.recipe), result.seed)):
            cells[result.languages, result.split].setdefault(result.recipe, Cell([])).results.append(result)
        return dict(cells)


def group_studies(rows: list[dict[str, Any]], path: Path) -> list[StudyResults]:
    """The studies in the rows of the file at `path`, the one begun last first.

    A result stands in each study that it fits: a baseline that read no monolingual text serves them all.
    """
    studies: list[list[TestedResult]] = []
    for result in checked_results(rows, path):
        siblings = [study for study in studies if _setup(study[0]) == _setup(result)]
        homes = [study for study in siblings if not any(_conflict(result, other) for other in study)]
        if not homes:
            shared = siblings[-1] if siblings else []
            homes = [[other.model_copy() for other in shared if not _conflict(result, other)]]
            studies += homes
        for study in homes:
            # A copy, since its p-values are against that study's baseline.
            study.append(result.model_copy())
    return [StudyResults(results) for results in reversed(studies)]


def checked_results(rows: list[dict[str, Any]], path: Path) -> list[TestedResult]:
    return [_checked(row, f"{path}, result {number},") for number, row in enumerate(rows, start=1)]


def _checked(row: dict[str, Any], place: str) -> TestedResult:
    try:
        return TestedResult.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"])) or "metric"
        raise HfmtError(f"{place} has no usable `{field}`: {problem['msg']}.") from error


def _setup(result: Result) -> list[Any]:
    return [result.data_key, result.preset, result.overrides or {}, result.mono_size]


def _conflict(one: Result, other: Result) -> bool:
    is_other_text = None not in (one.mono_key, other.mono_key) and one.mono_key != other.mono_key
    is_other_method = one.recipe == other.recipe and one.method_key != other.method_key
    return is_other_text or is_other_method
