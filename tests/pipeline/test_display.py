from types import SimpleNamespace

import pytest

from hfmt.pipeline.graph import pace
from hfmt.pipeline.graph.display import Display


def test_a_short_slow_training_hardly_moves_the_pace_of_a_long_one(monkeypatch):
    clock, display = SimpleNamespace(now=0.0), Display(quiet=True)
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def train(steps, seconds_a_step):
        with display.stage(SimpleNamespace(label="train", work=steps, sets_pace=True)) as bar:
            for step in range(steps):
                clock.now += seconds_a_step
                bar.update(step + 1, steps, "")

    assert display.training_pace is None
    train(1003, 1)
    train(13, 3)
    assert display.training_pace == pytest.approx(1030 / 1010)
