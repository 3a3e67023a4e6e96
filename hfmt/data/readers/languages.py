"""Telling that `EN`, `en-US`, `eng` and `English` all mean the language labelled `en`."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import PurePath
from typing import Any

from hfmt.data.text import fold_case, normalize

_MAX_HEADING_WORDS = 4
_HEADING_WORDS = {"text", "sentence", "segment", "source", "target", "original", "translation"}
_CODE = re.compile(r"([a-z]{2,3})(?:-(?:[a-z]{2}|[a-z]{4}|\d{3}))*(?:-x-.+)?")


def simplify(name: str) -> str:
    return fold_case(normalize(name)).replace("_", "-")


def best_matches(names: Sequence[str], lang: str) -> list[int]:
    """The positions of the names that fit the language best; none if no name fits."""
    exact = [position for position, name in enumerate(names) if simplify(name) == simplify(lang)]
    if exact:
        return exact
    fits = [_fit(name, lang) for name in names]
    return [position for position, fit in enumerate(fits) if fit and fit == max(fits)]


def which_language(name: str, languages: Sequence[str]) -> int | None:
    """The position of the one language that `name` stands for."""
    if name in languages:
        return languages.index(name)
    fits = [3 if simplify(name) == simplify(lang) else _fit(name, lang) for lang in languages]
    return fits.index(max(fits)) if max(fits) and fits.count(max(fits)) == 1 else None


def named_in_reverse(file_name: str, languages: Sequence[str]) -> bool | None:
    """Whether a name such as `news.en-az.tsv` puts the second language first. None if it gives no order."""
    words = re.findall(r"[^\W\d_]+", PurePath(file_name).name)
    order = [side for word in words if (side := which_language(word, languages)) is not None]
    return order == [1, 0] if order in ([0, 1], [1, 0]) else None


@cache
def locale_of(lang: str) -> Any:
    """What the Unicode CLDR knows of the language, as a babel Locale, or None."""
    from babel import Locale, UnknownLocaleError

    for code in (lang.replace("-", "_"), _base_code(simplify(lang))):
        try:
            return Locale.parse(code)
        except (ValueError, UnknownLocaleError):
            continue
    return None


@lru_cache(maxsize=4096)
def _fit(name: str, lang: str) -> int:
    """2 for another code or a name of the language, 1 for a heading that mentions one, as `text_en` does."""
    name, lang = simplify(name), simplify(lang)
    words = re.findall(r"[^\W\d_]+", name)
    if not 0 < len(words) <= _MAX_HEADING_WORDS or name[-1] in ".?!":
        return 0
    code = _base_code(lang)
    if _base_code(name) == code or name in _names(code):
        return 2
    # A code is often a word too (is, no, en), so in a phrase it counts only beside what headings say.
    is_heading = " " not in name or "(" in name or len(set(words) - _HEADING_WORDS) == 1
    return int(any(word in _names(code) or (is_heading and _base_code(word) == code) for word in words))


def _base_code(label: str) -> str:
    """`az` for `az-latn-az`, `aze` and `azj-latn`. A label that is no code, or a private one, stays whole."""
    from babel.core import get_global

    code = _CODE.fullmatch(label)
    if not code or "qaa" <= code[1] <= "qtz":
        return label
    aliases: Any = get_global("language_aliases")
    return aliases.get(code[1], code[1]).split("_")[0]


@cache
def _names(code: str) -> set[str]:
    """The language's name in English and in itself."""
    locales = (locale for locale in (locale_of("en"), locale_of(code)) if locale is not None)
    return {simplify(locale.languages[code]) for locale in locales if code in locale.languages}
