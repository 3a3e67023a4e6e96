from types import SimpleNamespace

import pytest

from hfmt.decoding.engine import Search
from hfmt.evaluation.searches import choose_search
from hfmt.model.folder import Steering

REFERENCE = " ".join(f"w{number:03}" for number in range(200))


def chosen(write, metric="chrf", beam=5):
    """The search and the text that are chosen for a model which writes `write(search)`."""

    class Job:
        def __init__(self, _, search):
            self.search = search

        def rank_again(self, penalty):
            self.search = Search(**vars(self.search) | {"length_penalty": penalty})

        def written(self):
            return [SimpleNamespace(text=write(self.search))]

    job = choose_search(SimpleNamespace(job=Job), Search("xx", "en", beam, 1.0), ["x"], [REFERENCE], metric)
    return job.search, job.written()[0].text


@pytest.mark.parametrize("plain", [0.7, 0.85, 0.93, 1.0, 1.1, 1.25])
def test_the_length_comes_out_right_from_either_side(plain):
    def write(search):
        share = plain - 0.05 * search.steering.end_bias + 0.02 * (search.length_penalty - 1)
        return (2 * REFERENCE)[: int(share * len(REFERENCE))]

    assert len(chosen(write)[1]) / len(REFERENCE) == pytest.approx(1, abs=0.03)


def test_padding_cannot_buy_the_score():
    def write(search):
        return REFERENCE + " pad" * 30 if search.length_penalty > 1 else REFERENCE.replace("1", "7")

    assert chosen(write)[0].length_penalty == 1


def test_a_model_that_needs_no_steering_gets_none():
    assert chosen(lambda _: REFERENCE)[0] == Search("xx", "en", 5, 1.0, n_best=5, steering=Steering())


@pytest.mark.parametrize(("metric", "repetition"), [("bleu", 1.0), ("chrf", 1.4)])
def test_the_metric_decides(metric, repetition):
    some_words = REFERENCE[:200] + " ".join(["zzzz"] * 160)
    nearly_each_word = REFERENCE.replace("w", "v")

    def write(search):
        return some_words if search.steering.repetition_penalty == 1 else nearly_each_word

    assert chosen(write, metric)[0].steering.repetition_penalty == repetition


def test_greedy_search_is_not_steered():
    assert chosen(lambda _: REFERENCE[:500], beam=1)[0].steering == Steering()
