"""Working out, from the first rows of a grid, where its header is and which columns to read."""

from collections import Counter
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from hfmt.data.readers.columns import (
    UnknownColumnsError,
    find_columns,
    follow_known_column,
    in_order_of_file_name,
    is_language_code,
    numbered_columns,
    warn_of_unused_labels,
)
from hfmt.data.readers.languages import best_matches, named_in_reverse, which_language
from hfmt.data.readers.request import Request

HEADER_SEARCH_ROWS = 20

_BOILERPLATE_CHARACTERS = 12
_MAX_LABEL_CHARACTERS = 30
# A first row this many times shorter than most may be a header.
_HEADER_BREVITY = 3

Rows = list[list[str]]


class Layout(NamedTuple):
    header: int | None  # its row
    chosen: list[int]  # as from `choose_columns`
    width: int


def find_layout(head: Rows, request: Request, *, expect_header: bool) -> Layout:
    if layout := find_header(head, request):
        warn_of_unused_labels(head[layout.header or 0], layout.chosen, request)
        return layout
    width = usual_width(head)
    rows = [row for row in head if filled_width(row) == width]
    # Titles have one cell. What comes next is the header, if there is one.
    top = next((number for number, row in enumerate(head) if sum(map(_is_filled, row)) >= min(width, 2)), 0)
    first_row = head[top][: max(width, filled_width(head[top]))]
    if numbered := numbered_columns(max(map(len, head)), request):
        if known := find_header(head, replace(request, columns=None)):
            return known._replace(chosen=numbered, width=max(known.width, max(numbered) + 1))
        if _names_a_language(first_row, numbered, request) and not _label_columns(head, request):
            return Layout(top, numbered, max(len(first_row), max(numbered) + 1))
        _warn_of_possible_header(head[top:], numbered, request, expect_header)
        return Layout(None, numbered, max(width, max(numbered) + 1))
    if request.columns:
        raise UnknownColumnsError(first_row, request)
    labels = _label_columns(head, request)
    texts = [at for at in range(width) if at not in labels and any(_is_filled(row[at]) for row in rows)]
    if len(texts) > len(request.languages):
        texts = [position for position in texts if _is_prose([row[position] for row in rows])]
    names = [_cell(first_row, position) for position in range(max(width, len(first_row)))]
    worded = [position for position in texts if _has_letters([row[position] for row in rows])]
    if len(labels) == len(worded) == len(request.languages) == 2:
        is_data = any(_is_label(names[position], request) for position in labels)
        return Layout(None if is_data else top, worded + labels, len(names))
    has_heading = _names_a_language(first_row, texts, request)
    if (has_heading or expect_header) and (followed := follow_known_column(names, worded, request)):
        return Layout(top, followed, len(names))
    if len(texts) == len(request.languages) == 1 and not labels:
        return Layout(None, texts, width)
    # An unknown header must not be read as a pair, nor leave the order of its columns to chance.
    order_unknown = expect_header and named_in_reverse(request.name, request.languages) is None
    if len(texts) != len(request.languages) or labels or has_heading or order_unknown:
        raise UnknownColumnsError(first_row, request)
    _warn_of_possible_header(head[top:], texts, request, expect_header)
    return Layout(None, in_order_of_file_name(texts, request), width)


def find_header(head: Rows, request: Request) -> Layout | None:
    """The first row that names the columns. In a column of language codes, `en` names none."""
    for number, row in enumerate(head[:HEADER_SEARCH_ROWS]):
        if chosen := find_columns(row, request):
            labels = _label_columns(head, request)
            if not any(position in labels for position in chosen[: len(request.languages)]):
                return Layout(number, chosen, len(row))
    return None


def filled_width(row: list[str]) -> int:
    return max((number for number, cell in enumerate(row, start=1) if cell.strip()), default=0)


def usual_width(rows: Rows) -> int:
    """Titles and half-filled rows have one cell, so any wider row counts for more."""
    counts = Counter(map(filled_width, rows))
    return max(counts, key=lambda width: (min(width, 2), counts[width], -width), default=0)


def _warn_of_possible_header(rows: Rows, chosen: list[int], request: Request, expect_header: bool) -> None:
    """Headings that name no language, such as the local words for text and translation, look like a short pair."""
    first = [_cell(rows[0], position).strip() for position in chosen]
    if not all(cell[-1:].isalpha() and len(cell) <= _MAX_LABEL_CHARACTERS for cell in first):
        return
    lengths = [sum(len(_cell(row, position)) for position in chosen) for row in rows]
    if expect_header or _HEADER_BREVITY * lengths[0] <= median(lengths):
        request.warn(
            f"starts with {' and '.join(map(repr, first))}, which were read as text. "
            "If they are headings, give them to --columns or to the data file's columns, in the order of the languages."
        )


def _label_columns(head: Rows, request: Request) -> list[int]:
    """Columns that mostly repeat the codes or names of languages."""
    width = usual_width(head)
    if width <= len(request.languages):
        return []
    columns = [Counter(cell for row in head if (cell := _cell(row, at).strip())) for at in range(width)]
    found = [
        position
        for position, counts in enumerate(columns)
        if 2 * sum(count for cell, count in counts.items() if _is_label(cell, request)) > counts.total()
    ]
    # Short words can be codes too, but a glossary does not repeat them.
    return found if any(len(columns[position]) < columns[position].total() for position in found) else []


def _is_label(cell: str, request: Request) -> bool:
    if len(cell) > _MAX_LABEL_CHARACTERS or len(cell.split()) != 1:
        return False
    return which_language(cell, request.languages) is not None or is_language_code(cell)


def _names_a_language(row: list[str], positions: list[int], request: Request) -> bool:
    """By one word, or with a code in brackets. A longer cell that mentions a language may be a sentence."""
    cells = [cell for at in positions if len((cell := _cell(row, at)).split()) == 1 or cell.endswith(")")]
    return any(best_matches(cells, lang) for lang in request.languages)


def _is_prose(cells: list[str]) -> bool:
    """Not ids or scores, which have no letters, nor labels or credits, which all begin alike."""
    alike = len({cell[:_BOILERPLATE_CHARACTERS] for cell in cells}) == 1
    return _has_letters(cells) and not (alike and len(cells) > 1)


def _has_letters(cells: list[str]) -> bool:
    return 2 * sum(any(map(str.isalpha, cell)) for cell in cells) > len(cells)


def _is_filled(cell: str) -> bool:
    return bool(cell.strip())


def _cell(row: list[str], position: int) -> str:
    return row[position] if position < len(row) else ""
