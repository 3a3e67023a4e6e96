"""What a run says as it starts and as it ends."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from rich.filesize import decimal

from hfmt.data.arrays import spread_rows
from hfmt.data.joint import JointData
from hfmt.evaluation.names import TITLES, led_by
from hfmt.evaluation.results import Result
from hfmt.model import hardware
from hfmt.model.hub import DEFAULT
from hfmt.pipeline.graph import disk
from hfmt.pipeline.graph.display import Display
from hfmt.pipeline.plan import Cell, Plan
from hfmt.terminal import printable, table

_SAMPLES = 2


def show_plans(plans: Sequence[Plan], minutes: float | None, display: Display) -> None:
    """There is one for each seed."""
    _show_data(plans[0].study.data, display)
    for plan in plans:
        _show_plan(plan, minutes, display)
    if minutes and len(plans) > 1:
        display.say(f"Each of the {len(plans)} seeds has that time: {len(plans) * minutes:g} min in all.")


def _show_data(data: JointData, display: Display) -> None:
    for report in data.reports:
        left_out = f" (left out: {report.describe_drops()})" if report.dropped else ""
        display.say(f"{report.name}: {report.kept:,} rows{left_out}")
        if report.paragraphs:
            display.say(report.describe_splits())
    for warning in (*data.warnings, *data.caveats, *hardware.notices()):
        display.say(f"Warning: {warning}", "yellow")


def _show_plan(plan: Plan, minutes: float | None, display: Display) -> None:
    study, model = plan.study, plan.describe_model()
    display.say(f"\nPlan: preset {study.preset} ({model}), seed {study.seed}, on {hardware.describe()}", "bold")
    settings = plan.trainings[0].settings
    if not plan.trainings[0].pretrained:
        display.say(hardware.describe_path(settings.width // settings.heads, settings.precision))
    for role, given in (("Starts from", study.init), ("The teacher is based on", study.teacher)):
        if given and given.pretrained:
            display.say(f"{role} {given.pretrained.base}.")
    rows = [(stage.label, stage.size, "done" if not minutes and stage.is_done else "") for stage in plan.stages]
    display.console.print(table(["Stage", "Size", ""], rows))
    own = "" if plan.trainings[0].pretrained else ", and the model's,"
    display.say(f"These sizes{own} will be scaled to fit {minutes:g} min.\n" if minutes else "")


def summarise(plan: Plan, results: Sequence[Result], hub: Path, report: Path, display: Display) -> None:
    out, by_cell = plan.study.out, {(one.recipe, one.languages, one.split): one for one in results}

    def result(cell: Cell, split: str) -> Result:
        return by_cell[cell.recipe, cell.direction, split]

    for synthetic in (plan.study.shared.synthetic_reports.get(stage.key) for stage in plan.stages):
        if synthetic and synthetic.dropped:
            display.say(f"{synthetic.name}: kept {synthetic.kept:,}; dropped {synthetic.describe_drops()}", "dim")
    _show_scores(
        [(result(cell, "dev"), by_cell.get((cell.recipe, cell.direction, "test"))) for cell in plan.cells], display
    )
    for caveat in dict.fromkeys([*plan.study.data.caveats, *filter(None, (one.pretraining_caveat for one in results))]):
        display.say(caveat, "yellow")
    if all(one.base for one in results):
        display.say("To compare with a model from random weights, run this again with --recipe scratch.")

    commands = []
    for direction in plan.study.directions:
        cells = [cell for cell in plan.cells if cell.direction == direction]
        winner = max(cells, key=lambda cell: result(cell, "dev").leading_score)
        _show_samples(winner, display)
        name = str(result(winner, "dev").name)
        words = ["hfmt", "translate", name, "--from", direction.source, "--to", direction.target]
        commands.append(shlex.join(words if hub == Path(DEFAULT) else [*words, "--hub", str(hub)]))

    display.say(f"\nReport: {report}")
    display.say(f"Translations of dev and test: {out / 'translations'}")
    for one in results:
        if one.unscored_test:
            display.say(f"Test, unscored, {one.recipe} {one.direction}: {out / one.unscored_test}")
    held, cache = decimal(disk.size(out)), decimal(sum(map(disk.size, disk.cached(out))))
    display.say(f"Disk: {out} holds {held}. `hfmt clean {shlex.quote(str(out))}` frees its cache, {cache}.")
    display.say("Translate a file, or lines that you type, with:")
    for command in commands:
        display.say(f"  {command}", "bold")


def _show_scores(dev_and_test: Sequence[tuple[Result, Result | None]], display: Display) -> None:
    first, _ = dev_and_test[0]
    keys = led_by(first.metric) + ([] if first.bertscore is None else ["bertscore"])
    has_test = any(test for _, test in dev_and_test)
    dev_keys, test_keys = (keys[:1], keys) if has_test else (keys, [])
    rows = [
        [dev.recipe, dev.direction, f"{dev.steps:,}", f"{dev.epochs:,g}"]
        + [f"{getattr(dev, key):.2f}" for key in dev_keys]
        + [f"{getattr(test, key):.2f}" if test else "" for key in test_keys]
        for dev, test in dev_and_test
    ]
    scores = [f"dev {TITLES[key]}" for key in dev_keys] + [f"test {TITLES[key]}" for key in test_keys]
    headings = ["Recipe", "Direction", "Steps", "Epochs", *scores]
    display.say()
    display.console.print(table(headings, rows, range(2, len(headings))))


def _show_samples(cell: Cell, display: Display) -> None:
    display.say(f"\n{cell.recipe}, {cell.direction.label}, on dev:", "bold")
    texts = cell.scored.texts("dev").scored()
    # Evenly spaced, without the first and the last.
    lines = spread_rows(len(texts.sources), _SAMPLES + 2)[1:-1].tolist() or [0]
    for line in lines:
        source, reference, hypothesis = (printable(side[line]) for side in texts)
        display.say(f"  {source}", "dim")
        display.say(f"    model:     {hypothesis}\n    reference: {reference}")
