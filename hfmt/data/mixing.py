"""Shuffling corpora together in chosen proportions."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np
from datasets import Dataset

from hfmt.data.schema import concatenate, features_of, select
from hfmt.errors import HfmtError

MAX_MIX_ROWS = 500_000_000


def mix(
    datasets: Sequence[Dataset],
    *,
    weights: Sequence[float] | None = None,
    repeat: Sequence[float] | None = None,
    temperature: float | None = None,
    seed: int = 0,
) -> Dataset:
    """Shuffle datasets into one, which points at their text and copies none. By default every row comes once.

    `weights` gives each dataset's share of the result, and `temperature` sets the shares to size ** (1 / temperature).
    Both repeat the datasets that fall short, and drop nothing. `repeat` says how often each dataset comes: 2.5 is
    every row twice and a random half once more. Only a `repeat` under 1 leaves rows out.
    """
    if isinstance(datasets, Dataset | dict) or not (datasets := list(datasets)):
        raise HfmtError("mix takes a list of one or more Datasets, as in mix([az, tr]).")
    if len({tuple(features_of(dataset)) for dataset in datasets}) > 1:
        raise HfmtError("mix cannot join pairs with monolingual text. Make pairs of it with back_translate first.")
    if not isinstance(seed, Integral) or seed < 0:
        raise HfmtError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    sizes = np.array([len(dataset) for dataset in datasets])
    counts = _row_counts(sizes, weights, repeat, temperature)
    random = np.random.default_rng(seed)
    starts = np.cumsum(sizes) - sizes
    rows = np.concatenate(
        [start + _repeated_rows(size, count, random) for start, size, count in zip(starts, sizes, counts, strict=True)]
    )
    random.shuffle(rows)
    return select(concatenate(datasets), rows)


def repeats_at(temperature: float, sizes: np.ndarray) -> np.ndarray:
    """How often to repeat each dataset, once at least, for shares in proportion to size ** (1 / temperature)."""
    # In logarithms, because a low temperature overflows the powers.
    boosts = np.log(sizes) * (1 / temperature - 1)
    return np.exp(np.minimum(boosts - boosts.min(), math.log(MAX_MIX_ROWS) + 1))


def _row_counts(
    sizes: np.ndarray, weights: Sequence[float] | None, repeat: Sequence[float] | None, temperature: float | None
) -> np.ndarray:
    if sum(choice is not None for choice in (weights, repeat, temperature)) > 1:
        raise HfmtError("Give mix only one of weights, repeat and temperature.")
    counts = sizes.astype(float)
    if repeat is not None:
        counts = sizes * _one_each("repeat", repeat, len(sizes))
    elif weights is not None:
        shares = _one_each("weights", weights, len(sizes))
        if not shares.all():
            raise HfmtError("Weights must be above 0. To leave a dataset out, take it off the list.")
        if not sizes.all():
            raise HfmtError(f"Dataset {sizes.argmin() + 1} of the mix is empty, so it cannot fill its share.")
        counts = shares * (sizes / shares).max()
    elif temperature is not None:
        if not isinstance(temperature, Real) or not float(temperature) > 0:
            raise HfmtError(f"The temperature must be above 0, not {temperature!r}. 1 keeps the sizes as they are.")
        if (filled := sizes > 0).any():
            counts[filled] *= repeats_at(temperature, sizes[filled])
    if not counts.sum() <= MAX_MIX_ROWS:
        raise HfmtError(f"This mix would pass the limit of {MAX_MIX_ROWS:,} rows. Make its proportions less extreme.")
    return counts.round().astype(np.int64)


def _one_each(name: str, values: Sequence[float], datasets: int) -> np.ndarray:
    numbers = list(values) if isinstance(values, Sequence | np.ndarray) else []
    if len(numbers) != datasets or not all(isinstance(n, Real) and 0 <= float(n) < math.inf for n in numbers):
        raise HfmtError(f"{name} needs one number, 0 or more, for each of the {datasets} datasets, not {values!r}.")
    return np.array(numbers, dtype=float)


def _repeated_rows(size: int, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` row numbers in which no row comes more than once more often than another."""
    copies, extra = divmod(count, max(size, 1))
    return np.concatenate([np.tile(np.arange(size), copies), random.choice(size, extra, replace=False)])
