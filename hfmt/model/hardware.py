"""The device, the number format that is fastest on it, and the other processes of this run."""

import gc
import os
import platform
from datetime import timedelta
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, parse_flag_from_env

from hfmt.errors import HfmtError
from hfmt.model import gpu_setup

KERNEL_HEAD_WIDTHS = (16, 32, 64, 128)
_CPU_LANES = 16
_FIRST_WITH_BFLOAT16 = (8, 0)
_USE_CPU = "ACCELERATE_USE_CPU"


def uses_gpu() -> bool:
    """Ask this and not torch, which also counts a card that the user declined or that it has no code for."""
    return not parse_flag_from_env(_USE_CPU) and torch.cuda.is_available() and not gpu_setup.card_fault()


def notices() -> list[str]:
    """What the user must hear before any work starts."""
    fault = None if parse_flag_from_env(_USE_CPU) else gpu_setup.card_fault()
    return [f"The GPU is not used, and hfmt runs on the CPU, because {fault}."] if fault else []


def processes() -> PartialState:
    """This run's process group. It never times out: one process may work alone for hours."""
    state = PartialState(cpu=not uses_gpu(), timeout=timedelta(days=30))
    launched = int(os.environ.get("WORLD_SIZE", 1))
    if state.num_processes != launched:
        raise HfmtError(f"{launched} processes were launched, but they formed a group of {state.num_processes}.")
    return state


def use_all_cores() -> None:
    """`accelerate launch` gives each process one thread unless told otherwise, which idles the other cores."""
    if not uses_gpu() and "ACCELERATE_MIXED_PRECISION" in os.environ and torch.get_num_threads() == 1:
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


def precision(requested: str, *, training: bool = False) -> str:
    """`auto` is bfloat16 where the device computes it natively. A CPU still translates in float32, which is exact."""
    if requested != "auto":
        return requested
    is_native = _has_bfloat16() if uses_gpu() else training and _cpu_has_bfloat16()
    return "bfloat16" if is_native else "float32"


def dtype(requested: str, *, training: bool = False) -> torch.dtype:
    return getattr(torch, precision(requested, training=training))


def fits_cpu_kernels(*sizes: int) -> bool:
    return not any(size % _CPU_LANES for size in sizes)


def describe_path(head_width: int, precision: str) -> str:
    """One sentence on the code that a model runs on here, and on what keeps it from the fastest."""
    if not uses_gpu():
        return f"Runs on the CPU, because {_why_cpu()}."
    if obstacle := kernel_obstacle(head_width, torch.device("cuda"), dtype(precision)):
        return f"Runs in plain torch on the GPU, without the faster Triton kernels, because {obstacle}."
    return "Runs on the Triton kernels in bfloat16, and replays training steps as CUDA graphs."


def kernel_obstacle(head_width: int, device: torch.device, dtype: torch.dtype) -> str | None:
    """Why `hfmt.kernels.gpu` cannot run such a model, with the cure. None if they can."""
    if obstacle := _machine_obstacle(device, dtype):
        return obstacle
    if head_width not in KERNEL_HEAD_WIDTHS:
        widths = ", ".join(map(str, KERNEL_HEAD_WIDTHS))
        return f"the model's heads are {head_width} wide: train with `width` / `heads` equal to one of {widths}"
    return None


def free_gpu_memory() -> int:
    """Bytes that this process can still use, counting what torch holds in reserve."""
    limit = torch.cuda.get_per_process_memory_fraction() * torch.cuda.mem_get_info()[1]
    reachable = min(torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved(), limit)
    return int(reachable) - torch.cuda.memory_allocated()


def wait_for_device() -> None:
    if uses_gpu():
        torch.cuda.synchronize()


def describe() -> str:
    count = processes().num_processes
    if uses_gpu():
        return f"{count} x {torch.cuda.get_device_name()}"
    return f"{_cores()} CPU cores ({platform.machine()})" + (f", {count} processes" if count > 1 else "")


def _has_bfloat16() -> bool:
    return uses_gpu() and torch.cuda.get_device_capability() >= _FIRST_WITH_BFLOAT16


def _cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(map(capabilities.get, ("avx512_bf16", "amx_bf16")))


def _why_cpu() -> str:
    if parse_flag_from_env(_USE_CPU):
        return f"{_USE_CPU} is set, as by accelerate's use_cpu: unset it to use a GPU"
    return gpu_setup.card_fault() or "torch finds no GPU"


def _machine_obstacle(device: torch.device, dtype: torch.dtype) -> str | None:
    if device.type != "cuda":
        return "they need a GPU"
    if not _has_bfloat16():
        return f"the {torch.cuda.get_device_name()} has no bfloat16: they need an Ampere card or a later one"
    if dtype != torch.bfloat16:
        return f"the precision is {str(dtype).removeprefix('torch.')}: set it to auto or bfloat16"
    return gpu_setup.triton_fault()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
