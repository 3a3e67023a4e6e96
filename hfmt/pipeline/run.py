"""Running recipes from end to end."""

import math
import time
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

from hfmt.data.datafile import Spec, load_joint
from hfmt.data.history import History
from hfmt.data.joint import JointData
from hfmt.errors import HfmtError
from hfmt.evaluation.results import add_results
from hfmt.model import hardware
from hfmt.model.vocabulary import Vocabulary
from hfmt.pipeline import catalogue, checks, summary
from hfmt.pipeline.budget import TIGHTEST_CAP, Budget
from hfmt.pipeline.catalogue import Recipe
from hfmt.pipeline.graph import disk
from hfmt.pipeline.graph.display import Display
from hfmt.pipeline.pins import Pins
from hfmt.pipeline.plan import Plan
from hfmt.pipeline.publishing.naming import Naming
from hfmt.pipeline.publishing.results import publish_results
from hfmt.pipeline.stages.models import Existing, keeping_shape
from hfmt.pipeline.study import Effort, Study
from hfmt.presets import check_preset
from hfmt.report import write_report
from hfmt.settings import check_seed, validate

DEMO_NOTICE = (
    "This is the demo: a toy corpus generated from a small grammar. To bring real data, add "
    "--data pairs.xlsx --pair az en, or --data FILE.toml (see docs/data.md)."
)
_WITHOUT_MONO = {"bilingual", "multilingual", "bt_train"}


def run(
    recipe: str | Recipe | Sequence[str | Recipe] = "best",
    data: Spec | Sequence[Spec] = "demo",
    *,
    pair: tuple[str, str] | None = None,
    columns: Sequence[str | int] | None = None,
    direction: str | None = None,
    preset: str = "tuned",
    settings: Mapping[str, Any] | None = None,
    mono_size: int | None = None,
    minutes: float | None = None,
    init: str | Path | None = None,
    teacher: str | Path | None = None,
    seed: int | Sequence[int] = 1,
    bertscore: bool = False,
    out: str | Path = "runs",
    hub: str | Path | None = None,
    name: str | None = None,
    replace: bool = False,
    dry_run: bool = False,
    quiet: bool = False,
    started: float | None = None,
) -> list[dict[str, Any]]:
    """Train, score and publish, as `hfmt train` does, and return the rows added to results.json.

    `minutes` counts from `started`, a `time.monotonic()` reading, or else from this call. Each of several seeds
    is a run of its own, and has all of that time.
    """
    started, out = started or time.monotonic(), Path(out)
    naming = Naming(Path(hub or out / "hub"), name, replace)
    names, overrides = catalogue.split_names(recipe), validate(settings or {})
    recipes = catalogue.find(names)
    check_preset(preset)
    seeds = _seeds(seed)
    if minutes is not None and not 0 < minutes < math.inf:
        raise HfmtError(f"--minutes must be above 0, not {minutes}.")
    processes = hardware.processes()
    display = Display(quiet=quiet or not processes.is_main_process)
    if data in ("demo", ["demo"]):
        display.say(DEMO_NOTICE, "yellow")

    pins = Pins(out)
    with processes.main_process_first():
        start, tutor = (None if model is None else pins.model(model, naming.hub) for model in (init, teacher))
        given_models = [model for model in (start, tutor) if model]
        if start:
            checks.check_can_be_trained(start)
        loaded = load_joint(
            data,
            pair=pair,
            columns=columns,
            mono_size=mono_size,
            with_mono=not set(recipes) <= _WITHOUT_MONO,
            history=History.joined(model.history() for model in given_models) if given_models else None,
        )
    given, directions = _given(loaded, overrides, start), loaded.directions(direction)
    study = Study(loaded, out, preset, given, seeds[0], directions, start, teacher=tutor)
    bertscore = bertscore or ("paper" in names and loaded.builtin != "demo")

    def plan_for(seed: int, effort: Effort) -> Plan:
        return Plan(study.with_seed(seed).with_effort(effort), recipes, bertscore=bertscore)

    plans = {seed: plan_for(seed, Effort()) for seed in seeds}
    plan = plans[study.seed]
    naming.publications(plan)
    checks.check_all_is_used(plan, overrides)
    summary.show_plans(list(plans.values()), minutes, display)
    checks.check_enough_pairs(loaded)
    if dry_run:
        return []
    for training in (plan_for(study.seed, Effort(TIGHTEST_CAP)) if minutes else plan).trainings:
        checks.check_memory(training)
    checks.check_scoring(plan)
    for plan in plans.values():
        naming.check(plan)

    options = {"minutes": minutes, "init": _label(start), "teacher": _label(tutor)}
    asked = overrides | {key: one for key, one in options.items() if one}
    # Every seed's time pays for starting up, so that it trains for as long as it would alone.
    starting_up = time.monotonic() - started
    rows: list[dict[str, Any]] = []
    with disk.in_use(out), disk.naming_exhaustion(out):
        if processes.is_main_process:
            pins.save()
        for seed, plan in plans.items():
            if len(seeds) > 1:
                display.say(f"\nSeed {seed}", "bold")
            if minutes is None:
                display.estimate_soon(plan.stages, on_cpu=hardware.device().type == "cpu")
                for stage in plan.stages:
                    plan.build(stage, display)
            else:
                plan = Budget(minutes, time.monotonic() - starting_up, partial(plan_for, seed), display).run()
            added = _published(plan, naming, asked, mono_size, display) if processes.is_main_process else []
            rows += hardware.as_main_sees(added)
    return rows


def _published(
    plan: Plan, naming: Naming, asked: Mapping[str, Any], mono_size: int | None, display: Display
) -> list[dict[str, Any]]:
    results, out = publish_results(plan, naming, asked, mono_size, display), plan.study.out
    rows = [result.as_row() for result in results]
    add_results(out, rows)
    summary.summarise(plan, results, naming.hub, write_report(out), display)
    return rows


def _seeds(given: int | Sequence[int]) -> list[int]:
    seeds = list(dict.fromkeys(given)) if isinstance(given, Sequence) else [given]
    if not seeds or not all(isinstance(seed, Integral) for seed in seeds):
        raise HfmtError(f"The seed must be a whole number, or a list of them, not {given!r}.")
    for seed in seeds:
        check_seed(seed)
    return seeds


def _label(model: Existing | None) -> str | None:
    """What tells a study of this model from one of another."""
    if model and model.pretrained and model.is_untuned:
        return model.pretrained.base.pinned
    return model.key if model else None


def _given(data: JointData, overrides: Mapping[str, Any], start: Existing | None) -> dict[str, Any]:
    """The data file's settings, then the command's, then the starting model's shape."""
    given = validate(data.settings)
    if "epochs" in overrides:
        # They must also beat steps that the data file gives.
        given["steps"] = 0
    if start and start.pretrained and data.builtin == "demo":
        # The demo's suits its tiny model, and would wreck a pretrained one.
        given.pop("learning_rate", None)
    if start is None or start.pretrained:
        return given | dict(overrides)
    vocabulary = Vocabulary.load(start.vocabulary_folder)
    for lang in (*data.languages, data.partner, *data.related):
        vocabulary.tag(lang)
    return given | keeping_shape(start, overrides)
