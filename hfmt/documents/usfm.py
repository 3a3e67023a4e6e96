"""A book of Scripture in USFM."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from hfmt.data.direction import Direction
from hfmt.data.readers.usfm import DRAFT_REMARK, Book, Text, parse_book
from hfmt.documents.segment import remark
from hfmt.documents.text_file import Edit, PassageSegment, read_utf8

_ADVICE = "Delete this line once the book is checked."
_OTHER_ENCODING = re.compile(r"^\\ide +(?!UTF-?8|65001)([^\\\n]+)", re.MULTILINE | re.IGNORECASE)
_SOFT_BREAK = re.compile(r"(?<!:)//+")


class _Segment(PassageSegment):
    def __init__(self, book: Book, text: Text) -> None:
        reference = f"{text.chapter}:{text.verse}" if text.verse else str(text.chapter or "")
        marker = "" if text.kind in ("verse", "text") else f"\\{text.kind}"
        super().__init__(" ".join(filter(None, (book.code, reference, marker))), text.passage, text.pieces)
        self.chapter, self._file_text = text.chapter, text.passage.file_text

    def _safe(self, text: str) -> str:
        """A bar starts attributes, but where the source has it, it is that script's full stop."""
        signs = "\\~" if "|" in self.text else "\\~|"
        return _SOFT_BREAK.sub("/", text.translate(dict.fromkeys(map(ord, signs))))

    def edits(self) -> Iterator[Edit]:
        for edit in super().edits():
            # Where a marker or its number ended the line, words that now follow it need their space.
            marker = re.search(r"\\(?:[cv] +)?[^\s*\\]+\Z", self._file_text[max(0, edit.start - 20) : edit.start])
            is_bare = edit.text and marker and edit.start == edit.end
            yield edit._replace(text=f" {edit.text}") if is_bare else edit


class Usfm:
    def __init__(self, path: Path) -> None:
        self._file = read_utf8(path)
        self._book = parse_book(self._file.text, str(path))

    def segments(self, direction: Direction) -> list[_Segment]:
        return [_Segment(self._book, text) for text in self._book.texts]

    def write(self, segments: list[_Segment], direction: Direction) -> bytes:
        edits = [edit for segment in segments for edit in segment.edits()]
        if edits:
            edits += self._remarks(segments)
            edits += [Edit(*found.span(1), "UTF-8") for found in _OTHER_ENCODING.finditer(self._file.text)]
        return self._file.edited(edits).encode()

    def _remarks(self, segments: list[_Segment]) -> Iterator[Edit]:
        places = self._book.places_for_remarks
        lines = {places[0]: [] if DRAFT_REMARK in self._file.text else [f"{DRAFT_REMARK} {_ADVICE}"]}
        for (chapter, place), same in groupby(segments, lambda segment: (segment.chapter, str(segment.place))):
            if flags := remark(list(same)):
                where = place.replace("\\", "")
                lines.setdefault(places.get(chapter, places[0]), []).append(f"\\rem hfmt: {where}: {flags}")
        for offset, remarks in lines.items():
            new_line = "\n" * (self._file.text[offset - 1] != "\n")
            yield Edit(offset, offset, new_line + "".join(f"{line}\n" for line in remarks))
