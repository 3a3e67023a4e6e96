"""CSV and TSV: the empty cells of the target's column are filled, and every other byte stays."""

import logging
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from hfmt.data.direction import Direction
from hfmt.data.readers import grids, quoting
from hfmt.data.readers.request import Request
from hfmt.data.text import format_suffix
from hfmt.documents.document import Columns
from hfmt.documents.segment import Segment
from hfmt.documents.tables import cells_to_fill, find_columns, table_request
from hfmt.documents.text_file import Edit, read_utf8

logger = logging.getLogger(__name__)

_FORMULA = re.compile(r"\s*(?![-+][\d.,\s]*%?\Z)[-+=@]")


class _Cell(NamedTuple):
    start: int
    end: int
    text: str
    is_wrapped: bool


class _Segment(Segment):
    def __init__(self, line: int, row: list[_Cell], source: int, target: int) -> None:
        super().__init__(f"line {line}", [row[source].text])
        self.row, self.source, self.target = row, row[source], target


class Separated:
    def __init__(self, path: Path, columns: Columns) -> None:
        self._path, self._columns, self._file = path, columns, read_utf8(path)
        self._delimiter, self._quotes_wrap = "\t", True
        self._rows: list[list[_Cell]] = []
        self._shifted_lines: dict[Direction, list[int]] = {}

    def segments(self, direction: Direction) -> list[_Segment]:
        request = table_request(str(self._path), direction, self._columns)
        is_csv = format_suffix(self._path) == ".csv"
        self._rows = self._rows or list(self._csv_rows(request) if is_csv else self._tsv_rows(request))
        layout = find_columns([[cell.text for cell in row] for row in self._rows[: grids.SAMPLE_ROWS]], request)
        segments, shifted = [], self._shifted_lines.setdefault(direction, [])
        for row in self._rows[layout.first_row :]:
            line = self._file.line_at(row[0].start)
            if any(cell.text.strip() for cell in row[layout.width :]):
                shifted.append(line)
                continue
            found = cells_to_fill(dict(enumerate(cell.text for cell in row)), layout, direction)
            segments += [_Segment(line, row, *columns) for columns in found]
        return segments

    def write(self, segments: list[_Segment], direction: Direction) -> bytes:
        if shifted := self._shifted_lines[direction]:
            logger.warning(
                "%s: rows with more cells than the header were left as they are: %s in all, the first on line %s.",
                *(self._path, f"{len(shifted):,}", shifted[0]),
            )
        return self._file.edited(map(self._edit, segments)).encode()

    def _edit(self, segment: _Segment) -> Edit:
        text = segment.translated_pieces[0]
        if _FORMULA.match(text):
            text = f"'{text}"
        # Whichever separator the spreadsheet expects.
        special = '\t\n\r"' if self._delimiter == "\t" else '\t\n\r",;|'
        has_loose_quotes = not self._quotes_wrap and ('"' in segment.source.text or not text.startswith('"'))
        if segment.source.is_wrapped or any(mark in text for mark in special if mark != '"' or not has_loose_quotes):
            text = '"' + text.replace('"', '""') + '"'
        row = segment.row
        if segment.target < len(row):
            return Edit(row[segment.target].start, row[segment.target].end, text)
        return Edit(row[-1].end, row[-1].end, self._delimiter * (segment.target + 1 - len(row)) + text)

    def _csv_rows(self, request: Request) -> Iterator[list[_Cell]]:
        """The csv module reads the cells, but does not say where they are."""
        self._delimiter = grids.csv_delimiter(self._path, request)
        stop = f"{re.escape(self._delimiter)}\n"
        plain = re.compile(f"[^{stop}]*")
        maybe_wrapped = re.compile(rf'\ufeff?(?:( *"(?:[^"]|"")*+")(?![^{stop}])|{plain.pattern})')
        position = 0
        for texts in grids.csv_rows(self._path, self._delimiter):
            row = []
            for text in texts or [""]:
                has_quote_as_text = re.match(' +"', text) and self._file.text.startswith(text, position)
                found = next((plain if has_quote_as_text else maybe_wrapped).finditer(self._file.text, position))
                row.append(_Cell(*found.span(), text, bool(found.lastindex)))
                position = found.end() + 1
            yield row

    def _tsv_rows(self, request: Request) -> Iterator[list[_Cell]]:
        rows, self._quotes_wrap = quoting.cells_as_written(self._file.text.split("\n"), request)
        starts = accumulate((len(cell.written) + 1 for row in rows for cell in row), initial=0)
        for row in rows:
            texts = [cell.text(always_unwrap=self._quotes_wrap) for cell in row]
            yield [
                _Cell(start, start + len(cell.written), text, text != cell.written)
                for cell, text, start in zip(row, texts, starts, strict=False)
            ]
