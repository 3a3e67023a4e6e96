"""Finding the running text of a USFM book: its verses, and apart from them its headings, notes and captions.

usfmtc says what kind each marker is. Its parser keeps no offsets, which writing a book back as it was would need.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import regex

from hfmt.data.passages import Joint, Passage
from hfmt.data.sentences import ends_a_sentence
from hfmt.data.text import format_suffix
from hfmt.errors import HfmtError

SUFFIXES = (".usfm", ".sfm", ".ptx")
DRAFT_REMARK = "\\rem hfmt: machine translation draft."

_BOOK = re.compile(r"\s*\\id\s+(\w{3})\b")
# What an interlinear says of each word. It is true of no translation, so it counts as part of the word.
_WORD_DATA = (
    r"\\(?:zaln|k)-[se][^\\]*+\\\*|\\\+?w (?=[^\\|]*+\|[^\\]*?\b(?:strong|srcloc|x-[\w-]+)=)"
    r"|\|(?=[^\\]*?\b(?:strong|srcloc|x-[\w-]+)=)[^\\]*+\\\+?w\*"
)
_MARKUP = re.compile(
    rf"(?P<word_data>{_WORD_DATA})"
    r"|(?P<milestone>\\[\w-]++[^\\\n]*+\\\*)"
    r"|(?:\|[^\\|]*+)?\\\+?(?P<closing>[A-Za-z][\w-]*+)\*"
    r"|\\\+?(?P<opening>[A-Za-z][\w-]*+) ?"
    r"|(?P<soft_break>(?<!:)//)"
)
_WORD_DATA_OR_SPACE = re.compile(rf"(?:{_WORD_DATA})|([ \t\n]+)")
_ARGUMENT = re.compile(r"\s*([^\s\\]*) ?")
_NUMBER = re.compile(r"\d{1,3}(?!\d)")
# In USFM 2 a figure has seven fields, of which the sixth is the caption.
_CAPTION = re.compile(r"(?:(?:[^|\\]*+\|){5}(?=[^|\\]*+\|))?([^|\\]*+)")
_ENDS_A_CLAUSE = regex.compile(r"(?r)\p{Terminal_Punctuation}\Z")

# Paragraphs and character styles that hold codes or references.
_UNTRANSLATED_PARAGRAPHS = {"id", "ide", "usfm", "rem", "sts", "restore", "periph", "cp", "r", "mr", "sr"}
_UNTRANSLATED_NOTE_PARTS = {"fr", "xt", "xo"}
_LABELS = {"rq", "ior", "va", "vp", "ca", "cat", "fm", "fv"}
_REFERENCES_IN_TEXT = {"xt", "ref"}
# usfmtc counts these among the paragraphs of verses.
_TITLES_OF_POEMS = {"d", "qd"}
_VERSE_PARAGRAPHS = {"versepara", "list"}
_OTHER_PARAGRAPHS = {"header", "introduction", "otherpara", "sectionpara", "title"}
_NOTES = {"footnote", "crossreference"}


@dataclass
class Text:
    """`verse` is as written, as in `4` or `4-5`, and empty before a chapter's first."""

    passage: Passage
    chapter: int
    verse: str
    kind: str  # `verse`, or the marker that it stands under

    @property
    def pieces(self) -> list[str]:
        return [_plain(piece) for piece in self.passage.pieces]


@dataclass
class Book:
    code: str
    texts: list[Text]
    # By chapter, where a remark can stand without ending a paragraph. That of chapter 0 is always there.
    places_for_remarks: dict[int, int]


def is_usfm(path: Path) -> bool:
    return format_suffix(path) in SUFFIXES


def verse_numbers(verse: str) -> range:
    numbers = list(map(int, _NUMBER.findall(verse)))
    return range(min(numbers), max(numbers) + 1)


def parse_book(text: str, name: str) -> Book:
    """`text` ends its lines with LF."""
    book = _BOOK.match(text)
    if book is None:
        raise HfmtError(f"{name} does not start with \\id and its book's code, as USFM does.")
    parser = _Parser(text, name)
    parser.run()
    for found in parser.texts:
        found.passage.trim()
    texts = [found for found in parser.texts if found.passage.last_words()]
    return Book(book[1].upper(), texts, {0: len(text)} | parser.places_for_remarks)


def _plain(piece: str) -> str:
    spaced = _WORD_DATA_OR_SPACE.sub(lambda found: " " if found[1] else "", piece)
    return spaced.replace("~", "\N{NO-BREAK SPACE}")


@cache
def _category(marker: str) -> str:
    from usfmtc.usfmparser import Grammar

    known = Grammar.marker_categories
    return known.get(marker) or known.get(marker.rstrip("0123456789-"), "")


class _Parser:
    """Each stretch of text goes to the open note, or else to the open paragraph, or else nowhere."""

    def __init__(self, text: str, name: str) -> None:
        self.texts: list[Text] = []
        self.places_for_remarks: dict[int, int] = {}
        self._text, self._name, self._position = text, name, 0
        self._chapter, self._verse = 0, ""
        self._verse_text: Passage | None = None
        self._paragraph: Passage | None = None
        self._note: Passage | None = None
        self._note_marker, self._is_in_sidebar = "", False
        self._closed = set(re.findall(r"\\\+?([\w-]+)\*", text))

    def run(self) -> None:
        joint, start = Joint.ANCHOR, 0
        while found := _MARKUP.search(self._text, self._position):
            self._position = found.end()
            if not found["word_data"]:
                self._add(start, found.start(), joint)
                joint = self._obey(found)
                start = self._position
        self._add(start, len(self._text), joint)

    def _add(self, start: int, end: int, joint: Joint) -> None:
        if passage := self._note if self._note_marker else self._paragraph:
            passage.add(start, end, joint)

    def _obey(self, found: re.Match[str]) -> Joint:
        """What the marker is to the text that follows it."""
        if marker := found["opening"]:
            return self._open(marker, found.start())
        if found["closing"] and found["closing"] == self._note_marker:
            self._note_marker = ""
        elif found["closing"] and _category(found["closing"]) not in ("footnotechar", "crossreferencechar"):
            return Joint.CLOSING
        return Joint.BREAK if found["soft_break"] else Joint.ANCHOR

    def _open(self, marker: str, start: int) -> Joint:
        category = _category(marker)
        if marker in ("c", "v"):
            self._number(marker, start)
        elif category in _NOTES:
            self._argument()
            self._note_marker, self._note = marker, self._new(marker) if category == "footnote" else None
        elif marker == "fig":
            self._figure()
        elif marker in _LABELS | _REFERENCES_IN_TEXT and self._skip_to_end_of(marker):
            return Joint.ANCHOR if marker in _LABELS else Joint.STANDALONE
        elif self._note_marker and category in ("footnotechar", "crossreferencechar"):
            return self._note_part(marker)
        elif self._is_paragraph(marker, start):
            return self._new_paragraph(marker, start)
        elif marker in self._closed or category.endswith("char"):
            return Joint.OPENING
        return Joint.ANCHOR

    def _is_paragraph(self, marker: str, start: int) -> bool:
        category = _category(marker)
        if not category:
            return marker not in self._closed and self._text[start - 1] == "\n"
        return marker in _UNTRANSLATED_PARAGRAPHS or category in {
            "cell",
            "internal",
            *_VERSE_PARAGRAPHS,
            *_OTHER_PARAGRAPHS,
        }

    def _number(self, marker: str, start: int) -> None:
        argument = self._argument()
        number = _NUMBER.match(argument)
        if number is None:
            line = self._text.count("\n", 0, start) + 1
            raise HfmtError(f"{self._name}, line {line}: \\{marker} must be followed by its number.")
        self.places_for_remarks.setdefault(0, start)
        self._note_marker, self._is_in_sidebar = "", False
        if marker == "v":
            self._verse = argument
            self._paragraph = self._verse_text = self._new("verse")
        else:
            self._chapter, self._verse, self._verse_text = int(number[0]), "", None
            self._paragraph = self._new("text")

    def _new_paragraph(self, marker: str, start: int) -> Joint:
        self._note_marker = ""
        if not self._verse and marker not in ("id", "ide", "usfm", "cp"):
            self.places_for_remarks.setdefault(self._chapter, start)
        if marker in ("esb", "esbe"):
            self._is_in_sidebar = marker == "esb"
        is_cell = marker == "tr" or _category(marker) == "cell"
        holds_verses = is_cell or (_category(marker) in _VERSE_PARAGRAPHS and marker not in _TITLES_OF_POEMS)
        if marker in _UNTRANSLATED_PARAGRAPHS:
            self._paragraph = None
        elif self._verse_text is None or self._is_in_sidebar or not holds_verses:
            self._paragraph = self._new(marker)
        elif is_cell or ends_a_sentence(self._verse_text.last_words()):
            self._paragraph = self._verse_text = self._new("verse")
        else:
            self._paragraph = self._verse_text
        return Joint.BREAK

    def _note_part(self, marker: str) -> Joint:
        """A quotation or a keyword may stand inside the note's sentence, or before it."""
        if marker in _UNTRANSLATED_NOTE_PARTS or _category(self._note_marker) != "footnote":
            self._note = None
        elif not self._note or not (words := self._note.last_words()) or _ENDS_A_CLAUSE.match(words):
            self._note = self._new(self._note_marker)
        return Joint.STANDALONE

    def _figure(self) -> None:
        caption = _CAPTION.match(self._text, self._position)
        if caption and self._skip_to_end_of("fig"):
            self._new("fig").add(*caption.span(1))

    def _skip_to_end_of(self, marker: str) -> bool:
        """False if its paragraph or note ends first."""
        for found in _MARKUP.finditer(self._text, self._position):
            if found["closing"] == marker:
                self._position = found.end()
                return True
            opened = found["opening"]
            is_style = opened and opened != marker and _category(opened) in ("char", "")
            if (opened and not is_style) or _category(found["closing"] or "") in _NOTES:
                break
        return False

    def _argument(self) -> str:
        found = next(_ARGUMENT.finditer(self._text, self._position))
        self._position = found.end()
        return found[1]

    def _new(self, kind: str) -> Passage:
        self.texts.append(Text(Passage(self._text), self._chapter, self._verse, kind))
        return self.texts[-1].passage
