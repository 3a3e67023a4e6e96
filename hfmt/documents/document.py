"""What every format gives, and the limits that all keep."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from hfmt.data.direction import Direction
from hfmt.data.languages import parse
from hfmt.data.readers.languages import which_language
from hfmt.data.readers.request import NothingWantedError
from hfmt.data.text import open_bytes
from hfmt.documents.segment import Segment
from hfmt.errors import HfmtError

MAX_TEXT_BYTES = 128 * 2**20
# A DOCX or XLSX file may hold pictures besides.
MAX_PACKAGE_BYTES = 2**30

# A table's source column and the one to fill, by heading or by number from 1.
type Columns = Sequence[str | int] | None


class Document[OwnSegment: Segment](Protocol):
    """Made from its path. It is written once."""

    def segments(self, direction: Direction) -> list[OwnSegment]:
        """What there is to translate. `NothingWantedError` says that the file is of other languages."""

    def write(self, segments: list[OwnSegment], direction: Direction) -> bytes:
        """The whole file, once each of its segments has accepted a translation."""


def read_bytes(path: Path, limit: int) -> bytes:
    with open_bytes(path) as stream:
        raw = b"".join(stream.read(2**20) for _ in range(limit // 2**20 + 1))
    if len(raw) > limit:
        raise HfmtError(f"{path} is over the limit of {limit // 2**20:,} MiB for such a document. Split it.")
    return raw


def check_languages(path: Path, stated: Sequence[str], direction: Direction) -> None:
    """`stated` are the file's source and target. A label that names no known language can contradict nothing."""
    for word, own, side in zip(("from", "into"), stated, range(2), strict=True):
        found = which_language(own, direction) if own else None
        can_be_compared = own and parse(own).is_known and parse(direction[side]).is_known
        if found != side and (found is not None or can_be_compared):
            raise NothingWantedError(f"{path} is to be translated {word} {own}, not {word} {direction[side]}.")
