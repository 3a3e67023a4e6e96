"""Excel workbooks. Cells are added to the sheets' XML, since a library that rebuilds a workbook loses its charts."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from hfmt.data.direction import Direction
from hfmt.data.readers.grids import SAMPLE_ROWS
from hfmt.data.readers.localisation.xml_stream import Element, local_name
from hfmt.data.readers.request import NothingWantedError
from hfmt.data.readers.review_cells import MAX_CELL_UNITS
from hfmt.documents.document import Columns
from hfmt.documents.package import Package
from hfmt.documents.segment import Segment, remark
from hfmt.documents.tables import cells_to_fill, find_columns, table_request
from hfmt.documents.xlsx_notes import add_notes
from hfmt.documents.xml_file import XML_SPACE, child, new_like

_CELL_NAME = re.compile(r"[A-Z]{1,3}[1-9]\d{0,6}")
# How a workbook spells a character that XML lacks, and so also an underscore that would start such a code.
_CODE = re.compile(r"_x(?!D[89A-F])([0-9A-F]{4})_", re.IGNORECASE)
_NEEDS_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class _Row(NamedTuple):
    """Rows and columns count from 0. `texts` leaves out numbers and dates."""

    number: int
    element: Element
    cells: dict[int, Element]
    texts: dict[int, str]


class _Sheet(NamedTuple):
    title: str
    part: str
    rows: list[_Row]


class _Segment(Segment):
    def __init__(self, sheet: _Sheet, row: _Row, source: int, target: int) -> None:
        super().__init__(f"{sheet.title}!{xl_rowcol_to_cell(row.number, target)}", [row.texts[source]])
        self.part, self.row, self.target = sheet.part, row, target

    def _safe(self, text: str) -> str:
        return text if len(text.encode("utf-16-le")) <= 2 * MAX_CELL_UNITS else ""


class Workbook:
    def __init__(self, path: Path, columns: Columns) -> None:
        self._package = package = Package(path, "XLSX")
        self._columns, book = columns, package.root(package.main)
        if local_name(book) != "workbook":
            raise package.damaged("it is another kind of Office file")
        tables = package.related(package.main, "sharedStrings").values()
        self._strings = [_text_of(item) for name in tables for item in package.root(name).iterchildren("{*}si")]
        parts = package.related(package.main, "worksheet")
        self._sheets = [
            _Sheet(sheet.get("name"), part, list(self._rows(package.root(part))))
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            if sheet.get("state", "visible") == "visible"
            and (part := parts.get(sheet.get(f"{{{package.relation_namespace}}}id")))
        ]

    def segments(self, direction: Direction) -> list[_Segment]:
        """Of every visible sheet that has the columns."""
        segments: list[_Segment] = []
        refusals = []
        for sheet in self._sheets:
            try:
                segments += self._of_sheet(sheet, direction)
            except NothingWantedError as refusal:
                refusals.append(refusal)
        if refusals and len(refusals) == len(self._sheets):
            raise refusals[0]
        return segments

    def write(self, segments: list[_Segment], direction: Direction) -> bytes:
        package = self._package
        for part, found in groupby(segments, lambda segment: segment.part):
            own, root = list(found), package.root_to_change(part)
            column_styles = _column_styles(root)
            for segment in own:
                _fill(_cell(segment.row, segment.target, column_styles), segment.translated_pieces[0])
            _widen_dimension(root, max(segment.target for segment in own))
            notes = {(one.row.number, one.target): f"hfmt: {flags}" for one in own if (flags := remark([one]))}
            add_notes(package, part, notes)
        has_formulas = any(package.root(sheet.part).find(".//{*}f") is not None for sheet in self._sheets)
        if segments and has_formulas and child(package.root(package.main), "calcPr") is not None:
            # Or those that read the new cells would show their old values.
            package.root_to_change(package.main).find("{*}calcPr").set("fullCalcOnLoad", "1")
        return package.written()

    def _of_sheet(self, sheet: _Sheet, direction: Direction) -> Iterator[_Segment]:
        name = f"{self._package.path}" + (f" (sheet {sheet.title})" if len(self._sheets) > 1 else "")
        head = [
            [row.texts.get(column, "") for column in range(max(row.texts, default=-1) + 1)]
            for row in islice(sheet.rows, SAMPLE_ROWS)
        ]
        layout = find_columns(head, table_request(name, direction, self._columns))
        covered = self._covered(sheet, {layout.source, layout.target})
        for row in sheet.rows[layout.first_row :]:
            for source, target in cells_to_fill(row.texts, layout, direction):
                if (row.number, target) not in covered and _is_free(row.cells.get(target), target in row.texts):
                    yield _Segment(sheet, row, source, target)

    def _covered(self, sheet: _Sheet, columns: set[int]) -> set[tuple[int, int]]:
        """The cells of these columns that a merged cell hides."""
        covered, last_row = set(), max((row.number for row in sheet.rows), default=0)
        for merged in self._package.root(sheet.part).iterfind("{*}mergeCells/{*}mergeCell"):
            first, _, last = merged.get("ref", "").partition(":")
            (top, left), (bottom, right) = self._position(first), self._position(last or first)
            rows = range(top, min(bottom, last_row) + 1)
            covered |= {(row, column) for column in columns if left <= column <= right for row in rows} - {(top, left)}
        return covered

    def _rows(self, root: Element) -> Iterator[_Row]:
        """A row or a cell that does not say where it is follows the one before."""
        number = -1
        for element in root.iterfind("{*}sheetData/{*}row"):
            number = self._position(f"A{element.get('r')}")[0] if element.get("r") else number + 1
            cells, column = {}, -1
            for cell in element.iterchildren("{*}c"):
                column = self._position(cell.get("r"))[1] if cell.get("r") else column + 1
                cells[column] = cell
            texts = {column: text for column, cell in cells.items() if (text := self._text(cell)) is not None}
            yield _Row(number, element, cells, texts)

    def _position(self, name: str) -> tuple[int, int]:
        if not _CELL_NAME.fullmatch(name):
            raise self._package.damaged(f"it has a cell named {name[:20]!r}")
        return xl_cell_to_rowcol(name)

    def _text(self, cell: Element) -> str | None:
        kind = cell.get("t")
        if kind == "inlineStr":
            return "".join(map(_text_of, cell.iterchildren("{*}is")))
        if kind not in ("s", "str") or (value := cell.findtext("{*}v")) is None:
            return None
        if kind == "str":
            return _decoded(value)
        if not value.isdecimal() or int(value) >= len(self._strings):
            raise self._package.damaged(f"cell {cell.get('r')} has lost its text")
        return self._strings[int(value)]


def _text_of(item: Element) -> str:
    """Without the readings that Japanese text may carry."""
    return _decoded("".join(text.text or "" for text in item.iter("{*}t") if local_name(text.getparent()) != "rPh"))


def _decoded(text: str) -> str:
    return _CODE.sub(lambda code: chr(int(code[1], 16)), text)


def _is_free(cell: Element | None, holds_text: bool) -> bool:
    """For a cell that has no words. It may still have a number or a formula."""
    return cell is None or (child(cell, "f") is None and (holds_text or not cell.findtext("{*}v")))


def _column_styles(root: Element) -> dict[range, str]:
    spans = ((own.get("min", ""), own.get("max", ""), own.get("style")) for own in root.iterfind("{*}cols/{*}col"))
    return {
        range(int(first) - 1, int(last)): style
        for first, last, style in spans
        if first.isdecimal() and last.isdecimal()
    }


def _cell(row: _Row, column: int, column_styles: dict[range, str]) -> Element:
    """A new one has the format that it was shown in: its row's, or else its column's."""
    if column in row.cells:
        return row.cells[column]
    cell = new_like(row.element, "c", r=xl_rowcol_to_cell(row.number, column))
    styles = [row.element.get("s")] if row.element.get("customFormat") in ("1", "true") else []
    styles += [style for columns, style in column_styles.items() if column in columns]
    if styles and styles[0]:
        cell.set("s", styles[0])
    earlier = [other for other in row.cells if other < column]
    row.element.insert(row.element.index(row.cells[max(earlier)]) + 1 if earlier else 0, cell)
    row.element.attrib.pop("spans", None)
    return cell


def _fill(cell: Element, text: str) -> None:
    """A cell of this type is never read as a formula."""
    cell[:] = [new_like(cell, "is")]
    cell.set("t", "inlineStr")
    cell[0].append(new_like(cell, "t", **{XML_SPACE: "preserve"}))
    cell[0][0].text = _NEEDS_CODE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _widen_dimension(root: Element, column: int) -> None:
    dimension = child(root, "dimension")
    names = [] if dimension is None else _CELL_NAME.findall(dimension.get("ref", ""))
    if dimension is not None and names:
        (top, left), (bottom, right) = map(xl_cell_to_rowcol, (names[0], names[-1]))
        dimension.set(
            "ref", f"{xl_rowcol_to_cell(top, min(left, column))}:{xl_rowcol_to_cell(bottom, max(right, column))}"
        )
