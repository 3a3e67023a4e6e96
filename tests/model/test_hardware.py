"""Machines that the tests do not have, made of mocks."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from hfmt import HfmtError
from hfmt.cli.main import main
from hfmt.decoding import ctranslate
from hfmt.model import gpu_setup, hardware, layers

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "sm_120"]


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """A sound machine with an A100, which each test then damages."""
    made = SimpleNamespace(cards=[(8, 0)], built=CUDA_13, programs={"gcc"}, header=tmp_path / "Python.h")
    made.header.touch()
    for name in ("CUDA_VISIBLE_DEVICES", "ACCELERATE_USE_CPU", "CC", "CPATH", "C_INCLUDE_PATH", "LOCAL_WORLD_SIZE"):
        monkeypatch.delenv(name, raising=False)
    made.cuda = SimpleNamespace(
        is_available=lambda: bool(made.cards),
        device_count=lambda: len(made.cards),
        get_device_capability=lambda index=0: made.cards[index],
        get_device_name=lambda index=0: "Test Card",
        get_arch_list=lambda: made.built,
    )
    made.version = SimpleNamespace(cuda="13.0", hip=None)
    # Only hfmt sees the card, so the libraries go on working on the CPU.
    seen = SimpleNamespace(**vars(torch) | {"cuda": made.cuda, "version": made.version})
    for module in (gpu_setup, hardware):
        monkeypatch.setattr(module, "torch", seen)
    monkeypatch.setattr(gpu_setup, "shutil", SimpleNamespace(which=lambda name: name in made.programs))
    monkeypatch.setattr(gpu_setup, "find_spec", lambda _: object())
    monkeypatch.setattr(gpu_setup, "_python_headers", lambda: tmp_path)
    monkeypatch.setattr(gpu_setup, "_start_triton", lambda: None)
    for fault in (gpu_setup.card_fault, gpu_setup.triton_fault):
        monkeypatch.setattr(gpu_setup, fault.__name__, fault.__wrapped__)
    return made


def failing(error):
    def fail(*_):
        raise error

    return fail


def has_kernels(head_width, dtype=torch.bfloat16):
    config = SimpleNamespace(d_model=4 * head_width, decoder_attention_heads=4)
    return layers.has_kernels(config, SimpleNamespace(device=torch.device("cuda"), dtype=dtype))


def assert_plain_on_gpu(cure, head_width=64, precision="auto"):
    assert hardware.uses_gpu()
    assert not has_kernels(head_width, hardware.dtype(precision))
    assert "plain torch on the GPU" in hardware.describe_path(head_width, precision)
    assert cure in hardware.describe_path(head_width, precision)


def assert_on_cpu(words):
    assert (hardware.uses_gpu(), hardware.precision("auto")) == (False, "float32")
    assert "CPU cores" in hardware.describe()
    assert "on the CPU" in hardware.describe_path(64, "auto")
    assert words in hardware.describe_path(64, "auto")


@pytest.mark.parametrize("head_width", [16, 32, 64, 128])
def test_a_sound_machine_takes_the_kernels(machine, head_width):
    assert has_kernels(head_width)
    assert hardware.describe_path(head_width, "auto").startswith("Runs on the Triton kernels")
    assert hardware.notices() == []


def test_a_model_that_the_kernels_do_not_take_says_what_to_set(machine):
    assert_plain_on_gpu("16, 32, 64, 128", head_width=96)
    assert_plain_on_gpu("auto or bfloat16", precision="float32")


@pytest.mark.parametrize("precision", ["auto", "bfloat16"])
def test_a_card_without_bfloat16_runs_plain_torch(machine, precision):
    machine.cards = [(7, 5)]
    assert hardware.precision("auto") == "float32"
    assert_plain_on_gpu("Ampere", precision=precision)


def test_without_the_python_headers(machine, monkeypatch, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    machine.header.rename(tmp_path / "elsewhere/Python.h")
    assert_plain_on_gpu(f"apt install python3.{sys.version_info.minor}-dev")
    monkeypatch.setenv("CPATH", str(tmp_path / "elsewhere"))
    assert has_kernels(64)


def test_without_a_compiler(machine, monkeypatch):
    machine.programs = {"my-cc"}
    assert_plain_on_gpu("install gcc")
    monkeypatch.setenv("CC", "gone-cc")
    assert_plain_on_gpu("correct CC")
    monkeypatch.setenv("CC", "my-cc")
    assert has_kernels(64)


def test_without_a_working_triton(machine, monkeypatch):
    monkeypatch.setattr(gpu_setup, "_start_triton", failing(AssertionError("libcuda.so is missing\nmore")))
    assert_plain_on_gpu("(libcuda.so is missing)")
    monkeypatch.setattr(gpu_setup, "find_spec", lambda _: None)
    assert_plain_on_gpu("pip install triton")


@pytest.mark.parametrize(
    ("card", "built", "cure"),
    [
        ((7, 0), CUDA_13, "older CUDA"),
        ((6, 1), [*CUDA_13, "compute_120"], "older CUDA"),
        ((12, 0), ["sm_70", "sm_90"], "newer CUDA"),
        ((8, 9), CUDA_13, None),
        ((12, 0), ["sm_90", "compute_90"], None),
        ((9, 4), ["gfx90a", "gfx942"], None),
    ],
)
def test_a_card_that_torch_has_no_code_for_gives_way_to_the_cpu(machine, card, built, cure):
    machine.cards, machine.built = [card], built
    if cure:
        assert_on_cpu(cure)
        assert cure in hardware.notices()[0]
    else:
        assert (hardware.uses_gpu(), hardware.notices()) == (True, [])


def test_an_old_card_counts_only_if_a_process_would_take_it(machine, monkeypatch):
    machine.cards = [(8, 6), (6, 1)]
    assert hardware.uses_gpu()
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert not hardware.uses_gpu()


def test_an_old_driver_is_announced(machine):
    machine.cards = []
    machine.cuda.init = failing(RuntimeError("The NVIDIA driver on your system is too old (found version 12020). Go"))
    assert_on_cpu("too old (found version 12020)")
    assert "update NVIDIA's driver" in hardware.notices()[0]


@pytest.mark.parametrize("message", ["Found no NVIDIA driver on your system.", "No CUDA GPUs are available"])
def test_a_machine_without_a_card_needs_no_notice(machine, message):
    machine.cards, machine.cuda.init = [], failing(RuntimeError(message))
    assert_on_cpu("finds no GPU")
    assert hardware.notices() == []


def test_a_torch_without_cuda_is_announced_beside_a_card_that_is_not_hidden(machine, monkeypatch):
    machine.cards, machine.version.cuda = [], None
    assert hardware.notices() == []
    machine.programs = {"nvidia-smi"}
    assert "built without CUDA" in hardware.notices()[0]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert hardware.notices() == []


@pytest.mark.parametrize("card", [(8, 0), (6, 1)])
def test_accelerates_use_cpu_is_obeyed_in_silence(machine, monkeypatch, card):
    machine.cards = [card]
    monkeypatch.setenv("ACCELERATE_USE_CPU", "True")
    assert_on_cpu("ACCELERATE_USE_CPU")
    assert hardware.notices() == []
    hardware.wait_for_device()
    monkeypatch.setattr(hardware, "PartialState", lambda cpu, **_: SimpleNamespace(cpu=cpu, num_processes=1))
    assert hardware.processes().cpu


@pytest.fixture
def translate(save_model, tmp_path, capsys, monkeypatch):
    """The exit message, output and notices of `hfmt translate`, whose work really happens on the CPU."""
    folder = save_model()
    (tmp_path / "input").write_text("salam\n", encoding="utf-8")
    hardware.processes()
    monkeypatch.setattr(hardware, "wait_for_device", lambda: None)

    def run(*options):
        with pytest.raises(SystemExit) as ended:
            main(["translate", str(folder), str(tmp_path / "input"), "--beam", "1", *options])
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(("card", "words"), [((7, 0), "no code for the Test Card"), ((7, 5), "has no bfloat16")])
def test_translate_says_why_it_is_slow_and_goes_on(translate, machine, card, words):
    machine.cards = [card]
    failure, output, notices = translate()
    assert (failure, output.count("\n")) == (0, 1)
    assert words in notices


@pytest.fixture
def libraries(monkeypatch):
    """The shared libraries that can be opened, beside a CTranslate2 that sees a card."""
    present = set()

    def load(place):
        if place not in present:
            raise OSError(place)

    monkeypatch.setattr(pytest.importorskip("ctranslate2"), "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate, "ctypes", SimpleNamespace(CDLL=load))
    return present


def test_a_missing_cublas_is_an_error_at_the_start(translate, machine, libraries, save_model, tmp_path):
    failure, output, _ = translate("--engine", "ctranslate2")
    assert "pip install nvidia-cublas-cu12" in failure
    assert output == ""
    ctranslate.export(save_model("exportable"), tmp_path / "exported")
    assert (tmp_path / "exported/model.bin").is_file()


def test_cublas_is_found_where_pip_puts_it(machine, libraries, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    libraries.add(str(tmp_path / "nvidia/cublas/lib/libcublas.so.12"))
    assert ctranslate.library().__name__ == "ctranslate2"
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 0)
    with pytest.raises(HfmtError, match="cannot use the GPU"):
        ctranslate.library()


def test_the_slurm_script_passes_its_cores_on(tmp_path):
    for name, script in {"scontrol": "echo node1", "srun": 'echo "$1"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    job = {"SLURM_JOB_NODELIST": "node1", "SLURM_NNODES": "1", "SLURM_GPUS_ON_NODE": "2", "SLURM_CPUS_PER_TASK": "12"}
    script, path = Path(__file__).parents[2] / "accelerate_configs/slurm.sh", f"{tmp_path}:{os.environ['PATH']}"
    done = subprocess.run(["bash", script], env=job | {"PATH": path}, capture_output=True, text=True, check=True)
    assert done.stdout == "--cpus-per-task=12\n"
