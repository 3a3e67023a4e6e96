"""Writing files so that a crash leaves the old state or the new one, never a mix."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from hfmt.errors import HfmtError

UNFINISHED = ".unfinished"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file or a new folder; it becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{UNFINISHED}")
    try:
        yield temporary
        commit(temporary, path)
    finally:
        remove(temporary)


@contextmanager
def open_output(path: Path, source: Path | BinaryIO) -> Iterator[BinaryIO]:
    """Open a file that the user named for the output made from `source`, which it must not replace."""
    named = source if isinstance(source, Path) else source.fileno()
    if path.is_file() and os.path.exists(named) and os.path.samestat(os.stat(named), path.stat()):
        raise HfmtError(f"{path} is the input. Write to another file.")
    if path.exists() and not path.is_file():
        # A pipe or a device, such as /dev/stdout, cannot be replaced.
        with path.open("wb") as stream:
            yield stream
        return
    with atomic(path.resolve()) as temporary, temporary.open("wb") as stream:
        yield stream


def commit(finished: Path, path: Path) -> None:
    """Rename `finished` to `path` once its bytes are on disk, so that a power cut cannot leave it hollow."""
    for file in [finished, *finished.rglob("*")]:
        if file.is_file():
            with file.open("rb") as handle:
                os.fsync(handle.fileno())
    finished.replace(path)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise HfmtError(f"{path} is not valid JSON: {error}") from error


def check_format(record: dict[str, Any], supported: int, path: Path) -> None:
    """Refuse what a later hfmt stored, rather than misread it."""
    if record.get("format", 0) > supported:
        raise HfmtError(f"{path} has format {record['format']}, which needs a newer hfmt than this one.")
