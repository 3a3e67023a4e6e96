"""A document that is text. It is changed only where it is edited, so its line ends and byte-order mark stay."""

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hfmt.data.passages import Passage
from hfmt.data.text import decode
from hfmt.documents.document import MAX_TEXT_BYTES, read_bytes
from hfmt.documents.segment import Segment

_BOM = "\ufeff"


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class TextFile:
    """`text`, and so every edit, ends its lines with LF."""

    def __init__(self, written: str) -> None:
        self._bom = _BOM * written.startswith(_BOM)
        self._written = written.removeprefix(_BOM)
        self.text = self._written.replace("\r\n", "\n")
        self._line_ends = [found.start() for found in re.finditer("\n", self.text)]
        self._crlf_ends = [found.start() - before for before, found in enumerate(re.finditer("\r\n", self._written))]
        self._newline = "\r\n" if 2 * len(self._crlf_ends) > len(self._line_ends) else "\n"

    def line_at(self, offset: int) -> int:
        return bisect.bisect_left(self._line_ends, offset) + 1

    def edited(self, edits: Iterable[Edit]) -> str:
        placed = (
            Edit(self._as_written(start), self._as_written(end), text.replace("\n", self._newline))
            for start, end, text in edits
        )
        return self._bom + spliced(self._written, placed)

    def _as_written(self, offset: int) -> int:
        return offset + bisect.bisect_left(self._crlf_ends, offset)


def read_utf8(path: Path) -> TextFile:
    raw = read_bytes(path, MAX_TEXT_BYTES)
    # For its errors. Its text has lost the line ends.
    decode(raw, str(path), 1)
    return TextFile(raw.decode())


def spliced(text: str, edits: Iterable[Edit]) -> str:
    """The edits must not overlap. Insertions at one place keep their order."""
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


class PassageSegment(Segment):
    """`pieces` are the passage's stretches, as plain text."""

    def __init__(self, place: str | int, passage: Passage, pieces: Sequence[str]) -> None:
        super().__init__(place, pieces, passage.joints)
        self.stretches = passage.stretches

    def edits(self) -> Iterator[Edit]:
        for stretch, piece in zip(self.stretches, self.translated_pieces, strict=True) if self.is_changed else ():
            yield Edit(*stretch, self._escaped(piece))

    def _escaped(self, piece: str) -> str:
        return piece
