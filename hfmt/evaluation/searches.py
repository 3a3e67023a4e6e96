"""Choosing on dev the search that scores best among those whose translations are as long as the references."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from hfmt.decoding.job import Job
from hfmt.decoding.translator import Translator
from hfmt.evaluation.scoring import score
from hfmt.model.folder import Steering

if TYPE_CHECKING:
    from hfmt.decoding.engine import Search

# Nearest to 1 first, which then wins a tie.
_PENALTIES = (1.0, 1.2, 0.8, 1.4, 0.6, 1.7, 2.0)
# A weak model repeats itself, and a strong one repeats what it should.
_REPETITION_PENALTIES = (1.0, 1.4)
_BIAS_STEP, _MOST_SEARCHES = 2.0, 4
# chrF rises with padding. The bound is tight, since text other than this sample of dev strays further.
_TOLERANCE = 0.02


class _Trial(NamedTuple):
    job: Job
    penalty: float
    # Characters for each of the references', less 1.
    surplus: float
    score: float


def choose_search(
    translator: Translator, search: "Search", sources: Sequence[str], references: Sequence[str], metric: str
) -> Job:
    """The sources under the best length penalty and steering, which the job's `search` holds."""
    trials: list[_Trial] = []
    bias = 0.0
    for repetition in _REPETITION_PENALTIES if search.beam > 1 else (1.0,):
        step = 0.0
        for _ in range(_MOST_SEARCHES):
            job = translator.job(sources, replace(search, n_best=search.beam, steering=Steering(bias, repetition)))
            latest = [_trial(job, penalty, references, metric) for penalty in _PENALTIES]
            trials += latest
            if search.beam == 1 or not (step := _next_step(step, [trial.surplus for trial in latest])):
                break
            bias += step
    return _best(trials)


def choose_penalty(
    translator: Translator, search: "Search", sources: Sequence[str], references: Sequence[str], metric: str
) -> float:
    """The length penalty alone, which takes one search."""
    job = translator.job(sources, replace(search, n_best=search.beam))
    return _best([_trial(job, penalty, references, metric) for penalty in _PENALTIES]).search.length_penalty


def _best(trials: Sequence[_Trial]) -> Job:
    best = max(trials, key=lambda trial: (-max(abs(trial.surplus), _TOLERANCE), trial.score))
    best.job.rank_again(best.penalty)
    return best.job


def _next_step(last: float, surpluses: Sequence[float]) -> float:
    """A length penalty only ranks hypotheses that have ended. Where none gives the right length, the bias moves."""
    wanted = -_BIAS_STEP if max(surpluses) < -_TOLERANCE else _BIAS_STEP if min(surpluses) > _TOLERANCE else 0.0
    # Once it has gone too far, it turns back by half.
    return -last / 2 if wanted * last < 0 else wanted and (last or wanted)


def _trial(job: Job, penalty: float, references: Sequence[str], metric: str) -> _Trial:
    job.rank_again(penalty)
    texts = [line.text for line in job.written()]
    surplus = _characters(texts) / _characters(references) - 1
    return _Trial(job, penalty, surplus, score(texts, references, lang=job.search.target)[metric])


def _characters(lines: Sequence[str]) -> int:
    """Without spaces, as chrF reads them."""
    return sum(len(word) for line in lines for word in line.split())
