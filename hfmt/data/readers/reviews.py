"""A filled review sheet, as pairs of source and correction."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import regex

from hfmt.data.readers.formula_errors import FORMULA_ERRORS
from hfmt.data.readers.languages import which_language
from hfmt.data.readers.request import NothingWantedError, Request, batches_of_rows
from hfmt.data.readers.review_cells import APPROVED, CUT, Column, cell_text, is_guarded, without_codes
from hfmt.errors import HfmtError

NO_CORRECTION = "with no correction"
REMARK = "with a remark for a correction"
CUT_SHORT = "cut to fit a cell"

_HEADING = re.compile(rf"({'|'.join(Column)})\s*(?:\(\s*([^()\s]+)\s*\))?", re.IGNORECASE | re.ASCII)
_TELLING_HEADING = rf"(?i)^\s*({Column.TRANSLATION}|{Column.CORRECTION})\s*\("
_COLUMNS_OF_TEXT = (Column.SOURCE, Column.TRANSLATION, Column.CORRECTION)
# A failed formula, or one that stayed text since the column is formatted so.
_FORMULA = regex.compile(rf"{FORMULA_ERRORS}|=\$?[A-Za-z]\$?\d+")
_VERDICTS = {"ok", "okay", "x", "yes", "no", "good", "fine", "correct", "wrong"}
# A longer source is not translated by one of those words.
_SHORT_SOURCE_CHARACTERS = 15


class Corrected(list[pa.Array]):
    """A batch from a review sheet, whose sources are in `source_lang`."""

    def __init__(self, sides: Iterable[pa.Array], source_lang: str) -> None:
        super().__init__(sides)
        self.source_lang = source_lang


class Heading(NamedTuple):
    position: int
    label: str


class Header(NamedTuple):
    row: int
    width: int
    columns: dict[Column, list[Heading]]


def find_review_header(rows: pa.ListArray) -> Header | None:
    """In any of these rows, since sorting may have moved it."""
    is_telling = pc.match_substring_regex(rows.flatten(), _TELLING_HEADING)
    if not is_telling.true_count:
        return None
    for number in pc.list_parent_indices(rows).filter(is_telling).to_pylist():
        row = rows[number].as_py()
        columns: dict[Column, list[Heading]] = defaultdict(list)
        for position, cell in enumerate(row):
            if found := _HEADING.fullmatch(cell.strip()):
                column, label = Column(found[1].casefold()), found[2] or ""
                if label or column not in _COLUMNS_OF_TEXT:
                    columns[column].append(Heading(position, label))
        if len(columns) > 1:
            return Header(number, len(row), dict(columns))
    return None


def read_review(chunks: Iterable[pa.ListArray], header: Header, request: Request) -> Iterator[Corrected]:
    """`chunks` are the rows without the header."""
    source, correction = (_only_heading(header, column, request) for column in (Column.SOURCE, Column.CORRECTION))
    sides = _wanted_sides((source.label, correction.label), request)
    if request.columns:
        request.warn("is a review sheet, so its sources and corrections were read, whatever columns were named.")
    # Of two such columns, neither is surely the one that was approved.
    translations = header.columns.get(Column.TRANSLATION, [])
    positions = source.position, translations[0].position if len(translations) == 1 else None, correction.position
    rows = (dict(enumerate(row)) for chunk in chunks for row in chunk.to_pylist() if any(map(str.strip, row)))
    cells = (["" if at is None else row.get(at, "") for at in positions] for row in rows)
    source_lang = request.languages[sides.index(0)] if 0 in sides else source.label
    for batch in batches_of_rows(_approved_pairs(cells, request)):
        yield Corrected((batch[side] for side in sides), source_lang)


def _only_heading(header: Header, column: Column, request: Request) -> Heading:
    found = header.columns.get(column, [])
    if len(found) != 1:
        raise HfmtError(
            f"{request.name} is a review sheet, but has {len(found) or 'no'} columns headed '{column} (LANGUAGE)'. "
            "Give exactly one column that heading, as hfmt wrote it."
        )
    return found[0]


def _wanted_sides(labels: tuple[str, str], request: Request) -> list[int]:
    """For each language, 0 if it is that of the sources and 1 if of the corrections."""
    found = [which_language(lang, labels) for lang in request.languages]
    sides = [side for side in found if side is not None]
    if len(set(sides)) < len(found):
        raise NothingWantedError(
            f"{request.name} is a review sheet from {labels[0]} into {labels[1]}, "
            f"not of {' and '.join(request.languages)}."
        )
    return sides


def _approved_pairs(rows: Iterable[list[str]], request: Request) -> Iterator[tuple[str, str]]:
    for source, translation, correction in rows:
        is_approved = correction.strip() == APPROVED
        target = translation if is_approved else correction
        if not target.strip():
            reason = NO_CORRECTION
        elif source.endswith(CUT) or target.endswith(CUT):
            reason = CUT_SHORT
        elif target not in (source, translation) and _is_remark(target.strip(), source):
            reason = REMARK
        else:
            # An apostrophe that the reviewer typed is text. One that came with a copied cell is not.
            may_be_copy = is_guarded(source) or is_guarded(translation)
            yield cell_text(source), cell_text(target) if may_be_copy else without_codes(target)
            continue
        request.report.count(reason, 1, [(source, correction)])


def _is_remark(correction: str, source: str) -> bool:
    """A tick, a question mark or an "ok" would otherwise be learnt as the translation."""
    is_mark = not any(map(str.isalnum, correction)) and any(map(str.isalnum, source))
    is_verdict = correction.casefold().rstrip(".!") in _VERDICTS and len(source) > _SHORT_SOURCE_CHARACTERS
    return is_mark or is_verdict or bool(_FORMULA.fullmatch(correction))
