"""Whole-column operations on text in Arrow, which never hold more than a chunk in Python."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.text import NO_BREAK_SPACES, iter_blocks, normalize

CHUNK_ROWS = 2**17

type Strings = Sequence[str] | pa.Array | pa.ChunkedArray


def as_strings(values: Strings) -> pa.ChunkedArray:
    """One string column, with missing values as empty text."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(list(values), pa.string())
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    return join_chunks(_as_string_chunk(piece) for chunk in chunks for piece in _pieces(chunk))


def join_chunks(chunks: Iterable[pa.Array]) -> pa.ChunkedArray:
    return pa.chunked_array(list(chunks), pa.string())


def constant(value: str, rows: int) -> pa.ChunkedArray:
    """A column of one value, whose chunks all share one buffer."""
    chunk = pa.repeat(pa.scalar(value, pa.string()), min(rows, CHUNK_ROWS))
    return join_chunks(chunk[: rows - start] for start in range(0, rows, CHUNK_ROWS))


def iter_line_chunks(path: Path) -> Iterator[pa.Array]:
    """The file's lines as they are, tabs and all."""
    for block in iter_blocks(path):
        yield pc.split_pattern(pa.array([block[:-1]], pa.string()), "\n").flatten()


def read_column(path: Path) -> pa.ChunkedArray:
    return join_chunks(normalize_chunk(chunk) for chunk in iter_line_chunks(path))


def normalize_column(values: Strings) -> pa.ChunkedArray:
    return join_chunks(normalize_chunk(chunk) for chunk in as_strings(values).chunks)


def normalize_chunk(chunk: pa.Array) -> pa.Array:
    """`normalize` for every row. One scan finds the few rows that it could change, and only those visit Python."""
    irregular = pc.match_substring_regex(chunk, _irregular_text())
    if not irregular.true_count:
        return chunk
    repaired = pa.array([normalize(text) for text in chunk.filter(irregular).to_pylist()], chunk.type)
    return pc.replace_with_mask(chunk, irregular, repaired)


def iter_rows(values: pa.ChunkedArray, rows: np.ndarray) -> Iterator[pa.Array]:
    """`values[rows]` in pieces. Arrow's own `take` first joins all chunks, which doubles memory and fails past 2 GB."""
    chunks = values.chunks
    starts = np.cumsum([0, *map(len, chunks)])
    for first in range(0, len(rows), CHUNK_ROWS):
        wanted = rows[first : first + CHUNK_ROWS].astype(np.int64)
        order = None if np.all(wanted[1:] >= wanted[:-1]) else np.argsort(wanted)
        ascending = wanted if order is None else wanted[order]
        cuts = np.searchsorted(ascending, starts)
        taken = pa.concat_arrays(
            [chunks[i].take(ascending[cuts[i] : cuts[i + 1]] - starts[i]) for i in np.flatnonzero(np.diff(cuts))]
        )
        yield taken if order is None else taken.take(pc.inverse_permutation(order))


def take(values: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    return pa.chunked_array(list(iter_rows(values, rows)), values.type)


def as_mask(chunks: Iterable[pa.Array]) -> np.ndarray:
    return pa.chunked_array(list(chunks), pa.bool_()).to_numpy()


def spread_rows(rows: int, count: int) -> np.ndarray:
    """Up to `count` row numbers, evenly spaced, for checks that need only a sample."""
    return np.linspace(0, rows - 1, min(rows, count), dtype=np.int64)


def _pieces(chunk: pa.Array) -> Iterator[pa.Array]:
    return (chunk[start : start + CHUNK_ROWS] for start in range(0, len(chunk), CHUNK_ROWS))


def _as_string_chunk(chunk: pa.Array) -> pa.Array:
    if chunk.type != pa.string():
        # The copy restarts the offsets of a slice, which may lie past what 32 bits hold.
        chunk = pa.concat_arrays([chunk]).cast(pa.string())
    return chunk.fill_null("") if chunk.null_count else chunk


@cache
def _irregular_text() -> str:
    """A pattern for stray spaces, and for any character that NFC could alter or join to its neighbour."""

    def is_stable(code: int) -> bool:
        letter = chr(code)
        is_jamo = 0x1100 <= code <= 0x11FF
        return (
            not (is_jamo or letter.isspace() or unicodedata.category(letter).startswith(("M", "Cs")))
            and unicodedata.normalize("NFC", letter) == letter
        )

    runs = (list(codes) for stable, codes in groupby(range(0x10000), is_stable) if stable)
    stable_ranges = "".join(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}" for run in runs)
    space = f"[ {NO_BREAK_SPACES}]"
    return f"^{space}|{space}$|{space}{space}|[^ {NO_BREAK_SPACES}{stable_ranges}]"
