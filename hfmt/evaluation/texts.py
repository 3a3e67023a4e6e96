"""The text behind a score."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hfmt.files import digest, write_lines


class Texts(NamedTuple):
    """Line N of each answers line N of the user's file. A line whose reference is blank is not scored."""

    sources: list[str]
    references: list[str]
    hypotheses: list[str]

    def scored(self) -> "Texts":
        return Texts(*(scored_lines(lines, self.references) for lines in self))


def scored_lines[Line](lines: list[Line], references: list[str]) -> list[Line]:
    return [line for line, reference in zip(lines, references, strict=True) if reference]


def folder_for(system: str, direction: str, content: Any) -> Path:
    """Outside the cache of stages, so that the report outlives `hfmt clean`. The hash keeps every run's apart."""
    name = re.sub(r"[^\w.+-]+", "-", f"{system}.{direction}")
    return Path("translations", f"{name}.{digest(content)[:8]}")


def keep_texts(out: Path, folder: Path, split: str, texts: Mapping[str, list[str]]) -> dict[str, Any]:
    """Write the lines of each role, and give their paths from `out`."""
    paths = {role: folder / f"{split}.{role}.txt" for role in texts}
    for role, lines in texts.items():
        write_lines(out / paths[role], lines)
    return {role: path.as_posix() for role, path in paths.items()}
