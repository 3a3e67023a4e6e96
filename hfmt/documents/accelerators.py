"""The mark before a menu's shortcut letter, as in `_Open`, `~Open` and `&Open`. A model reads the word without it."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

from hfmt.data.spans import places_in_spans
from hfmt.data.words import WORD

_MARKS = "_~&"
_BEFORE_A_WORD = regex.compile(rf"(?<![^\s(])([{_MARKS}])\p{{Lu}}\p{{Ll}}")
# A doubled mark stands for itself.
_MARKED = regex.compile(rf"(?<![{_MARKS}\w])(\p{{L}}*+)([{_MARKS}])([\p{{L}}\d]++)(?![{_MARKS}])")
_ENDING = regex.compile(r"(?r)[\s\u200b…\p{Terminal_Punctuation}]*\Z")
_LONGEST_LABEL, _SHORTEST_WORD = 120, 3


class Accelerator(NamedTuple):
    mark: str
    letter: str

    def put_in(self, text: str) -> str:
        """On the same letter, or else on the first. A script with no such letters gets it in brackets."""
        in_spans = places_in_spans(text)
        free = [at for at, letter in enumerate(text) if letter.isalnum() and at not in in_spans]
        same = [at for at in free if text[at].lower() == self.letter.lower()]
        initial = [at for at in same if not text[at - 1 : at].isalnum()]
        cased = [at for at in free[:1] if text[at].lower() != text[at].upper()]
        for at in [*initial, *same, *cased][:1]:
            return text[:at] + self.mark + text[at:]
        end = next(iter(_ENDING.finditer(text))).start()
        return f"{text[:end]}{' ' * (end - 1 in in_spans)}({self.mark}{self.letter.upper()}){text[end:]}"


class Accelerators:
    """A catalogue's own messages show which marks it uses, and which of its `two_words` are names."""

    def __init__(self, messages: Iterable[str], declared: str = "") -> None:
        text = "\n".join(messages)
        self._marks = {*_BEFORE_A_WORD.findall(text), *(mark for mark in _MARKS if mark in declared)}
        self._words = set(WORD.findall(_MARKED.sub(" ", text).lower())) if self._marks else set()

    def take_out(self, message: str) -> tuple[str, Accelerator | None]:
        if self._marks.isdisjoint(message if len(message) <= _LONGEST_LABEL else message[0]):
            return message, None
        in_spans = places_in_spans(message)
        found = [one for one in _MARKED.finditer(message) if one.start(2) not in in_spans and self._is_one(one)]
        if len(found) != 1:
            return message, None
        at = found[0].start(2)
        return message[:at] + message[at + 1 :], Accelerator(found[0][2], found[0][3][0])

    def without_strays(self, translation: str, message: str) -> str:
        """A model that trained on catalogues writes marks of its own, also in brackets."""
        marks = "".join(mark for mark in self._marks if mark not in message)
        if not marks:
            return translation
        return regex.sub(rf" ?\([{marks}]\w\)|[{marks}](?=\w)", "", translation)

    def _is_one(self, found: regex.Match[str]) -> bool:
        before, mark, after = found.groups()
        if mark not in self._marks:
            return False
        if not before or mark == "~":
            return True
        first, second = before.lower(), after.lower()
        if first + second in self._words and found.string[0].isupper():
            return True
        # Not `LC_ALL`, `R&D` or `file_name`.
        are_words = all(len(half) >= _SHORTEST_WORD and half in self._words for half in (first, second))
        return not (before + after).isupper() and not are_words
