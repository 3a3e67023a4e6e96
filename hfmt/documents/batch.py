"""The documents of a file or a folder, which are all read before any is translated."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hfmt.data.direction import Direction
from hfmt.data.languages import parse
from hfmt.data.readers.listing import listed, visible_files
from hfmt.data.readers.request import NothingWantedError
from hfmt.data.text import format_suffix
from hfmt.documents.document import Columns, Document
from hfmt.documents.formats import LINES, Format, UnknownFormatError, format_of
from hfmt.documents.segment import Segment
from hfmt.errors import HfmtError

logger = logging.getLogger(__name__)

_MOST_REASONS = 2


class Read(NamedTuple):
    path: Path
    format: Format
    document: Document
    segments: list[Segment]


@dataclass
class Batch:
    """`path` is the file or the folder."""

    path: Path
    direction: Direction
    files: list[Read]

    @property
    def segments(self) -> list[Segment]:
        return [segment for file in self.files for segment in file.segments]

    def place_of(self, file: Read, segment: Segment) -> str | int:
        if self.path == file.path:
            return segment.place
        return f"{file.path.relative_to(self.path).as_posix()}: {segment.place}"


def read_batch(path: Path, directions: Sequence[Direction], columns: Columns) -> Batch:
    """In the first direction that leaves the most to translate, since a catalogue or a table may allow only one."""
    if columns and columns[0] == columns[1]:
        raise HfmtError("--columns needs two different columns: the source's, and the one to fill.")
    labels = {label.lower() for direction in directions for label in direction}
    formats = _formats_in(path, labels) if path.is_dir() else {path: format_of(path, labels)}
    documents = {file: own.open(file, columns) for file, own in formats.items()}
    batches, refusals = [], {}
    for direction in directions:
        files, refused = [], {}
        for file, document in documents.items():
            try:
                if formats[file] is LINES and file != path and format_suffix(file)[1:] in labels - {direction.source}:
                    raise NothingWantedError(f"{file} is not in {direction.source}, going by its name.")
                files.append(Read(file, formats[file], document, document.segments(direction)))
            except NothingWantedError as refusal:
                refused[file] = refusal
        batches.append(Batch(path, direction, files))
        refusals[direction] = refused
    best = max(batches, key=_promise)
    if not best.files:
        reasons = dict.fromkeys(str(next(iter(refused.values()))) for refused in refusals.values())
        raise HfmtError(" ".join(list(reasons)[:_MOST_REASONS]))
    if refused := refusals[best.direction]:
        logger.warning("Left out %s. %s", listed(refused, path), next(iter(refused.values())))
    return best


def _promise(batch: Batch) -> tuple[bool, bool, int]:
    is_usual = any(file.format.usual_source == parse(batch.direction.source).code for file in batch.files)
    return bool(batch.files), is_usual, len(batch.segments)


def _formats_in(folder: Path, labels: set[str]) -> dict[Path, Format]:
    """Plain text must be named as such, since a project's folder holds much else."""
    formats, others = {}, []
    for file in visible_files(folder):
        try:
            own = format_of(file, labels)
        except UnknownFormatError:
            own = None
        if own is None or (own is LINES and format_suffix(file)[1:] not in {"txt", *labels}):
            others.append(file)
        else:
            formats[file] = own
    if not formats:
        among = f", among {listed(others, folder)}" if others else ""
        raise HfmtError(f"{folder} has no file of a format that hfmt translates{among}.")
    if others:
        logger.warning("Left out %s, as of no format that hfmt translates.", listed(others, folder))
    return formats
