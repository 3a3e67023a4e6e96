"""How fast a stage is going."""

import time

# The first updates include compiling kernels and recording graphs.
_SKIPPED_UPDATES = 3


class Pace:
    def __init__(self, work: float) -> None:
        self.work, self.seconds_seen, self.work_seen = work, 0.0, 0.0
        self._updates, self._first = 0, (0.0, 0)

    @property
    def seconds_a_unit(self) -> float | None:
        return self.seconds_seen / self.work_seen if self.work_seen else None

    def update(self, done: int, total: int) -> None:
        self._updates += 1
        if self._updates <= _SKIPPED_UPDATES:
            self._first = (time.monotonic(), done)
        elif done > self._first[1] and self.work:
            self.seconds_seen = time.monotonic() - self._first[0]
            self.work_seen = self.work * (done - self._first[1]) / total
