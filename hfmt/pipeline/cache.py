"""Building stages so that no crash, and no second run in the same folder, can leave one half made."""

import gc
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from hfmt.files import UNFINISHED, commit, remove, write_json
from hfmt.model import hardware
from hfmt.pipeline import disk
from hfmt.pipeline.display import Display
from hfmt.pipeline.graph import FORMAT, RECORD, Stage


def build(stage: Stage, display: Display) -> None:
    """Build under a lock and a temporary name, then rename. Every process calls this for every stage."""
    processes = hardware.processes()
    unfinished = stage.folder.with_name(stage.folder.name + UNFINISHED)
    with ExitStack() as held:
        held.enter_context(disk.naming_a_full_disk(stage.out))
        if processes.is_main_process:
            held.enter_context(_locked(stage, display))
        if hardware.as_main_sees(stage.is_done):
            return
        unfinished.mkdir(exist_ok=True)
        started = time.monotonic()
        with display.stage(stage) as bar:
            if stage.is_shared or processes.is_main_process:
                bar.remark = stage.build(unfinished, bar.update) or bar.remark
            processes.wait_for_everyone()
        if processes.is_main_process:
            for leftover in unfinished.glob(f".*{UNFINISHED}"):
                remove(leftover)
            seconds = round(time.monotonic() - started, 2)
            write_json(
                unfinished / RECORD,
                {
                    "format": FORMAT,
                    "kind": stage.kind,
                    "label": stage.label,
                    "seconds": seconds,
                    "hardware": hardware.describe(),
                },
            )
            commit(unfinished, stage.folder)
            remove(stage.folder / "checkpoints")
    processes.wait_for_everyone()
    if stage.kind == "train":
        release_trainers()


def release_trainers() -> None:
    """A Trainer sits in reference cycles, and holds its GPU memory until they are collected."""
    gc.collect()


@contextmanager
def _locked(stage: Stage, display: Display) -> Iterator[None]:
    lock = FileLock(stage.folder.with_name(f".{stage.folder.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        display.say(f"Waiting for another run, which is at: {stage.label}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
