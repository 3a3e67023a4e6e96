"""The content of an XLIFF source as a segment, and its translation as the content of a target."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import NamedTuple

from hfmt.data.passages import Joint
from hfmt.data.readers.localisation import inline
from hfmt.data.readers.localisation.codes import VARIABLE
from hfmt.data.readers.localisation.vendors import is_deleted
from hfmt.data.readers.localisation.xml_stream import Element, local_name
from hfmt.documents.segment import Segment
from hfmt.documents.xml_file import XML_SPACE

# As a program that indents its XML leaves it.
_WRAPPING = re.compile(r"(?<![ \t])[ \t]*+\n[ \t]+")
_SPANNING_ELEMENTS = {"g", "pc", "mrk"}


class _Code(NamedTuple):
    """`nodes` are copied whole, unless the one `encloses` text that is translated."""

    joint: Joint
    nodes: list[Element]
    encloses: bool = False


class Content(Segment):
    def __init__(self, place: str, source: Element, originals: Mapping[str, str]) -> None:
        tokens = list(_tokens(source))
        self._texts = [token for token in tokens if isinstance(token, str)]
        self._inline = [token for token in tokens if isinstance(token, _Code)]
        self._originals, self._order = originals, list(range(len(self._inline)))
        spacing = next(filter(None, (element.get(XML_SPACE) for element in (source, *source.iterancestors()))), "")
        pieces = self._texts if spacing == "preserve" else [_WRAPPING.sub(" ", text) for text in self._texts]
        super().__init__(place, pieces, [code.joint for code in self._inline])

    def write_into(self, target: Element) -> None:
        texts = self.translated_pieces if self.is_changed else self._texts
        target[:], target.text, parent = [], texts[0], target
        for number, text in zip(self._order, texts[1:], strict=True):
            code = self._inline[number]
            if not code.encloses:
                parent.extend(map(deepcopy, code.nodes))
                parent[-1].tail = text
            elif code.joint is Joint.OPENING:
                parent.append(parent.makeelement(code.nodes[0].tag, code.nodes[0].attrib))
                parent = parent[-1]
                parent.text = text
            else:
                parent.tail, parent = text, parent.getparent()

    def _needless_styles(self) -> set[int]:
        """None, since a memory has them all."""
        return set()

    def _literal(self, joint: int) -> str | None:
        """A variable is a word of its sentence, which a tag is not."""
        code = self._inline[joint]
        is_code = code.joint is Joint.STANDALONE and local_name(code.nodes[0]) in inline.STANDALONE_ELEMENTS
        original = inline.original_of(code.nodes[0], self._originals) if is_code else ""
        # Beside a letter or a digit, it might read as another.
        is_apart = not self.pieces[joint][-1:].isalnum() and not self.pieces[joint + 1][:1].isalnum()
        return original if is_apart and VARIABLE.fullmatch(original) and original not in "".join(self.pieces) else None

    def _takes_order(self, spellings: list[str]) -> bool:
        """Named variables, and the codes of an approved translation, may move as long as they stay nested."""
        if super()._takes_order(spellings):
            return True
        if sorted(spellings) != sorted(code.spelling for code in self.codes) or len(self.codes) < len(self.joints):
            return False
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for code in self.codes:
            waiting[code.spelling].append(code.joint)
        order, partners = [waiting[spelling].popleft() for spelling in spellings], self._partners()
        unclosed: list[int] = []
        for joint in filter(partners.__contains__, order):
            if self.joints[joint] is Joint.OPENING:
                unclosed.append(joint)
            elif not unclosed or unclosed.pop() != partners[joint]:
                return False
        self._order = order
        return True

    def _partners(self) -> dict[int, int]:
        """Codes that enclose nothing may overlap, and say themselves which belong together."""
        partners: dict[int, int] = {}
        unclosed: dict[object, int] = {}
        for at, code in enumerate(self._inline):
            link = code.nodes[0] if code.encloses else inline.link_of(code.nodes[0])
            if code.joint is Joint.OPENING:
                unclosed[link] = at
            elif code.joint is Joint.CLOSING and link in unclosed:
                partners |= {unclosed[link]: at, at: unclosed.pop(link)}
        return partners


def _tokens(element: Element) -> Iterator[str | _Code]:
    """Texts and codes in turn, with a text first and last."""
    yield element.text or ""
    children = iter(element)
    for node in children:
        nodes, name = [node], local_name(node) if isinstance(node.tag, str) else ""
        is_protected = name and (node.get("translate") == "no" or node.get("mtype") == "protected" or is_deleted(node))
        if name in _SPANNING_ELEMENTS and not is_protected:
            yield _Code(Joint.OPENING, nodes, encloses=True)
            yield from _tokens(node)
            yield _Code(Joint.CLOSING, nodes, encloses=True)
        elif name == "sm" and is_protected:
            for later in children:
                nodes.append(later)
                if later.get("startRef") == node.get("id"):
                    break
            yield _Code(Joint.STANDALONE, nodes)
        elif name in inline.OPENING_ELEMENTS | inline.CLOSING_ELEMENTS:
            yield _Code(Joint.OPENING if name in inline.OPENING_ELEMENTS else Joint.CLOSING, nodes)
        else:
            yield _Code(Joint.STANDALONE if name else Joint.ANCHOR, nodes)
        yield nodes[-1].tail or ""
