"""From recipes to the stages that score them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from hfmt.errors import HfmtError
from hfmt.pipeline import cache
from hfmt.pipeline.catalogue import RECIPES, Recipe
from hfmt.pipeline.display import Display
from hfmt.pipeline.graph import Stage, stages_of
from hfmt.pipeline.scoring_stages import BertScore, Score
from hfmt.pipeline.study import MissingCorpusError, Study, System
from hfmt.pipeline.training_stages import Train


@dataclass(frozen=True)
class Cell:
    """One recipe in one direction."""

    recipe: str
    scored: Score
    bertscore: BertScore | None

    @property
    def direction(self) -> str:
        return f"{self.scored.source}-{self.scored.target}"

    @property
    def stages(self) -> list[Stage]:
        return stages_of([self.bertscore or self.scored])


class Plan:
    def __init__(self, study: Study, recipes: Mapping[str, Recipe], *, bertscore: bool) -> None:
        self.study, self.cells = study, []
        splits = {"dev": study.material.dev, "test": study.material.test}
        for name, recipe in recipes.items():
            system = _system(study, name, recipe)
            for direction in study.directions:
                forward = direction[0] == study.low_resource
                directed = {split: corpus if forward else corpus.reversed() for split, corpus in splits.items()}
                scored = Score(study.out, system.models[direction], directed)
                self.cells.append(Cell(name, scored, BertScore(scored) if bertscore else None))

    @cached_property
    def stages(self) -> list[Stage]:
        return stages_of(cell.bertscore or cell.scored for cell in self.cells)

    def describe_model(self) -> str:
        settings = next(stage.settings for stage in self.stages if isinstance(stage, Train))
        return f"{settings.architecture}, width {settings.width}, {settings.layers}+{settings.layers} layers"

    def build(self, stage: Stage, display: Display) -> None:
        """Build one stage, while the data of the next training is made ready."""
        if training := next((one for one in self.stages if isinstance(one, Train) and not one.is_done), None):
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
    study.need(system.corpora, lambda direction: f"The recipe {name} trains on nothing from {' to '.join(direction)}")
    return system
