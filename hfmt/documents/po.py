"""gettext's catalogues and templates. polib reads the messages; only the entries that are filled are written anew."""

import gettext
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import polib
from babel.messages.plurals import get_plural

from hfmt.data.direction import Direction
from hfmt.data.passages import Joint
from hfmt.data.readers.languages import locale_of
from hfmt.data.readers.localisation.catalogue_files import declared_charset, parse_po
from hfmt.data.readers.localisation.catalogues import stated_languages
from hfmt.data.readers.localisation.units import CREDIT_MESSAGES
from hfmt.data.spans import find_spans
from hfmt.decoding.assessment import Translation
from hfmt.documents.accelerators import Accelerators
from hfmt.documents.directives import Directives
from hfmt.documents.document import MAX_TEXT_BYTES, check_languages, read_bytes
from hfmt.documents.segment import Segment, remark
from hfmt.documents.text_file import Edit, TextFile, read_utf8
from hfmt.errors import HfmtError

_STRINGS = r'(?:\s*+"(?:[^"\\\n]++|\\.)*+")++'
_ENTRY = re.compile(
    rf"^[ \t]*+(?:msgctxt{_STRINGS}\s*+)?msgid(?P<msgid>{_STRINGS})\s*+(?:msgid_plural{_STRINGS}\s*+)?"
    rf"(?P<msgstr>msgstr(?:\[\d+\])?{_STRINGS}(?:\s*+msgstr\[\d+\]{_STRINGS})*+)",
    re.MULTILINE,
)
_MESSAGE_LINE = re.compile(r"^[ \t]*+msgid\b", re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*#(.?).*", re.MULTILINE)
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=\s*([^;]+)")
_SAMPLE_COUNTS = range(200)
# What a template says in place of a language.
_NO_LANGUAGE = ("", "LANGUAGE")


@dataclass(eq=False)
class _Entry:
    message: polib.POEntry
    written: re.Match[str]
    comments: list[re.Match[str]] = field(default_factory=list)


class _Segment(Segment):
    """A singular or a plural, for the forms that have these numbers."""

    def __init__(self, line: int, entry: _Entry, message: str, numbers: list[int], accelerators: Accelerators) -> None:
        self.entry, self.numbers, self._message, self._accelerators = entry, numbers, message, accelerators
        plain, self._accelerator = accelerators.take_out(message)
        self._directives = Directives(plain, entry.message.flags)
        pieces = self._directives.pieces
        super().__init__(f"line {line}", pieces, [Joint.STANDALONE for _ in pieces[1:]])
        self.result = message

    @property
    def forms(self) -> list[str]:
        return [self._message.strip(), self.text]

    def accept(self, translation: Translation) -> None:
        if translation.source != self.text:
            # A memory knows the message as it is written, and has its own accelerator.
            self.translation = translation
            result = self._message.replace(self._message.strip(), translation.text.strip())
        else:
            super().accept(translation)
            result = self._directives.joined(self.translated_pieces)
            if self._accelerator:
                result = self._accelerator.put_in(result)
        if not self._directives.are_kept_in(result):
            self.give_up()
        self.result = self._message if self.translation.text == self.text else result

    def _safe(self, text: str) -> str:
        return self._directives.without_strays(self._accelerators.without_strays(text, self.text))


class Catalogue:
    def __init__(self, path: Path) -> None:
        raw = read_bytes(path, MAX_TEXT_BYTES)
        catalogue = parse_po(path)
        self._path, self._header, self._charset = path, catalogue.metadata, declared_charset(raw, path)
        self._file = read_utf8(path) if self._charset == "utf-8" else TextFile(raw.decode(self._charset))
        written = list(_ENTRY.finditer(self._file.text))
        self._written_header = next((found for found in written if not _has_text(found["msgid"])), None)
        messages = [message for message in catalogue if message.msgid and not message.obsolete]
        comments = _comments_before(written)
        worded = [found for found in written if _has_text(found["msgid"])]
        if len(messages) != len(worded) or len(written) != len(_MESSAGE_LINE.findall(self._file.text)):
            raise HfmtError(f"{path} is not a valid PO file. `msgfmt --check` will name the line.")
        self._entries = [
            _Entry(message, found, comments[found])
            for message, found in zip(messages, worded, strict=True)
            if not _has_text(found["msgstr"]) and CREDIT_MESSAGES.isdisjoint((message.msgid, message.msgctxt))
        ]
        declared = self._header.get("X-Accelerator-Marker", "")
        self._accelerators = Accelerators((message.msgid for message in messages), declared)

    def segments(self, direction: Direction) -> list[_Segment]:
        check_languages(self._path, stated_languages(self._header), direction)
        has_plurals = any(entry.message.msgid_plural for entry in self._entries)
        counts = self._counts_of_forms(direction.target) if has_plurals else []
        return [
            _Segment(self._file.line_at(entry.written.start()), entry, message, numbers, self._accelerators)
            for entry in self._entries
            for message, numbers in _messages(entry.message, counts)
            if numbers
        ]

    def write(self, segments: list[_Segment], direction: Direction) -> bytes:
        edits = [edit for entry, own in groupby(segments, lambda one: one.entry) for edit in _filled(entry, list(own))]
        if not edits:
            return self._file.edited([]).encode(self._charset)
        try:
            return self._file.edited([*self._new_header(direction, self._charset), *edits]).encode(self._charset)
        except UnicodeEncodeError:
            return self._file.edited([*self._new_header(direction, "utf-8"), *edits]).encode()

    def _plural_forms(self, lang: str) -> str:
        if _PLURAL_FORMS.search(stated := self._header.get("Plural-Forms", "")):
            return stated
        # A language that the CLDR lacks gets gettext's default, which is English's.
        return get_plural(locale_of(lang) or "en").plural_forms

    def _counts_of_forms(self, lang: str) -> list[list[int]]:
        """For each form, the counts that take it."""
        size, rule = next(_PLURAL_FORMS.finditer(self._plural_forms(lang))).groups()
        try:
            forms = list(map(gettext.c2py(rule), _SAMPLE_COUNTS))
        except (ValueError, ArithmeticError) as error:
            raise HfmtError(f"{self._path} has a Plural-Forms rule that cannot be worked out: {error}.") from error
        return [[count for count in _SAMPLE_COUNTS if forms[count] == form] for form in range(int(size))]

    def _new_header(self, direction: Direction, charset: str) -> Iterator[Edit]:
        """What a template leaves open, and the charset."""
        wanted = {}
        if self._header.get("Language", "") in _NO_LANGUAGE:
            wanted["Language"] = direction.target.replace("-", "_")
        if "Plural-Forms" in self._header or any(entry.message.msgid_plural for entry in self._entries):
            wanted["Plural-Forms"] = self._plural_forms(direction.target)
        if charset == "utf-8" and not re.search("(?i)charset=utf-8", self._header.get("Content-Type", "")):
            wanted["Content-Type"] = "text/plain; charset=UTF-8"
        if wanted.items() <= self._header.items():
            return
        lines = "".join(f"{key}: {value}\n" for key, value in (self._header | wanted).items())
        if self._written_header:
            yield Edit(*self._written_header.span("msgstr"), _field("msgstr", lines))
        else:
            yield Edit(0, 0, f'msgid ""\n{_field("msgstr", lines)}\n\n')


def _has_text(strings: str) -> bool:
    return any(re.findall(r'"((?:[^"\\]|\\.)*)"', strings))


def _comments_before(entries: list[re.Match[str]]) -> dict[re.Match[str], list[re.Match[str]]]:
    """An obsolete entry is written as comments, and has those above it for its own."""
    comments, start = {}, 0
    for entry in entries:
        found = list(_COMMENT.finditer(entry.string, start, entry.start()))
        obsolete = [number for number, comment in enumerate(found, 1) if comment[1] == "~"]
        comments[entry], start = found[max(obsolete, default=0) :], entry.end()
    return comments


def _messages(message: polib.POEntry, counts: list[list[int]]) -> list[tuple[str, list[int]]]:
    """The singular serves the form for one. If 21 takes that form too, it must have the plural's placeholders."""
    if not message.msgid_plural:
        return [(message.msgid, [0])]
    singular, plural = (sorted(span[0] for span in find_spans(text)) for text in (message.msgid, message.msgid_plural))
    for_one = [
        form
        for form, own in enumerate(counts)
        if 1 in own and len(counts) > 1 and (max(own) == 1 or singular == plural)
    ]
    return [
        (message.msgid, for_one),
        (message.msgid_plural, [form for form in range(len(counts)) if form not in for_one]),
    ]


def _filled(entry: _Entry, segments: list[_Segment]) -> Iterator[Edit]:
    start = entry.written.start()
    if flags := remark(segments):
        top = entry.comments[0].start() if entry.comments else start
        yield Edit(top, top, f"# hfmt: {flags}\n")
    flag_lines = [comment for comment in entry.comments if comment[1] == ","]
    if "fuzzy" not in entry.message.flags:
        # Flags stand before the lines of an earlier message.
        at = next((comment.start() for comment in entry.comments if comment[1] == "|"), start)
        yield Edit(*flag_lines[-1].span(1), ", fuzzy,") if flag_lines else Edit(at, at, "#, fuzzy\n")
    forms = sorted((number, segment.result) for segment in segments for number in segment.numbers)
    fields = (_field(f"msgstr[{number}]" if entry.message.msgid_plural else "msgstr", text) for number, text in forms)
    yield Edit(*entry.written.span("msgstr"), "\n".join(fields))


def _field(keyword: str, text: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    quoted = [f'"{polib.escape(line)}"' for line in (lines if len(lines) == 1 else ["", *lines])]
    return f"{keyword} " + "\n".join(quoted)
