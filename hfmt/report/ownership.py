"""Telling hfmt's own report from a file of the user's that has its name."""

import itertools
from pathlib import Path

TITLE, LAST_HEADING = "hfmt report", "How to read this"


def place_for(name: str, out: Path) -> Path:
    """`out/name`, unless the user has a file there: then `hfmt-name`, `hfmt-hfmt-name` and so on."""
    places = (out / ("hfmt-" * count + name) for count in itertools.count())
    return next(path for path in places if _is_free(path))


def _is_free(path: Path) -> bool:
    if not path.is_file():
        return not path.exists() and not path.is_symlink()
    content = path.read_bytes()
    as_markdown = content.startswith(f"# {TITLE}\n".encode()) and f"\n## {LAST_HEADING}\n".encode() in content
    as_page = f"<title>{TITLE}".encode() in content and f">{LAST_HEADING}<".encode() in content
    return as_markdown or as_page
