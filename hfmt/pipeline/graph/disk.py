"""How much disk an output folder holds, and freeing the part that no published model needs."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hfmt.errors import HfmtError
from hfmt.files import UNFINISHED, leftovers, read_json, remove

STAGES = "stages"
NEEDS = "needs.json"
_STAGE_NAME = re.compile(rf"[a-z]+-[0-9a-f]{{20}}({re.escape(UNFINISHED)})?")
_RUNNING = ".running"
_FULL_BYTES = 2**20


def size(folder: Path) -> int:
    total = 0
    for path in (folder, *folder.rglob("*")):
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
def naming_exhaustion(out: Path) -> Iterator[None]:
    """Each library reports a full disk or memory in its own way, and some never mention the cause."""
    try:
        yield
    except Exception as error:
        for folder in (out, out / STAGES):
            if folder.is_dir() and shutil.disk_usage(folder).free < _FULL_BYTES:
                raise HfmtError(
                    f"The disk is full at {folder}. Free some space, and the same command will go on."
                ) from error
        if isinstance(error, MemoryError) or re.search("out of memory|can't allocate memory", str(error)):
            raise HfmtError("The memory ran out. Free some, or set a smaller width or batch_tokens.") from error
        raise


def cached(out: Path) -> list[Path]:
    """The stages in `out`, finished or not. Anything else in their folder is the user's."""
    return sorted(path for path in (out / STAGES).glob("*") if _STAGE_NAME.fullmatch(path.name) and path.is_dir())


def needs_of(unfinished: Path) -> dict[str, str | None]:
    """The stages that an unfinished one was begun from: their folders' names, and hashes of their content."""
    try:
        return read_json(unfinished / NEEDS)
    except (FileNotFoundError, HfmtError):
        return {}


def clean(out: Path, *, unfinished: bool = False) -> int:
    """Delete the cache of stages and return the bytes freed. The hub, results, report and curves stay.

    So does interrupted work, with all that it needs to go on, unless `unfinished`.
    """
    if not (out / _RUNNING).is_dir():
        raise HfmtError(f"{out} is not the output folder of an hfmt run.")
    with FileLock(out / f"{_RUNNING}.lock"):
        for marker in (out / _RUNNING).iterdir():
            try:
                with FileLock(marker, timeout=0):
                    marker.unlink(missing_ok=True)
            except Timeout:
                raise HfmtError(f"A run is still working in {out}. Clean it once that has ended.") from None
        begun = [] if unfinished else [stage for stage in cached(out) if stage.suffix == UNFINISHED]
        kept = {name for stage in begun for name in (stage.name, *needs_of(stage))}
        doomed = [stage for stage in cached(out) if stage.name not in kept]
        doomed += [path for home in out.glob("hub/*/") for path in leftovers(home)]
        freed = sum(map(size, doomed))
        locks = [path for path in (out / STAGES).glob(".*.lock") if _STAGE_NAME.fullmatch(path.stem[1:])]
        for path in doomed + locks:
            remove(path)
    return freed
