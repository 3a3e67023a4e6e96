"""Writing a review sheet: translations with their confidence and flags, and an empty column for corrections."""

import csv
import io
import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from hfmt.data.direction import Direction
from hfmt.data.readers.review_cells import APPROVED, CUT, MAX_CELL_UNITS, Column, csv_cell, headings, xlsx_cell
from hfmt.data.readers.review_files import is_untouched_sheet
from hfmt.errors import HfmtError
from hfmt.files import open_output

logger = logging.getLogger(__name__)

# Excel's limit, less the header.
MAX_SHEET_ROWS = 2**20 - 1
CUT_FLAG = "cut to fit"

# The line's number or its place in a document, its text, its translation, the confidence from 0 to 100, and the flags.
AddLine = Callable[[int | str, str, str, float | None, Sequence[str]], None]

_POSITION = {column: position for position, column in enumerate(Column)}
_WIDTHS = {Column.LINE: 20, Column.CONFIDENCE: 14, Column.FLAGS: 20}
_TEXT_WIDTH = 50
_HEADER_STYLE = {"bold": True, "bottom": 1, "bg_color": "#EEEEEE"}
_NUMBER_STYLE = {"num_format": "0", "valign": "top", "text_wrap": True}
_TEXT_STYLE = {"num_format": "@", "valign": "top", "text_wrap": True}
_HINT = f"Type the whole right translation, or {APPROVED} if the machine's is right as it is. Empty rows are not used."


@contextmanager
def review_sheet(path: Path, direction: Direction, source: Path | BinaryIO) -> Iterator[AddLine]:
    """Yield a function that adds a line. The sheet appears if the block succeeds, and never replaces `source`."""
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None:
        raise HfmtError(f"A review sheet's name must end in {' or '.join(_WRITERS)}, which {path} does not.")
    cut_lines: list[int | str] = []

    def add(line: int | str, text: str, translation: str, confidence: float | None, flags: Sequence[str]) -> None:
        cells = sheet.cell(text), sheet.cell(translation)
        if any(cell.endswith(CUT) for cell in cells):
            cut_lines.append(line)
            flags = [*flags, CUT_FLAG]
        sheet.write(
            line if isinstance(line, int) else sheet.cell(line), *cells, confidence, sheet.cell(", ".join(flags))
        )

    with open_output(path, source) as stream:
        _refuse_to_lose_work(path)
        with closing(writer(stream, headings(direction))) as sheet:
            yield add
        # The old sheet may have been filled in during a long translation.
        _refuse_to_lose_work(path)
    if cut_lines:
        logger.warning(
            "%s: a cell holds %s characters, so longer lines were cut and flagged: %s in all, the first being line %s.",
            *(path, f"{MAX_CELL_UNITS:,}", f"{len(cut_lines):,}", cut_lines[0]),
        )


def _refuse_to_lose_work(path: Path) -> None:
    if path.is_file() and path.stat().st_size and not is_untouched_sheet(path):
        raise HfmtError(
            f"{path} holds corrections or other work, which would be lost. Give the new sheet another name."
        )


class _CsvWriter:
    cell = staticmethod(csv_cell)

    def __init__(self, stream: BinaryIO, header: list[str]) -> None:
        # Excel takes a file for UTF-8 only by its byte-order mark.
        self._text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        self._writer = csv.writer(self._text, quoting=csv.QUOTE_NONNUMERIC)
        self._writer.writerow(header)
        self._rows = 0

    def write(self, line: int | str, text: str, translation: str, confidence: float | None, flags: str) -> None:
        if self._rows == MAX_SHEET_ROWS:
            logger.warning("Excel shows the review sheet only down to the row before line %s. XLSX has no limit.", line)
        self._rows += 1
        # A whole number, since 12.5 is a date where decimals take a comma.
        self._writer.writerow([line, text, translation, "" if confidence is None else round(confidence), flags, ""])

    def close(self) -> None:
        self._text.detach()


class _XlsxWriter:
    cell = staticmethod(xlsx_cell)

    def __init__(self, stream: BinaryIO, header: list[str]) -> None:
        self._header = header
        self._scratch = tempfile.TemporaryDirectory(prefix="hfmt-")
        options = {"constant_memory": True, "tmpdir": self._scratch.name, "use_zip64": True}
        self._book = xlsxwriter.Workbook(stream, options)
        self._sheet, self._rows = self._new_sheet(), 0

    def write(self, line: int | str, text: str, translation: str, confidence: float | None, flags: str) -> None:
        if self._rows == MAX_SHEET_ROWS:
            self._add_filter()
            self._sheet, self._rows = self._new_sheet(), 0
        self._rows += 1
        write_line = self._sheet.write_number if isinstance(line, int) else self._sheet.write_string
        write_line(self._rows, _POSITION[Column.LINE], line)
        if confidence is not None:
            self._sheet.write_number(self._rows, _POSITION[Column.CONFIDENCE], confidence)
        for column, cell in ((Column.SOURCE, text), (Column.TRANSLATION, translation), (Column.FLAGS, flags)):
            if cell:
                self._sheet.write_string(self._rows, _POSITION[column], cell)

    def close(self) -> None:
        with self._scratch:
            self._add_filter()
            try:
                self._book.close()
            except FileCreateError as error:
                raise HfmtError(f"Cannot write the review sheet: {error}.") from error

    def _new_sheet(self) -> Any:
        """Cells take their column's format, and so do those that the reviewer fills."""
        sheet = self._book.add_worksheet(f"review {len(self._book.worksheets()) + 1}")
        for column, position in _POSITION.items():
            style = _NUMBER_STYLE if column in (Column.LINE, Column.CONFIDENCE) else _TEXT_STYLE
            sheet.set_column(position, position, _WIDTHS.get(column, _TEXT_WIDTH), self._book.add_format(style))
        sheet.write_row(0, 0, self._header, self._book.add_format(_HEADER_STYLE))
        sheet.freeze_panes(1, 0)
        corrections = _POSITION[Column.CORRECTION]
        sheet.data_validation(0, corrections, 1, corrections, {"validate": "any", "input_message": _HINT})
        return sheet

    def _add_filter(self) -> None:
        self._sheet.autofilter(0, 0, self._rows, len(Column) - 1)


_WRITERS: dict[str, type[_XlsxWriter | _CsvWriter]] = {".xlsx": _XlsxWriter, ".csv": _CsvWriter}
