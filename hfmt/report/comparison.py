"""Languages by systems: the results of all studies and of outside systems, side by side where they share a set."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hfmt.data.direction import Direction
from hfmt.report.studies import Cell, Contest, StudyResults, TestedResult


class ScoredSet(NamedTuple):
    direction: Direction
    split: str
    key: str


@dataclass(eq=False)
class Column:
    """One system. Runs on different languages are one if they had the same recipe and settings.

    `studies` has the numbers of those that it is taken from, and none for an outside system.
    """

    name: str
    facts: list[str]
    studies: list[int]
    cells: dict[ScoredSet, Cell]

    @property
    def results(self) -> list[TestedResult]:
        return [result for cell in self.cells.values() for result in cell.results]

    def takes(self, other: "Column") -> bool:
        directions = [{scored.direction for scored in column.cells} for column in (self, other)]
        return (self.name, self.facts) == (other.name, other.facts) and directions[0].isdisjoint(directions[1])


class Comparison:
    """`studies` are in the report's order, the newest first."""

    def __init__(self, studies: list[StudyResults], outside: list[TestedResult]) -> None:
        self.metric = studies[0].metric
        self.columns: list[Column] = []
        for column in _distinct(_own_columns(studies)):
            if home := next((earlier for earlier in self.columns if earlier.takes(column)), None):
                home.studies += column.studies
                home.cells |= column.cells
            else:
                self.columns.append(column)
        for name in dict.fromkeys(result.recipe for result in outside):
            cells = {_set_of(result): Cell([result]) for result in outside if result.recipe == name}
            self.columns.append(Column(name, [], [], cells))

    @property
    def adds_to_the_studies(self) -> bool:
        """Whether it has several languages, or sets together what no study's own tables do."""
        pairs = {frozenset(scored.direction) for column in self.columns for scored in column.cells}
        origins = ({tuple(column.studies) for column in self.scored_on(scored)} for scored in self.sets())
        return len(pairs) > 1 or any(len(found) > 1 for found in origins)

    @property
    def splits(self) -> list[str]:
        return sorted({scored.split for scored in self.sets()}, key=lambda split: (split != "test", split))

    def sets(self, split: str | None = None) -> list[ScoredSet]:
        """Those that go the same way with one partner language stand together."""
        return sorted(
            (scored for scored in self._ways if split in (None, scored.split)), key=lambda one: (self.way(one), one)
        )

    def way(self, scored: ScoredSet) -> str:
        """`from es` or `into es`."""
        return self._ways[scored]

    def scored_on(self, scored: ScoredSet) -> list[Column]:
        return [
            column for column in self.columns if scored in column.cells and column.cells[scored].values(self.metric)
        ]

    def leader(self, scored: ScoredSet) -> Column | None:
        """The best on dev of those that share this set, if several do. Of different dev sets, the newest counts."""
        rivals = self.scored_on(scored)
        own = (
            one for column in rivals for one in column.cells if (one.direction, one.split) == (scored.direction, "dev")
        )
        dev = scored if scored.split == "dev" else next(own, None)
        if dev is None or len(rivals) < 2:
            return None
        judged = [column for column in self.scored_on(dev) if column in rivals]
        return max(judged, key=lambda column: column.cells[dev].score(self.metric), default=None)

    def contests(self) -> list[Contest]:
        """Each result that has a leader to be tested against, with that leader's cell."""
        return [
            (result, leader.cells[scored])
            for scored in self.sets()
            if (leader := self.leader(scored))
            for column in self.scored_on(scored)
            if column is not leader
            for result in column.cells[scored].results
        ]

    def label(self, column: Column) -> str:
        """Its name, and as much more as tells it from the others."""
        brief = self._brief_label(column)
        if sum(self._brief_label(other) == brief for other in self.columns) == 1:
            return brief
        return f"{brief}, study {column.studies[0]}" if column.studies else f"{brief}, outside"

    def _brief_label(self, column: Column) -> str:
        own = [other for other in self.columns if other.studies]
        return ", ".join([column.name, *(fact for fact in column.facts if any(fact not in one.facts for one in own))])

    @cached_property
    def _ways(self) -> dict[ScoredSet, str]:
        ways = {}
        for column in self.columns:
            for scored, cell in column.cells.items():
                partner = (cell.first.pair or scored.direction)[1]
                ways[scored] = f"{'from' if scored.direction.source == partner else 'into'} {partner}"
        return ways


def _own_columns(studies: list[StudyResults]) -> Iterator[Column]:
    for number, study in enumerate(studies, start=1):
        setup, by_recipe = study.setup, dict[str, dict[ScoredSet, Cell]]()
        facts = [f"{len(setup.trained_with) + 1} languages"] if setup.trained_with else []
        facts += [f"{setup.preset} preset", *study.settings]
        for direction in study.directions:
            for split in study.splits:
                for recipe, cell in study.cells(direction, split).items():
                    # Copies, since their p-values are against another system here.
                    copies = [result.untested() for result in cell.results]
                    by_recipe.setdefault(recipe, {})[_set_of(cell.first)] = Cell(copies)
        yield from (Column(recipe, facts, [number], cells) for recipe, cells in by_recipe.items())


def _distinct(columns: Iterator[Column]) -> list[Column]:
    """A baseline may stand in several studies."""
    found: list[Column] = []
    for column in columns:
        if not any(column.results == other.results for other in found):
            found.append(column)
    return found


def _set_of(result: TestedResult) -> ScoredSet:
    return ScoredSet(result.languages, result.split, result.scored_on)
