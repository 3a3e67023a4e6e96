"""Publishing a finished plan's models, and making its results."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hfmt.data.data import Data
from hfmt.data.direction import Direction
from hfmt.data.history import History
from hfmt.data.line_sets import LineSet
from hfmt.evaluation.names import UNTUNED
from hfmt.evaluation.results import Result, StageTime
from hfmt.evaluation.texts import folder_for, keep_texts
from hfmt.files import digest
from hfmt.model import hardware
from hfmt.model import hub as local_hub
from hfmt.model.folder import Base
from hfmt.pipeline.catalogue import describe
from hfmt.pipeline.graph.display import Display
from hfmt.pipeline.graph.nodes import nodes_of
from hfmt.pipeline.plan import Cell, Plan
from hfmt.pipeline.publishing import card
from hfmt.pipeline.publishing.naming import Naming
from hfmt.pipeline.stages.scoring import scores_of
from hfmt.pipeline.study import Effort
from hfmt.settings import ShapeSettings


def publish_results(
    plan: Plan, naming: Naming, overrides: Mapping[str, Any], mono_size: int | None, display: Display
) -> list[Result]:
    """`overrides` is what the user set, with `minutes`, `init` and `teacher`."""
    data, results = plan.study.data, []
    held_out = History.joined(map(_held_out, data.members))
    about = _about_the_study(plan) | {"overrides": dict(overrides), "mono_size": mono_size}
    methods = _about_the_methods(plan, is_timed="minutes" in overrides)
    for cell in (cell for cell in plan.cells if cell.recipe == UNTUNED):
        results += _untuned_results(plan, cell, about)
    for publication in naming.publications(plan):
        found = [one for cell in publication.cells for one in _results(plan, cell, about | methods[cell.recipe])]
        with local_hub.lock(naming.hub / publication.name):
            takes_name, news = naming.verdict(publication, plan.study.settings.metric)
            model = publication.model.model_folder
            folder = card.publish(model, naming.hub, publication.name, found, held_out, takes_name=takes_name)
        if news:
            display.say(news, None if takes_name else "yellow")
        name = publication.name if takes_name else f"{publication.name}@{folder.name}"
        results += [result.model_copy(update={"model": str(folder.absolute()), "name": name}) for result in found]
    return results


def _untuned_results(plan: Plan, cell: Cell, about: Mapping[str, Any]) -> list[Result]:
    """The model stays where it is, and goes by the name that loads it."""
    model = cell.scored.model
    folder = model.model_folder.absolute()
    name = "@".join(local_hub.downloaded_as(folder) or [str(folder)])
    own = {
        "description": "The pretrained model as it was.",
        "method_key": model.key,
        "model": str(folder),
        "name": name,
    }
    return _results(plan, cell, {**about, **own})


def _bases(plan: Plan, cell: Cell) -> dict[str, Base]:
    """The other makers' models that it comes from."""
    teacher = plan.study.teacher
    is_taught = any(node is teacher for node in nodes_of([cell.scored]))
    models = {"base": cell.scored.model, "teacher": teacher if is_taught else None}
    return {role: model.pretrained.base for role, model in models.items() if model and model.pretrained}


def _held_out(data: Data) -> History:
    test = LineSet.union([LineSet.with_runs(data.test), LineSet(data.test_sources.values())])
    return History(dev=LineSet.with_runs(data.dev), test=test)


def _about_the_study(plan: Plan) -> dict[str, Any]:
    study, data = plan.study, plan.study.data
    held = [split.scored for one in data.members for split in study.scored_splits(Direction(*one.pair)).values()]
    corpora = [*study.pairs(), *study.related(), *held]
    return {
        "preset": study.preset,
        "seed": study.seed,
        "metric": study.settings.metric,
        "data": data.name,
        "data_key": digest([data.name, data.settings, [corpus.key for corpus in corpora]]),
        "builtin": data.builtin,
        "related": list(data.related),
    }


def _about_the_methods(plan: Plan, *, is_timed: bool) -> dict[str, dict[str, Any]]:
    """For each recipe, keys of all else that shaped its results, so that only other seeds are averaged with them."""
    unscaled = Plan(replace(plan.study, seed=0, effort=Effort()), plan.recipes, bertscore=False)
    mono = [text.key for text in plan.study.mono()]
    about = {}
    for recipe, system in unscaled.systems.items():
        models = list(system.models.values())
        reads_mono = any(node.key in mono for node in nodes_of(models))
        # A time limit means another training on another machine, beside other recipes, or at another size.
        shapes = [model.settings.changed(ShapeSettings) for model in plan.systems[recipe].models.values()]
        fitted = [hardware.describe(), sorted(plan.recipes), shapes] if is_timed else None
        decoding = [model.settings.engine for model in models]
        about[recipe] = {
            "description": describe(plan.recipes[recipe]),
            "method_key": digest([[model.key for model in models], decoding, fitted]),
            "mono_key": digest(mono) if reads_mono else None,
        }
    return about


def _results(plan: Plan, cell: Cell, about: Mapping[str, Any]) -> list[Result]:
    data = plan.study.data
    own, schooling = data.member(cell.direction), cell.scored.model.schooling()
    shared = {
        "pair": list(own.pair),
        "trained_with": [lang for lang in data.languages if lang != own.pair[0]],
        "caveats": own.caveats,
        "recipe": cell.recipe,
        "direction": cell.direction.label,
        "source_lang": cell.direction.source,
        "target_lang": cell.direction.target,
        "stages": [
            StageTime(key=one.key, kind=one.kind, label=one.label, size=one.size, seconds=one.record()["seconds"])
            for one in cell.stages
        ],
        **_bases(plan, cell),
        **vars(schooling),
        "epochs": round(schooling.epochs.get(cell.direction, 0), 2),
        **about,
    }
    bertscores = scores_of(cell.bertscore) if cell.bertscore else {}
    paths = _keep_texts(plan.study.out, cell)
    results = [
        Result(split=split, **scores, **bertscores.get(split, {}), **shared, **paths[split])
        for split, scores in scores_of(cell.scored).items()
    ]
    for result in results:
        result.caveats = [*result.caveats, *filter(None, [result.pretraining_caveat])]
    return results


def _keep_texts(out: Path, cell: Cell) -> dict[str, dict[str, Any]]:
    """The paths of each split's files. Dev also has that of a test set which has no result of its own."""
    texts, unscored = {split: cell.scored.texts(split) for split in cell.scored.splits}, cell.scored.unscored_texts()
    folder = folder_for(cell.recipe, cell.direction.label, [*texts.values(), *unscored.values()])
    paths = {split: keep_texts(out, folder, split, lines._asdict()) for split, lines in texts.items()}
    if unscored:
        paths["dev"]["unscored_test"] = keep_texts(out, folder, "test", unscored)["hypotheses"]
    return paths
