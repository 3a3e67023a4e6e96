"""Giving a model a sentence as its training text was written, and giving the translation the sentence's own manner."""

from typing import NamedTuple

import regex

from hfmt.data.words import WORD, has_capital, leads_a_sentence
from hfmt.model.conventions import Conventions

# Fewer may be an acronym or a name.
_FEWEST_CAPITALS, _FEWEST_TITLE_WORDS = 4, 3
# Title case leaves shorter words as they are.
_SHORTEST_TITLE_WORD = 4
_ENDS_WITH_A_WORD = regex.compile(r"(?r)[\p{L}\p{M}\p{N}\p{Co}]\Z")
_FINAL_STOP = regex.compile(r"(?r)(?<!\p{Sentence_Terminal})\s?(?![?!؟？！])\p{Sentence_Terminal}\Z")
_FIRST_LETTER = regex.compile(r"[^\p{L}\p{N}\p{Co}]*(\p{L})")


class Manner(NamedTuple):
    """How a sentence differed from what the model expects."""

    is_in_capitals: bool = False
    starts_small: bool = False
    lacks_stop: bool = False


def plain(text: str, conventions: Conventions, *, is_start: bool, is_end: bool) -> tuple[str, Manner]:
    """`is_start` and `is_end` are false where a long sentence was cut."""
    words = WORD.findall(text)
    is_in_capitals = _is_in_capitals(words, conventions)
    if is_in_capitals or _is_title(words, conventions):
        text = WORD.sub(lambda word: _usual_form(word, conventions), text)
    first = _FIRST_LETTER.match(text)
    starts_small = bool(is_start and conventions.starts_with_capital and first and not has_capital(first[1]))
    if starts_small and first:
        text = text[: first.start(1)] + conventions.capitalised(text[first.start(1) :])
    lacks_stop = bool(is_end and conventions.final_stop and _ENDS_WITH_A_WORD.search(text))
    return text + conventions.final_stop if lacks_stop else text, Manner(is_in_capitals, starts_small, lacks_stop)


def in_manner(translation: str, manner: Manner, conventions: Conventions) -> str:
    """Before names are put back, since they keep their own case."""
    if manner.lacks_stop:
        translation = _FINAL_STOP.sub("", translation)
    if manner.is_in_capitals:
        return conventions.upper(translation)
    if manner.starts_small and (first := _FIRST_LETTER.match(translation)):
        word = WORD.match(translation, first.start(1))
        if word and (conventions.knows(conventions.lower(word[0])) or not conventions.knows(word[0])):
            return translation[: first.start(1)] + conventions.lower(first[1]) + translation[first.end(1) :]
    return translation


def _is_in_capitals(words: list[str], conventions: Conventions) -> bool:
    letters = "".join(words)
    if not letters.isupper():
        return False
    if conventions.stems:
        return any(len(word) > 1 and conventions.knows_stem(word) and not conventions.knows(word) for word in words)
    return sum(map(str.isupper, letters)) >= _FEWEST_CAPITALS


def _is_title(words: list[str], conventions: Conventions) -> bool:
    long = [word for word in words if len(word) >= _SHORTEST_TITLE_WORD]
    if len(long) < _FEWEST_TITLE_WORDS or not all(word[0].isupper() for word in long):
        return False
    # A list of names has capitals too.
    return 2 * sum(conventions.knows(conventions.lower(word)) for word in long) >= len(long)


def _usual_form(word: regex.Match[str], conventions: Conventions) -> str:
    """An unknown word keeps a capital, and is then taken for a name."""
    small = conventions.lower(word[0])
    titled = conventions.capitalised(small)
    if leads_a_sentence(word.string, word.start()):
        return word[0] if conventions.knows(word[0]) else titled
    if known := next((form for form in (small, titled, word[0]) if conventions.knows(form)), None):
        return known
    return small if not conventions.stems or conventions.knows_stem(small) else titled
