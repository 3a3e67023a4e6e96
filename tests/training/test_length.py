from types import SimpleNamespace

import pytest

from hfmt.training import length


def run(monkeypatch, seconds, pace, resumed=None):
    """The steps and the seconds of a training planned at 1,000 steps, whose step n takes `pace(n)`."""
    now = [1.0]
    monkeypatch.setattr(length, "time", SimpleNamespace(monotonic=lambda: now[0]))
    following, state = length.Length(1000, seconds), SimpleNamespace(global_step=0)
    if resumed:
        state.global_step = resumed[0]
        following.resume(*resumed[1:])
    control = SimpleNamespace(should_training_stop=False)
    while not control.should_training_stop:
        state.global_step += 1
        now[0] += pace(state.global_step)
        control.should_log = state.global_step % 10 == 0
        following.on_step_end(SimpleNamespace(eval_strategy="steps"), state, control)
    assert control.should_evaluate
    assert state.global_step == state.max_steps == following.steps
    return following.steps, now[0] - 1


@pytest.mark.parametrize("pace", [lambda _: 0.08, lambda _: 0.13, lambda n: 0.1 if n < 600 else 0.25])
def test_a_training_ends_on_time_at_any_pace(monkeypatch, pace):
    assert run(monkeypatch, 100, pace)[1] == pytest.approx(100, abs=2)


def test_the_steps_stay_near_those_planned(monkeypatch):
    assert run(monkeypatch, 100, lambda _: 0.02)[0] == 1500
    assert run(monkeypatch, 100, lambda _: 2)[0] == 250


def test_without_a_limit_the_clock_changes_nothing(monkeypatch):
    assert run(monkeypatch, None, lambda _: 2)[0] == 1000


def test_a_resumed_training_takes_the_time_that_it_had_left(monkeypatch):
    assert run(monkeypatch, 100, lambda _: 0.1, resumed=(600, 900, 70))[1] == pytest.approx(30, abs=1)
