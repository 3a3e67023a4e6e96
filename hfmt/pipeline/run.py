"""Running recipes from end to end."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hfmt.data.datafile import Data, load_data
from hfmt.errors import HfmtError
from hfmt.evaluation.report import write_report
from hfmt.evaluation.results import add_results, read_results
from hfmt.evaluation.scoring import corpus_scorer
from hfmt.model import hardware
from hfmt.model import hub as local_hub
from hfmt.model.folder import INFO, ModelInfo
from hfmt.model.vocabulary import Vocabulary
from hfmt.pipeline import catalogue, disk, outcome
from hfmt.pipeline.budget import Budget
from hfmt.pipeline.catalogue import Recipe
from hfmt.pipeline.display import Display
from hfmt.pipeline.graph import digest
from hfmt.pipeline.plan import Plan
from hfmt.pipeline.study import Direction, Effort, Material, Study
from hfmt.pipeline.training_stages import Existing
from hfmt.settings import Settings, check_preset, check_seed, validate
from hfmt.terminal import table

DEMO_NOTICE = (
    "This is the demo: a toy corpus generated from a small grammar. To bring real data, add "
    "--data pairs.xlsx --pair az en, or --data FILE.toml (see docs/data.md)."
)
_WITHOUT_MONO = {"bilingual", "multilingual", "bt_train"}


def run(
    recipe: str | Recipe | Sequence[str | Recipe] = "best",
    data: str | Path = "demo",
    *,
    pair: tuple[str, str] | None = None,
    direction: str | None = None,
    preset: str = "tuned",
    settings: Mapping[str, Any] | None = None,
    mono_size: int | None = None,
    minutes: float | None = None,
    init: str | Path | None = None,
    seed: int = 1,
    bertscore: bool = False,
    out: str | Path = "runs",
    hub: str | Path | None = None,
    name: str | None = None,
    dry_run: bool = False,
    quiet: bool = False,
    started: float | None = None,
) -> list[dict[str, Any]]:
    """Train, score and publish, as `hfmt train` does, and return the rows added to results.json.

    `minutes` counts from `started`, a `time.monotonic()` reading, or else from this call.
    """
    started, out = started or time.monotonic(), Path(out)
    hub, names, overrides = Path(hub or out / "hub"), catalogue.split_names(recipe), validate(settings or {})
    recipes = catalogue.find(names)
    check_preset(preset)
    check_seed(seed)
    if minutes is not None and not 0 < minutes < math.inf:
        raise HfmtError(f"--minutes must be above 0, not {minutes}.")
    processes = hardware.processes()
    display = Display(quiet=quiet or not processes.is_main_process)
    if data == "demo":
        display.say(DEMO_NOTICE, "yellow")
    with processes.main_process_first():
        loaded = load_data(data, pair=pair, mono_size=mono_size, with_mono=not set(recipes) <= _WITHOUT_MONO)
    start = None if init is None else _existing(init, hub, loaded)
    # Epochs given here must also beat steps given in the data file.
    given = validate(loaded.settings) | ({"steps": 0} if "epochs" in overrides else {})
    given |= start.keeping_shape(overrides) if start else overrides
    study = Study(Material(loaded), out, preset, given, seed, _directions(loaded, direction), start)
    bertscore = bertscore or ("paper" in names and loaded.builtin != "demo")

    def plan_for(effort: Effort) -> Plan:
        return Plan(replace(study, effort=effort), recipes, bertscore=bertscore)

    plan = plan_for(Effort())
    published = {recipe: _model_name(name, loaded.name, recipe, len(recipes) > 1, study) for recipe in recipes}
    _show_plan(plan, minutes, display)
    if dry_run:
        return []
    _fail_early(plan, hub)

    with disk.in_use(out):
        if minutes is None:
            display.estimate_soon(plan.stages, on_cpu=hardware.device().type == "cpu")
            for stage in plan.stages:
                plan.build(stage, display)
        else:
            plan = Budget(minutes, started, plan_for, display).run()
        results = []
        if processes.is_main_process:
            extras = {key: value for key, value in {"minutes": minutes, "init": start and start.key}.items() if value}
            results = outcome.publish_results(plan, hub, published, _about(study, overrides | extras, mono_size))
            add_results(out, results)
            outcome.summarise(plan, results, hub, write_report(out), display)
    return hardware.as_main_sees(results)


def _directions(data: Data, wanted: str | None) -> list[Direction]:
    both = {"-".join(direction): direction for direction in (data.pair, data.pair[::-1])}
    if wanted is not None and wanted not in both:
        raise HfmtError(f"The direction must be {' or '.join(both)}, not {wanted!r}.")
    return [direction for label, direction in both.items() if wanted in (None, label)]


def _existing(model: str | Path, hub: Path, data: Data) -> Existing:
    folder = local_hub.resolve(model, hub)
    if not (folder / INFO).is_file():
        raise HfmtError(f"Training can start only from a model that hfmt trained, and {model} is not one.")
    vocabulary = Vocabulary.load(folder)
    for lang in (*data.pair, *data.related):
        vocabulary.tag(lang)
    return Existing(folder, Settings(**ModelInfo.load(folder).settings))


def _model_name(given: str | None, data: str, recipe: str, one_of_many: bool, study: Study) -> str:
    if given is not None:
        return local_hub.check_name(f"{given}-{recipe}" if one_of_many else given)
    parts = [data, recipe, *(["paper"] * (study.preset == "paper")), *([f"seed{study.seed}"] * (study.seed != 1))]
    return local_hub.check_name(re.sub(r"[^\w.+-]+", "-", "-".join(parts)).lstrip("-_.+"))


def _fail_early(plan: Plan, hub: Path) -> None:
    """Whatever would otherwise fail only after the training."""
    read_results(plan.study.out)
    hub.mkdir(parents=True, exist_ok=True)
    for cell in plan.cells:
        corpus_scorer(cell.scored.target)
        if cell.bertscore and not cell.bertscore.is_done and hardware.processes().is_main_process:
            from hfmt.evaluation.bertscore import load_scorer

            load_scorer(cell.scored.target)
    if plan.study.settings.engine != "torch":
        from hfmt.decoding.ctranslate import library

        library()


def _show_plan(plan: Plan, minutes: float | None, display: Display) -> None:
    data = plan.study.material.data
    for report in data.reports:
        display.say(
            f"{report.name}: {report.kept:,} rows" + f" (left out: {report.describe_drops()})" * bool(report.dropped)
        )
    for warning in data.warnings:
        display.say(f"Warning: {warning}", "yellow")
    model = plan.describe_model()
    display.say(
        f"\nPlan: preset {plan.study.preset} ({model}), seed {plan.study.seed}, on {hardware.describe()}", "bold"
    )
    rows = [(stage.label, stage.size, "done" if stage.is_done and not minutes else "") for stage in plan.stages]
    display.console.print(table(["Stage", "Size", ""], rows))
    display.say(f"These sizes, and the model's, will be scaled to fit {minutes:g} min.\n" if minutes else "")


def _about(study: Study, overrides: Mapping[str, Any], mono_size: int | None) -> dict[str, Any]:
    """What tells this run's results from another's. Recipes that read no monolingual text share the key."""
    material, data = study.material, study.material.data
    corpora = (material.train, material.dev, material.test, *material.related)
    return {
        "preset": study.preset,
        "seed": study.seed,
        "data": data.name,
        "data_key": digest([data.name, data.settings, [corpus.key for corpus in corpora]]),
        "builtin": data.builtin,
        "pair": list(data.pair),
        "related": list(data.related),
        "mono_size": mono_size,
        "overrides": dict(overrides),
    }
