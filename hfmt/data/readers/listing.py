"""The files of a folder that are the user's, and naming some of them in a message."""

from collections.abc import Iterable
from pathlib import Path

# Hidden files, Office's lock files, and what macOS adds to a zip.
_NOT_THE_USERS = (".", "~$", "__MACOSX")
_MAX_LISTED = 5


def visible_files(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part.startswith(_NOT_THE_USERS) for part in path.relative_to(folder).parts)
    ]


def listed(files: Iterable[Path], root: Path) -> str:
    names = [str(file.relative_to(root)) for file in files]
    more = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more
