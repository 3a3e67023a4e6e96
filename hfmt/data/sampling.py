"""Choices of rows that stay the same from run to run: held-out splits and monolingual samples."""

import numpy as np
import xxhash
from datasets import Dataset

from hfmt.data.cleaning import match_key
from hfmt.data.schema import iter_column

SPLIT_BUCKETS = 20
BUCKET_OF = {"dev": 0, "test": 1}
MAX_SPLIT_ROWS = 2000
SAMPLE_SEED = 0


def split_rows(pairs: Dataset, split: str) -> np.ndarray:
    """The rows of `dev` or `test`: those whose source sentence hashes to its bucket, one in twenty.

    A row's bucket depends on nothing but its own text. The cap goes by position, the one rule under which rows
    added at the end push none out.
    """
    buckets: list[int] = []
    for chunk in iter_column(pairs, "source"):
        buckets += (xxhash.xxh3_64_intdigest(key.encode()) % SPLIT_BUCKETS for key in match_key(chunk).to_pylist())
        if buckets.count(BUCKET_OF[split]) >= MAX_SPLIT_ROWS:
            break
    return np.flatnonzero(np.array(buckets) == BUCKET_OF[split])[:MAX_SPLIT_ROWS]


def sample_documents(documents: np.ndarray, size: int) -> np.ndarray:
    """`size` row numbers, given each row's document, numbered from 0. Only the last document taken is cut short.

    Documents are taken in one fixed random order, so a smaller sample is part of a larger one.
    """
    if size >= len(documents):
        return np.arange(len(documents))
    turns = np.random.default_rng(SAMPLE_SEED).permutation(documents[-1] + 1)
    return np.sort(np.argsort(turns[documents], kind="stable")[:size])
