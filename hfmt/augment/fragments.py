"""Cutting pairs into the words and phrases that translate each other, so that a model cannot learn them only whole."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import regex
from datasets import Dataset

from hfmt.augment.alignment import align
from hfmt.data.arrays import spread_rows
from hfmt.data.schema import column, pair_dataset, select

# A word with its accents and vowel signs, or any other mark.
_WORD = regex.compile(r"\w+|\S")
# Aligning holds a number for every two words of a pair, so large data is sampled to stay within 2 GB.
_MOST_WORDS, _MOST_PAIRS, _MOST_WORD_PAIRS = 80, 30_000, 16_000_000
# A fragment is less than its sentence, has this share of its words linked, and is of a usual length in both languages.
_LONGEST_SHARE, _LINKED_SHARE, _LENGTH_FACTOR = 0.8, 0.5, 1.8


def fragments(pairs: Dataset, *, rows: int) -> Dataset:
    """A fixed random sample of at most `rows` of the distinct fragments."""
    pairs = select(pairs, spread_rows(len(pairs), _MOST_PAIRS))
    lines = zip(column(pairs, "source").to_pylist(), column(pairs, "target").to_pylist(), strict=True)
    words = [[list(itertools.islice(_WORD.finditer(line), _MOST_WORDS)) for line in pair] for pair in lines]
    words = words[:: 1 + sum(len(source) * len(target) for source, target in words) // _MOST_WORD_PAIRS]
    sources, targets = ([[word[0] for word in pair[side]] for pair in words] for side in (0, 1))
    ratio = sum(map(len, targets)) / sum(map(len, sources))
    found = dict.fromkeys(
        (_text(source[source_span]), _text(target[target_span]))
        for (source, target), links in zip(words, align(sources, targets), strict=True)
        for source_span, target_span in _spans(links.tolist(), len(source), ratio)
    )
    worded = [pair for pair in found if pair[0][0].isalpha() and pair[1][0].isalpha()]
    kept, first = [worded[row] for row in np.random.default_rng(0).permutation(len(worded))[:rows]], pairs[0]
    sides = [source for source, _ in kept], [target for _, target in kept]
    return pair_dataset(*sides, first["source_lang"], first["target_lang"], first["origin"])


def _spans(links: list[list[int]], source_words: int, ratio: float) -> Iterator[tuple[slice, slice]]:
    """Runs of links whose target words have no link to anything outside the run."""
    rank = {link: place for place, link in enumerate(sorted(range(len(links)), key=lambda link: links[link][1]))}
    for first, (start, _) in enumerate(links):
        lowest = highest = first
        for last in range(first, len(links)):
            lowest, highest = min(lowest, last, key=rank.__getitem__), max(highest, last, key=rank.__getitem__)
            count, length = last - first + 1, links[last][0] - start + 1
            target = slice(links[lowest][1], links[highest][1] + 1)
            stretch = (target.stop - target.start + 1) / (length + 1) / ratio
            is_closed = rank[highest] - rank[lowest] + 1 == count
            is_usual = count >= _LINKED_SHARE * length and 1 / _LENGTH_FACTOR < stretch < _LENGTH_FACTOR
            if is_closed and is_usual and length <= _LONGEST_SHARE * source_words:
                yield slice(start, start + length), target


def _text(words: list[Any]) -> str:
    return words[0].string[words[0].start() : words[-1].end()]
