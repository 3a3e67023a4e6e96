"""Fitting a plan into a number of minutes.

Each stage's length is fixed just before it starts, from the time that is then left, and recorded. A later run reads
the record, so it finds the same keys and goes on from the same cache.
"""

import math
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from hfmt.files import check_format, read_json, write_json
from hfmt.model import hardware
from hfmt.pipeline import cache
from hfmt.pipeline.display import Display
from hfmt.pipeline.graph import Stage, digest, stages_of
from hfmt.pipeline.pace import Pace
from hfmt.pipeline.plan import Plan
from hfmt.pipeline.study import Effort
from hfmt.pipeline.text_stages import Translate
from hfmt.pipeline.training_stages import Train, multiplications, training_work
from hfmt.settings import CAPS

FORMAT = 1
# Stages may grow to this many times their usual length.
_LONGEST = 4.0
_SECONDS_TO_FINISH = 6.0
_TRIAL_SECONDS = 1.5


class _MeasuredError(Exception):
    """Ends a trial training."""


class Budget:
    def __init__(self, minutes: float, started: float, plan_for: Callable[[Effort], Plan], display: Display) -> None:
        self.plan_for, self.display = plan_for, display
        self._usual = usual = plan_for(Effort())
        # A training that goes on from another adds to that one's model.
        self._models = sum(isinstance(one, Train) and not isinstance(one.start, Train) for one in usual.stages)
        self.path = usual.study.out / "minutes" / f"{digest([minutes, [stage.key for stage in usual.stages]])}.json"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.record: dict[str, Any] = {
            "format": FORMAT,
            "minutes": minutes,
            "cap": 0,
            "pace": None,
            "shares": {},
            "sizes": {},
        }
        self._read()
        # What an interrupted run has finished counts against the time.
        spent = sum(
            stage.record()["seconds"]
            for stage in self.plan().stages
            if stage.is_done and stage.label in self.record["shares"]
        )
        self.deadline = started + 60 * minutes - spent

    def plan(self, undecided: float = 1) -> Plan:
        record = self.record
        work = 60 * record["minutes"] / self._models / record["pace"] if record["pace"] else math.inf
        return self.plan_for(Effort(record["cap"], record["shares"], undecided, work))

    def run(self) -> Plan:
        """Build every stage, and return the plan as it was carried out."""
        while True:
            plan = self.plan()
            waiting = [self._is_open(stage) or not stage.is_done for stage in plan.stages]
            if not hardware.as_main_sees(any(waiting)):
                return plan
            stage = plan.stages[hardware.as_main_sees(any(waiting) and waiting.index(True))]
            if self.record["pace"] is None:
                self._choose_size()
                self._announce(self.plan())
            elif self._is_open(stage):
                self._decide(stage.label)
            else:
                plan.build(stage, self.display)

    def _is_open(self, stage: Stage) -> bool:
        return isinstance(stage, Train | Translate) and stage.label not in self.record["shares"]

    def _choose_size(self) -> None:
        """The largest model that the time can train well, judged by short trials."""
        # A CPU starts from the smallest, since one step of a large model can take it a minute.
        cap, paces = len(CAPS) - 1 if hardware.device().type == "cpu" else 0, {}
        while (key := self._first_training(cap).key) not in paces:
            paces[key] = self._trial(self._first_training(cap))
            fitting = (size for size in range(len(CAPS)) if self._fits(size, paces, paces[key]))
            cap = hardware.as_main_sees(next(fitting, len(CAPS) - 1))
        self._write(lambda record: record if record["pace"] else record | {"cap": cap, "pace": paces[key]})

    def _announce(self, plan: Plan) -> None:
        self.display.say(f"The model that fits the time: {plan.describe_model()}.", "bold")
        if _translates(self._usual) and not _translates(plan):
            self.display.say("The time is too short for back-translation to pay, so it all goes to the real pairs.")

    def _fits(self, cap: int, paces: dict[str, float], latest: float) -> bool:
        """Whether there is time for a training token for each weight. With less, a smaller model does better."""
        training = self._first_training(cap)
        # An untried size has the benefit of the doubt, since larger models use a device better.
        pace, weights = paces.get(training.key, latest / 2), multiplications(training.settings)
        return self._models * pace * training_work(weights, training.settings) < self._seconds_left()

    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic() - _SECONDS_TO_FINISH

    def _decide(self, label: str) -> None:
        # As the latest training of this run went, or else as its trial did.
        share = self._share(self.display.training_pace or self.record["pace"])
        size = next(stage.size for stage in self.plan(share).stages if stage.label == label)
        self._write(
            lambda record: (
                record | {"shares": {label: share} | record["shares"], "sizes": {label: size} | record["sizes"]}
            )
        )

    def _share(self, pace: float) -> float:
        """The share of their usual length at which the undecided stages fill the time left."""
        left, low, high = self._seconds_left(), 1e-4, _LONGEST
        for _ in range(10):
            middle = (low * high) ** 0.5
            seconds = sum(stage.seconds_at(pace) for stage in self.plan(middle).stages if not stage.is_done)
            low, high = (middle, high) if seconds < left else (low, middle)
        return float(f"{low:.3g}")

    def _first_training(self, cap: int) -> Train:
        return next(stage for stage in self.plan_for(Effort(cap)).stages if isinstance(stage, Train))

    def _trial(self, training: Train) -> float:
        for earlier in training.inputs:
            for stage in stages_of([earlier]):
                cache.build(stage, self.display)
        pace = Pace(training.work)

        def progress(done: int, total: int, note: str) -> None:
            hardware.wait_for_device()
            pace.update(done, total)
            if hardware.as_main_sees(pace.seconds_seen >= _TRIAL_SECONDS):
                raise _MeasuredError

        label = "measure this machine's speed"
        with tempfile.TemporaryDirectory() as folder, self.display.waiting(label), suppress(_MeasuredError):
            training.fit(Path(folder), Path(folder), progress)
        cache.release_trainers()
        return hardware.as_main_sees(pace.seconds_a_unit or 1e-15)

    def _read(self) -> None:
        if self.path.exists():
            self.record = read_json(self.path)
            check_format(self.record, FORMAT, self.path)

    def _write(self, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        """What another run has recorded meanwhile stands."""
        if hardware.processes().is_main_process:
            with FileLock(self.path.with_suffix(".lock")):
                stored = read_json(self.path) if self.path.exists() else self.record | {"pace": None}
                self.record = change(stored)
                write_json(self.path, self.record)
        self.record = hardware.as_main_sees(self.record)


def _translates(plan: Plan) -> bool:
    return any(isinstance(stage, Translate) for stage in plan.stages)
