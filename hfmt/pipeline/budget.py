"""Fitting a plan into a number of minutes.

Each stage's length and time are planned just before it starts, from the time that is then left, and recorded. A later
run reads the record, so it finds the same keys and goes on from the same cache. A training then keeps to its time.
"""

import math
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from hfmt.errors import HfmtError
from hfmt.files import check_format, digest, read_json, write_json
from hfmt.model import hardware
from hfmt.pipeline.graph import cache
from hfmt.pipeline.graph.display import Display
from hfmt.pipeline.graph.nodes import Stage, stages_of
from hfmt.pipeline.graph.pace import Pace
from hfmt.pipeline.plan import Plan
from hfmt.pipeline.stages import costs
from hfmt.pipeline.stages.training import Train
from hfmt.pipeline.study import Effort
from hfmt.presets import CAPS

FORMAT = 1
TIGHTEST_CAP = len(CAPS) - 1
# The shares of its usual length that a stage may have, and the halvings that find one between them.
_SHORTEST, _LONGEST, _HALVINGS = 1e-4, 4.0, 10
_SECONDS_TO_FINISH = 6.0
_TRIAL_SECONDS = 1.5
# Choosing the search and scoring cannot be shortened. A model is too large if they would take more of the time.
_MOST_FIXED_SHARE = 0.4
# Another maker's model cannot be made smaller, so its beam is narrowed instead.
_BEAMS = (Effort.beam, 2, 1)
# The pace of a trial that ended before it could be timed.
_INSTANT = 1e-15
# With fewer, scores compare luck rather than methods.
_FEWEST_STEPS_FROM_RANDOM, _FEWEST_STEPS_FROM_A_MODEL = 100, 20
_MARGIN_IN_ADVICE = 1.3


class _MeasuredError(Exception):
    """Ends a trial training."""


class Budget:
    def __init__(self, minutes: float, started: float, plan_for: Callable[[Effort], Plan], display: Display) -> None:
        self.plan_for, self.display = plan_for, display
        self._usual = usual = plan_for(Effort())
        self._models = sum(training.is_first_round for training in usual.trainings)
        self.path = usual.study.out / "minutes" / f"{digest([minutes, [stage.key for stage in usual.stages]])}.json"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._new: dict[str, Any] = {
            "format": FORMAT,
            "minutes": minutes,
            "cap": 0,
            "beam": Effort.beam,
            "pace": None,
            "shares": {},
            "seconds": {},
            "sizes": {},
        }
        self.record: dict[str, Any] = self._stored()
        # What an interrupted run has finished counts against the time.
        decided = (stage for stage in self.plan().stages if stage.identifier in self.record["shares"])
        spent = sum(stage.record()["seconds"] for stage in decided if stage.is_done)
        self.deadline = started + 60 * minutes - spent

    def plan(self, undecided: float = 1) -> Plan:
        record = self.record
        work = 60 * record["minutes"] / self._models / record["pace"] if record["pace"] else math.inf
        return self.plan_for(
            Effort(record["cap"], record["shares"], undecided, work, record["seconds"], record["beam"])
        )

    def run(self) -> Plan:
        """Build every stage, and return the plan as it was carried out."""
        if self.record["pace"] is None:
            self._choose_size()
            self._announce(self.plan())
        while True:
            plan = self.plan()
            waiting = (place for place, stage in enumerate(plan.stages) if self._is_open(stage) or not stage.is_done)
            if (place := hardware.as_main_sees(next(waiting, None))) is None:
                return plan
            stage = plan.stages[place]
            if self._is_open(stage):
                self._decide(stage.identifier)
            else:
                plan.build(stage, self.display)

    def _is_open(self, stage: Stage) -> bool:
        return stage.identifier is not None and stage.identifier not in self.record["shares"]

    def _choose_size(self) -> None:
        """The largest model that the time can train well, judged by short trials."""
        # A CPU starts from the smallest, since one step of a large model can take it a minute.
        cap = TIGHTEST_CAP if hardware.device().type == "cpu" else 0
        paces: dict[str, float] = {}
        while (key := self._first_training(cap).key) not in paces:
            paces[key] = self._trial(self._first_training(cap))
            beam = hardware.as_main_sees(self._widest_beam(paces[key]))
            fitting = (size for size in range(len(CAPS)) if self._fits(Effort(size, beam=beam), paces, paces[key]))
            cap = hardware.as_main_sees(next(fitting, TIGHTEST_CAP))
        chosen = {"cap": cap, "beam": beam, "pace": paces[key]}
        # Checked before it is stored, so that the pace of a busy moment does not bind the next try.
        self.record = self.record | chosen
        self._enough_share(paces[key])
        self._write(lambda record: record if record["pace"] else record | chosen)

    def _announce(self, plan: Plan) -> None:
        self.display.say(f"The model that fits the time: {plan.describe_model()}.", "bold")
        if _beams(plan) != _beams(self._usual):
            self.display.say(f"Scoring would take too much of the time, so its beam is {self.record['beam']}.")
        if _translates(self._usual) and not _translates(plan):
            self.display.say("The time is too short for back-translation to pay, so it all goes to the real pairs.")

    def _widest_beam(self, pace: float) -> int:
        plans = ((beam, self.plan_for(Effort(TIGHTEST_CAP, beam=beam))) for beam in _BEAMS)
        return next((beam for beam, plan in plans if self._leaves_time_to_train(plan, pace)), _BEAMS[-1])

    def _fits(self, effort: Effort, paces: dict[str, float], latest: float) -> bool:
        """Whether there is time for a training token for each weight. With less, a smaller model does better."""
        plan = self.plan_for(effort)
        training = plan.trainings[0]
        # An untried size has the benefit of the doubt, since larger models use a device better.
        pace, tokens = paces.get(training.key, latest / 2), costs.weights(training.settings)
        needed = self._models * pace * costs.training_work(tokens, training.settings)
        return needed < self._seconds_left() and self._leaves_time_to_train(plan, pace)

    def _leaves_time_to_train(self, plan: Plan, pace: float) -> bool:
        fixed = sum(stage.seconds_at(pace) for stage in plan.stages if not (stage.identifier or stage.is_done))
        return fixed < _MOST_FIXED_SHARE * self._seconds_left()

    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic() - _SECONDS_TO_FINISH

    def _decide(self, identifier: str | None) -> None:
        # As the trainings of this run went, or else as its trial did.
        pace = self.display.training_pace or self.record["pace"]
        share = self._enough_share(pace)
        stage = next(stage for stage in self.plan(share).stages if stage.identifier == identifier)

        def decided(record: dict[str, Any]) -> dict[str, Any]:
            return record | {
                "shares": {identifier: share} | record["shares"],
                "seconds": {identifier: round(stage.seconds_at(pace), 1)} | record["seconds"],
                "sizes": {stage.label: stage.size} | record["sizes"],
            }

        self._write(decided)

    def _enough_share(self, pace: float) -> float:
        """The share of their usual length at which the undecided stages fill the time left, if it is worth having."""
        left = self._seconds_left()
        share = hardware.as_main_sees(_largest_share(lambda share: self._seconds(share, pace) < left))
        if starved := self._starved(share):
            needed = self._seconds(_largest_share(lambda share: bool(self._starved(share))), pace)
            minutes = math.ceil(_MARGIN_IN_ADVICE * (self.record["minutes"] + (needed - left) / 60))
            raise HfmtError(
                f"--minutes {self.record['minutes']:g} is too little here: {starved[0].name} would get "
                f"{starved[0].planned_steps} of the {_fewest_steps(starved[0])} steps that are the least worth "
                f"scoring. Give --minutes {minutes} or more, or try again when the machine is less busy."
            )
        return share

    def _seconds(self, share: float, pace: float) -> float:
        return sum(stage.seconds_at(pace) for stage in self.plan(share).stages if not stage.is_done)

    def _starved(self, share: float) -> list[Train]:
        """The models that this share would leave untrained. The user may ask for few steps, though."""
        usual = {training.identifier: training.planned_steps for training in self.plan().trainings}
        return [
            training
            for training in self.plan(share).trainings
            if training.is_first_round
            and self._is_open(training)
            and training.planned_steps < min(_fewest_steps(training), usual[training.identifier])
        ]

    def _first_training(self, cap: int) -> Train:
        return self.plan_for(Effort(cap)).trainings[0]

    def _trial(self, training: Train) -> float:
        for stage in stages_of(training.inputs):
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
        cache.release_memory()
        return hardware.as_main_sees(pace.seconds_a_unit or _INSTANT)

    def _stored(self) -> dict[str, Any]:
        """A damaged record is begun again."""
        try:
            record = read_json(self.path)
        except (FileNotFoundError, HfmtError):
            return self._new
        check_format(record, FORMAT, self.path)
        return self._new | record

    def _write(self, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        """What another run has recorded meanwhile stands."""
        if hardware.processes().is_main_process:
            with FileLock(self.path.with_suffix(".lock")):
                self.record = change(self._stored())
                write_json(self.path, self.record)
        self.record = hardware.as_main_sees(self.record)


def _largest_share(holds: Callable[[float], bool]) -> float:
    low, high = _SHORTEST, _LONGEST
    for _ in range(_HALVINGS):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return float(f"{low:.3g}")


def _fewest_steps(training: Train) -> int:
    return _FEWEST_STEPS_FROM_A_MODEL if training.start.weights_folder else _FEWEST_STEPS_FROM_RANDOM


def _beams(plan: Plan) -> list[int]:
    return [cell.scored.model.settings.beam for cell in plan.cells]


def _translates(plan: Plan) -> bool:
    return any(stage.synthetic_rows for stage in plan.stages)
