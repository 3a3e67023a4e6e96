"""From recipes to the stages that score them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from hfmt.data.direction import Direction
from hfmt.errors import HfmtError
from hfmt.evaluation.names import UNTUNED
from hfmt.pipeline.catalogue import RECIPES, Recipe
from hfmt.pipeline.graph import cache
from hfmt.pipeline.graph.display import Display
from hfmt.pipeline.graph.nodes import Stage, stages_of
from hfmt.pipeline.planner import as_published
from hfmt.pipeline.stages.models import Existing, ModelStage
from hfmt.pipeline.stages.scoring import BertScore, Score
from hfmt.pipeline.stages.training import Train
from hfmt.pipeline.study import MissingCorpusError, Study, System


@dataclass(frozen=True)
class Cell:
    """One recipe in one direction."""

    recipe: str
    scored: Score
    bertscore: BertScore | None

    @property
    def direction(self) -> Direction:
        return self.scored.direction

    @property
    def stages(self) -> list[Stage]:
        return stages_of([self.bertscore or self.scored])


class Plan:
    def __init__(self, study: Study, recipes: Mapping[str, Recipe], *, bertscore: bool) -> None:
        self.study, self.recipes = study, recipes
        self.systems = {name: _system(study, name, recipe) for name, recipe in recipes.items()}
        models = [
            (name, direction, as_published(study.out, system.models[direction]))
            for name, system in self.systems.items()
            for direction in study.directions
        ]
        # A time limit goes by the first training's pace, and chooses the size of hfmt's own models there.
        models.sort(key=lambda entry: entry[2].pretrained is not None)
        self.cells: list[Cell] = []
        for name, direction, model in [*self._untuned(), *models]:
            scored = Score(study.out, model, study.scored_splits(direction), study.test_sources(direction))
            self.cells.append(Cell(name, scored, BertScore(scored) if bertscore else None))

    def _untuned(self) -> list[tuple[str, Direction, ModelStage]]:
        """Another maker's model is also scored as it was, where it has the languages."""
        start = self.study.init
        if not (isinstance(start, Existing) and start.is_untuned):
            return []
        model = start.with_beam(self.study.settings.beam)
        return [(UNTUNED, direction, model) for direction in filter(model.translates, self.study.directions)]

    @cached_property
    def stages(self) -> list[Stage]:
        return stages_of(cell.bertscore or cell.scored for cell in self.cells)

    @cached_property
    def trainings(self) -> list[Train]:
        """Those among `stages`, in their order."""
        planned = self.study.shared.trainings
        return [planned[stage.key] for stage in self.stages if stage.key in planned]

    def describe_model(self) -> str:
        shape = self.trainings[0].settings
        if pretrained := self.trainings[0].pretrained:
            return f"{pretrained.base.short_name}, width {shape.width}, {shape.layers}+{shape.layers} layers"
        return f"{shape.architecture}, width {shape.width}, {shape.layers}+{shape.layers} layers, {shape.heads} heads"

    def build(self, stage: Stage, display: Display) -> None:
        """Build one stage, while the data of the next training is made ready."""
        if training := next((training for training in self.trainings if not training.is_done), None):
            training.look_ahead()
        cache.build(stage, display)


def what_is_missing(study: Study) -> dict[str, str | None]:
    """For each built-in recipe, the corpus that it lacks, or None if it can run."""
    missing: dict[str, str | None] = dict.fromkeys(RECIPES)
    for name, recipe in RECIPES.items():
        try:
            recipe(study)
        except MissingCorpusError as error:
            missing[name] = str(error)
    return missing


def _system(study: Study, name: str, recipe: Recipe) -> System:
    try:
        system = recipe(study.named(name))
    except MissingCorpusError as error:
        runnable = ", ".join(name for name, missing in what_is_missing(study).items() if not missing)
        raise HfmtError(f"The recipe {name} needs {error}. These recipes can run on this data: {runnable}.") from None
    if not isinstance(system, System) or not system.corpora:
        raise HfmtError(f"The recipe {name} must return what study.train returns.")
    for own in (study.only([lang]) for lang in study.languages):
        own.need(system.corpora, lambda direction: f"The recipe {name} trains on nothing from {' to '.join(direction)}")
    return system
