"""Sharing a translation among the lines, cues or runs that its source stood in."""

import bisect
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np
import regex

from hfmt.data.spans import find_spans
from hfmt.decoding.segments import UNSPACED, between_letters

# A closing quote or a question mark that French sets apart stays with its word.
_GAP = regex.compile(
    r"(?V1)(?<![\p{Ps}«\s\u200b])[[\s\u200b]--[\xa0\u202f]]++(?![\p{M}\p{Pe}»\p{Terminal_Punctuation}])"
)
_PAUSE = regex.compile(r"(?r)\p{Terminal_Punctuation}[\p{Pe}\p{Quotation_Mark}\s\u200b]*\Z")
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}[\p{Pe}\p{Quotation_Mark}]*+(?=\s+\S|(?<![.!?])\p{L})")
# In characters: how much farther a cut may lie if it follows punctuation as its source's did, and if it parts no word.
_REACH_FOR_A_PAUSE, _REACH_FOR_A_GAP = 15, 10
_NEAR_PLACES = 30


def spread(text: str, originals: list[str]) -> list[str]:
    """`text` in a part for each original, of about the same share. A blank original gets no word, if any other can."""
    worded = [number for number, original in enumerate(originals) if original.strip()] or [0]
    cuts = [0, *_cuts(text, originals, worded[:-1]), len(text)]
    parts = ["" for _ in originals]
    for number, (start, end) in zip(worded, pairwise(cuts), strict=True):
        parts[number] = text[start:end]
    for number, original in enumerate(originals):
        if original.isspace() and not parts[number]:
            _take_a_space(parts, number, worded)
    return parts


def _cuts(text: str, originals: list[str], after: list[int]) -> Iterator[int]:
    if not after:
        return
    places, ends = _places(text), list(accumulate(map(len, originals)))
    in_source, in_text = _landmarks("".join(originals), text)
    starts, first_free = [place[0] for place in places], 0
    for done, number in enumerate(after):
        spaces = _trailing_spaces(originals[number])
        aim = float(np.interp(ends[number] - spaces, in_source, in_text))
        # Later parts must still get a word each.
        last_free = max(first_free, len(places) - (len(after) - done))
        near = min(max(bisect.bisect(starts, aim), first_free), last_free)
        choices = range(max(first_free, near - _NEAR_PLACES), min(last_free + 1, near + _NEAR_PLACES, len(places)))
        if not choices:
            yield len(text)
            continue
        wants_pause = bool(_PAUSE.match(originals[number]))
        chosen = min((_cost(text, places[choice], aim, wants_pause), choice) for choice in choices)[1]
        first_free = chosen + 1
        # The space stays on the side where the source had it.
        start, end = places[chosen]
        yield min(end, start + spaces)


def _landmarks(source: str, text: str) -> list[list[int]]:
    """Places that answer each other. With as many sentences on each side, a cut stays in its own."""
    ends = [[found.end() for found in _SENTENCE_END.finditer(side)] for side in (source, text)]
    are_alike = len(ends[0]) == len(ends[1])
    return [[0, *(own if are_alike else []), len(side)] for own, side in zip(ends, (source, text), strict=True)]


def _take_a_space(parts: list[str], number: int, worded: list[int]) -> None:
    """From the nearest part with words, unless another blank one lies between them and has it."""
    place = bisect.bisect(worded, number)
    if place < len(worded) and parts[later := worded[place]].startswith(" ") and not any(parts[number:later]):
        parts[number], parts[later] = " ", parts[later][1:]
    elif place and parts[earlier := worded[place - 1]].endswith(" ") and not any(parts[earlier + 1 : number]):
        parts[number], parts[earlier] = " ", parts[earlier][:-1]


def _trailing_spaces(text: str) -> int:
    return len(text) - len(text.rstrip())


def _places(text: str) -> list[tuple[int, int]]:
    """The gaps between words, and empty ones between the letters of a script that has no spaces."""
    gaps = [gap.span() for gap in _GAP.finditer(text) if gap.start() and gap.end() < len(text)]
    if UNSPACED.search(text):
        gaps += [(at, at) for at in between_letters(text) if UNSPACED.match(text, at) and text[at - 1] != "\u200b"]
    inside_spans = {at for span in find_spans(text) for at in range(span.start() + 1, span.end())}
    return sorted(gap for gap in gaps if gap[0] not in inside_spans)


def _cost(text: str, place: tuple[int, int], aim: float, wants_pause: bool) -> float:
    start, end = place
    is_pause = bool(_PAUSE.match(text, 0, start))
    parts_a_word = start == end and not is_pause
    return abs(start - aim) + _REACH_FOR_A_GAP * parts_a_word - _REACH_FOR_A_PAUSE * (wants_pause and is_pause)
