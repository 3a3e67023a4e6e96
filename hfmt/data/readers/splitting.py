"""Splitting lines into cells in bulk. numpy finds one byte several times faster than Arrow finds a pattern."""

import numpy as np
import pyarrow as pa


def split_at(texts: pa.Array, separator: str) -> pa.ListArray:
    """As `pyarrow.compute.split_pattern`, for one ASCII character and strings with no nulls."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    marks = bounds[0] + np.flatnonzero(np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]] == ord(separator))
    marks_before = np.searchsorted(marks, bounds)
    starts = np.insert(marks + 1, marks_before[:-1], bounds[:-1])
    ends = np.insert(marks, marks_before[1:], bounds[1:])
    # Over the same bytes, pieces alternate with the gaps between them.
    edges = np.append(np.column_stack([starts, ends]), bounds[-1]).astype(np.int32)
    alternating = pa.StringArray.from_buffers(len(edges) - 1, pa.py_buffer(edges), data)
    pieces = alternating.take(np.arange(0, len(alternating), 2))
    return pa.ListArray.from_arrays((marks_before + np.arange(len(bounds))).astype(np.int32), pieces)
