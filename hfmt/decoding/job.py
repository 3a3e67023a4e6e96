"""Some lines and one search over them."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from hfmt.decoding import confidence, consensus
from hfmt.decoding.assessment import Translation, assess, signs_of
from hfmt.decoding.confidence import Calibration, Signs
from hfmt.decoding.drafts import Draft, Written
from hfmt.model import sequences

if TYPE_CHECKING:
    from hfmt.decoding.engine import Engine, Search


class Candidate(NamedTuple):
    """`score` is the log-probability over `tokens` to the power of the length penalty."""

    text: str
    score: float
    tokens: int


# For each input of one line, its candidates.
Answers = list[list[Candidate]]


class Job:
    def __init__(
        self,
        engine: "Engine",
        search: "Search",
        lines: list[str],
        drafts: Sequence[Draft],
        seed: int,
        translate_back: Callable[[Sequence[str]], list[str]],
    ) -> None:
        self.engine, self.search, self.lines, self.drafts, self._seed = engine, search, lines, drafts, seed
        self._translate_back = translate_back
        self._answers = self._ask(drafts, search)
        again = [row for row, draft in enumerate(drafts) if draft.insist_on_terms(_texts(self._answers[row], 0))]
        for row, answers in zip(again, self._ask([drafts[row] for row in again], search), strict=True):
            self._answers[row] = answers

    def candidates(self) -> list[list[Candidate]]:
        """Candidate k of a line joins the kth candidates of its parts, and has the mean of their scores."""

        def joined(draft: Draft, answers: Answers, rank: int) -> Candidate:
            same = [candidates[rank] for candidates in answers]
            score = sum(one.score for one in same) / max(1, len(same))
            return Candidate(draft.write(_texts(answers, rank)).text, score, sum(one.tokens for one in same))

        ranks = range(self.search.n_best)
        return [[joined(*line, rank) for rank in ranks] for line in zip(self.drafts, self._answers, strict=True)]

    def rank_again(self, length_penalty: float) -> None:
        """A penalty only ranks the hypotheses that a search has ended, so another needs no new search."""
        power = self.search.length_penalty - length_penalty
        self.search = replace(self.search, length_penalty=length_penalty)
        for candidates in itertools.chain(*self._answers):
            rescored = (one._replace(score=one.score * one.tokens**power) for one in candidates)
            candidates[:] = sorted(rescored, key=lambda one: -one.score)

    def written(self) -> list[Written]:
        return [draft.write(_texts(answers, 0)) for draft, answers in zip(self.drafts, self._answers, strict=True)]

    def signs(self, texts: Sequence[str]) -> list[Signs]:
        """Of the best translations, which `texts` are. This takes two more searches."""
        sampling = _sampling(self.search, confidence.SAMPLES, confidence.TEMPERATURE)
        sampled = self._ask(self.drafts, sampling)
        samples = [
            [draft.write(_texts(answers, rank)).text for draft, answers in zip(self.drafts, sampled, strict=True)]
            for rank in range(sampling.n_best)
        ]
        return signs_of(self.lines, self.drafts, texts, self._translate_back(texts), samples)

    def assessments(self, calibration: Calibration | None) -> list[Translation]:
        written = self.written()
        signs = self.signs([one.text for one in written]) if calibration else [None] * len(written)
        return [assess(*line, calibration) for line in zip(self.lines, self.drafts, written, signs, strict=True)]

    def _ask(self, drafts: Sequence[Draft], search: "Search") -> list[Answers]:
        if not search.mbr:
            return self._found(drafts, search)
        sampled = self._found(drafts, _sampling(search, search.mbr, consensus.TEMPERATURE))
        by_line = zip(self._found(drafts, search), sampled, strict=True)
        return [[[_most_agreed(*part)] for part in zip(*line, strict=True)] for line in by_line]

    def _found(self, drafts: Sequence[Draft], search: "Search") -> list[Answers]:
        import torch

        by_draft = [draft.inputs for draft in drafts]
        texts = list(itertools.chain(*by_draft))
        if not texts:
            return [[] for _ in drafts]
        # Random draws must be made anew for a repeated sentence; a search would only find the same again.
        is_random = search.temperature is not None and not search.common_draws
        inputs = texts if is_random else list(dict.fromkeys(texts))
        with torch.random.fork_rng(enabled=is_random):
            if is_random:
                torch.manual_seed(self._seed)
            found = self.engine.search(self.engine.encode(pa.array(inputs, pa.string()), search), search)
        tokens = (sequences.lengths(found.ids) + 1).tolist()
        flat = list(map(Candidate, self.engine.decode(found.ids), found.scores.tolist(), tokens))
        by_input = [flat[start : start + search.n_best] for start in range(0, len(flat), search.n_best)]
        by_text = dict(zip(inputs, by_input, strict=True))
        waiting = iter(by_input if is_random else (list(by_text[text]) for text in texts))
        return [list(itertools.islice(waiting, len(own))) for own in by_draft]


def _sampling(search: "Search", samples: int, temperature: float) -> "Search":
    return replace(search, n_best=samples, temperature=temperature, common_draws=True, mbr=0)


def _most_agreed(searched: list[Candidate], samples: list[Candidate]) -> Candidate:
    return [searched[0], *samples][consensus.most_agreed(searched[0].text, [sample.text for sample in samples])]


def _texts(answers: Answers, rank: int) -> list[str]:
    return [candidates[rank].text for candidates in answers]
