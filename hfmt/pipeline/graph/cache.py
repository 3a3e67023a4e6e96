"""Building stages so that no crash, and no second run in the same folder, can leave one half made."""

import gc
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hfmt.files import UNFINISHED, checksums, commit, leftovers, remove, write_json
from hfmt.model import hardware
from hfmt.pipeline.graph import disk
from hfmt.pipeline.graph.display import Display
from hfmt.pipeline.graph.nodes import FORMAT, RECORD, SCRATCH, Stage, stages_of


def build(stage: Stage, display: Display) -> None:
    """Build under a lock and a temporary name, then rename. Every process calls this for every stage."""
    processes = hardware.processes()
    unfinished = stage.folder.with_name(stage.folder.name + UNFINISHED)
    with ExitStack() as held:
        if processes.is_main_process:
            held.enter_context(_locked(stage, display))
        if hardware.as_main_sees(stage.is_done):
            return
        if processes.is_main_process:
            _begin(stage, unfinished, display)
        processes.wait_for_everyone()
        started = time.monotonic()
        with display.stage(stage) as bar:
            if stage.is_shared or processes.is_main_process:
                bar.remark = stage.build(unfinished, bar.update) or bar.remark
            processes.wait_for_everyone()
        if processes.is_main_process:
            _finish(stage, unfinished, time.monotonic() - started)
    processes.wait_for_everyone()
    if stage.sets_pace:
        release_memory()


def release_memory() -> None:
    """A Trainer sits in reference cycles, and holds its GPU memory until they are collected."""
    gc.collect()


def _begin(stage: Stage, unfinished: Path, display: Display) -> None:
    if stage.folder.exists():
        display.say(f"{stage.folder} is damaged or out of date, and is made again.", "yellow")
        remove(stage.folder)
    contents = stage.contents_of_inputs()
    needs = {earlier.folder.name: contents.get(earlier.key) for earlier in stages_of(stage.inputs)}
    if disk.needs_of(unfinished) not in ({}, needs):
        # It was begun from inputs that have since been made again.
        remove(unfinished)
    write_json(unfinished / disk.NEEDS, needs)


def _finish(stage: Stage, unfinished: Path, seconds: float) -> None:
    for leftover in [*leftovers(unfinished), unfinished / RECORD]:
        remove(leftover)
    record = {
        "format": FORMAT,
        "kind": stage.kind,
        "label": stage.label,
        "seconds": round(seconds, 2),
        "hardware": hardware.describe(),
        "files": checksums(unfinished, ignoring=(SCRATCH, disk.NEEDS)),
        "made_from": stage.contents_of_inputs(),
    }
    write_json(unfinished / RECORD, record)
    commit(unfinished, stage.folder)
    remove(stage.folder / SCRATCH)
    remove(stage.folder / disk.NEEDS)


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
