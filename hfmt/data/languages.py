"""What a language label means: any code (`de`, `ger`, `deu_Latn`, `zh-TW`, `sr@latin`) or name. Light to import."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import langcodes
from babel.core import get_global
from langcodes.data_dicts import MACROLANGUAGES

from hfmt.data.text import fold_case

_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]+)*")
# A POSIX locale's encoding and modifier, as in `sr_RS.UTF-8@latin`.
_POSIX_ENDING = re.compile(r"(?:\.(?:utf|iso|koi|euc|cp)[\w-]*)?(?:@(\w+))?$")
# Private use, and the codes for "undetermined", "several", "uncoded" and "no language".
_NO_ONE_LANGUAGE = re.compile(r"q[a-t][a-z]|und|mul|mis|zxx")
# The CLDR reads Serbo-Croatian as Serbian, which would cut it off from Croatian and Bosnian.
_SERBO_CROATIAN = {"sh", "hbs"}
# ISO 15924 has codes for mixtures of scripts, beside those of their parts.
_SCRIPT_PARTS = {"Kore": {"Hang"}, "Jpan": {"Hira", "Kana", "Hrkt"}, "Hani": {"Hans", "Hant"}}


@dataclass(frozen=True)
class Language:
    code: str
    """The shortest ISO code: `az` for `aze` and `azj`. A private or made-up label is its own code, folded."""
    script: str = ""
    """As named, or else as the language and region imply. Empty if unknown."""
    region: str = ""
    """As named."""
    is_known: bool = False
    states_script: bool = False
    """Whether the label chooses its script, as `sr-Latn` and `zh-TW` do."""
    variety: str = ""
    """The code before a macrolanguage's takes its place: `azj` for `azj_Latn`."""
    variant: str = ""
    """The rest of the label: `valencia` for `ca@valencia`."""

    @property
    def usual_region(self) -> str:
        return self.region or _likely(self.code, self.script)[1]

    @property
    def macrolanguage(self) -> str:
        """The code that covers this language and its kin (`sh` for `hr`), or else its own."""
        return MACROLANGUAGES.get(self.code, self.code)

    def shares_script(self, other: "Language") -> bool:
        """An unknown script may be any."""
        ours, theirs = ({script, *_SCRIPT_PARTS.get(script, ())} for script in (self.script, other.script))
        return not self.script or not other.script or bool(ours & theirs)


@lru_cache(maxsize=4096)
def parse(label: str) -> Language:
    """Never fails: a label that is no code and no name is a language of its own."""
    coded = from_code(label)
    if coded and not coded.variant:
        return coded
    named = from_name(label)
    return named[0] if named else coded or Language(fold(label), _stated_script(label), variety=fold(label))


def fold(label: str) -> str:
    """One spelling for labels that differ only in case, spacing, or `_` for `-`."""
    return fold_case(" ".join(unicodedata.normalize("NFC", label).split())).replace("_", "-")


@lru_cache(maxsize=4096)
def from_code(label: str) -> Language | None:
    """The language of a BCP 47 tag, an ISO 639 code, or a POSIX locale."""
    folded = fold(label)
    ending = _POSIX_ENDING.search(folded)
    assert ending is not None
    subtags, modifier = folded[: ending.start()].split("-"), ending[1] or ""
    if not _CODE.fullmatch("-".join(subtags)) or _NO_ONE_LANGUAGE.fullmatch(subtags[0]):
        return None
    # Language, extended language, script and region: what follows them is the variant.
    for length in range(min(4, len(subtags)), 0, -1):
        if tag := _valid_tag("-".join(subtags[:length])):
            script = _script_named(modifier)
            rest = [*subtags[length:], *([] if script else [modifier])]
            return _complete(tag, script, "-".join(filter(None, rest)))
    return None


@lru_cache(maxsize=4096)
def from_name(name: str) -> tuple[Language, ...]:
    """Every language that has this name, in any language, the likeliest first: `Inglés`, `Serbian (Latin)`."""
    if found := _named(name):
        return found
    qualified = re.fullmatch(r"([^(,]+)[(,]([^()]+)\)?", name.strip())
    if not qualified:
        return ()
    qualifiers = qualified[2].split(",")
    script = next(filter(None, map(_script_named, qualifiers)), "")
    region = next(filter(None, map(_region_named, qualifiers)), "")
    if not script and not region:
        return ()
    tags = (langcodes.Language.make(found.variety, territory=region or None) for found in _named(qualified[1]))
    return tuple(_complete(tag, script) for tag in tags)


def _valid_tag(text: str) -> langcodes.Language | None:
    try:
        tag = langcodes.Language.get(text, normalize=text.partition("-")[0] not in _SERBO_CROATIAN)
    except ValueError:
        return None
    is_plain = tag.language and not (tag.extlangs or tag.variants or tag.extensions or tag.private)
    return tag if is_plain and tag.is_valid() else None


def _complete(tag: langcodes.Language, script: str = "", variant: str = "") -> Language:
    variety = "sh" if tag.language in _SERBO_CROATIAN else str(tag.language)
    preferred = str(tag.prefer_macrolanguage().language)
    code = min(variety, preferred, key=len)
    region, script = tag.territory or "", script or tag.script or ""
    usual = _likely(variety)[0] or _likely(preferred)[0]
    local = _likely(preferred, region)[0] if region else usual
    states_script = bool(script) or local != usual
    return Language(code, script or local, region, True, states_script, variety, variant)


def _likely(code: str, subtag: str = "") -> tuple[str, str]:
    """The script and region that the CLDR expects."""
    likely: Any = get_global("likely_subtags")
    _, script, region = (likely.get(f"{code}_{subtag}") or likely.get(code) or "__").split("_")
    return script, region


def _stated_script(label: str) -> str:
    """A private language may still be written in a known script, as `qaa-Latn` is."""
    second = "".join(fold(label).split("-")[1:2])
    tag = _valid_tag(f"qaa-{second}")
    return (tag and tag.script) or ""


def _named(name: str) -> tuple[Language, ...]:
    found = filter(None, map(from_code, _codes_named("language", name)))
    return tuple(dict.fromkeys(found))


def _script_named(name: str) -> str:
    return next(iter(_codes_named("script", name)), "")


def _region_named(name: str) -> str:
    if re.fullmatch("[A-Z]{2}", name.strip()) and (tag := _valid_tag(f"qaa-{name.strip()}")):
        return tag.territory or ""
    return next(iter(_codes_named("territory", name)), "")


def _codes_named(category: str, name: str) -> list[str]:
    """Whole names only: langcodes' own `find` takes any word that begins like one, and gives a single answer."""
    if not name.strip():
        return []
    from language_data.names import normalize_name

    spaced = " ".join(unicodedata.normalize("NFC", name).replace("_", " ").split())
    bare = "".join(letter for letter in unicodedata.normalize("NFD", spaced) if not unicodedata.combining(letter))
    # Case folding knows nothing of Turkic İ and I.
    spellings = dict.fromkeys(map(normalize_name, (spaced, spaced.replace("I", "ı").replace("İ", "i"), bare)))
    return [code.decode() for key in spellings for names in _name_tables(category) for code in names.get(key, ())]


@cache
def _name_tables(category: str) -> list[Any]:
    """English names, then those that mean the same everywhere, then each language's own."""
    from language_data.names import load_trie
    from language_data.util import data_filename

    paths = Path(data_filename("trie")).glob(f"*/name_to_{category}.marisa")
    ordered = sorted(paths, key=lambda path: (path.parent.name != "en", path.parent.name != "und", path))
    return [load_trie(str(path)) for path in ordered]
