"""What Trados, memoQ and Phrase (Memsource) add to XLIFF: review states, tracked changes and their own codes."""

import html
import re
from collections.abc import Iterator

from hfmt.data.readers.localisation.codes import CLOSING, OPENING, STANDALONE, Code, Content, Tag
from hfmt.data.readers.localisation.units import MACHINE_TRANSLATED, REJECTED, UNCONFIRMED, UNTRANSLATED
from hfmt.data.readers.localisation.xml_stream import Element

_TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_MEMOQ = "{MQXliff}"
_PHRASE = "{http://www.memsource.com/mxlf/2.0}"

TRADOS_CODE_DEFINITION = f"{_TRADOS}tag"

_TRADOS_DELETIONS = {"x-sdl-deleted", "x-sdl-feedback-deleted"}
_TRADOS_UNFINISHED = {
    "Unspecified": UNCONFIRMED,
    "Draft": UNCONFIRMED,
    "RejectedTranslation": REJECTED,
    "RejectedSignOff": REJECTED,
}
_MEMOQ_UNFINISHED = {
    "NotStarted": UNTRANSLATED,
    "PreTranslated": UNCONFIRMED,
    "PartiallyEdited": UNCONFIRMED,
    "AssembledFromFragments": UNCONFIRMED,
    "AutoJoined": UNCONFIRMED,
    "AutoSplit": UNCONFIRMED,
    "AutoSplitAndEmpty": UNTRANSLATED,
    "MachineTranslated": MACHINE_TRANSLATED,
    "Rejected": REJECTED,
}
_MEMOQ_WRAPPER = re.compile(r'<mq:(?:ch|rxt|rxt-req)\s(?:[^"]*"[^"]*"\s)*?\s*val="([^"]*)"')
# Phrase writes codes as text: `{1>` and `<1}` around words, `{b>` for bold, `{1}` alone, `{j}` between joined segments.
_PHRASE_CODE = re.compile(r"(\{(?:\d+|[biu_^]+)>|<(?:\d+|[biu_^]+)\}|\{(?:\d+|j)\})")
_PHRASE_JOIN = "{j}"


def is_deleted(annotation: Element) -> bool:
    """Whether a tracked change removes the annotated words."""
    return annotation.get("mtype") in _TRADOS_DELETIONS or annotation.get(f"{_MEMOQ}tctype") == "del"


def unfinished_unit(unit: Element) -> str | None:
    """Why memoQ or Phrase would not show the unit as confirmed, if so."""
    if unit.get(f"{_PHRASE}confirmed") in ("0", "false"):
        return UNCONFIRMED
    return _MEMOQ_UNFINISHED.get(unit.get(f"{_MEMOQ}status"))


def unfinished_segments(unit: Element) -> dict[str, str]:
    """Why Trados would not show segments of the unit as confirmed, by their `mid`."""
    return {
        name: reason
        for name, segment in trados_segments(unit).items()
        if (reason := _TRADOS_UNFINISHED.get(segment.get("conf", "Unspecified")))
    }


def trados_segments(unit: Element) -> dict[str, Element]:
    """Where Trados keeps the state of each segment, by its `mid`."""
    # A split segment such as `2 a` is marked as `2_x0020_a`.
    return {segment.get("id", "").replace(" ", "_x0020_"): segment for segment in unit.iter(f"{_TRADOS}seg")}


def trados_omits(code: Element, edge: str) -> bool:
    """Where a tracked change cuts a `g` in pieces, only the first has its `start` and only the last its `end`."""
    return code.get(f"{_TRADOS}{edge}") == "false"


def trados_original(definition: Element) -> str:
    return definition.findtext(f"{_TRADOS}ph") or ""


def memoq_original(markup: str) -> str:
    """memoQ wraps a protected character or variable in an element of its own."""
    wrapper = _MEMOQ_WRAPPER.match(markup)
    return html.unescape(wrapper[1]) if wrapper else markup


def with_phrase_codes(content: Content, unit: Element) -> Content:
    if unit.get(f"{_PHRASE}confirmed") is None:
        return content
    originals = {mark.get("id"): mark.findtext(f"{_PHRASE}content", "") for mark in unit.iter(f"{_PHRASE}mark")}
    return list(_split_phrase_codes(content, originals))


def _split_phrase_codes(content: Content, originals: dict[str, str]) -> Iterator[str | Tag]:
    unclosed: dict[str, Code] = {}
    for piece in content:
        for part in _PHRASE_CODE.split(piece) if isinstance(piece, str) else [piece]:
            if isinstance(part, Tag) or not _PHRASE_CODE.fullmatch(part):
                yield part
            elif part != _PHRASE_JOIN:
                yield _phrase_tag(part, originals, unclosed)


def _phrase_tag(written: str, originals: dict[str, str], unclosed: dict[str, Code]) -> Tag:
    name = written[1:-1]
    if written.endswith(">"):
        unclosed[name] = Code(paired=True, identifier=name)
        return Tag(OPENING, unclosed[name])
    if written.startswith("<"):
        return Tag(CLOSING, unclosed.pop(name, Code(paired=True, identifier=name)))
    return Tag(STANDALONE, Code(paired=False, identifier=name, original=originals.get(name, "")))
