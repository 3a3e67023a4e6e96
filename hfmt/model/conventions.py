"""How each of a model's languages is written, as its training text showed.

Words are held as hashes, and a capitalised one only if it was frequent, so no rare name leaves with the model.
"""

import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from hfmt.data.languages import parse
from hfmt.data.numbers import NumberStyle
from hfmt.data.text import fold_case
from hfmt.files import write_json
from hfmt.model.folder import damaged, read_record

FORMAT = 1
FILE = "conventions.json"
_DOTLESS_IN_UNICODE = ("az", "tr")
STEM_LETTERS, _SHORTEST_NAME_WITH_AN_ENDING = 5, 4


@dataclass(frozen=True)
class Conventions:
    """`words` are the forms that the model can translate, and `stems` the starts of all ordinary words that it saw."""

    words: frozenset[int] = frozenset()
    stems: frozenset[int] = frozenset()
    capitals_mean_names: bool = True
    # Whether i and ı are two letters, with the capitals İ and I.
    has_dotless_i: bool = False
    starts_with_capital: bool = False
    final_stop: str = ""
    numbers: NumberStyle = field(default_factory=NumberStyle)
    # How it spells the letters of names from another script, by `letter_contexts`.
    spellings: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_label(cls, lang: str) -> Self:
        """For a model that has learnt none: only what Unicode's special casing says."""
        return cls(has_dotless_i=parse(lang).code in _DOTLESS_IN_UNICODE)

    def knows(self, word: str) -> bool:
        return word_hash(word) in self.words

    def knows_with_ending(self, word: str) -> bool:
        return any(self.knows(word[:end]) for end in range(_SHORTEST_NAME_WITH_AN_ENDING, len(word)))

    def knows_stem(self, word: str) -> bool:
        return stem_hash(word) in self.stems

    def lower(self, text: str) -> str:
        return (text.replace("I", "ı") if self.has_dotless_i else text).replace("İ", "i").lower()

    def upper(self, text: str) -> str:
        return (text.replace("i", "İ") if self.has_dotless_i else text).upper()

    def capitalised(self, text: str) -> str:
        return self.upper(text[:1]) + text[1:]

    def spelt(self, name: str) -> str:
        """A word in this language's script, if it is known how. An acronym stays as it is."""
        small = name.lower()
        if not (self.spellings and name.istitle() and all(letter in self.spellings for letter in small)):
            return name
        known = ([one for one in letter_contexts(small, at) if one in self.spellings] for at in range(len(small)))
        return self.capitalised("".join(self.spellings[contexts[0]] for contexts in known)) or name

    def following(self, earlier: Self) -> Self:
        """For a model that went on from another, and still knows that one's words."""
        numbers = {name: mark or getattr(earlier.numbers, name) for name, mark in asdict(self.numbers).items()}
        words, stems, spellings = (
            self.words | earlier.words,
            self.stems | earlier.stems,
            {**earlier.spellings, **self.spellings},
        )
        return replace(self, words=words, stems=stems, numbers=NumberStyle(**numbers), spellings=spellings)


def letter_contexts(word: str, place: int) -> list[str]:
    """A letter before the next one, as `s>h`, after the last one, as `h<s`, and alone. A word's start is a space.

    Its end is no context: what happens there in training is mostly inflection.
    """
    letter, before = word[place], f" {word}"[place]
    return [*(f"{letter}>{after}" for after in word[place + 1 : place + 2]), f"{letter}<{before}", letter]


def word_hash(word: str) -> int:
    return zlib.crc32(word.encode())


def stem_hash(word: str) -> int:
    return word_hash(fold_case(word)[:STEM_LETTERS])


def load_conventions(folder: Path) -> dict[str, Conventions]:
    """By language. A model may have none."""
    if not (folder / FILE).exists():
        return {}
    try:
        return {lang: _from_record(record) for lang, record in read_record(folder / FILE, FORMAT)["languages"].items()}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder / FILE) from error


def save_conventions(folder: Path, by_language: Mapping[str, Conventions]) -> None:
    records = {
        lang: asdict(own) | {"words": _packed(own.words), "stems": _packed(own.stems)}
        for lang, own in sorted(by_language.items())
    }
    write_json(folder / FILE, {"format": FORMAT, "languages": records})


def _packed(hashes: frozenset[int]) -> str:
    return " ".join(f"{value:x}" for value in sorted(hashes))


def _from_record(record: dict[str, Any]) -> Conventions:
    sets: dict[str, Any] = {
        name: frozenset(int(value, 16) for value in record[name].split()) for name in ("words", "stems")
    }
    numbers: dict[str, Any] = {"numbers": NumberStyle(**record["numbers"])}
    return Conventions(**record | sets | numbers)
