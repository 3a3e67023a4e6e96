"""Telling a word list from the sentences beside it."""

from collections.abc import Sequence

from datasets import Dataset

from hfmt.data.arrays import spread_rows
from hfmt.data.schema import column, select, text_columns

# So many rows of a word list have about the text of one sentence pair.
ROWS_A_SENTENCE = 10

_SAMPLE_ROWS = 500
# Bytes too, since some scripts put no space between words.
_TERM_WORDS, _TERM_BYTES = 3, 60
_TERM_SHARE_OF_A_LIST, _TERM_SHARE_OF_SENTENCES = 0.9, 0.5
# Fewer could not give both dev and test.
_FEWEST_SENTENCES = 100


def find_word_lists(entries: Sequence[Dataset]) -> list[bool]:
    """Which entries are word lists. None is, where short rows are what the user translates."""
    shares = [_share_of_terms(pairs) for pairs in entries]
    sentences = sum(
        len(pairs) for pairs, share in zip(entries, shares, strict=True) if share < _TERM_SHARE_OF_SENTENCES
    )
    return [sentences >= _FEWEST_SENTENCES and share >= _TERM_SHARE_OF_A_LIST for share in shares]


def _share_of_terms(pairs: Dataset) -> float:
    sample = select(pairs, spread_rows(len(pairs), _SAMPLE_ROWS))
    rows = zip(*(column(sample, side).to_pylist() for side in text_columns(pairs)), strict=True)
    return sum(all(map(_is_term, row)) for row in rows) / len(sample)


def _is_term(text: str) -> bool:
    return len(text.split()) <= _TERM_WORDS and len(text.encode()) <= _TERM_BYTES
