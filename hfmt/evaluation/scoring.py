"""Cased, detokenised BLEU and chrF. Tokenizers, formulas and signatures are sacreBLEU's."""

from collections.abc import Iterable, Iterator, Sized
from functools import cache
from itertools import islice, zip_longest
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from hfmt.errors import HfmtError
from hfmt.evaluation.languages import bleu_tokenizer
from hfmt.evaluation.ngrams import character_ngrams, word_ngrams

CHUNK_LINES = 256
# A row of statistics is sacreBLEU's for BLEU (two lengths, matches, totals), then its statistics for chrF.
HYPOTHESIS_LENGTH, REFERENCE_LENGTH, CHRF_START = 0, 1, 10
_MISSING: Any = object()


def score(
    hypotheses: Iterable[str], references: Iterable[str], *, lang: str, bertscore: bool = False
) -> dict[str, Any]:
    """Score translations into `lang` against one reference each. Without BERTScore, iterators are streamed."""
    scorer = corpus_scorer(lang)
    if not bertscore:
        return scorer.summary(sum(chunk.sum(axis=0) for chunk in scorer.statistics(hypotheses, references)))

    from hfmt.evaluation.bertscore import corpus_bertscore

    hypotheses, references = aligned_lists(hypotheses, references)
    return score(hypotheses, references, lang=lang) | corpus_bertscore(hypotheses, references, lang=lang)


class CorpusScorer:
    """Statistics for each line, and the scores of any sum of them."""

    def __init__(self, tokenizer: str) -> None:
        # sacreBLEU signs a score only once it knows the number of references.
        self._bleu = BLEU(tokenize=tokenizer, references=[[""]])
        self._chrf = CHRF(references=[[""]])
        self._splits_words_independently = tokenizer == "13a"

    def statistics(self, hypotheses: Iterable[str], references: Iterable[str]) -> Iterator[np.ndarray]:
        """Yield arrays with one row a line."""
        for hypothesis_chunk, reference_chunk in aligned_chunks(hypotheses, references):
            words, reference_words, word_matches = word_ngrams(
                [self._tokens(line) for line in hypothesis_chunk],
                [self._tokens(line) for line in reference_chunk],
                self._bleu.max_ngram_order,
            )
            characters = character_ngrams(hypothesis_chunk, reference_chunk, self._chrf.char_order)
            characters[0] *= characters[1] > 0  # chrF skips an order that the reference is too short for
            by_order = characters.transpose(1, 2, 0).reshape(len(words), -1)
            yield np.hstack([words[:, :1], reference_words[:, :1], word_matches, words, by_order])

    def bleu(self, totals: list[int]) -> float:
        return self._bleu._compute_score_from_stats(totals[:CHRF_START]).score

    def chrf(self, totals: list[int]) -> float:
        return self._chrf._compute_f_score(totals[CHRF_START:])

    def summary(self, summed_statistics: Any) -> dict[str, Any]:
        totals = summed_statistics.tolist()
        return {
            "bleu": self.bleu(totals),
            "chrf": self.chrf(totals),
            "signature": str(self._bleu.get_signature()),
            "chrf_signature": str(self._chrf.get_signature()),
            "length_ratio": totals[HYPOTHESIS_LENGTH] / totals[REFERENCE_LENGTH] if totals[REFERENCE_LENGTH] else 0.0,
        }

    def _tokens(self, line: str) -> list[str]:
        tokenize = self._bleu.tokenizer
        if self._splits_words_independently and "\n" not in line:
            # Word by word, the slow rules see only words with punctuation, and their cache hits.
            line = " ".join([word if word.isalnum() else tokenize(word) for word in line.split()])
            return line.split()
        return tokenize(line.rstrip()).split()


@cache
def corpus_scorer(lang: str) -> CorpusScorer:
    """The scorer for a language. Call it before long work to learn early that its tokenizer is not installed."""
    tokenizer = bleu_tokenizer(lang)
    try:
        return CorpusScorer(tokenizer)
    except (RuntimeError, ImportError) as error:
        extra = tokenizer.removesuffix("-mecab")
        raise HfmtError(
            f"BLEU for {lang} needs the {tokenizer} tokenizer. Install it with: pip install 'sacrebleu[{extra}]'"
        ) from error


def aligned_chunks(hypotheses: Iterable[str], references: Iterable[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Walk both sides together, refusing what sacreBLEU would silently cut short or misread."""
    if isinstance(hypotheses, str) or isinstance(references, str):
        raise HfmtError("Hypotheses and references must each be a list of lines, not one string.")
    if isinstance(hypotheses, Sized) and isinstance(references, Sized):
        _check_counts(len(hypotheses), len(references))
    pairs = zip_longest(hypotheses, references, fillvalue=_MISSING)
    hypothesis_count = reference_count = 0
    while chunk := list(islice(pairs, CHUNK_LINES)):
        hypothesis_chunk = [line for line, _ in chunk if line is not _MISSING]
        reference_chunk = [line for _, line in chunk if line is not _MISSING]
        for line in hypothesis_chunk + reference_chunk:
            if not isinstance(line, str):
                raise HfmtError(f"Each hypothesis and reference must be one string, not a {type(line).__name__}.")
        hypothesis_count += len(hypothesis_chunk)
        reference_count += len(reference_chunk)
        if hypothesis_count == reference_count:
            yield hypothesis_chunk, reference_chunk
    _check_counts(hypothesis_count, reference_count)


def aligned_lists(hypotheses: Iterable[str], references: Iterable[str]) -> tuple[list[str], list[str]]:
    chunks = list(aligned_chunks(hypotheses, references))
    return [line for lines, _ in chunks for line in lines], [line for _, lines in chunks for line in lines]


def _check_counts(hypotheses: int, references: int) -> None:
    if hypotheses != references:
        raise HfmtError(
            f"There are {hypotheses:,} hypotheses but {references:,} references. Line N of one must answer "
            "line N of the other."
        )
    if not references:
        raise HfmtError("There is nothing to score: the hypotheses and references have no lines.")
