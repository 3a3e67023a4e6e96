"""Sharing a batch between a CPU's cores. A small model's operations are too short to split, so each takes whole passes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

# With fewer, the interpreter takes longer than the arithmetic. With more, the activations leave the cache.
_FEWEST_TOKENS, _MOST_TOKENS = 512, 1024

Part = TypeVar("Part")
Done = TypeVar("Done")


def passes_for(tokens: int, widest_row: int) -> int:
    """How many passes a batch is split into: a power of two, and one for each core if the batch is large enough."""
    passes = 1
    while tokens // (2 * passes) >= widest_row and (
        tokens / passes > _MOST_TOKENS or (passes < torch.get_num_threads() and tokens / passes >= 2 * _FEWEST_TOKENS)
    ):
        passes *= 2
    return passes


def workers_for(parts: int) -> int:
    return min(parts, torch.get_num_threads())


def on_cores(work: Callable[[Part], Done], parts: Sequence[Part]) -> list[Done]:
    workers = workers_for(len(parts))
    if workers == 1:
        return list(map(work, parts))
    return list(_pool(workers, torch.get_num_threads() // workers).map(work, parts))


@cache
def _pool(workers: int, threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, initializer=_use_threads, initargs=(threads,))


def _use_threads(threads: int) -> None:
    # Asking first settles this thread's own count, which torch would otherwise reset at its first operation.
    torch.get_num_threads()
    torch.set_num_threads(threads)
