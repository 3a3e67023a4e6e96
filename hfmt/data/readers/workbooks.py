"""XLSX, XLS and ODS workbooks, within limits that keep hfmt under 1 GB of memory."""

import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from hfmt.data.readers import sheet_export
from hfmt.data.readers.archives import ZIP_ERRORS
from hfmt.data.readers.columns import UnknownColumnsError
from hfmt.data.readers.grids import ROWS_TYPE, read_grid
from hfmt.data.readers.request import Batch, Request
from hfmt.data.text import open_bytes
from hfmt.errors import HfmtError

MAX_WORKBOOK_BYTES = 512 * 2**20

OTHER_SHEET = "on a sheet without the columns"

_BLOCK_BYTES = 2**22
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^<>]*(?<!/)>')


class Sheet(NamedTuple):
    name: str  # to follow the workbook's, in messages
    title: str
    rows: int
    chunks: Iterator[pa.ListArray]


def read_workbook(path: Path, request: Request) -> Iterator[Batch]:
    """Every visible sheet that has the columns, or the one that `config` names."""
    refusals: list[UnknownColumnsError] = []
    has_columns = False
    for sheet in open_sheets(path, request.config):
        named = replace(request, name=request.name + sheet.name)
        try:
            yield from read_grid(sheet.chunks, named, expect_header=True, cells_can_shift=False)
            has_columns = True
        except UnknownColumnsError as refusal:
            refusals.append(refusal)
            request.report.count(OTHER_SHEET, sheet.rows, [[sheet.title]])
    if refusals and not has_columns:
        raise refusals[0]


def open_sheets(path: Path, only: str | None = None) -> Iterator[Sheet]:
    """The visible sheets that have rows. Each can be read until the next is asked for."""
    with tempfile.TemporaryDirectory(prefix="hfmt-") as folder:
        sheets = _export_sheets(path, Path(folder), only)
        for sheet in sheets:
            name = "" if len(sheets) == 1 else f" (sheet {sheet['title']})"
            with sheet_export.sheet_file(Path(folder), sheet["number"]).open("rb") as lines:
                chunks = (pa.array(json.loads(line), ROWS_TYPE) for line in lines)
                yield Sheet(name, sheet["title"], sheet["rows"], chunks)


def _export_sheets(path: Path, folder: Path, only: str | None) -> list[dict[str, Any]]:
    book = folder / sheet_export.BOOK_FILE
    with open_bytes(path) as stream, book.open("wb") as copy:
        while copy.tell() <= MAX_WORKBOOK_BYTES and (block := stream.read(_BLOCK_BYTES)):
            copy.write(block)
    if _unpacked_bytes(book) > MAX_WORKBOOK_BYTES:
        raise HfmtError(f"{path} unpacks to over {MAX_WORKBOOK_BYTES // 2**20} MiB. Save it as CSV.")
    # -P keeps the program's neighbours from hiding modules of the same name.
    command = [sys.executable, "-P", sheet_export.__file__, str(folder), json.dumps(only)]
    environment = {**os.environ, "RUST_BACKTRACE": "0"}  # printing one takes memory that may be gone
    ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False)
    if ended.returncode:
        raise _failure(path, book, ended.stderr.decode(errors="replace"))
    result = json.loads((folder / sheet_export.RESULT_FILE).read_text())
    if "failure" in result:
        raise _failure(path, book, result["failure"])
    if "refusal" in result:
        raise HfmtError(f"{path} {result['refusal']}")
    return result["sheets"]


def _unpacked_bytes(book: Path) -> int:
    with suppress(*ZIP_ERRORS), zipfile.ZipFile(book) as archive:
        return sum(member.file_size for member in archive.infolist())
    return book.stat().st_size


def _failure(path: Path, book: Path, messages: str) -> HfmtError:
    if not re.search("memory|capacity overflow|cell limit", messages, re.IGNORECASE):
        reason = messages.strip().rpartition("\n")[2] or "its reader was stopped"
        return HfmtError(f"{path} cannot be read as a workbook ({reason}). Save it again, with no password.")
    cells = _farthest_cells(book)
    reach = f"Its cells reach as far as {' and '.join(cells)}. " if cells else ""
    return HfmtError(
        f"{path} needs over {sheet_export.MAX_MEMORY_BYTES // 2**20} MiB of memory to open. {reach}"
        "Delete any stray cell far from the table (Ctrl+End goes to the last one), or save it as CSV."
    )


def _farthest_cells(book: Path) -> list[str]:
    """The rightmost and the lowest filled cell of an XLSX file."""
    farthest: list[tuple[bytes, bytes]] = []
    with suppress(*ZIP_ERRORS), zipfile.ZipFile(book) as archive:
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                tag_start = b""
                while block := sheet.read(_BLOCK_BYTES):
                    if cells := farthest + _FILLED_CELL.findall(tag_start + block):
                        rightmost = max(cells, key=lambda cell: (len(cell[0]), cell[0], len(cell[1]), cell[1]))
                        farthest = [rightmost, max(cells, key=lambda cell: (len(cell[1]), cell[1], cell == rightmost))]
                    tag_start = block[block.rfind(b"<") :]
    return list(dict.fromkeys((column + row).decode() for column, row in farthest))
