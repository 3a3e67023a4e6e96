"""Rows of cells, with or without a header: TSV, `a ||| b` lines, CSV and workbooks."""

import csv
import datetime
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.arrays import iter_line_chunks
from hfmt.data.cleaning import EXAMPLES_PER_REASON
from hfmt.data.readers.columns import UnknownColumnsError, find_columns, in_order_of_file_name, numbered_columns
from hfmt.data.readers.languages import best_matches, named_in_reverse
from hfmt.data.readers.request import Batch, Request, in_batches
from hfmt.data.text import format_suffix, iter_blocks, iter_lines, open_bytes
from hfmt.errors import HfmtError

HEADER_SEARCH_ROWS = 20
SAMPLE_ROWS = 200
MAX_WORKBOOK_BYTES = 2**31

ABOVE_HEADER = "above the header"
EXTRA_CELLS = "with too many cells"
OTHER_SHEET = "on a sheet without the columns"

_CSV_DELIMITERS = ",;\t|"
_BOILERPLATE_CHARACTERS = 12
_ALL_CELLS_QUOTED = re.compile(r'"(?:[^"\t]|"")*"(?:\t"(?:[^"\t]|"")*")+')
_QUOTED_ROWS = 3

Rows = list[list[str]]


def read_separated(path: Path, request: Request) -> Iterator[Batch]:
    """Cells split at tabs or at `|||`. A quote is text, unless an export has quoted every single cell."""
    head = list(islice(filter(str.strip, iter_lines(path)), SAMPLE_ROWS))
    lines_with = {separator: sum(separator in line for line in head) for separator in ("\t", "|||")}
    separator = max(lines_with, key=lines_with.__getitem__)
    is_table = lines_with[separator] > (0 if format_suffix(path) == ".tsv" else len(head) // 4)
    if head and not is_table and len(request.languages) == 2:
        first, second = request.languages
        raise HfmtError(
            f"{path} does not hold pairs split by a tab or by |||. If it is a CSV file, end its name in .csv. "
            f"For two files of aligned lines, NAME.{first} and NAME.{second}, give NAME alone."
        )
    if len(head) >= _QUOTED_ROWS and all(_ALL_CELLS_QUOTED.fullmatch(line) for line in head):
        chunks = _as_chunks(_csv_rows(path, "\t"))
    else:
        chunks = (pc.split_pattern(lines, separator) for lines in iter_line_chunks(path))
    yield from _read_grid(chunks, request, expect_header=False)


def read_csv(path: Path, request: Request) -> Iterator[Batch]:
    def promise(delimiter: str) -> tuple[bool, int]:
        lines = islice(_csv_lines(path), SAMPLE_ROWS)
        head = [next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []) for line in lines]
        width = _usual_width(head)
        regular_rows = sum(_filled_width(row) == width for row in head) if width > 1 else 0
        header = _find_header(head, request)
        return header is not None and len(head[header[0]]) > 1, regular_rows

    rows = _csv_rows(path, max(_CSV_DELIMITERS, key=promise))
    yield from _read_grid(_as_chunks(rows), request, expect_header=True)


def read_workbook(path: Path, request: Request) -> Iterator[Batch]:
    """Every visible sheet that has the columns, or the one that `config` names."""
    refusals: list[UnknownColumnsError] = []
    sheets = _sheets(path, request.config)
    for title, rows in sheets.items():
        name = request.name if len(sheets) == 1 else f"{request.name} (sheet {title})"
        try:
            yield from _read_grid(_as_chunks(rows), replace(request, name=name), expect_header=True)
        except UnknownColumnsError as refusal:
            refusals.append(refusal)
            request.report.count(OTHER_SHEET, len(rows), [[title]])
    if refusals and len(refusals) == len(sheets):
        raise refusals[0]


def _read_grid(chunks: Iterator[pa.ListArray], request: Request, *, expect_header: bool) -> Iterator[Batch]:
    first = next(chunks, None)
    head: Rows = [] if first is None else first[:SAMPLE_ROWS].to_pylist()
    if first is None or (len(first) <= SAMPLE_ROWS and not any(map(_filled_width, head))):
        return
    if header := _find_header(head, request):
        position, chosen = header
        above = [row for row in head[:position] if _filled_width(row)]
        request.report.count(ABOVE_HEADER, len(above), above)
        first, width = first[position + 1 :], len(head[position])
    else:
        chosen = _columns_without_header(head, request, expect_header)
        width = max(_usual_width(head), max(chosen) + 1)
    for rows in chain([first], chunks):
        rows = _without_overfull(rows, width, request)
        yield [_cells(rows, position) for position in chosen]


def _find_header(head: Rows, request: Request) -> tuple[int, list[int]] | None:
    found = ((position, find_columns(row, request)) for position, row in enumerate(head[:HEADER_SEARCH_ROWS]))
    return next(((position, chosen) for position, chosen in found if chosen), None)


def _columns_without_header(head: Rows, request: Request, expect_header: bool) -> list[int]:
    width = _usual_width(head)
    rows = [row for row in head if _filled_width(row) == width]
    if numbered := numbered_columns(max(map(len, head)), request):
        return numbered
    texts = [position for position in range(width) if any(row[position].strip() for row in rows)]
    if len(texts) > len(request.languages):
        texts = [position for position in texts if _is_prose([row[position] for row in rows])]
    first_row = rows[0] if rows else []
    if request.columns or len(texts) != len(request.languages):
        raise UnknownColumnsError(first_row, request)
    if len(texts) == 1:
        return texts
    # An unknown header must not be read as a pair, nor leave the order of its columns to chance.
    names_a_language = any(
        best_matches([cell], lang) for cell in first_row for lang in request.languages if len(cell.split()) == 1
    )
    if names_a_language or (expect_header and named_in_reverse(request.name, request.languages) is None):
        raise UnknownColumnsError(first_row, request)
    return in_order_of_file_name(texts, request)


def _is_prose(cells: list[str]) -> bool:
    """Not ids or scores, which have no letters, nor labels or credits, which all begin alike."""
    has_letters = 2 * sum(any(map(str.isalpha, cell)) for cell in cells) > len(cells)
    alike = len({cell[:_BOILERPLATE_CHARACTERS] for cell in cells}) == 1
    return has_letters and not (alike and len(cells) > 1)


def _filled_width(row: list[str]) -> int:
    return max((number for number, cell in enumerate(row, start=1) if cell.strip()), default=0)


def _usual_width(rows: Rows) -> int:
    """Titles and half-filled rows have one cell, so any wider row counts for more."""
    counts = Counter(map(_filled_width, rows))
    return max(counts, key=lambda width: (min(width, 2), counts[width], -width), default=0)


def _without_overfull(rows: pa.ListArray, width: int, request: Request) -> pa.ListArray:
    """A cell past the last column means a separator inside a text, and that the cells have shifted."""
    if not len(rows) or pc.max(pc.list_value_length(rows)).as_py() <= width:
        return rows
    overfull = pc.not_equal(pc.utf8_trim_whitespace(pc.binary_join(pc.list_slice(rows, width), "")), "")
    request.report.count(EXTRA_CELLS, overfull.true_count, rows.filter(overfull)[:EXAMPLES_PER_REASON].to_pylist())
    return rows.filter(pc.invert(overfull))


def _cells(rows: pa.ListArray, position: int) -> pa.Array:
    offsets = rows.offsets.to_numpy()
    return rows.values.take(pa.array(offsets[:-1] + position, mask=np.diff(offsets) <= position)).fill_null("")


def _as_chunks(rows: Iterable[list[str]]) -> Iterator[pa.ListArray]:
    return (pa.array(batch, pa.list_(pa.string())) for batch in in_batches(rows))


def _csv_lines(path: Path) -> Iterator[str]:
    return (line for block in iter_blocks(path) for line in io.StringIO(block.replace("\r", " "), newline="\n"))


def _csv_rows(path: Path, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(_csv_lines(path), delimiter=delimiter, skipinitialspace=True, strict=True)
    last_whole_line = 0
    try:
        for row in reader:
            last_whole_line = reader.line_num
            yield row
    except csv.Error as error:
        raise HfmtError(
            f"{path}, line {last_whole_line + 1} is not valid CSV ({error}). "
            'A cell that starts with a quote must end with one, and a quote inside it is written twice: "".'
        ) from error


def _sheets(path: Path, only: str | None) -> dict[str, Rows]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with open_bytes(path) as stream:
        content = io.BytesIO(stream.read())
    try:
        if zipfile.is_zipfile(content):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
            if unpacked > MAX_WORKBOOK_BYTES:
                raise HfmtError(f"{path} unpacks to over {MAX_WORKBOOK_BYTES // 2**30} GiB. Save it as CSV.")
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        if only is not None and only not in book.sheet_names:
            raise HfmtError(f"{path} has no sheet {only!r}. Its sheets are: {', '.join(book.sheet_names)}.")
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        cells = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in (visible if only is None else [only])
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise HfmtError(f"{path} cannot be read as a workbook ({error}). Save it again, with no password.") from error
    return {title: [list(map(_cell_text, row)) for row in rows] for title, rows in cells.items() if rows}


def _cell_text(cell: Any) -> str:
    """A workbook stores a typed 7 as 7.0, and a typed TRUE or date as such a value."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell)
