"""Teaching a model to carry marks: pairs whose names, numbers and placeholders give way to the same mark on each side.

Most data has few placeholders and no tags, so some aligned words also give way to a mark, or are put between two.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import regex

from hfmt.augment.alignment import align
from hfmt.data.numbers import QUANTITY_PATTERN, digits_of, signs_of
from hfmt.data.spans import find_spans
from hfmt.data.text import fold_case
from hfmt.data.words import CODE_PATTERN, WORD_PATTERN, has_capital
from hfmt.model.marks import OF_A_KIND, MarkKind, kind_of, marks_for, spaced
from hfmt.training.conventions import FEWEST_SIGHTINGS

MOST_ROWS = 12_000
# Aligning holds a number for every two words of a pair.
_MOST_WORDS = 60
_SHORTEST_NAME, _LEAST_LIKENESS = 3, 0.6
# Of the pairs, these shares have a rare word stood in for, or a word put between tags.
_WORD_SHARE, _TAG_SHARE, _RARE_SIGHTINGS = 0.15, 0.06, 20
_WORD_OR_NUMBER = regex.compile(rf"(?P<word>{CODE_PATTERN})|{QUANTITY_PATTERN}|(?P<word>{WORD_PATTERN})")

type Word = regex.Match[str]
Place = tuple[int, int]


class Link(NamedTuple):
    """A stretch of each side that gives way to one mark. An empty stretch has the mark put there."""

    source: Place
    target: Place
    kind: MarkKind


def marked_pairs(sources: Sequence[str], targets: Sequence[str]) -> dict[int, tuple[str, str]]:
    """The pairs that have anything to mark, by their row."""
    words = [
        [list(itertools.islice(_WORD_OR_NUMBER.finditer(line), _MOST_WORDS)) for line in side]
        for side in (sources, targets)
    ]
    counts = Counter(word[0] for line in words[0] for word in line)
    rng, marked = np.random.default_rng(0), {}
    for row, (source, target, aligned) in enumerate(zip(*words, _aligned(*words), strict=True)):
        found = [*_spans(sources[row], targets[row]), *_numbers(source, target), *_names(source, target, counts)]
        found += _made_up([(source[first], target[second]) for first, second in aligned], counts, rng)
        if links := _joined(_apart(found), sources[row], targets[row]):
            # Half start anywhere, so that the later marks are learnt too.
            marks = marks_for((link.kind for link in links), first=int(rng.integers(OF_A_KIND)) if row % 2 else 0)
            marked[row] = (
                _with_marks(sources[row], [link.source for link in links], marks),
                _with_marks(targets[row], [link.target for link in links], marks),
            )
    return marked


def _aligned(sources: list[list[Word]], targets: list[list[Word]]) -> list[list[list[int]]]:
    if not any(source and target for source, target in zip(sources, targets, strict=True)):
        return [[] for _ in sources]
    sides = ([[word[0] for word in line] for line in side] for side in (sources, targets))
    return [links.tolist() for links in align(*sides)]


def _spans(source: str, target: str) -> Iterator[Link]:
    offered = find_spans(target)
    for span in find_spans(source):
        if match := next((other for other in offered if other[0] == span[0]), None):
            offered.remove(match)
            yield Link(span.span(), match.span(), kind_of(span))


def _numbers(source: list[Word], target: list[Word]) -> Iterator[Link]:
    def value(quantity: Word) -> tuple[str, str]:
        return digits_of(quantity[0]), signs_of(quantity[0])

    offered = [word for word in target if not word["word"]]
    for number in (word for word in source if not word["word"]):
        if match := next((other for other in offered if value(other) == value(number)), None):
            offered.remove(match)
            yield Link(number.span(), match.span(), MarkKind.NUMBER)


def _names(source: list[Word], target: list[Word], counts: Counter[str]) -> Iterator[Link]:
    """Names that are copied, and rare ones that are respelt. An ending that the target adds stays after the mark."""
    offered = [word for word in target if has_capital(word[0])]
    for word in source:
        name = word[0]
        if not has_capital(name) or len(name) < _SHORTEST_NAME or counts[name.lower()] > counts[name]:
            continue
        is_rare = counts[name] < FEWEST_SIGHTINGS
        for other in offered:
            is_copy = other[0] == name or (is_rare and other[0].startswith(name))
            if is_copy or (
                is_rare and SequenceMatcher(None, fold_case(name), fold_case(other[0])).ratio() >= _LEAST_LIKENESS
            ):
                offered.remove(other)
                yield Link(
                    word.span(), (other.start(), other.start() + len(name) if is_copy else other.end()), MarkKind.NAME
                )
                break


def _made_up(aligned: list[tuple[Word, Word]], counts: Counter[str], rng: np.random.Generator) -> list[Link]:
    rare = [pair for pair in aligned if pair[0]["word"] and counts[pair[0][0]] <= _RARE_SIGHTINGS]
    draw = rng.random()
    if not rare or draw >= _WORD_SHARE + _TAG_SHARE:
        return []
    source, target = rare[rng.integers(len(rare))]
    if draw < _WORD_SHARE:
        return [Link(source.span(), target.span(), MarkKind.NAME)]
    edges = zip(source.span(), target.span(), strict=True)
    return [Link((in_source, in_source), (in_target, in_target), MarkKind.MARKUP) for in_source, in_target in edges]


def _apart(links: list[Link]) -> list[Link]:
    """In the source's order, without those that overlap an earlier one in the list."""

    def overlap(one: Place, other: Place) -> bool:
        return one[0] < other[1] and other[0] < one[1]

    kept: list[Link] = []
    for link in links:
        if not any(overlap(link.source, other.source) or overlap(link.target, other.target) for other in kept):
            kept.append(link)
    return sorted(kept)


def _joined(links: list[Link], source: str, target: str) -> list[Link]:
    """A first name and a last name share a mark."""
    joined = links[:1]
    for link in links[1:]:
        last = joined[-1]
        gaps = source[last.source[1] : link.source[0]], target[last.target[1] : link.target[0]]
        if link.kind == last.kind == MarkKind.NAME and gaps == (" ", " "):
            joined[-1] = Link((last.source[0], link.source[1]), (last.target[0], link.target[1]), link.kind)
        else:
            joined.append(link)
    return joined


def _with_marks(line: str, places: list[Place], marks: list[str]) -> str:
    pieces, done = [], 0
    for (start, end), mark in sorted(zip(places, marks, strict=True)):
        pieces += [line[done:start], spaced(mark, line[:start], line[end:])]
        done = end
    return "".join(pieces) + line[done:]
