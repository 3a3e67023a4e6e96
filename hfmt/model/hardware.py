"""The device, the number format that is fastest on it, and the other processes of this run."""

import gc
import importlib.util
import os
import platform
import shutil
from datetime import timedelta
from functools import cache
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list

from hfmt.errors import HfmtError


def processes() -> PartialState:
    """This run's process group. It never times out: one process may work alone for hours."""
    state = PartialState(cpu=not torch.cuda.is_available(), timeout=timedelta(days=30))
    launched = int(os.environ.get("WORLD_SIZE", 1))
    if state.num_processes != launched:
        raise HfmtError(f"{launched} processes were launched, but they formed a group of {state.num_processes}.")
    return state


def use_all_cores() -> None:
    """`accelerate launch` gives each process one thread unless told otherwise, which idles the other cores."""
    if not torch.cuda.is_available() and "ACCELERATE_MIXED_PRECISION" in os.environ and torch.get_num_threads() == 1:
        torch.set_num_threads(max(1, _cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))


def finish() -> None:
    """Leave the group together. A process that exits while gloo's threads still hold a tensor of its own aborts."""
    state = processes()
    if state.num_processes > 1:
        gc.collect()
        state.wait_for_everyone()
        state.destroy_process_group()


def as_main_sees(value: Any) -> Any:
    """The main process's value, so that all processes take the same branch."""
    return broadcast_object_list([value])[0] if processes().num_processes > 1 else value


def device() -> torch.device:
    chosen = processes().device
    return torch.device("cuda", torch.cuda.current_device()) if chosen.type == "cuda" else chosen


def precision(requested: str) -> str:
    """`auto` is bfloat16 on a GPU that computes it natively, and float32 elsewhere."""
    if requested != "auto":
        return requested
    return "bfloat16" if torch.cuda.is_available() and torch.cuda.get_device_capability()[0] >= 8 else "float32"


def dtype(requested: str) -> torch.dtype:
    return getattr(torch, precision(requested))


@cache
def has_triton() -> bool:
    """Whether the fast kernels can run. They need Triton, a C compiler, and a card with bfloat16."""
    has_compiler = bool(os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang"))
    return has_compiler and importlib.util.find_spec("triton") is not None and precision("auto") == "bfloat16"


def free_gpu_memory() -> int:
    """Bytes that this process can still use, counting what torch holds in reserve."""
    limit = torch.cuda.get_per_process_memory_fraction() * torch.cuda.mem_get_info()[1]
    reachable = min(torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved(), limit)
    return int(reachable) - torch.cuda.memory_allocated()


def wait_for_device() -> None:
    if torch.cuda.is_available():
        torch.cuda.synchronize()


def describe() -> str:
    count = processes().num_processes
    if torch.cuda.is_available():
        return f"{count} x {torch.cuda.get_device_name()}"
    return f"{_cores()} CPU cores ({platform.machine()})" + (f", {count} processes" if count > 1 else "")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
