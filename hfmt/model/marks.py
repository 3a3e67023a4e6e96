"""Marks stand in, on both sides of the model, for what it only has to put in its place.

They are private-use characters, so to any tokenizer they are ordinary pieces.
"""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum

import regex

from hfmt.data.spans import is_markup, is_numeric

_FIRST, OF_A_KIND = 0x10FF00, 6


class MarkKind(IntEnum):
    NAME = 0
    NUMBER = 1
    MARKUP = 2


MARKS = "".join(chr(_FIRST + number) for number in range(len(MarkKind) * OF_A_KIND))


def marks_for(kinds: Iterable[MarkKind], first: int = 0) -> list[str]:
    """A mark for each, counting within its kind. Past the last, the first serves again."""
    used: Counter[MarkKind] = Counter()
    marks = []
    for kind in kinds:
        marks.append(MARKS[kind * OF_A_KIND + (first + used[kind]) % OF_A_KIND])
        used[kind] += 1
    return marks


def kind_of(span: regex.Match[str]) -> MarkKind:
    return MarkKind.MARKUP if is_markup(span) else MarkKind.NUMBER if is_numeric(span) else MarkKind.NAME


def spaced(mark: str, before: str, after: str) -> str:
    """The mark as it goes between two texts. A tag stands apart from its words, which then keep their usual pieces."""
    if mark not in MARKS[MarkKind.MARKUP * OF_A_KIND :]:
        return mark
    return (" " if before[-1:].isalnum() else "") + mark + (" " if after[:1].isalnum() else "")
