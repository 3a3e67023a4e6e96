"""Samples of monolingual text that stay the same from run to run."""

import numpy as np

SAMPLE_SEED = 0


def sample_documents(documents: np.ndarray, size: int) -> np.ndarray:
    """`size` row numbers, given each row's document, numbered from 0. Only the last document taken is cut short.

    Documents are taken in one fixed random order, so a smaller sample is part of a larger one.
    """
    if size >= len(documents):
        return np.arange(len(documents))
    turns = np.random.default_rng(SAMPLE_SEED).permutation(documents[-1] + 1)
    return np.sort(np.argsort(turns[documents], kind="stable")[:size])
