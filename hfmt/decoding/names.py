"""Finding what a model cannot be trusted to write: numbers, and the names and other words that it does not know."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from hfmt.data.numbers import QUANTITY_PATTERN
from hfmt.data.words import CODE_PATTERN, WORD, WORD_PATTERN, has_capital, leads_a_sentence
from hfmt.model.conventions import Conventions
from hfmt.model.marks import MarkKind

_ITEM = regex.compile(rf"(?P<code>{CODE_PATTERN})|(?P<number>{QUANTITY_PATTERN})|{WORD_PATTERN}")
_WITHIN_A_NAME = {" ", "-", "\u00a0"}
_SHORTEST_UNKNOWN_WORD, _LONGEST_ENDING = 2, 3
_TAKES_AN_ENDING = regex.compile(r"[\d\p{Co}'’-]")


class Stretch(NamedTuple):
    start: int
    end: int
    kind: MarkKind


def names_and_numbers(text: str, conventions: Conventions) -> list[Stretch]:
    items = list(_ITEM.finditer(text))
    is_name = [_is_name(item, conventions) for item in items]
    # An ordinary word with a capital belongs to the name beside it, as in Gordon Brown.
    for order in (range(1, len(items)), range(len(items) - 2, -1, -1)):
        for index in order:
            beside = index - order.step
            if (
                is_name[beside]
                and has_capital(items[beside][0])
                and not is_name[index]
                and _may_extend(items[index], items[beside], conventions)
            ):
                is_name[index] = True
    stretches: list[Stretch] = []
    for item, names in zip(items, is_name, strict=True):
        last = stretches[-1] if stretches else None
        if names and last and last.kind is MarkKind.NAME and text[last.end : item.start()] in _WITHIN_A_NAME:
            stretches[-1] = last._replace(end=item.end())
        elif names or item["number"]:
            stretches.append(Stretch(item.start(), item.end(), MarkKind.NAME if names else MarkKind.NUMBER))
    return stretches


def with_usual_capitals(text: str, conventions: Conventions) -> str:
    """An ordinary word loses a capital that the model never saw on it, as `Save` does in `Click Save`."""

    def usual(word: regex.Match[str]) -> str:
        if not has_capital(word[0]) or conventions.knows(word[0]) or not conventions.knows(conventions.lower(word[0])):
            return word[0]
        small = conventions.lower(word[0])
        return conventions.capitalised(small) if leads_a_sentence(text, word.start()) else small

    return WORD.sub(usual, text)


def unknown_words(text: str, conventions: Conventions) -> Iterator[str]:
    """Those whose very start the training text lacked, less what is plainly a name."""
    for word in WORD.finditer(text) if conventions.stems else ():
        is_plain_name = (
            has_capital(word[0]) and conventions.capitals_mean_names and not leads_a_sentence(text, word.start())
        )
        if not is_plain_name and _is_unknown(word[0], conventions):
            yield word[0]


def _is_unknown(word: str, conventions: Conventions) -> bool:
    is_known = conventions.knows_stem(word) or conventions.knows(word) or conventions.knows_with_ending(word)
    return len(word) >= _SHORTEST_UNKNOWN_WORD and not is_known


def _is_name(item: regex.Match[str], conventions: Conventions) -> bool:
    word = item[0]
    if item["number"]:
        return False
    if item["code"]:
        return True
    if not conventions.stems or conventions.knows(word):
        return False
    if not has_capital(word):
        is_ending = (
            len(word) <= _LONGEST_ENDING and item.start() and _TAKES_AN_ENDING.match(item.string, item.start() - 1)
        )
        return not is_ending and _is_unknown(word, conventions)
    if conventions.knows(conventions.lower(word)) or conventions.knows_with_ending(word):
        return False
    capital_tells = conventions.capitals_mean_names and not leads_a_sentence(item.string, item.start())
    return capital_tells or not conventions.knows_stem(word)


def _may_extend(item: regex.Match[str], name: regex.Match[str], conventions: Conventions) -> bool:
    gap = item.string[min(item.end(), name.end()) : max(item.start(), name.start())]
    if gap not in _WITHIN_A_NAME or item["number"] or not has_capital(item[0]) or conventions.knows(item[0]):
        return False
    is_ordinary_start = leads_a_sentence(item.string, item.start()) and conventions.knows(conventions.lower(item[0]))
    return conventions.capitals_mean_names and bool(conventions.stems) and not is_ordinary_start
