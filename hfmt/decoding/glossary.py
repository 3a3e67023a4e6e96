"""Terms whose translation the user has fixed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import regex

from hfmt.data.text import fold_case
from hfmt.decoding.segments import UNSPACED

# Of a shorter word, a longer one is more likely another word than a form of it.
_SHORTEST_WITH_AN_ENDING, _LONGEST_ENDING = 5, 4
_KEY_LETTERS, _LONGEST_ACRONYM = 3, 5
_LETTER = r"[\p{L}\p{M}\p{N}]"
_WORD_START = regex.compile(rf"(?<!{_LETTER})\S|{UNSPACED.pattern.removeprefix('(?V1)')}", regex.V1)


@dataclass(frozen=True)
class Term:
    """Any of its translations will do, and the first is put in if the model writes none."""

    source: str
    translations: tuple[str, ...]

    @cached_property
    def pattern(self) -> regex.Pattern[str]:
        """The term itself, in any case."""
        return _whole(self.source, "")

    @cached_property
    def inflected(self) -> regex.Pattern[str]:
        may_inflect = len(self.source) >= _SHORTEST_WITH_AN_ENDING
        return _whole(self.source, rf"{_LETTER}{{0,{_LONGEST_ENDING}}}" if may_inflect else "")

    def is_used_in(self, translation: str) -> bool:
        return any(pattern.search(translation) for pattern in self._translated)

    @cached_property
    def _translated(self) -> list[regex.Pattern[str]]:
        return [_whole(text, rf"{_LETTER}*" if len(text) > _KEY_LETTERS else "") for text in self.translations]


class Glossary:
    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        translations: dict[str, dict[str, None]] = defaultdict(dict)
        sources: dict[str, str] = {}
        for source, target in pairs:
            key = source if _is_acronym(source) else fold_case(source)
            sources.setdefault(key, source)
            translations[key][target] = None
        self._by_start: dict[str, list[tuple[str, Term]]] = defaultdict(list)
        for key in sorted(sources, key=lambda key: (len(key), _is_acronym(key)), reverse=True):
            folded = fold_case(key)
            self._by_start[folded[:_KEY_LETTERS]].append((folded, Term(sources[key], tuple(translations[key]))))

    def terms_in(self, text: str) -> list[Term]:
        """From left to right, each the longest that starts there, with or without an ending."""
        found, end = [], 0
        for word in _WORD_START.finditer(text) if self._by_start else ():
            if word.start() >= end and (hit := self._longest_at(text, word.start())):
                term, end = hit
                found.append(term)
        return found

    def _longest_at(self, text: str, start: int) -> tuple[Term, int] | None:
        key = fold_case(text[start : start + _KEY_LETTERS])[:_KEY_LETTERS]
        for length in range(len(key), 0, -1):
            for folded, term in self._by_start.get(key[:length], ()):
                is_near = fold_case(text[start : start + len(term.source)]) == folded
                if is_near and (match := term.inflected.match(text, start)):
                    return term, match.end()
        return None


def _is_acronym(text: str) -> bool:
    return text.isupper() and len(text) <= _LONGEST_ACRONYM


def _whole(text: str, ending: str) -> regex.Pattern[str]:
    """In any case, except that `US` is not `us`. A script without spaces has no edges of words to respect."""
    letters = "".join("[iıIİ]" if fold_case(letter) == "i" else regex.escape(letter) for letter in text)
    letters = f"(?-i:{regex.escape(text)})" if _is_acronym(text) else letters
    before = "" if UNSPACED.match(text[0]) else f"(?<!{_LETTER})"
    after = "" if UNSPACED.match(text[-1]) else f"{ending}(?!{_LETTER})"
    return regex.compile(before + letters + after, regex.IGNORECASE)
