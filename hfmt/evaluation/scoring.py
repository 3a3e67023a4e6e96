"""Cased, detokenised BLEU, chrF and chrF++. Tokenizers and formulas are sacreBLEU's."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from hfmt.data.ngrams import Counts, character_ngrams, word_ngrams
from hfmt.errors import HfmtError
from hfmt.evaluation.languages import bleu_tokenizer
from hfmt.evaluation.normalisation import NORMALISATION
from hfmt.evaluation.pairing import Lines, References, aligned_chunks, aligned_lists

# A row of statistics is sacreBLEU's for BLEU (two lengths, matches, totals), then its statistics for chrF and chrF++.
HYPOTHESIS_LENGTH, REFERENCE_LENGTH, CHRF_START, CHRFPP_START = 0, 1, 10, 28
_CHRFPP_WORD_ORDER = 2


def score(hypotheses: Iterable[str], references: References, *, lang: str, bertscore: bool = False) -> dict[str, Any]:
    """Score translations into `lang` against one list of lines, or a list of several such lists.

    Without BERTScore, iterators are streamed.
    """
    if not bertscore:
        scorer, chunks = scorer_and_statistics(hypotheses, references, lang)
        return scorer.summary(sum(chunk.sum(axis=0) for chunk in chunks))

    from hfmt.evaluation.bertscore import corpus_bertscore

    lines = aligned_lists(hypotheses, references)
    return score(*lines, lang=lang) | corpus_bertscore(*lines, lang=lang)


class CorpusScorer:
    """Statistics for each line, and the scores of any sum of them."""

    def __init__(self, tokenizer: str, reference_count: int = 1) -> None:
        # sacreBLEU signs a score only once it knows the number of references.
        blank = [[""]] * reference_count
        self._bleu = BLEU(tokenize=tokenizer, references=blank)
        self._chrf = CHRF(references=blank)
        self._chrfpp = CHRF(word_order=_CHRFPP_WORD_ORDER, references=blank)
        self._splits_words_independently = tokenizer == "13a"

    @property
    def metrics(self) -> dict[str, Callable[[list[int]], float]]:
        """Each score's key, and its value for a sum of rows."""
        return {"bleu": self.bleu, "chrf": self.chrf, "chrfpp": self.chrfpp}

    def statistics(self, hypotheses: Iterable[str], references: References) -> Iterator[np.ndarray]:
        """Yield arrays with one row a line."""
        return map(self.rows, aligned_chunks(hypotheses, references))

    def rows(self, lines: Lines) -> np.ndarray:
        sides = [lines.hypotheses, *lines.references]
        tokens = word_ngrams([list(map(self._tokens, side)) for side in sides], self._bleu.max_ngram_order)
        characters = _chrf_rows(character_ngrams(sides, self._chrf.char_order))
        split_words = self._chrfpp._remove_punctuation
        words = _chrf_rows(word_ngrams([list(map(split_words, side)) for side in sides], _CHRFPP_WORD_ORDER))
        both = np.concatenate([characters, words], axis=2)
        return np.hstack([_bleu_rows(tokens), _best_rows(characters, self._chrf), _best_rows(both, self._chrfpp)])

    def bleu(self, totals: list[int]) -> float:
        return self._bleu._compute_score_from_stats(totals[:CHRF_START]).score

    def chrf(self, totals: list[int]) -> float:
        return self._chrf._compute_f_score(totals[CHRF_START:CHRFPP_START])

    def chrfpp(self, totals: list[int]) -> float:
        return self._chrfpp._compute_f_score(totals[CHRFPP_START:])

    def summary(self, summed_statistics: Any) -> dict[str, Any]:
        totals = summed_statistics.tolist()
        return {
            **{name: metric(totals) for name, metric in self.metrics.items()},
            "signature": _signature(self._bleu),
            "chrf_signature": _signature(self._chrf),
            "chrfpp_signature": _signature(self._chrfpp),
            "length_ratio": totals[HYPOTHESIS_LENGTH] / totals[REFERENCE_LENGTH] if totals[REFERENCE_LENGTH] else 0.0,
        }

    def _tokens(self, line: str) -> list[str]:
        tokenize = self._bleu.tokenizer
        if self._splits_words_independently and "\n" not in line:
            # Word by word, the slow rules see only words with punctuation, and their cache hits.
            line = " ".join([word if word.isalnum() else tokenize(word) for word in line.split()])
            return line.split()
        return tokenize(line.rstrip()).split()


def corpus_scorer(lang: str) -> CorpusScorer:
    """The scorer for a label alone. Call it before long work to learn early that its tokenizer is not installed."""
    return _scorer(bleu_tokenizer(lang), 1)


def scorer_and_statistics(
    hypotheses: Iterable[str], references: References, lang: str
) -> tuple[CorpusScorer, Iterator[np.ndarray]]:
    """The scorer that suits these references, by their first chunk, and its `statistics`."""
    chunks = aligned_chunks(hypotheses, references)
    first = next(chunks)
    scorer = _scorer(bleu_tokenizer(lang, list(chain(*first.references))), len(first.references))
    return scorer, map(scorer.rows, chain([first], chunks))


@cache
def _scorer(tokenizer: str, reference_count: int) -> CorpusScorer:
    try:
        return CorpusScorer(tokenizer, reference_count)
    except (RuntimeError, ImportError) as error:
        extra = tokenizer.removesuffix("-mecab")
        raise HfmtError(
            f"BLEU for this language needs the {tokenizer} tokenizer. Install it with: pip install 'sacrebleu[{extra}]'"
        ) from error


def _bleu_rows(tokens: Counts) -> np.ndarray:
    own_length, lengths = tokens.totals[0, :, 0], np.sort(tokens.totals[1:, :, 0], axis=0)
    # Sorted, so that the shorter of two equally close references counts.
    closest = lengths[np.abs(lengths - own_length).argmin(axis=0), np.arange(len(own_length))]
    return np.column_stack([own_length, closest, tokens.pooled_matches, tokens.totals[0]])


def _chrf_rows(counts: Counts) -> np.ndarray:
    """(references, lines, statistics): for each order, the n-grams of the hypothesis, of the reference, and of both."""
    in_reference = counts.totals[1:]
    # chrF skips an order that the reference is too short for.
    in_hypothesis = np.where(in_reference > 0, counts.totals[0], 0)
    return np.stack([in_hypothesis, in_reference, counts.matches], axis=3).reshape(*in_reference.shape[:2], -1)


def _best_rows(by_reference: np.ndarray, metric: CHRF) -> np.ndarray:
    """Each line against the reference that gives it the highest score."""
    if len(by_reference) == 1:
        return by_reference[0]
    return np.array([max(rows, key=metric._compute_f_score) for rows in by_reference.swapaxes(0, 1).tolist()])


def _signature(metric: BLEU | CHRF) -> str:
    signature = metric.get_signature()
    signature.update("norm", NORMALISATION)
    return str(signature)
