"""How much disk an output folder holds, and freeing the part that no published model needs."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hfmt.errors import HfmtError
from hfmt.files import UNFINISHED, remove

STAGES = "stages"
_RUNNING = ".running"
_FULL_BYTES = 2**20


def size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        # Another run may be renaming its files.
        with suppress(FileNotFoundError):
            total += path.stat().st_size if path.is_file() else 0
    return total


@contextmanager
def in_use(out: Path) -> Iterator[None]:
    """Hold off `clean` while a run works in `out`."""
    marker = out / _RUNNING / uuid.uuid4().hex
    marker.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(marker)
    with FileLock(out / f"{_RUNNING}.lock"):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
        marker.unlink(missing_ok=True)


@contextmanager
def naming_a_full_disk(out: Path) -> Iterator[None]:
    """Each library reports a failed write in its own way, and some never mention the disk."""
    try:
        yield
    except Exception as error:
        if out.is_dir() and shutil.disk_usage(out).free < _FULL_BYTES:
            raise HfmtError(f"The disk is full at {out}. Free some space, and the same command will go on.") from error
        raise


def clean(out: Path) -> int:
    """Delete the cache of stages and return the bytes freed. The hub, results, report and curves stay."""
    if not (out / _RUNNING).is_dir():
        raise HfmtError(f"{out} is not the output folder of an hfmt run.")
    with FileLock(out / f"{_RUNNING}.lock"):
        for marker in (out / _RUNNING).iterdir():
            try:
                with FileLock(marker, timeout=0):
                    marker.unlink(missing_ok=True)
            except Timeout:
                raise HfmtError(f"A run is still working in {out}. Clean it once that has ended.") from None
        # All at once: a stage that outlived its inputs could disagree with them once they are made again.
        if (out / STAGES).is_dir():
            (out / STAGES).rename(out / f".{STAGES}.{uuid.uuid4().hex[:8]}{UNFINISHED}")
        doomed = [*out.glob(f".{STAGES}.*{UNFINISHED}"), *out.glob(f"hub/*/.*{UNFINISHED}")]
        freed = sum(map(size, doomed))
        for folder in doomed:
            remove(folder)
    return freed
