"""Sharing a step between a CPU's cores.

A small model's operations are too short to split, and one busy core would hold up each. So each takes whole passes.
"""

import ctypes
import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch

# With fewer, the interpreter takes longer than the arithmetic. With more, the activations leave the cache.
_FEWEST_TOKENS, _MOST_TOKENS = 512, 1024
# glibc's M_TOP_PAD and M_MMAP_THRESHOLD, with the bytes for each.
_ALLOCATOR_LIMITS = {-2: 64 * 2**20, -3: 32 * 2**20}


class Cores:
    """Beside a GPU there is one, and all work stays in the caller's thread."""

    def __init__(self, device: torch.device) -> None:
        self._are_used = device.type == "cpu"
        self.count = torch.get_num_threads() if self._are_used else 1

    def passes_for(self, tokens: int, row: int) -> int:
        """How many passes a batch is split into: a power of two, and one for each core if it is large enough."""
        passes = 1
        while tokens / passes >= 2 * row and (
            tokens / passes > _MOST_TOKENS or (passes < self.count and tokens / passes >= 2 * _FEWEST_TOKENS)
        ):
            passes *= 2
        return passes

    def map[Part, Done](self, work: Callable[[Part], Done], parts: Sequence[Part]) -> list[Done]:
        if self.count == 1:
            return list(map(work, parts))
        workers = min(len(parts), self.count)
        return list(_pool(workers, self.count // workers).map(work, parts))

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """The caller's own operations meanwhile take one thread, since torch's others spin long after each."""
        usual = torch.get_num_threads()
        if self._are_used:
            keep_freed_memory()
            torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(usual)


@cache
def _pool(workers: int, threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, initializer=_use_threads, initargs=(threads,))


def _use_threads(threads: int) -> None:
    # Asking first settles this thread's own count, which torch would otherwise reset at its first operation.
    torch.get_num_threads()
    torch.set_num_threads(threads)


def keep_freed_memory() -> None:
    """Left to itself, glibc hands each pass's memory back to the system, and the next pass faults it in again."""
    if platform.libc_ver()[0] == "glibc":
        for limit in _ALLOCATOR_LIMITS.items():
            ctypes.CDLL(None).mallopt(*limit)
