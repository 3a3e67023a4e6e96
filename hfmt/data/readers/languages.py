"""Telling that `EN`, `en-US`, `eng`, `English` and `Inglés` in a file all mean the language labelled `en`."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple

import regex

from hfmt.data.languages import Language, fold, from_code, from_name, parse

_MAX_HEADING_WORDS = 4
_HEADING_WORDS = {"text", "sentence", "segment", "source", "target", "original", "translation"}
_WORD = regex.compile(r"[\p{L}\p{M}]+")
# Some language somewhere has almost any shorter word for the name of another.
_SHORTEST_NAME = 4
_LONGEST_ENDING = 3


class _Kind(IntEnum):
    NONE = 0
    MENTION = 1  # as in `text_en`
    KIN = 2  # as `no` is to `nb`
    CODE_OR_NAME = 3
    SAME_LABEL = 4


class _Fit(NamedTuple):
    """Greater is better."""

    kind: _Kind
    same_script: bool = False
    same_variant: bool = False
    same_region: bool = False
    no_other_region: bool = False
    same_variety: bool = False


_NO_FIT = _Fit(_Kind.NONE)


def best_matches(names: Sequence[str], lang: str) -> list[int]:
    """The positions of the names that fit the language best; none if no name fits.

    Among equals, the language's usual region comes first.
    """
    best = _best([_fit(name, lang) for name in names])
    return sorted(best, key=lambda position: parse(names[position]).usual_region != parse(lang).usual_region)


def which_language(name: str, languages: Sequence[str]) -> int | None:
    """The position of the one language that `name` stands for."""
    if name in languages:
        return languages.index(name)
    best = _best([_fit(name, lang) for lang in languages])
    return best[0] if len(best) == 1 else None


def named_in_reverse(file_name: str, languages: Sequence[str]) -> bool | None:
    """Whether a name such as `news.en-az.tsv` puts the second language first. None if it gives no order."""
    words = _WORD.findall(PurePath(file_name).name)
    order = [side for word in words if (side := which_language(word, languages)) is not None]
    return order == [1, 0] if order in ([0, 1], [1, 0]) else None


@cache
def locale_of(lang: str) -> Any:
    """What the Unicode CLDR knows of the language, as a babel Locale, or None."""
    from babel import Locale, UnknownLocaleError

    language = parse(lang)
    for code in (f"{language.code}_{language.script}", language.code) if language.is_known else ():
        try:
            return Locale.parse(code)
        except (ValueError, UnknownLocaleError):
            continue
    return None


def _best(fits: list[_Fit]) -> list[int]:
    best = max(fits, default=_NO_FIT)
    return [position for position, fit in enumerate(fits) if fit == best != _NO_FIT]


@lru_cache(maxsize=4096)
def _fit(name: str, lang: str) -> _Fit:
    if fold(name) == fold(lang):
        return _Fit(_Kind.SAME_LABEL)
    name, wanted = name.strip(), parse(lang)
    words = _WORD.findall(name)
    if not 0 < len(words) <= _MAX_HEADING_WORDS or name[-1] in ".?!":
        return _NO_FIT
    coded = from_code(name)
    if coded and not coded.variant:
        return _compare(coded, wanted, is_code=True)
    if named := from_name(name):
        return max(_compare(found, wanted, is_code=False) for found in named)
    if coded and _kinship(coded, wanted):
        return _compare(coded, wanted, is_code=True)
    return _mention(name, words, wanted)


def _mention(name: str, words: list[str], wanted: Language) -> _Fit:
    # A code is often a word too (is, no, en), so in a phrase it counts only beside what headings say.
    is_heading = " " not in name or "(" in name or len(set(map(fold, words)) - _HEADING_WORDS) == 1
    # The longest label in the phrase speaks for it: `text_sr_Latn` is not plain `sr`.
    for length in range(len(words), 0, -1):
        phrases = ["-".join(words[start : start + length]) for start in range(len(words) - length + 1)]
        if is_heading and not wanted.is_known and wanted.code in map(fold, phrases):
            return _Fit(_Kind.MENTION)
        codes = [found for found in map(from_code, phrases) if is_heading and found and not found.variant]
        names = [found for phrase in phrases if _may_be_a_name(phrase, is_heading) for found in from_name(phrase)]
        fits = [_compare(found, wanted, found in codes) for found in codes + names if found.code == wanted.code]
        if fits:
            return max(fits)._replace(kind=_Kind.MENTION) if max(fits).kind else _NO_FIT
    return _Fit(_Kind.MENTION) if len(words) == 1 and _is_name_with_ending(name, wanted) else _NO_FIT


def _is_name_with_ending(word: str, wanted: Language) -> bool:
    """The CLDR lists `ingilis`, where people write `İngiliscə`."""
    stems = (word[:-ending] for ending in range(1, _LONGEST_ENDING + 1) if len(word) - ending >= _SHORTEST_NAME)
    return any(found.code == wanted.code for stem in stems for found in from_name(stem))


def _may_be_a_name(phrase: str, is_heading: bool) -> bool:
    return is_heading or len(phrase) >= _SHORTEST_NAME or not re.fullmatch("[A-Za-z]+", phrase)


def _kinship(found: Language, wanted: Language) -> _Kind:
    if found.code == wanted.code:
        return _Kind.CODE_OR_NAME
    # Not `arz` for `ar`: only where ISO 639-1 has two codes for what files treat as one language.
    are_short = len(found.code) == len(wanted.code) == 2
    one_covers_other = found.code == wanted.macrolanguage or wanted.code == found.macrolanguage
    return _Kind.KIN if are_short and one_covers_other else _Kind.NONE


def _compare(found: Language, wanted: Language, is_code: bool) -> _Fit:
    kind, same_script = _kinship(found, wanted), found.shares_script(wanted)
    if not kind:
        return _NO_FIT
    # A name such as Serbian implies no script.
    if not same_script and (is_code or found.states_script) and _is_script_sure(found) and _is_script_sure(wanted):
        return _NO_FIT
    return _Fit(
        kind,
        same_script,
        same_variant=found.variant == wanted.variant,
        same_region=found.region == wanted.region,
        no_other_region=not (found.region and wanted.region),
        same_variety=found.variety == wanted.variety,
    )


def _is_script_sure(language: Language) -> bool:
    """For a language that has no locale in the CLDR, such as `crh`, the implied script is little more than a guess."""
    return language.states_script or locale_of(language.code) is not None
