"""The headings of a review sheet, and how its cells hold any text through a spreadsheet's opening and saving."""

import re
from enum import StrEnum

from hfmt.data.direction import Direction

APPROVED = "*"
CUT = "⟦…⟧"
# Excel's limit, in UTF-16 code units.
MAX_CELL_UNITS = 32_767

_GUARD = "'"
_UNIT_BYTES = 2
# What XML or a text file cannot hold, what XLSX would take for its own markup, and the bracket of these codes.
_UNSAFE = r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufeff\ufffe\uffff⟦]|_(?=x[0-9A-Fa-f]{4})|\A<(?=r>)"
_UNSAFE_IN_XLSX = re.compile(_UNSAFE)
# Where Excel expects semicolons, it starts a cell after each, and after a line break, whatever the quotes.
_UNSAFE_IN_CSV = re.compile(rf'{_UNSAFE}|(?<=[;\n])(?="*[=+@-]).')
_CODE = re.compile(r"⟦U\+(?!D[89A-F])([0-9A-F]{4})⟧")
_FORMULA_OR_TRUTH = re.compile(r"[\s=+@#-]|(true|false)\s*\Z", re.IGNORECASE)
# A date has at most one, its month, beside AM or PM.
_WORD = re.compile(r"(?<![^\W\d_])(?![ap]m\b)[^\W\d_]+", re.IGNORECASE)


class Column(StrEnum):
    LINE = "line"
    SOURCE = "source"
    TRANSLATION = "machine translation"
    CONFIDENCE = "confidence"
    FLAGS = "flags"
    CORRECTION = "correction"


def headings(direction: Direction) -> list[str]:
    labels = {
        Column.SOURCE: direction.source,
        Column.TRANSLATION: direction.target,
        Column.CORRECTION: direction.target,
    }
    return [f"{column} ({labels[column]})" if column in labels else column.value for column in Column]


def xlsx_cell(text: str) -> str:
    """A workbook's cell has a type, so it needs a guard only to keep an apostrophe that looks like one."""
    coded = _UNSAFE_IN_XLSX.sub(_code_of, text)
    return _fitted(_GUARD + coded if is_guarded(coded) else coded)


def csv_cell(text: str) -> str:
    coded = _UNSAFE_IN_CSV.sub(_code_of, text)
    return _fitted(_GUARD + coded if _would_be_retyped(coded) else coded)


def cell_text(cell: str) -> str:
    """The text of a cell of either format, since a sheet may come back in the other."""
    return without_codes(cell.removeprefix(_GUARD) if is_guarded(cell) else cell)


def without_codes(cell: str) -> str:
    return _CODE.sub(lambda code: chr(int(code[1], 16)), cell)


def is_guarded(cell: str) -> bool:
    return cell.startswith(_GUARD) and _would_be_retyped(cell)


def _would_be_retyped(text: str) -> bool:
    """As a formula, a truth value, or a number or date such as 007, 1e5 and 5 May. Guards before it do not count."""
    text = text.lstrip(_GUARD)
    return bool(_FORMULA_OR_TRUTH.match(text)) or (any(map(str.isdigit, text)) and len(_WORD.findall(text)) <= 1)


def _code_of(character: re.Match[str]) -> str:
    return f"⟦U+{ord(character[0]):04X}⟧"


def _fitted(cell: str) -> str:
    units = cell.encode("utf-16-le")
    if len(units) <= MAX_CELL_UNITS * _UNIT_BYTES:
        return cell
    return units[: (MAX_CELL_UNITS - len(CUT)) * _UNIT_BYTES].decode("utf-16-le", errors="ignore") + CUT
