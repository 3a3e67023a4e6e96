"""Rows of cells, with or without a header: TSV, `a ||| b` lines and CSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.arrays import iter_line_chunks
from hfmt.data.cleaning import EXAMPLES_PER_REASON
from hfmt.data.readers.formula_errors import FORMULA_ERROR_STARTS, FORMULA_ERRORS
from hfmt.data.readers.layout import Layout, Rows, filled_width, find_header, find_layout, usual_width
from hfmt.data.readers.quoting import split_at_tabs
from hfmt.data.readers.request import Batch, Request, in_batches
from hfmt.data.readers.review_cells import Column
from hfmt.data.readers.reviews import find_review_header, read_review
from hfmt.data.text import format_suffix, iter_blocks, iter_lines
from hfmt.errors import HfmtError

SAMPLE_ROWS = 200
ROWS_TYPE = pa.list_(pa.string())

ABOVE_HEADER = "above the header"
HEADER_AGAIN = "repeating the header"
EXTRA_CELLS = "with too many cells"
SHIFTED = "with shifted cells"
FORMULA_ERROR = "with a spreadsheet error"

_CSV_DELIMITERS = ",;\t|"
_SNIFFED_LINE_CHARACTERS = 10_000
_REGULAR_SHARE = 0.75


def read_separated(path: Path, request: Request) -> Iterator[Batch]:
    """Cells split at tabs or at `|||`."""
    separator = separator_of(path)
    if separator is None and len(request.languages) == 2 and any(map(str.strip, iter_lines(path))):
        first, second = request.languages
        raise HfmtError(
            f"{path} does not hold pairs split by a tab or by |||. If it is a CSV file, end its name in .csv. "
            f"For two files of aligned lines, NAME.{first} and NAME.{second}, give NAME alone. "
            'Under other names, give both as FIRST,SECOND, or as { files = ["FIRST", "SECOND"] } in a data file.'
        )
    if separator == "|||":
        chunks = (pc.split_pattern(lines, separator) for lines in iter_line_chunks(path))
        return read_grid(chunks, request, expect_header=False)
    return read_grid(split_at_tabs(iter_line_chunks(path), request), request, expect_header=False)


def separator_of(path: Path) -> str | None:
    head = list(islice(filter(str.strip, iter_lines(path)), SAMPLE_ROWS))
    lines_with = {separator: sum(separator in line for line in head) for separator in ("\t", "|||")}
    separator = max(lines_with, key=lines_with.__getitem__)
    if lines_with[separator] <= (0 if format_suffix(path) == ".tsv" else len(head) // 4):
        return None
    return None if 2 * lines_with[separator] <= len(head) and _is_csv(head, separator) else separator


def _is_csv(lines: list[str], stray: str) -> bool:
    """Whether commas, semicolons or bars split the lines alike, so that the few with `stray` hold it as text."""
    for delimiter in _CSV_DELIMITERS.replace("\t", ""):
        rows = _sniffed_rows(lines, delimiter)
        width = usual_width(rows)
        fits = [filled_width(row) == width > 1 for row in rows]
        if sum(fits) >= _REGULAR_SHARE * len(rows) and any(stray in line for line in compress(lines, fits)):
            return True
    return False


def _sniffed_rows(lines: list[str], delimiter: str) -> Rows:
    """Each line by itself, so that an open quote spoils no other."""
    cut = (line[:_SNIFFED_LINE_CHARACTERS] for line in lines)
    return [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in cut]


def read_csv(path: Path, request: Request) -> Iterator[Batch]:
    delimiter = csv_delimiter(path, request)
    return read_grid(csv_chunks(path, delimiter), request, expect_header=True, split_at_punctuation=delimiter in ",;")


def csv_delimiter(path: Path, request: Request | None = None) -> str:
    lines = list(islice(_csv_lines(path), SAMPLE_ROWS))

    def promise(delimiter: str) -> tuple[bool, bool, int]:
        head = _sniffed_rows(lines, delimiter)
        width = usual_width(head)
        regular_rows = sum(filled_width(row) == width for row in head) if width > 1 else 0
        header = find_header(head, request) if request else None
        is_review = find_review_header(pa.array(head, ROWS_TYPE)) is not None
        return is_review, header is not None and header.width > 1, regular_rows

    return max(_CSV_DELIMITERS, key=promise)


def csv_chunks(path: Path, delimiter: str) -> Iterator[pa.ListArray]:
    return (pa.array(batch, ROWS_TYPE) for batch in in_batches(csv_rows(path, delimiter)))


def read_grid(
    chunks: Iterator[pa.ListArray],
    request: Request,
    *,
    expect_header: bool,
    cells_can_shift: bool = True,
    split_at_punctuation: bool = False,
) -> Iterator[Batch]:
    first = next(filter(len, chunks), None)
    head: Rows = [] if first is None else first[:SAMPLE_ROWS].to_pylist()
    if first is None or (len(first) <= SAMPLE_ROWS and not any(map(filled_width, head))):
        return
    review = find_review_header(first)
    # Without corrections it may be anyone's table of machine translations, whose columns they can name.
    if review and (Column.CORRECTION in review.columns or not request.columns):
        body: Iterator[pa.ListArray] = filter(len, chain([first[: review.row], first[review.row + 1 :]], chunks))
        if cells_can_shift:
            body = (_leave_out(rows, overfull(rows, review.width), EXTRA_CELLS, request) for rows in body)
        yield from read_review(body, review, request)
        return
    layout = find_layout(head, request, expect_header=expect_header)
    if layout.header is not None:
        above = [row for row in head[: layout.header] if filled_width(row)]
        request.report.count(ABOVE_HEADER, len(above), above)
        first = first[layout.header + 1 :]
    may_hide_shifts = split_at_punctuation and _has_spare_column(head, layout)
    for rows in filter(len, chain([first], chunks)):
        if cells_can_shift:
            rows = _leave_out(rows, overfull(rows, layout.width), EXTRA_CELLS, request)
        if may_hide_shifts:
            rows = _leave_out(rows, _shifted(rows, max(layout.chosen) + 1), SHIFTED, request)
        batch = [_cells(rows, position) for position in layout.chosen]
        if (errors := _formula_errors(batch)).any():
            rows = _leave_out(rows, errors, FORMULA_ERROR, request)
            batch = [_cells(rows, position) for position in layout.chosen]
        if layout.header is not None and (repeats := _repeats(batch, head[layout.header], layout)).any():
            rows = _leave_out(rows, repeats, HEADER_AGAIN, request)
            batch = [_cells(rows, position) for position in layout.chosen]
        yield batch


def _leave_out(rows: pa.ListArray, unwanted: np.ndarray, reason: str, request: Request) -> pa.ListArray:
    if not unwanted.any():
        return rows
    if request.keep_blank:
        return pc.if_else(unwanted, pa.scalar([], ROWS_TYPE), rows)
    request.report.count(reason, int(unwanted.sum()), rows.filter(unwanted)[:EXAMPLES_PER_REASON].to_pylist())
    return rows.filter(~unwanted)


def overfull(rows: pa.ListArray, width: int) -> np.ndarray:
    """A cell past the last column means a separator inside a text, and that the cells have shifted."""
    if pc.max(pc.list_value_length(rows)).as_py() <= width:
        return np.zeros(len(rows), bool)
    return _has_text(pc.binary_join(pc.list_slice(rows, width), ""))


def _has_spare_column(head: Rows, layout: Layout) -> bool:
    """Whether a column of notes, often empty, follows the texts. A row can then shift without growing too wide."""
    spare = max(layout.chosen) + 1
    if layout.header is None or spare >= layout.width:
        return False
    is_padded = any(cell.startswith(" ") for cell in head[layout.header])
    rows = [row for row in head[layout.header + 1 :] if filled_width(row)]
    return not is_padded and 2 * sum(bool("".join(row[spare : spare + 1]).strip()) for row in rows) <= len(rows)


def _shifted(rows: pa.ListArray, spare: int) -> np.ndarray:
    """A comma within a sentence has a space after it, and pushes text into the spare column."""
    spaced = [_as_mask(pc.starts_with(_cells(rows, position), " ")) for position in range(1, spare + 1)]
    return np.logical_or.reduce(spaced) & _has_text(_cells(rows, spare))


def _formula_errors(batch: Batch) -> np.ndarray:
    errors = np.zeros(len(batch[0]), bool)
    for cells in batch:
        if any(pc.starts_with(cells, start).true_count for start in FORMULA_ERROR_STARTS):
            errors |= _as_mask(pc.match_substring_regex(cells, FORMULA_ERRORS))
    return errors


def _repeats(batch: Batch, header: list[str], layout: Layout) -> np.ndarray:
    """Files that were joined end to end each bring their header."""
    headings = dict(enumerate(header))
    same = [pc.equal(cells, headings.get(at, "")) for cells, at in zip(batch, layout.chosen, strict=True)]
    return np.logical_and.reduce([_as_mask(flags) for flags in same])


def _has_text(cells: pa.Array) -> np.ndarray:
    return _as_mask(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))


def _as_mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def _cells(rows: pa.ListArray, position: int) -> pa.Array:
    offsets = rows.offsets.to_numpy()
    missing = np.diff(offsets) <= position
    if not missing.any():
        return rows.values.take(offsets[:-1] + position)
    return rows.values.take(pa.array(offsets[:-1] + position, mask=missing)).fill_null("")


def _csv_lines(path: Path) -> Iterator[str]:
    return (line for block in iter_blocks(path) for line in io.StringIO(block.replace("\r", " "), newline="\n"))


def csv_rows(path: Path, delimiter: str) -> Iterator[list[str]]:
    # A cell's leading space is the sign of a shifted row, so it stays unless it would hide an opening quote.
    padded_quote = re.compile(rf'{re.escape(delimiter)} +"(?!"[^"])')
    is_padded = any(padded_quote.search(block) or '\n "' in block for block in iter_blocks(path))
    reader = csv.reader(_csv_lines(path), delimiter=delimiter, skipinitialspace=is_padded, strict=True)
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
