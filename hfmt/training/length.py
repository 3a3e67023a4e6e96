"""How many steps a training takes. Under a time limit they follow the clock, since no machine keeps one pace."""

import math
import time
from typing import Any

from transformers import TrainerCallback

from hfmt.model import hardware

# The settings were chosen for the planned steps, and suit no very different number.
_LEAST_SHARE, _MOST_SHARE = 0.25, 1.5
_SECONDS_TO_JUDGE = 5


class Length(TrainerCallback):
    """`steps` is the present total, for a training that should take `seconds` from `started`."""

    def __init__(self, planned: int, seconds: float | None = None, started: float | None = None) -> None:
        self.steps, self._seconds, self._started = planned, seconds, started or time.monotonic()
        self._fewest, self.most = math.ceil(_LEAST_SHARE * planned), int(_MOST_SHARE * planned) if seconds else planned
        self._first: tuple[int, float] | None = None

    def so_far(self) -> tuple[int, float]:
        """For a checkpoint: the total, and the seconds spent."""
        return self.steps, time.monotonic() - self._started

    def resume(self, steps: int, spent: float) -> None:
        self.steps, self._started = steps, self._started - spent

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Only at a log, where a GPU has caught up anyway.
        if self._seconds and control.should_log and state.global_step < self.steps:
            self.steps = hardware.as_main_sees(self._fitting(state.global_step, self._started + self._seconds))
        state.max_steps = self.steps
        if state.global_step >= self.steps:
            control.should_training_stop = control.should_log = True
            control.should_evaluate = args.eval_strategy != "no"

    def _fitting(self, step: int, deadline: float) -> int:
        now = time.monotonic()
        first_step, first_time = self._first = self._first or (step, now)
        if now - first_time < _SECONDS_TO_JUDGE:
            return self.steps
        left = int((deadline - now) * (step - first_step) / (now - first_time))
        return min(max(step + left, step + 1, self._fewest), self.most)
