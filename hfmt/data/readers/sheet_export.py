"""A program that writes a workbook's sheets as JSON, within a limit on its memory.

calamine lays out every cell between a sheet's corners, so a file of 5 KB can ask for gigabytes, and Rust ends the
process where it cannot have them. Hence a process of its own, which imports nothing of hfmt.
"""

import datetime
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_MEMORY_BYTES = 700 * 2**20
MAX_TEXT_BYTES = 200 * 2**20
MAX_ROWS = 2**21
MAX_ROW_CHARACTERS = 2**22

BOOK_FILE = "book"
RESULT_FILE = "result.json"

_LINE_CHARACTERS = 2**21
# What a cell costs besides its text, so that empty ones count too.
_CELL_CHARACTERS = 4


class _RefusalError(Exception):
    """Goes on from the workbook's name."""


def sheet_file(folder: Path, number: int) -> Path:
    """Each of its lines is a list of rows."""
    return folder / f"{number}.jsonl"


def _export(folder: Path, only: str | None) -> dict[str, Any]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets, total_bytes, total_rows = [], 0, 0
    try:
        with (folder / BOOK_FILE).open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        if only is not None and only not in book.sheet_names:
            raise _RefusalError(f"has no sheet {only!r}. Its sheets are: {', '.join(book.sheet_names)}.")
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        for number, title in enumerate(visible if only is None else [only]):
            sheet_rows = 0
            with sheet_file(folder, number).open("wb") as output:
                for rows in _in_lines(_rows(book.get_sheet_by_name(title, load_merged_cells=False))):
                    total_bytes += output.write(json.dumps(rows, ensure_ascii=False).encode() + b"\n")
                    sheet_rows += len(rows)
                    if total_bytes > MAX_TEXT_BYTES or total_rows + sheet_rows > MAX_ROWS:
                        limits = f"{MAX_TEXT_BYTES // 2**20} MiB of text or {MAX_ROWS:,} rows"
                        raise _RefusalError(f"holds over {limits}. Save it as CSV.")
            total_rows += sheet_rows
            if sheet_rows:
                sheets.append({"number": number, "title": title, "rows": sheet_rows})
    except CalamineError as error:
        return {"failure": str(error)}
    except _RefusalError as refusal:
        return {"refusal": str(refusal)}
    return {"sheets": sheets}


def _rows(sheet: Any) -> Iterator[list[str]]:
    """From column A, so that columns keep their numbers, up to each row's last filled cell."""
    if sheet.start is None:
        return
    margin = ["" for _ in range(sheet.start[1])]
    for row in sheet.iter_rows(preserve_errors=True):
        if row.count("") == len(row):
            yield []
            continue
        while row[-1] == "":
            row.pop()
        yield [*margin, *map(_cell_text, row)]


def _in_lines(rows: Iterable[list[str]]) -> Iterator[list[list[str]]]:
    line, size = [], 0
    for row in rows:
        characters = sum(map(len, row))
        if characters > MAX_ROW_CHARACTERS:
            raise _RefusalError(f"has a row of over {MAX_ROW_CHARACTERS:,} characters.")
        line.append(row)
        size += characters + _CELL_CHARACTERS * (len(row) + 1)
        if size > _LINE_CHARACTERS:
            yield line
            line, size = [], 0
    if line:
        yield line


def _cell_text(cell: Any) -> str:
    """A workbook stores a typed 7 as 7.0, and a typed TRUE or date as such a value."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(getattr(cell, "value", cell))  # an error's value is such as #N/A


def _limit_memory() -> None:
    # Windows has no such limit, and a lower one may be in force already.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


if __name__ == "__main__":
    _limit_memory()
    work = Path(sys.argv[1])
    (work / RESULT_FILE).write_text(json.dumps(_export(work, json.loads(sys.argv[2]))))
