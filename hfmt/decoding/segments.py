"""Cutting lines into parts that a model can take whole, and joining the parts' translations."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import regex

from hfmt.data.sentences import split_sentences
from hfmt.data.text import WIDE_PUNCTUATION

# Letters of the scripts that put no space between words.
UNSPACED = regex.compile(r"(?V1)[\p{Line_Break=SA}\p{Tibetan}[[\p{Line_Break=ID}\p{Line_Break=CJ}]&&\p{L}]]")
_WIDE_PUNCTUATION = regex.compile(WIDE_PUNCTUATION)
_PUNCTUATION = regex.compile(r"\p{P}")
_CLUSTER = regex.compile(r"\X")
# Where to cut, best first. Each match ends at the cut. ASCII marks need their space, as they also sit inside numbers.
_PAUSE = regex.compile(r"(?V1)\p{P} |[\p{Terminal_Punctuation}--\p{ASCII}](?![\p{P}\p{M}\p{Cf}\s])")
_WORD_END = regex.compile(r"[ \N{ZERO WIDTH SPACE}](?!\p{M})")
# A subscript sign, a vowel that is written first, a joiner and a no-break space each hold on to the next cluster.
_HOLDS_NEXT = regex.compile(r"[\p{Canonical_Combining_Class=Virama}\p{Logical_Order_Exception}\p{Join_Control}\s]")


class Gap(Enum):
    """What lay between a part and the one before it."""

    SPACE = auto()
    UNSPACED = auto()  # a boundary where the translation's script may want a space
    INSIDE_WORD = auto()


class Part(NamedTuple):
    text: str
    gap: Gap = Gap.SPACE
    starts_sentence: bool = True


def split_lines(
    lines: Sequence[str], lang: str, by_sentence: bool, too_long: Callable[[list[str]], Iterable[bool]]
) -> list[list[Part]]:
    """Each normalised line as parts, none `too_long` unless it is one character. A blank line has none."""
    parts = [[Part(line)] if line else [] for line in lines]
    if by_sentence:
        parts = [_parts_of(Part(line), split_sentences(line, lang)) for line in lines]
    pending = list(range(len(parts)))
    while pending:
        must_cut = iter(too_long([part.text for index in pending for part in parts[index]]))
        before = {index: len(parts[index]) for index in pending}
        for index in pending:
            parts[index] = [
                piece for part in parts[index] for piece in (_cut(part, lang) if next(must_cut) else [part])
            ]
        pending = [index for index in pending if len(parts[index]) > before[index]]
    return parts


def join(parts: Sequence[Part], translations: Sequence[str]) -> str:
    """One line from a translation of each part."""
    pieces: list[str] = []
    for part, translation in zip(parts, translations, strict=True):
        if translation and pieces and _needs_space(part.gap, pieces[-1][-1], translation[0]):
            pieces.append(" ")
        if translation:
            pieces.append(translation)
    return "".join(pieces)


def _needs_space(gap: Gap, last: str, first: str) -> bool:
    if gap is Gap.INSIDE_WORD or _WIDE_PUNCTUATION.match(last):
        return False
    return gap is Gap.SPACE or not UNSPACED.search(last + first)


def _cut(part: Part, lang: str) -> list[Part]:
    """Into sentences, or else in two."""
    pieces = split_sentences(part.text, lang)
    if len(pieces) > 1:
        return _parts_of(part, pieces)
    place = _place_to_cut(part.text)
    halves = [half for half in (part.text[:place].strip(), part.text[place:].strip()) if half]
    return _parts_of(part, halves, are_sentences=False)


def _place_to_cut(text: str) -> int:
    middle = len(text) // 2
    near = range(max(1, middle // 2), min(len(text), middle * 3 // 2 + 1))

    def nearest(places: Iterable[int]) -> int | None:
        return min(places, key=lambda place: abs(place - middle), default=None)

    for pattern in (_PAUSE, _WORD_END):
        if place := nearest(found.end() for found in pattern.finditer(text) if found.end() in near):
            return place
    between_clusters = [found.start() for found in _CLUSTER.finditer(text)][1:]
    # The model cannot take the text whole, so even one endless cluster must be cut.
    return nearest(between_letters(text)) or nearest(between_clusters) or middle


def between_letters(text: str) -> list[int]:
    """The places where a word can be cut without parting a letter from its signs."""
    places = [found.start() for found in _CLUSTER.finditer(text)][1:]
    return [place for place in places if not _HOLDS_NEXT.match(text, place - 1) and not text[place].isspace()]


def _parts_of(whole: Part, pieces: list[str], *, are_sentences: bool = True) -> list[Part]:
    """`pieces` are the whole's text, in order, less some spaces."""
    parts, end = [whole._replace(text=piece) for piece in pieces[:1]], 0
    for before, piece in pairwise(pieces):
        end = whole.text.index(before, end) + len(before)
        parts.append(Part(piece, _gap(before[-1], whole.text[end]), are_sentences))
    return parts


def _gap(last: str, following: str) -> Gap:
    if following.isspace():
        return Gap.SPACE
    is_boundary = UNSPACED.search(last + following) or _PUNCTUATION.match(last) or last == "\N{ZERO WIDTH SPACE}"
    return Gap.UNSPACED if is_boundary else Gap.INSIDE_WORD
