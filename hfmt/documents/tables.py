"""Which cells of a table are to be filled, whatever its format."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from hfmt.data.cleaning import Report
from hfmt.data.direction import Direction
from hfmt.data.readers.columns import numbered_columns
from hfmt.data.readers.formula_errors import FORMULA_ERRORS
from hfmt.data.readers.languages import which_language
from hfmt.data.readers.layout import Rows, find_header
from hfmt.data.readers.request import NothingWantedError, Request
from hfmt.documents.document import Columns

_ERROR = regex.compile(FORMULA_ERRORS)
_MOST_LISTED = 10


class Layout(NamedTuple):
    """`labels` are the columns that give each row's languages: none, the second column's, or both."""

    first_row: int
    source: int
    target: int
    labels: list[int]
    width: int


def table_request(name: str, direction: Direction, columns: Columns) -> Request:
    return Request(name, tuple(direction), Report(name), columns)


def find_columns(head: Rows, request: Request) -> Layout:
    """The target's column may be empty, so only a heading or the user can name it."""
    if found := find_header(head, request):
        source, target, *labels = found.chosen
        return Layout((found.header or 0) + 1, source, target, labels, found.width)
    width = max(map(len, head), default=0)
    # One past the last column is a new one.
    if numbered := numbered_columns(width + 1, request):
        return Layout(0, numbered[0], numbered[1], [], max(width, max(numbered) + 1))
    headings = next((row for row in head if any(row)), [])[:_MOST_LISTED]
    listed = ", ".join(f"{number} {heading[:40]!r}" for number, heading in enumerate(headings, 1))
    first, second = request.languages
    raise NothingWantedError(
        f"{request.name} has no clear {first} column beside a {second} column to fill. Its columns are: "
        f"{listed or 'none'}. Head them {first} and {second}, or give --columns SOURCE TARGET, by heading or number."
    )


def cells_to_fill(row: dict[int, str], layout: Layout, direction: Direction) -> Iterator[tuple[int, int]]:
    """The columns of the row's source and of its empty target, if it has them."""
    stated = [*["", ""][len(layout.labels) :], *(row.get(column, "").strip() for column in layout.labels)]
    for source, target, sides in ((layout.source, layout.target, (0, 1)), (layout.target, layout.source, (1, 0))):
        fits = all(
            not label or which_language(label, direction) == side for label, side in zip(stated, sides, strict=True)
        )
        text = row.get(source, "")
        if fits and text.strip() and not row.get(target, "").strip() and not _ERROR.match(text):
            yield source, target
        if not any(stated):
            return
