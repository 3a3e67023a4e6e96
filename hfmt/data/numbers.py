"""Numbers in text, and the ways in which languages write them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import regex

_GROUP_MARKS, _DECIMAL_MARKS = ",.'’ \u00a0\u202f\u066c", ",.\u066b"
_SIGN = r"(?:(?<![\p{L}\p{N}%)\p{Pd}])[-−+])?"
# A date, a time or a range is one number, and keeps its marks.
_DIGITS = r"(?:\d{1,3}(?:[ '’\u00a0\u202f]\d{3})+(?!\d)|\d+)(?:[.,:/\u066b\u066c–-]\d+)*"
NUMBER = regex.compile(_SIGN + _DIGITS)
# Symbols that all languages share. One letter after a space could as well be a word.
_UNITS = r"(?:[kmµcdn](?:m|g|[lL])|ms|[kMGT]i?B|[kMG]?Hz|[kM]Wh?|px|°[CF]?)[²³]?(?:/[hs])?"
_ENDING = rf"[ \u00a0\u202f]?(?:[%‰\p{{Sc}}](?!\d)|{_UNITS}(?!\p{{L}}))|[mg][²³]?(?!\p{{L}})"
# A number with all that is part of its value.
QUANTITY_PATTERN = (
    rf"(?:(?<![^\s(])[<>≤≥±~≈] ?)?{_SIGN}[\p{{Sc}}%]?"
    rf"(?:(?:(?<![\p{{L}}\p{{N}}.])\.)?{_DIGITS}(?:[eE][-+]?\d++(?!\p{{L}}))?\p{{No}}*|\p{{No}}+)(?:{_ENDING})?"
)
_GROUPED = regex.compile(rf"[-−+]?(?!0)\d{{1,3}}(?P<group>[{_GROUP_MARKS}])\d{{3}}(?:(?P=group)\d{{3}})*")
_DECIMAL = regex.compile(rf"(?P<whole>.*\d)(?P<decimal>[{_DECIMAL_MARKS}])(?P<fraction>\d+)")
_PLAIN = regex.compile(r"[-−+]?\d+")
_DIGIT = regex.compile(r"\d")
# A habit is taken as the language's if it was seen this often, and in this share of the cases.
_FEWEST_SIGHTINGS, _LEAST_SHARE = 4, 0.6


@dataclass(frozen=True)
class NumberStyle:
    """The marks between groups of three digits and before a fraction, and the digit 0. Empty where it is not known."""

    group: str = ""
    decimal: str = ""
    zero: str = ""

    @classmethod
    def learn(cls, numbers: Iterable[str]) -> Self:
        groups: Counter[str] = Counter()
        decimals: Counter[str] = Counter()
        zeros: Counter[str] = Counter()
        for number in numbers:
            if grouped := _GROUPED.fullmatch(number):
                groups[grouped["group"]] += 1
            elif (split := _DECIMAL.fullmatch(number)) and _PLAIN.fullmatch(split["whole"]):
                decimals[split["decimal"]] += 1
            zeros[chr(ord(number[-1]) - unicodedata.decimal(number[-1], 0))] += 1
        group, decimal, zero = map(_habit, (groups, decimals, zeros))
        # One mark for both would leave the value in doubt.
        return cls(zero=zero) if group == decimal else cls(group, decimal, zero)

    def rewritten(self, number: str, source: "NumberStyle") -> str:
        """A number of the source language as this one writes it. One whose reading is not certain keeps its marks."""
        whole, decimal, fraction = number, "", ""
        if (split := _DECIMAL.fullmatch(number)) and split["decimal"] == source.decimal:
            whole, decimal, fraction = split["whole"], self.decimal or source.decimal, split["fraction"]
        grouped = _GROUPED.fullmatch(whole)
        if grouped and grouped["group"] == source.group:
            group = self.group or source.group
            # Without a mark of its own, the source's must not read as a decimal point.
            number = whole.replace(source.group, "" if group in (self.decimal, decimal) else group) + decimal + fraction
        elif _PLAIN.fullmatch(whole):
            number = whole + decimal + fraction
        if not self.zero:
            return number
        return _DIGIT.sub(lambda digit: chr(ord(self.zero) + unicodedata.decimal(digit[0], 0)), number)


def signs_of(quantity: str) -> str:
    return "".join(NUMBER.sub("", quantity).split())


def digits_of(number: str) -> str:
    """What stays the same however a number is written."""
    return "".join(str(unicodedata.decimal(digit, 0)) for digit in _DIGIT.findall(number))


def value_of(number: str) -> str:
    return ("-" if number.startswith(("-", "−")) else "") + digits_of(number)


def _habit(counts: Counter[str]) -> str:
    ((commonest, count),) = counts.most_common(1) or [("", 0)]
    return commonest if count >= max(_FEWEST_SIGHTINGS, _LEAST_SHARE * counts.total()) else ""
