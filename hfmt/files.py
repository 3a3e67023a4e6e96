"""Writing files so that a crash leaves the old state or the new one, never a mix."""

import hashlib
import json
import os
import re
import shutil
import stat
import uuid
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from hfmt.errors import HfmtError, NewerFormatError

UNFINISHED = ".unfinished"
_CHECKSUMS: dict[tuple[Any, ...], str] = {}
_TEMPORARY_NAME = re.compile(rf"\..+\.[0-9a-f]{{8}}{re.escape(UNFINISHED)}")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file or a new folder; it becomes `path`, with its mode, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{UNFINISHED}")
    try:
        if path.is_file():
            # Before anything is written, so that a private file's new text is never open to others.
            temporary.touch()
            temporary.chmod(stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR)
        yield temporary
        if path.is_file():
            shutil.copymode(path, temporary)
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


def leftovers(folder: Path) -> list[Path]:
    """The temporary files and folders that a killed `atomic` left here."""
    return [path for path in folder.glob(f".*{UNFINISHED}") if _TEMPORARY_NAME.fullmatch(path.name)]


def checksums(folder: Path, ignoring: Container[str] = ()) -> dict[str, str]:
    """A hash of each file under the folder, by its relative path. `ignoring` names files or folders at its top."""
    files = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix(): _checksum(folder / path) for path in files if path.parts[0] not in ignoring}


def is_intact(folder: Path, expected: dict[str, str]) -> bool:
    """Whether the files that `checksums` once found are still as they were."""
    try:
        return all(_checksum(folder / name) == checksum for name, checksum in expected.items())
    except FileNotFoundError:
        return False


def link(file: Path, name: Path) -> None:
    """Give a file that never changes a second name, or copy it where the file system has no hard links."""
    known = _CHECKSUMS.get(version_of(file))
    try:
        name.hardlink_to(file)
    except OSError:
        shutil.copy(file, name)
    if known:
        _CHECKSUMS[version_of(name)] = known


def version_of(path: Path) -> tuple[Any, ...]:
    """It changes whenever the file does, and not when its folder is renamed."""
    status = path.stat()
    return path.name, status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _checksum(path: Path) -> str:
    if (version := version_of(path)) not in _CHECKSUMS:
        with path.open("rb") as file:
            _CHECKSUMS[version] = hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()  # type: ignore[arg-type]
    return _CHECKSUMS[version]


def digest(value: Any) -> str:
    """A key for any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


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
        raise NewerFormatError(f"{path} has format {record['format']}, which needs a newer hfmt than this one.")
