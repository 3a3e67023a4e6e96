"""A run's progress: a bar a stage on a terminal, and plain lines in a log."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from hfmt.pipeline.graph.nodes import Stage
from hfmt.pipeline.graph.pace import Pace
from hfmt.terminal import console, duration

_SECONDS_BETWEEN_DRAWINGS, _SECONDS_BETWEEN_LINES = 0.25, 30
_SECONDS_BEFORE_ESTIMATE = 5
_LONG_RUN_SECONDS = 2 * 3600


class Bar:
    def __init__(self, update: Callable[[int, int, str], None]) -> None:
        self.update, self.remark = update, ""


class Display:
    def __init__(self, *, quiet: bool) -> None:
        self.console = console(quiet=quiet)
        self._trainings: list[Pace] = []
        self._unestimated: Sequence[Stage] = ()
        self._on_cpu = False

    @property
    def training_pace(self) -> float | None:
        """Over all trainings so far. A short one's own pace is mostly its overheads, and would starve the next."""
        work = sum(pace.work_seen for pace in self._trainings)
        return sum(pace.seconds_seen for pace in self._trainings) / work if work else None

    def say(self, text: str = "", style: str | None = None) -> None:
        self.console.print(text, style=style, soft_wrap=True)

    def estimate_soon(self, stages: Sequence[Stage], *, on_cpu: bool) -> None:
        """Say how long these will take, as soon as a training has shown the machine's pace."""
        self._unestimated, self._on_cpu = stages, on_cpu

    @contextmanager
    def waiting(self, label: str) -> Iterator[None]:
        with self._bar(label, Pace(0)):
            yield

    @contextmanager
    def stage(self, stage: Stage) -> Iterator[Bar]:
        pace = Pace(stage.work if stage.sets_pace else 0)
        with self._bar(stage.label, pace) as bar:
            yield bar
        if pace.seconds_seen > _SECONDS_BEFORE_ESTIMATE:
            self._trainings.append(pace)

    @contextmanager
    def _bar(self, label: str, pace: Pace) -> Iterator[Bar]:
        columns = (
            TextColumn("  {task.description}", markup=False),
            BarColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.fields[note]}", markup=False),
        )
        live = self.console.is_terminal and not self.console.quiet
        bars = Progress(
            *columns,
            console=self.console,
            transient=True,
            disable=not live,
            refresh_per_second=2,
            speed_estimate_period=120,
        )
        task, started = bars.add_task(label, total=None, note=""), time.monotonic()
        drawn_at = printed_at = started

        def update(done: int, total: int, note: str) -> None:
            nonlocal drawn_at, printed_at
            pace.update(done, total)
            now = time.monotonic()
            if now - drawn_at < _SECONDS_BETWEEN_DRAWINGS:
                return
            drawn_at = now
            bars.update(task, completed=done, total=total, note=note)
            if self._unestimated and pace.seconds_a_unit and pace.seconds_seen > _SECONDS_BEFORE_ESTIMATE:
                self._estimate(pace.seconds_a_unit)
            if not live and now - printed_at > _SECONDS_BETWEEN_LINES and (left := bars.tasks[0].time_remaining):
                printed_at = now
                self.say(", ".join(filter(None, [f"  {label}: {done / total:.0%}", f"{duration(left)} left", note])))

        bar = Bar(update)
        bars.start()
        try:
            yield bar
        finally:
            bars.live.stop()
        self.say(": ".join(filter(None, [f"✓ {label} ({duration(time.monotonic() - started)})", bar.remark])))

    def _estimate(self, seconds_a_unit: float) -> None:
        seconds = sum(stage.seconds_at(seconds_a_unit) for stage in self._unestimated if not stage.is_done)
        self._unestimated = ()
        self.say(f"This run should take about {duration(seconds)}.", "bold")
        if self._on_cpu and seconds > _LONG_RUN_SECONDS:
            self.say(
                "To fit it into a shorter time on this CPU, stop it and add --minutes 30, or any other number.",
                "yellow",
            )
