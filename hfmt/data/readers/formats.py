"""Which reader a file needs."""

from collections.abc import Callable, Iterator
from pathlib import Path

from hfmt.data.readers import grids, localisation, records, scripture, usfm, workbooks
from hfmt.data.readers.request import Batch, Request
from hfmt.data.text import format_suffix, iter_lines
from hfmt.errors import HfmtError

Reader = Callable[[Path, Request], Iterator[Batch]]
READERS: dict[str, Reader] = {
    ".tsv": grids.read_separated,
    ".csv": grids.read_csv,
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), workbooks.read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), records.read_json),
    ".parquet": records.read_parquet,
    ".arrow": records.read_arrow,
    **dict.fromkeys(usfm.SUFFIXES, scripture.read_usfm),
    **localisation.READERS,
}


def reader_of(path: Path) -> Reader | None:
    """Go by the suffix; text under any other name may still be JSON Lines, as WikiExtractor's `--json` writes."""
    if format_suffix(path) in READERS:
        return READERS[format_suffix(path)]
    if not path.is_file():
        raise HfmtError(f"{path} is a pipe or a device. Save its text to a file first.")
    first_line = next(iter_lines(path), "").strip()
    return records.read_json if first_line.startswith('{"') and first_line.endswith("}") else None


def is_catalogue(path: Path) -> bool:
    """A translation memory or a program's messages. These state their own languages."""
    return format_suffix(path) in localisation.READERS


def holds_pairs(path: Path) -> bool:
    """Whether the file has a format of pairs, as against lines of one language."""
    return reader_of(path) is not None or grids.separator_of(path) is not None
