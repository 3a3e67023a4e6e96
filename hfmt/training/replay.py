"""Replaying a fixed sequence of GPU kernels as one CUDA graph, which takes Python out of the training step."""

from collections.abc import Callable
from typing import Any

import torch


class Replay:
    """Calls `work`, which reads and writes only tensors that stay in place. On a GPU, calls after the first replay."""

    def __init__(self, work: Callable[[], None], device: torch.device, pool: Any = None) -> None:
        self._work, self._on_gpu, self._pool = work, device.type == "cuda", pool
        self._warm = False
        self._graph: torch.cuda.CUDAGraph | None = None

    @property
    def is_recorded(self) -> bool:
        return self._graph is not None

    def __call__(self) -> None:
        if not (self._on_gpu and self._warm):
            # Compiling and tuning happen in the first call, and cannot be recorded.
            self._work()
            self._warm = True
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, pool=self._pool, capture_error_mode="thread_local"):
                self._work()
        self._graph.replay()
