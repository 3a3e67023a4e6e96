"""What is wrong with this machine's card, driver or compiler. Each fault is a clause that ends with its cure."""

import os
import re
import shutil
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import torch

_TORCH_BUILDS = "https://pytorch.org/get-started/locally"
# How torch says that there is simply no card, which is no fault.
_NO_CARD = ("no NVIDIA driver", "No CUDA GPUs")
# `sm_86` is machine code, and `compute_86` is code that the driver compiles.
_ARCHITECTURE = re.compile(r"(sm|compute)_(\d+)(\d)[a-z]?")


@cache
def card_fault() -> str | None:
    """Why a card that this machine has cannot be used."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    if torch.cuda.is_available():
        return _missing_code()
    if torch.version.cuda:
        return _driver_fault()
    if shutil.which("nvidia-smi"):
        return f"this machine has NVIDIA's driver but torch was built without CUDA: install it from {_TORCH_BUILDS}"
    return None


@cache
def triton_fault() -> str | None:
    """Why Triton cannot build its launchers, which are C extensions of Python."""
    if find_spec("triton") is None:
        return "Triton is not installed: run `pip install triton`, on Linux or WSL"
    named = os.environ.get("CC")
    if named is not None and not shutil.which(named):
        return f"the C compiler that CC names, {named!r}, is not found: correct CC or unset it"
    if not (named or shutil.which("gcc") or shutil.which("clang")):
        return "Triton finds no C compiler: install gcc (`apt install build-essential`), or name one in CC"
    if not any((folder / "Python.h").is_file() for folder in _include_folders()):
        package = f"python{sysconfig.get_python_version()}-dev"
        return f"Triton finds no Python.h: install Python's headers (`apt install {package}`)"
    try:
        _start_triton()
    except Exception as error:  # the compiler, the linker and Triton's own assertions share no base class
        return f"Triton does not start ({_first_sentence(error)}): check the C compiler, and that libcuda.so.1 is found"
    return None


def _missing_code() -> str | None:
    built = [found.groups() for name in torch.cuda.get_arch_list() if (found := _ARCHITECTURE.fullmatch(name))]
    if not built:  # an AMD build names its cards otherwise
        return None
    codes = [(kind, (int(major), int(minor))) for kind, major, minor in built]
    # Every card that this machine's processes will take, so that they all decide alike.
    for index in range(min(torch.cuda.device_count(), int(os.environ.get("LOCAL_WORLD_SIZE", 1)))):
        card = torch.cuda.get_device_capability(index)
        if any(code <= card and (kind == "compute" or code[0] == card[0]) for kind, code in codes):
            continue
        is_old = all(card < code for _, code in codes)
        wanted = "an older CUDA, such as 12.6," if is_old else "a newer CUDA"
        return (
            f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(index)} (compute capability "
            f"{card[0]}.{card[1]}): install a torch built for {wanted} from {_TORCH_BUILDS}"
        )
    return None


def _driver_fault() -> str | None:
    # torch warns only at its first look for a card, which a library may have taken. This raises every time.
    try:
        torch.cuda.init()
    except RuntimeError as error:
        if any(words in str(error) for words in _NO_CARD):
            return None
        return (
            f"CUDA {torch.version.cuda} does not start ({_first_sentence(error)}): update NVIDIA's driver and restart, "
            f"or install a torch built for the CUDA version that nvidia-smi shows from {_TORCH_BUILDS}"
        )
    return None


def _include_folders() -> list[Path]:
    searched = (os.environ.get(name, "").split(os.pathsep) for name in ("CPATH", "C_INCLUDE_PATH"))
    return [_python_headers(), *(Path(folder) for listed in searched for folder in listed if folder)]


def _python_headers() -> Path:
    # Debian's own scheme points into /usr/local, and Triton passes over it too.
    scheme = sysconfig.get_default_scheme().replace("posix_local", "posix_prefix")
    return Path(sysconfig.get_paths(scheme)["include"])


def _start_triton() -> None:
    """This builds Triton's first extension, so whatever else is missing shows now and not in the first step."""
    from triton.runtime import driver

    driver.active.get_current_target()


def _first_sentence(error: Exception) -> str:
    return re.split(r"\.\s|\n", str(error).strip())[0].rstrip(".") or type(error).__name__
