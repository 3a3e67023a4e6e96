"""Reading the content of a TMX or XLIFF segment: its final words and its inline codes."""

from collections.abc import Mapping
from pathlib import Path

from hfmt.data.readers.localisation.codes import CLOSING, OPENING, STANDALONE, Code, Content, Tag
from hfmt.data.readers.localisation.vendors import is_deleted, memoq_original, trados_omits
from hfmt.data.readers.localisation.xml_stream import FORBIDDEN_MARK, Element, local_name
from hfmt.errors import HfmtError

STANDALONE_ELEMENTS = {"ph", "x", "ut"}
OPENING_ELEMENTS = {"bpt", "bx", "sc"}
CLOSING_ELEMENTS = {"ept", "ex", "ec"}
_ENCLOSING_ELEMENTS = {"g", "pc"}
_OPENING_POSITIONS = {"begin", "open"}


def read_content(element: Element | None, path: Path, originals: Mapping[str, str]) -> Content:
    """`originals` holds the markup that the file keeps apart from its segments, by the name that codes refer to."""
    if element is None:
        return []
    if not len(element):
        return [element.text or ""]
    reader = _ContentReader(path, originals)
    reader.add_content(element)
    return reader.content


class _ContentReader:
    def __init__(self, path: Path, originals: Mapping[str, str]) -> None:
        self.content: Content = []
        self._path = path
        self._originals = originals
        self._unclosed: dict[str, Code] = {}

    def add_content(self, element: Element) -> None:
        self.content.append(element.text or "")
        for child in element:
            if isinstance(child.tag, str):
                self._add_element(child)
            elif child.tag.__name__ == "Entity":
                place = f"{self._path}, line {element.sourceline}"
                raise HfmtError(f"{place}: XML has no {child.text}. Write the character itself.")
            self.content.append(child.tail or "")

    def _add_element(self, element: Element) -> None:
        name = local_name(element)
        if name in STANDALONE_ELEMENTS:
            self.content.append(Tag(STANDALONE, self._code(element, paired=False)))
        elif name in OPENING_ELEMENTS:
            self._open(element)
        elif name in CLOSING_ELEMENTS:
            self._close(element)
        elif name in _ENCLOSING_ELEMENTS:
            self._enclose(element)
        elif name == "it":
            form = OPENING if element.get("pos") in _OPENING_POSITIONS else CLOSING
            self.content.append(Tag(form, self._code(element, paired=True)))
        elif name == "cp":
            self.content.append(_code_point(element))
        elif not is_deleted(element):
            # What is left, such as `mrk` and `hi`, only annotates its words.
            self.add_content(element)

    def _enclose(self, element: Element) -> None:
        if not trados_omits(element, "start"):
            self._open(element)
        self.add_content(element)
        if not trados_omits(element, "end"):
            self._close(element)

    def _open(self, element: Element) -> None:
        code = self._unclosed[link_of(element)] = self._code(element, paired=True)
        self.content.append(Tag(OPENING, code))

    def _close(self, element: Element) -> None:
        link = link_of(element)
        # XLIFF 1.2 lets an end have an id of its own and no `rid`.
        if link not in self._unclosed and local_name(element) in ("ept", "ex") and "rid" not in element.attrib:
            link = next(reversed(self._unclosed), link)
        code = self._unclosed.pop(link) if link in self._unclosed else self._code(element, paired=True)
        self.content.append(Tag(CLOSING, code))

    def _code(self, element: Element, *, paired: bool) -> Code:
        identifier = _first_attribute(element, "copyOf", "startRef", "id", "x", "i")
        sub_flows = ["".join(flow.itertext()) for flow in element.iterchildren("{*}sub")]
        return Code(paired, identifier, original_of(element, self._originals), sub_flows)


def original_of(code: Element, originals: Mapping[str, str]) -> str:
    """What an inline code stands for."""
    own_markup = "" if local_name(code) in _ENCLOSING_ELEMENTS else markup_of(code)
    # Trados files an `x` under its id.
    reference = _first_attribute(code, *(["id"] if local_name(code) == "x" else ["dataRef", "dataRefStart"]))
    return (
        memoq_original(own_markup) or originals.get(reference) or _first_attribute(code, "equiv-text", "equiv", "disp")
    )


def markup_of(element: Element) -> str:
    """The original document's markup that an element holds, less any text to translate within it."""
    pieces = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str) and local_name(child) == "cp":
            pieces.append(_code_point(child))
        pieces.append(child.tail or "")
    return "".join(pieces)


def link_of(element: Element) -> str:
    """What ties the two ends of a code within one segment."""
    return _first_attribute(element, "rid", "i", "startRef", "id")


def _first_attribute(element: Element, *names: str) -> str:
    return next(filter(None, map(element.get, names)), "")


def _code_point(element: Element) -> str:
    """`cp` spells a character that XML forbids. Of those, only the ones that separate words are text."""
    try:
        character = chr(int(element.get("hex", ""), 16))
    except (ValueError, OverflowError):
        return FORBIDDEN_MARK
    return character if character.isspace() or character.isprintable() else FORBIDDEN_MARK
