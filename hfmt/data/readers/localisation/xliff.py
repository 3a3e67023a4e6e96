"""XLIFF 1.2 and 2, a segment to a pair."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hfmt.data.readers.localisation import vendors
from hfmt.data.readers.localisation.codes import has_words, plain_texts, usable_texts
from hfmt.data.readers.localisation.inline import markup_of, read_content
from hfmt.data.readers.localisation.units import (
    CREDIT_MESSAGES,
    CREDITS,
    UNTRANSLATED,
    Unit,
    batches_of_units,
    language_in_path,
)
from hfmt.data.readers.localisation.xliff_states import unfinished_segment, unfinished_trans_unit
from hfmt.data.readers.localisation.xml_stream import XML_LANG, Element, iter_elements, local_name
from hfmt.data.readers.request import Batch, Request


class _Segment(NamedTuple):
    source: Element | None
    target: Element | None
    unfinished: str | None  # the reason to leave it out


def read_xliff(path: Path, request: Request) -> Iterator[Batch]:
    return batches_of_units(_units(path, request), request)


def _units(path: Path, request: Request) -> Iterator[Unit]:
    """Version 1 has `trans-unit` and states languages for each `file`; version 2 has `unit` and states them once."""
    inherited_from = lru_cache(maxsize=1)(inherited_attributes)
    named_lang = language_in_path(request)
    trados_originals: dict[str, str] = {}
    for unit in iter_elements(path, "{*}trans-unit", "{*}unit", vendors.TRADOS_CODE_DEFINITION):
        if unit.tag == vendors.TRADOS_CODE_DEFINITION:
            trados_originals[unit.get("id")] = vendors.trados_original(unit)
            continue
        attributes = inherited_from(unit.getparent()) | dict(unit.items())
        if local_name(unit) == "unit":
            segments = _version_2_segments(unit, attributes)
            originals = original_data(unit)
        else:
            segments, originals = _version_1_segments(unit, attributes), trados_originals
        for segment in segments:
            if texts := _finished_texts(segment, unit, originals, path, request):
                source_lang = attributes.get("source-language") or attributes.get("srcLang") or _lang(segment.source)
                target_lang = attributes.get("target-language") or attributes.get("trgLang") or _lang(segment.target)
                yield texts[0], texts[1], source_lang, target_lang or named_lang


def original_data(unit: Element) -> dict[str, str]:
    return {data.get("id"): markup_of(data) for data in unit.iterfind("{*}originalData/{*}data")}


def _finished_texts(
    segment: _Segment, unit: Element, originals: Mapping[str, str], path: Path, request: Request
) -> list[str] | None:
    source = vendors.with_phrase_codes(read_content(segment.source, path, originals), unit)
    target = vendors.with_phrase_codes(read_content(segment.target, path, originals), unit)
    if segment.target is None and not has_words(source):
        # Such a unit only holds the document's layout; there was nothing to translate.
        return None
    reason = CREDITS if len(source) == 1 and source[0] in CREDIT_MESSAGES else segment.unfinished
    if reason is None:
        return usable_texts([source, target], request.report)
    request.report.count(reason if has_words(target) else UNTRANSLATED, 1, [plain_texts([source, target])])
    return None


def _version_1_segments(unit: Element, attributes: Mapping[str, str]) -> Iterator[_Segment]:
    source, target = _child(unit, "{*}source"), _child(unit, "{*}target")
    unfinished = unfinished_trans_unit(attributes, target) or vendors.unfinished_unit(unit)
    source_marks, target_marks = segment_marks(_child(unit, "{*}seg-source")), segment_marks(target)
    if not source_marks and not target_marks:
        yield _Segment(source, target, unfinished)
        return
    reasons = vendors.unfinished_segments(unit)
    is_cut_alike = target_marks.keys() <= source_marks.keys() and (target_marks or not _has_text(target))
    if is_cut_alike:
        for name, mark in source_marks.items():
            yield _Segment(mark, target_marks.get(name), unfinished or reasons.get(name))
    elif 0 < len(target_marks) < len(source_marks) or not all(map(_has_text, target_marks.values())):
        yield _Segment(source, target, UNTRANSLATED)
    else:
        yield _Segment(source, target, unfinished or next(iter(reasons.values()), None))


def _version_2_segments(unit: Element, attributes: Mapping[str, str]) -> Iterator[_Segment]:
    for segment in unit.iterchildren("{*}segment"):
        unfinished = unfinished_segment(attributes, segment)
        yield _Segment(_child(segment, "{*}source"), _child(segment, "{*}target"), unfinished)


def segment_marks(side: Element | None) -> dict[str, Element]:
    """The segments of one side by their `mid`, or by their place unless each has its own."""
    if side is None or not len(side):
        return {}
    marks = [mark for mark in side.iter("{*}mrk") if mark.get("mtype") == "seg"]
    named = {mark.get("mid"): mark for mark in marks if mark.get("mid")}
    return named if len(named) == len(marks) else {f"place {place}": mark for place, mark in enumerate(marks)}


def inherited_attributes(parent: Element | None) -> dict[str, str]:
    """The attributes of the enclosing groups, file and document. The nearest one wins."""
    enclosing = [] if parent is None else [parent, *parent.iterancestors()]
    return {name: value for element in reversed(enclosing) for name, value in element.items()}


def _child(element: Element, tag: str) -> Element | None:
    return next(element.iterchildren(tag), None)


def _has_text(element: Element | None) -> bool:
    return element is not None and any(map(str.strip, element.itertext()))


def _lang(side: Element | None) -> str:
    stated = () if side is None else (element.get(XML_LANG) for element in (side, side.getparent()))
    return next(filter(None, stated), "")
