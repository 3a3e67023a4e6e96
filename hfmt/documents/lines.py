"""Plain text, among the documents of a folder. Line N answers line N."""

import re
from pathlib import Path

from hfmt.data.direction import Direction
from hfmt.data.passages import Passage
from hfmt.data.text import as_one_line
from hfmt.documents.text_file import PassageSegment, read_utf8


class Lines:
    def __init__(self, path: Path) -> None:
        self._file = read_utf8(path)

    def segments(self, direction: Direction) -> list[PassageSegment]:
        text = self._file.text
        return [
            PassageSegment(self._file.line_at(line.start()), Passage(text, [line.span()]), [as_one_line(line[0])])
            for line in re.finditer(r"\S.*", text)
        ]

    def write(self, segments: list[PassageSegment], direction: Direction) -> bytes:
        return self._file.edited(edit for segment in segments for edit in segment.edits()).encode()
