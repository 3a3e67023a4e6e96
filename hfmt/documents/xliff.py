"""XLIFF 1.2 and 2: the empty targets are filled, and marked so that no tool takes them for finished."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import groupby
from pathlib import Path

from hfmt.data.direction import Direction
from hfmt.data.readers.localisation import vendors
from hfmt.data.readers.localisation.units import CREDIT_MESSAGES
from hfmt.data.readers.localisation.xliff import inherited_attributes, original_data, segment_marks
from hfmt.data.readers.localisation.xml_stream import Element, local_name
from hfmt.data.readers.request import NothingWantedError
from hfmt.documents.document import MAX_TEXT_BYTES, check_languages, read_bytes
from hfmt.documents.segment import remark
from hfmt.documents.xliff_content import Content
from hfmt.documents.xml_file import XML_SPACE, XmlFile, child, new_like
from hfmt.errors import HfmtError

_DRAFT_IN_VERSION_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_DRAFT_IN_VERSION_2 = {"state": "initial", "subState": "hfmt:machine-translation"}
_DRAFT_IN_TRADOS = {"conf": "Draft", "origin": "mt", "origin-system": "hfmt"}
# A target in one of these states is empty on purpose.
_SETTLED_STATES = {"final", "signed-off", "reviewed"}


class _Segment(Content):
    """`holder` has the target: a unit of version 1, or a segment of version 2. `mark` names a part of the former."""

    def __init__(
        self, unit: Element, holder: Element, source: Element, originals: Mapping[str, str], mark: str = ""
    ) -> None:
        part = mark or (holder.get("id") if holder is not unit else "")
        super().__init__(f"unit {unit.get('id')}" + (f", segment {part}" if part else ""), source, originals)
        self.unit, self.holder, self.mark = unit, holder, mark


class Xliff:
    def __init__(self, path: Path) -> None:
        self._path, self._xml = path, XmlFile(read_bytes(path, MAX_TEXT_BYTES), str(path))
        if local_name(self._xml.root) != "xliff":
            raise HfmtError(f"{path} is XML, but not XLIFF: it starts with <{local_name(self._xml.root)}>.")
        definitions = self._xml.root.iter(vendors.TRADOS_CODE_DEFINITION)
        self._trados_originals = {found.get("id"): vendors.trados_original(found) for found in definitions}

    def segments(self, direction: Direction) -> list[_Segment]:
        """Version 1 may hold files of several languages."""
        segments, refusals, files = [], [], list(self._xml.root.iterchildren("{*}file"))
        for file in files:
            stated = inherited_attributes(file)
            source = stated.get("source-language") or stated.get("srcLang", "")
            try:
                check_languages(
                    self._path, (source, stated.get("target-language") or stated.get("trgLang", "")), direction
                )
            except NothingWantedError as refusal:
                refusals.append(refusal)
                continue
            own = [segment for unit in file.iter("{*}trans-unit", "{*}unit") for segment in self._of_unit(unit)]
            for segment in own if len(files) > 1 else ():
                segment.place = f"{file.get('original') or file.get('id')}, {segment.place}"
            segments += own
        if refusals and len(refusals) == len(files):
            raise refusals[0]
        return segments

    def write(self, segments: list[_Segment], direction: Direction) -> bytes:
        label = direction.target.replace("_", "-")
        for unit, found in groupby(segments, lambda segment: segment.unit):
            own, is_version_2 = list(found), local_name(unit) == "unit"
            for segment in own:
                (_fill_version_2 if is_version_2 else _fill_version_1)(segment)
            if flags := remark(own):
                (_note_in_version_2 if is_version_2 else _note_in_version_1)(unit, f"hfmt: {flags}")
            stating, name = (self._xml.root, "trgLang") if is_version_2 else (_file_of(unit), "target-language")
            stating.set(name, stating.get(name) or label)
        return self._xml.written() if segments else self._xml.raw

    def _of_unit(self, unit: Element) -> Iterator[_Segment]:
        attributes = inherited_attributes(unit)
        is_header = attributes.get("restype") == "x-gettext-domain-header"
        if attributes.get("translate") != "no" and attributes.get("approved") != "yes" and not is_header:
            found = _version_2(unit) if local_name(unit) == "unit" else _version_1(unit, self._trados_originals)
            yield from (segment for segment in found if segment.text and segment.text not in CREDIT_MESSAGES)


def _version_1(unit: Element, originals: Mapping[str, str]) -> Iterator[_Segment]:
    source, target = child(unit, "source"), child(unit, "target")
    if source is None or (target is not None and target.get("state") in _SETTLED_STATES):
        return
    source_marks, target_marks = segment_marks(child(unit, "seg-source")), segment_marks(target)
    if not source_marks and _is_empty(target):
        yield _Segment(unit, unit, source, originals)
    locked = {name for name, state in vendors.trados_segments(unit).items() if state.get("locked") == "true"}
    for name, mark in source_marks.items():
        if name not in locked and _is_empty(target_marks.get(name, target)):
            yield _Segment(unit, unit, mark, originals, name)


def _version_2(unit: Element) -> Iterator[_Segment]:
    for segment in unit.iterchildren("{*}segment"):
        source = child(segment, "source")
        if source is not None and _is_empty(child(segment, "target")) and segment.get("state") not in _SETTLED_STATES:
            yield _Segment(unit, segment, source, original_data(unit))


def _is_empty(target: Element | None) -> bool:
    return target is None or not (len(target) or (target.text or "").strip())


def _fill_version_1(segment: _Segment) -> None:
    target = _target(segment.holder)
    target.attrib.update(_DRAFT_IN_VERSION_1)
    if not segment.mark:
        segment.write_into(target)
        return
    if _is_empty(target):
        cut = deepcopy(child(segment.unit, "seg-source"))
        assert cut is not None
        for mark in segment_marks(cut).values():
            mark[:], mark.text = [], None
        target[:], target.text = list(cut), cut.text
    segment.write_into(segment_marks(target)[segment.mark])
    if (state := vendors.trados_segments(segment.unit).get(segment.mark)) is not None:
        state.attrib.update(_DRAFT_IN_TRADOS)


def _fill_version_2(segment: _Segment) -> None:
    segment.holder.attrib.update(_DRAFT_IN_VERSION_2)
    segment.write_into(_target(segment.holder))


def _target(holder: Element) -> Element:
    if (target := child(holder, "target")) is None:
        target = new_like(holder, "target")
        source = list(holder.iterchildren("{*}source", "{*}seg-source"))[-1]
        if (spacing := source.get(XML_SPACE)) and local_name(holder) == "segment":
            target.set(XML_SPACE, spacing)
        _add_after(source, target)
    return target


def _note_in_version_1(unit: Element, text: str) -> None:
    note = new_like(unit, "note", **{"from": "hfmt"})
    note.text = text
    _add_after(_target(unit), note)


def _note_in_version_2(unit: Element, text: str) -> None:
    if (notes := child(unit, "notes")) is None:
        notes, following = (
            new_like(unit, "notes"),
            next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable")),
        )
        notes.tail = _indent_of(following)
        following.addprevious(notes)
    notes.append(new_like(unit, "note", category="hfmt"))
    notes[-1].text = text


def _add_after(element: Element, new: Element) -> None:
    """On a line of its own, if the element has one."""
    tail = element.tail
    element.addnext(new)
    element.tail, new.tail = _indent_of(element), tail


def _indent_of(element: Element) -> str | None:
    previous = element.getprevious()
    return element.getparent().text if previous is None else previous.tail


def _file_of(unit: Element) -> Element:
    return next(unit.iterancestors("{*}file"))
