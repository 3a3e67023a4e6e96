"""Bibles with a verse on each line, where `<range>` stands for a verse that was translated within the one above."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.arrays import as_strings
from hfmt.data.readers.request import Request

RANGE = "<range>"
JOINED = "joined to the verse above"


def join_ranges(sides: list[pa.ChunkedArray], request: Request) -> list[pa.ChunkedArray]:
    """Make one pair of each run of verses that either side has merged."""
    marks = [pc.equal(side, RANGE) for side in sides]
    if not any(pc.any(marked).as_py() for marked in marks):
        return sides
    continues = pc.or_(*marks).to_numpy().copy()
    continues[0] = False
    edges = np.flatnonzero(np.diff(continues, append=False)).reshape(-1, 2)
    runs = [slice(first, last + 1) for first, last in edges.tolist()]
    joined = [as_strings(_join_runs(side.to_pylist(), runs)) for side in sides]
    if request.keep_blank:
        return joined
    examples = ([side[int(row)].as_py() for side in sides] for row in np.flatnonzero(continues)[:1])
    request.report.count(JOINED, int(continues.sum()), examples)
    return [side.filter(~continues) for side in joined]


def without_ranges(text: pa.ChunkedArray, documents: np.ndarray) -> tuple[pa.ChunkedArray, np.ndarray]:
    is_text = pc.not_equal(text, RANGE).to_numpy()
    return (text, documents) if is_text.all() else (text.filter(is_text), documents[is_text])


def _join_runs(lines: list[str], runs: list[slice]) -> list[str]:
    """A side that lacks one verse of a run translates only part of the other side, so it becomes blank."""
    if lines[0] == RANGE:
        lines[0] = ""
    for run in runs:
        verses = lines[run]
        whole = " ".join(verse for verse in verses if verse != RANGE) if all(verses) else ""
        lines[run] = [whole, *("" for _ in verses[1:])]
    return lines
