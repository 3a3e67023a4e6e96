"""Telling a review sheet from other files, and whether anyone has worked on it."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa

from hfmt.data.readers import grids, workbooks
from hfmt.data.readers.formats import READERS
from hfmt.data.readers.review_cells import Column
from hfmt.data.readers.reviews import find_review_header
from hfmt.data.text import format_suffix
from hfmt.errors import HfmtError

_NO_ROWS = pa.array([], grids.ROWS_TYPE)


def is_review_sheet(path: Path) -> bool:
    """A file that cannot be read is not one."""
    try:
        return any(find_review_header(next(chunks, _NO_ROWS)) for chunks in _grids(path))
    except HfmtError:
        return False


def is_untouched_sheet(path: Path) -> bool:
    """Whether it is a review sheet with its columns as hfmt wrote them, and no correction, note or other sheet."""
    try:
        verdicts = [_is_untouched(chunks) for chunks in _grids(path)]
    except HfmtError:
        return False
    return bool(verdicts) and all(verdicts)


def _grids(path: Path) -> Iterator[Iterator[pa.ListArray]]:
    reader = READERS.get(format_suffix(path))
    if reader is workbooks.read_workbook:
        yield from (sheet.chunks for sheet in workbooks.open_sheets(path))
    elif reader is grids.read_csv:
        yield grids.csv_chunks(path, grids.csv_delimiter(path))


def _is_untouched(chunks: Iterator[pa.ListArray]) -> bool:
    first = next(chunks, _NO_ROWS)
    header = find_review_header(first)
    if header is None or header.row or list(header.columns) != list(Column):
        return False
    before_corrections = list(Column).index(Column.CORRECTION)
    return not any(grids.overfull(rows, before_corrections).any() for rows in filter(len, chain([first[1:]], chunks)))
