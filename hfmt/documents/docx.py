"""Word documents: the paragraphs of the body, tables, text boxes, headers, footers and notes."""

from collections import Counter
from collections.abc import Hashable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from hfmt.data.direction import Direction
from hfmt.data.passages import Joint
from hfmt.data.readers.localisation.xml_stream import Element, local_name
from hfmt.documents.docx_comments import Comments
from hfmt.documents.package import Package
from hfmt.documents.segment import Segment, remark
from hfmt.documents.xml_file import XML_SPACE, child, new_like, qualified

_PARTS = ("header", "footer", "footnotes", "endnotes")
_CONTAINERS = {"hyperlink", "ins", "moveTo", "sdt", "sdtContent", "smartTag", "customXml", "dir", "bdo", "fldSimple"}
_SEPARATORS = {"tab", "ptab", "br", "cr"}
_STANDALONE = {"noBreakHyphen", "sym", "oMath", "oMathPara", "ruby", "pgNum"}
# The rest are computed, as a page number is.
_FIELDS_OF_TEXT = {"HYPERLINK", "TOC"}
# Word cuts runs at these too, though they look alike.
_INVISIBLE_PROPERTIES = {"lang", "noProof", "webHidden", "rPrChange"}


class _Item(NamedTuple):
    """A text, or something else that stands in a sentence, from its first element to its last."""

    first: Element
    last: Element
    text: str = ""
    style: Hashable = None


class _Gap(NamedTuple):
    """Where unstyled words can go, if the translation has any there: in a new run before or after this element."""

    beside: Element
    is_before: bool


@dataclass
class _Field:
    start: Element
    instruction: str = ""
    has_result: bool = False

    @property
    def is_computed(self) -> bool:
        return next(iter(self.instruction.upper().split()), "") not in _FIELDS_OF_TEXT


class _Segment(Segment):
    """The style that has most of the text is the plain one. Each other is a pair of tags."""

    def __init__(self, place: str, part: str, paragraph: Element, items: list[_Item]) -> None:
        self.part, self.paragraph = part, paragraph
        lengths: Counter[Hashable] = Counter()
        for item in items:
            lengths[item.style] += len(item.text.strip())
        plain = style = lengths.most_common(1)[0][0]
        self._plain_run = next(item.first.getparent() for item in items if item.style == plain)
        self._slots: list[Element | _Gap] = []
        joints: list[Joint] = []

        def add_joint(joint: Joint, gap: _Gap) -> None:
            self._slots += [gap] * (len(self._slots) == len(joints))
            joints.append(joint)

        for item in items:
            # A space looks the same in any style.
            new_style = item.style if item.text.strip() else style if item.text else plain
            gap = _Gap(item.first, is_before=True)
            if new_style != style != plain:
                add_joint(Joint.CLOSING, gap)
            if style != new_style != plain:
                add_joint(Joint.OPENING, gap)
            style = new_style
            if item.text:
                joints += [Joint.ANCHOR] * (len(self._slots) > len(joints))
                self._slots.append(item.first)
            else:
                add_joint(Joint.STANDALONE, gap)
        joints += [Joint.CLOSING] * (style != plain)
        self._slots += [_Gap(items[-1].last, is_before=False)] * (len(self._slots) == len(joints))
        super().__init__(place, ["" if isinstance(slot, _Gap) else slot.text for slot in self._slots], joints)

    def write(self) -> None:
        for slot, piece in zip(self._slots, self.translated_pieces, strict=True):
            if piece or not isinstance(slot, _Gap):
                element = self._new_text(slot) if isinstance(slot, _Gap) else slot
                element.text = piece
                element.set(XML_SPACE, "preserve")

    def _new_text(self, gap: _Gap) -> Element:
        neighbour = _run_that_ends_at(gap) if _is_run(gap.beside.getparent()) else gap.beside
        # Out of a link that it would start or end.
        while neighbour.getparent() not in (self.paragraph, self._plain_run.getparent()):
            beyond = neighbour.itersiblings("{*}*", preceding=gap.is_before)
            if any(_is_run(node) for sibling in beyond for node in sibling.iter("{*}r")):
                break
            neighbour = neighbour.getparent()
        new = _run_like(self._plain_run, [new_like(self.paragraph, "t")])
        (neighbour.addprevious if gap.is_before else neighbour.addnext)(new)
        return new[-1]


class Docx:
    def __init__(self, path: Path) -> None:
        self._package = package = Package(path, "DOCX")
        if local_name(package.root(package.main)) != "document":
            raise package.damaged("it is another kind of Office file")
        others = (name for kind in _PARTS for name in package.related(package.main, kind).values())
        self._segments = [segment for part in dict.fromkeys([package.main, *others]) for segment in self._of_part(part)]

    def segments(self, direction: Direction) -> list[_Segment]:
        return self._segments

    def write(self, segments: list[_Segment], direction: Direction) -> bytes:
        comments = Comments(self._package)
        for paragraph, found in groupby(segments, lambda segment: segment.paragraph):
            own = list(found)
            for segment in own:
                if segment.is_changed:
                    self._package.root_to_change(segment.part)
                    segment.write()
            if flags := remark(own):
                comments.add(own[0].part, paragraph, flags)
        return self._package.written()

    def _of_part(self, part: str) -> Iterator[_Segment]:
        root = self._package.root(part)
        fields: list[_Field] = []
        label = "" if part == self._package.main else f"{Path(part).stem}, "
        for number, paragraph in enumerate(root.iter(qualified(root, "p")), 1):
            for _, found in groupby(_items(paragraph, fields), lambda item: item is None):
                items = list(filter(None, found))
                if any(item.text.strip() for item in items):
                    yield _Segment(f"{label}paragraph {number}", part, paragraph, items)


def _items(parent: Element, fields: list[_Field]) -> Iterator[_Item | None]:
    """None parts two texts, as a tab does. `fields` are those that are open, which they may stay past a paragraph."""
    for node in parent.iterchildren("{*}*"):
        name = local_name(node)
        if name == "fldSimple" and _Field(node, node.get(qualified(node, "instr"), "")).is_computed:
            yield _Item(node, node)
        elif name in _CONTAINERS or _is_run(node):
            yield from _items(node, fields)
        elif name == "fldChar":
            yield from _follow_field(node, fields)
        elif name == "instrText" and fields:
            fields[-1].instruction += node.text or ""
        elif any(field.is_computed for field in fields):
            continue
        elif name == "t" and node.text and _is_run(parent):
            yield _Item(node, node, node.text, _style(parent))
        elif name in _SEPARATORS:
            yield None
        elif name in _STANDALONE:
            yield _Item(node, node)


def _follow_field(mark: Element, fields: list[_Field]) -> Iterator[_Item]:
    """A computed one is an item once it has ended."""
    kind = mark.get(qualified(mark, "fldCharType"))
    if kind == "begin":
        fields.append(_Field(mark))
    elif kind == "separate" and fields:
        fields[-1].has_result = True
    elif kind == "end" and fields:
        field = fields.pop()
        if field.is_computed and field.has_result and not any(outer.is_computed for outer in fields):
            paragraphs = {next(node.iterancestors("{*}p")) for node in (field.start, mark)}
            yield _Item(field.start if len(paragraphs) == 1 else mark, mark)


def _is_run(element: Element) -> bool:
    return local_name(element) == "r"


def _run_that_ends_at(gap: _Gap) -> Element:
    """A run that has content on both sides of the gap is cut in two."""
    run, later = gap.beside.getparent(), list(gap.beside.itersiblings())
    earlier = [node for node in gap.beside.itersiblings("{*}*", preceding=True) if local_name(node) != "rPr"]
    if earlier if gap.is_before else later:
        run.addnext(_run_like(run, [gap.beside, *later] if gap.is_before else later))
    return gap.beside.getparent()


def _style(run: Element) -> Hashable:
    """A link or a tracked insertion counts as one too."""
    looks = set()
    for node in run.iterfind("{*}rPr/*"):
        values = frozenset(item for item in node.items() if item[0] != qualified(node, "hint"))
        is_only_a_hint = bool(node.items()) and not values
        if local_name(node) not in _INVISIBLE_PROPERTIES and not is_only_a_hint:
            looks.add((node.tag, values))
    return frozenset(looks), run.getparent()


def _run_like(run: Element, content: list[Element]) -> Element:
    new, properties = new_like(run, "r"), child(run, "rPr")
    new.extend([*([] if properties is None else [deepcopy(properties)]), *content])
    return new
