"""Rows of results.json, checked and grouped. Only rows that differ in nothing but their seed are averaged."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from pydantic import BaseModel, FiniteFloat, ValidationError

from hfmt.errors import HfmtError
from hfmt.evaluation.report.recipes import BASELINES, recipe_rank


class Direction(NamedTuple):
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source} → {self.target}"


class Corpus(BaseModel):
    origin: str
    source_lang: str
    target_lang: str
    rows: int
    repeat: float = 1
    made_by: str | None = None

    @property
    def examples(self) -> float:
        return self.rows * self.repeat


class CurvePoint(BaseModel):
    step: int
    train_loss: float | None = None
    dev_loss: float | None = None


class Stage(BaseModel):
    key: str
    kind: str
    label: str
    seconds: FiniteFloat


class Result(BaseModel):
    recipe: str
    source_lang: str
    target_lang: str
    split: str
    preset: str
    seed: int
    bleu: FiniteFloat
    chrf: FiniteFloat
    bertscore: FiniteFloat | None = None
    length_ratio: FiniteFloat | None = None
    signature: str | None = None
    chrf_signature: str | None = None
    bertscore_signature: str | None = None
    model: str | None = None
    data: str = "unnamed data"
    data_key: str = ""
    builtin: str | None = None
    pair: list[str] = []
    related: list[str] = []
    mono_size: int | None = None
    overrides: dict[str, Any] | None = None
    hardware: str | None = None
    sources: str | None = None
    references: str | None = None
    hypotheses: str | None = None
    mix: list[Corpus] = []
    curve: list[CurvePoint] = []
    stages: list[Stage] = []
    # Filled in by the report, from the translations.
    bleu_ci: float | None = None
    bleu_p: float | None = None
    chrf_ci: float | None = None
    chrf_p: float | None = None

    @property
    def direction(self) -> Direction:
        return Direction(self.source_lang, self.target_lang)


@dataclass
class Cell:
    """One recipe, direction and split, with a result for each seed, lowest seed first."""

    results: list[Result]

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def recipe(self) -> str:
        return self.first.recipe

    @property
    def bleu(self) -> float:
        return fmean(self.values("bleu"))

    def run_with_seed(self, seed: int) -> Result:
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


@dataclass
class Study:
    """Results that share their data, preset, overrides and amount of monolingual text."""

    results: list[Result]

    @property
    def setup(self) -> Result:
        """A row to read the shared fields from: the newest."""
        return self.results[-1]

    @cached_property
    def directions(self) -> list[Direction]:
        """Out of the low-resource language first."""
        directions = {result.direction for result in self.results}
        return sorted(directions, key=lambda direction: ([direction.source] != self.setup.pair[:1], direction))

    @cached_property
    def splits(self) -> list[str]:
        """The split that leads the report first: test, if it was scored."""
        return sorted({result.split for result in self.results}, key=lambda split: (split != "test", split))

    def cells(self, direction: Direction, split: str | None = None) -> dict[str, Cell]:
        """By recipe, in the paper's order. The split defaults to the leading one."""
        return self._cells.get((direction, split or self.splits[0]), {})

    def baseline(self, direction: Direction, split: str | None = None) -> Cell | None:
        cells = self.cells(direction, split)
        return next((cells[recipe] for recipe in BASELINES if recipe in cells), None)

    @cached_property
    def leading_cells(self) -> dict[Direction, dict[str, Cell]]:
        return {direction: cells for direction in self.directions if (cells := self.cells(direction))}

    @cached_property
    def _cells(self) -> dict[tuple[Direction, str], dict[str, Cell]]:
        cells: dict[tuple[Direction, str], dict[str, Cell]] = defaultdict(dict)
        for result in sorted(self.results, key=lambda result: (recipe_rank(result.recipe), result.seed)):
            cells[result.direction, result.split].setdefault(result.recipe, Cell([])).results.append(result)
        return dict(cells)


def group_studies(rows: list[dict[str, Any]], path: Path) -> list[Study]:
    """The studies in the rows of the file at `path`, the one begun last first."""
    studies: dict[str, list[Result]] = defaultdict(list)
    for number, row in enumerate(rows, start=1):
        try:
            result = Result.model_validate(row)
        except ValidationError as error:
            problem = error.errors()[0]
            field = ".".join(map(str, problem["loc"]))
            raise HfmtError(f"{path}, result {number}, has no usable `{field}`: {problem['msg']}.") from error
        shared = [result.data_key, result.preset, result.overrides or {}, result.mono_size]
        studies[json.dumps(shared, sort_keys=True)].append(result)
    return [Study(results) for results in reversed(studies.values())]
