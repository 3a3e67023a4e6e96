"""Telling the quotes that wrap a TSV file's cells from those that belong to its text.

TSV itself has no quoting, but spreadsheets and pandas write it with CSV's. A cell shows that its quotes wrap it if it
doubles a quote inside, or if it holds a tab or a line break without which the row would be the wrong width.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.readers.request import Request
from hfmt.data.readers.splitting import split_at

MAX_CELL_LINES = 100

_QUOTED_CELL = re.compile(r'"((?:[^"]++|"")*+)" *(?=[\t\n]|\Z)')
_OPEN_CELL = re.compile(r'(?:^|\t)"(?:[^"]++|"")*+\Z')
_PLAIN_CELL = re.compile(r"[^\t\n]*")
_WIDTH_SAMPLE_ROWS = 1000
# So many quoted cells, all with a comma or with no plain cell beside them, are a program's habit.
_HABIT_CELLS = 6
# After so many quotes that no CSV writer would leave, and no sign of one, the rest of the file needs no look.
_CONCLUSIVE_LOOSE_CELLS = 100


class Cell(NamedTuple):
    written: str
    inside: str | None  # if quotes wrap it

    @property
    def needs_quotes(self) -> bool:
        return self.inside is not None and any(mark in self.inside for mark in '"\t\n')

    def text(self, *, always_unwrap: bool) -> str:
        if self.inside is None or not (always_unwrap or self.needs_quotes):
            return self.written
        return self.inside.replace('""', '"').replace("\t", " ")


@dataclass
class _Evidence:
    """Counts of cells so far."""

    filled: int = 0
    needed: int = 0  # wrapped, and in need of it
    needless: int = 0  # wrapped, perhaps as speech
    needless_with_comma: int = 0
    loose: int = 0  # with a quote, and not wrapped

    @property
    def is_habit(self) -> bool:
        enough = self.needless >= _HABIT_CELLS and not self.loose
        return enough and self.needless in (self.filled, self.needless_with_comma)

    @property
    def is_quoted(self) -> bool:
        return self.needed > self.loose or self.is_habit

    @property
    def is_plain(self) -> bool:
        return self.loose >= _CONCLUSIVE_LOOSE_CELLS and not self.needed

    def doubt(self) -> str | None:
        """What was done with a file that can be read in two ways."""
        if self.needed and self.loose:
            return "quotes some cells as CSV does and leaves quotes loose in others. Doubled quotes were made single"
        if self.needed or self.loose or self.needless in (0, self.filled):
            return None
        done = "taken off" if self.is_habit else "kept"
        return f"has quotes around {self.needless:,} of its cells, which may be part of the text. They were {done}"


def split_at_tabs(chunks: Iterator[pa.Array], request: Request) -> Iterator[pa.ListArray]:
    """The rows of these lines. Only lines where a quote opens a cell visit Python."""
    evidence, width = _Evidence(), 0
    lines = next(chunks, None)
    while lines is not None:
        following = next(chunks, None)
        rows = split_at(lines, "\t")
        if request.quoted is False or (request.quoted is None and evidence.is_plain):
            yield rows
        elif len(openers := _rows_with_opening_quote(rows)):
            width = width or _plain_width(rows, openers)
            # A cell may run on into the next chunk, so the last lines wait for it.
            safe_end = len(lines) if following is None else max(len(lines) - MAX_CELL_LINES, 0)
            records = _parse_records(lines, openers[openers < safe_end], width, request)
            end = max([safe_end, *(first + _line_count(cells) for first, cells in records.items())])
            _gather(evidence, rows[:end], records)
            unwrap_all = bool(request.quoted) or evidence.is_quoted
            yield _rewrite(lines[:end], records, unwrap_all) if unwrap_all or evidence.needed else rows[:end]
            if following is not None:
                following = pa.concat_arrays([lines[end:], following])
        else:
            evidence.filled += len(rows.values)
            yield rows
        lines = following
    if request.quoted is None and (doubt := evidence.doubt()):
        request.warn(f"{doubt}. To choose, set quoted = true or quoted = false in the data file's entry.")


def cells_as_written(lines: list[str], request: Request) -> tuple[list[list[Cell]], bool]:
    """The rows of a whole file, and whether its quotes wrap cells."""
    array, evidence = pa.array(lines, pa.string()), _Evidence()
    rows = split_at(array, "\t")
    openers = _rows_with_opening_quote(rows)
    records = _parse_records(array, openers, _plain_width(rows, openers), request)
    _gather(evidence, rows, records)
    found, line = [], 0
    while line < len(lines):
        found.append(records.get(line) or [Cell(written, None) for written in lines[line].split("\t")])
        line += _line_count(found[-1])
    return found, evidence.is_quoted


def _rows_with_opening_quote(rows: pa.ListArray) -> np.ndarray:
    cells = pc.indices_nonzero(pc.starts_with(rows.values, '"')).to_numpy()
    return np.unique(np.searchsorted(rows.offsets.to_numpy(), cells.astype(np.int64), side="right") - 1)


def _plain_width(rows: pa.ListArray, openers: np.ndarray) -> int:
    """The usual number of cells, going by the rows that no quote can have changed."""
    widths = np.delete(pc.list_value_length(rows).to_numpy(), openers)[:_WIDTH_SAMPLE_ROWS].tolist()
    counts = Counter(width for width in widths if width > 1)
    return max(counts, key=counts.__getitem__, default=0)


def _parse_records(lines: pa.Array, openers: np.ndarray, width: int, request: Request) -> dict[int, list[Cell]]:
    """The cells of each record that starts on one of these lines, by its first line."""
    records, next_free = {}, 0
    for first, line in zip(openers.tolist(), lines.take(openers).to_pylist(), strict=True):
        if first < next_free:
            continue
        cells = [_parse_cell(written, 0) for written in line.split("\t")]
        if any(cell.inside is None and cell.written.startswith('"') for cell in cells):
            spanning = _parse_record(_text_from(lines, first) if _OPEN_CELL.search(line) else line)
            if request.quoted or _mends_the_row(spanning, width, len(request.languages)):
                cells = spanning
        records[first], next_free = cells, first + _line_count(cells)
    return records


def _text_from(lines: pa.Array, first: int) -> str:
    return "\n".join(lines[first : first + MAX_CELL_LINES].to_pylist())


def _parse_record(text: str) -> list[Cell]:
    cells, position = [], 0
    while True:
        cells.append(_parse_cell(text, position))
        position += len(cells[-1].written)
        if not text.startswith("\t", position):
            return cells
        position += 1


def _parse_cell(text: str, position: int) -> Cell:
    if quoted := _QUOTED_CELL.match(text, position):
        return Cell(quoted[0], quoted[1])
    return Cell(next(_PLAIN_CELL.finditer(text, position))[0], None)


def _mends_the_row(cells: list[Cell], width: int, fewest_cells: int) -> bool:
    """Lines that are whole rows as they stand hold stray quotes, such as those of a speech of several sentences."""
    widths = [line.count("\t") + 1 for line in "\t".join(cell.written for cell in cells).split("\n")]
    whole_as_written = widths[0] == widths[-1] == (width or max(fewest_cells, len(cells), 2))
    return not whole_as_written and fewest_cells <= len(cells) <= (width or len(cells))


def _line_count(cells: list[Cell]) -> int:
    return 1 + sum(cell.written.count("\n") for cell in cells)


def _gather(evidence: _Evidence, rows: pa.ListArray, records: dict[int, list[Cell]]) -> None:
    wrapped = [cell for cells in records.values() for cell in cells if cell.inside is not None]
    needless = [cell.written for cell in wrapped if not cell.needs_quotes]
    pieces = rows.flatten()
    wrapped_pieces = sum('"' in piece for cell in wrapped for piece in re.split("[\t\n]", cell.written))
    evidence.filled += pc.not_equal(pieces, "").true_count
    evidence.needed += len(wrapped) - len(needless)
    evidence.needless += len(needless)
    evidence.needless_with_comma += sum("," in written for written in needless)
    evidence.loose += pc.match_substring_regex(pieces, '"').true_count - wrapped_pieces


def _rewrite(lines: pa.Array, records: dict[int, list[Cell]], unwrap_all: bool) -> pa.ListArray:
    changed, kept = np.zeros(len(lines), bool), np.ones(len(lines), bool)
    for first, cells in records.items():
        changed[first] = True
        kept[first + 1 : first + _line_count(cells)] = False
    texts = ["\t".join(cell.text(always_unwrap=unwrap_all) for cell in cells) for cells in records.values()]
    return split_at(pc.replace_with_mask(lines, changed, pa.array(texts, pa.string())).filter(kept), "\t")
