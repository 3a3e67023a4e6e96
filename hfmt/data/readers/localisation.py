"""Translation memories and message catalogues: TMX, XLIFF and PO."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from hfmt.data.readers.columns import LABELLED_PAIR, choose_columns
from hfmt.data.readers.languages import best_matches, which_language
from hfmt.data.readers.request import Batch, Request, batches_of_rows
from hfmt.data.text import iter_blocks, open_bytes
from hfmt.errors import HfmtError

UNTRANSLATED = "untranslated"
FUZZY = "fuzzy"
OBSOLETE = "obsolete"
PLURAL = "plural"

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the original document's markup, not text. The first kind stands between words.
_STANDALONE_CODES = {"ph", "x"}
_CODES = _STANDALONE_CODES | {"bpt", "ept", "it", "ut"}
_UNTRANSLATED_STATES = {"new", "needs-translation"}

# The two sides and their languages. An empty language is one that the file does not state.
Unit = tuple[str, str, str, str]


def read_tmx(path: Path, request: Request) -> Iterator[Batch]:
    return batches_of_rows(_tmx_rows(path, request))


def read_xliff(path: Path, request: Request) -> Iterator[Batch]:
    return _batches_of_units(_xliff_units(path, request), request)


def read_po(path: Path, request: Request) -> Iterator[Batch]:
    return _batches_of_units(_po_units(path, request), request)


READERS = {
    ".tmx": read_tmx,
    **dict.fromkeys((".xliff", ".xlf", ".sdlxliff", ".mxliff", ".mqxliff"), read_xliff),
    ".po": read_po,
}


def _batches_of_units(units: Iterator[Unit], request: Request) -> Iterator[Batch]:
    chosen = choose_columns(LABELLED_PAIR if len(request.languages) == 2 else LABELLED_PAIR[:2], request)
    return ([batch[position] for position in chosen] for batch in batches_of_rows(units))


def _tmx_rows(path: Path, request: Request) -> Iterator[list[str]]:
    wanted = [str(name) for name in request.columns or request.languages]

    @cache
    def sides(codes: tuple[str, ...]) -> list[int] | None:
        matches = [best_matches(codes, lang) for lang in wanted]
        return [found[0] for found in matches] if all(matches) and len({m[0] for m in matches}) == len(wanted) else None

    seen: set[str] = set()
    any_row = False
    for unit in _xml_elements(path, "tu"):
        variants = unit.findall("{*}tuv")
        codes = tuple(variant.get(_XML_LANG) or variant.get("lang", "") for variant in variants)
        texts = [_inline_text(variant.find("{*}seg"), path) for variant in variants]
        seen.update(codes)
        if chosen := sides(codes):
            any_row = True
            yield [texts[position] for position in chosen]
        else:
            request.report.count(UNTRANSLATED, 1, [texts])
    if seen and not any_row:
        raise HfmtError(
            f"{path} has no unit in {' and '.join(wanted)}. Its languages are: {', '.join(sorted(seen))}. "
            'To read two of them under your own labels, name them in the data file: { path = "...", columns = [...] }.'
        )


def _xliff_units(path: Path, request: Request) -> Iterator[Unit]:
    """Version 1 has `trans-unit` and states languages for each `file`; version 2 has `segment` and states them once."""
    for unit in _xml_elements(path, "trans-unit", "segment"):
        source_node, target_node = unit.find("{*}source"), unit.find("{*}target")
        source, target = _inline_text(source_node, path), _inline_text(target_node, path)
        marks = {} if target_node is None else target_node.attrib
        state = marks.get("state", "")
        if not target.strip() or state in _UNTRANSLATED_STATES or _inherited(unit, "translate") == "no":
            request.report.count(UNTRANSLATED, 1, [[source]])
        elif state.startswith("needs-") or (not state and marks.get("state-qualifier") == "fuzzy-match"):
            request.report.count(FUZZY, 1, [[source, target]])
        else:
            target_lang = _inherited(unit, "target-language", "trgLang") or marks.get(_XML_LANG, "")
            yield source, target, _inherited(unit, "source-language", "srcLang"), target_lang


def _po_units(path: Path, request: Request) -> Iterator[Unit]:
    from translate.storage.pypo import pofile

    try:
        catalogue = pofile.parsestring("".join(iter_blocks(path)).encode())
    except (ValueError, LookupError) as error:
        raise HfmtError(f"{path} is not a valid PO file in UTF-8: {error}") from error
    header = catalogue.parseheader()
    if catalogue.encoding.lower().replace("-", "") not in ("utf8", "ascii", "charset"):
        raise HfmtError(f"{path} declares the charset {catalogue.encoding}. Save it as UTF-8, with charset=UTF-8.")
    languages = _po_languages(header.get("X-Source-Language", ""), header.get("Language", ""), request)
    for entry in catalogue.units:
        if entry.isheader() or entry.isblank():
            continue
        sources, targets = (list(map(str, getattr(side, "strings", [side]))) for side in (entry.source, entry.target))
        if entry.isobsolete():
            request.report.count(OBSOLETE, 1, [sources[:1]])
        elif not any(targets):
            request.report.count(UNTRANSLATED, 1, [sources[:1]])
        elif entry.isfuzzy():
            request.report.count(FUZZY, 1, [[sources[0], targets[0]]])
        elif len(sources) != len(targets):
            # With other than two forms, none is sure to match the singular or the plural.
            request.report.count(PLURAL, 1, [[sources[0], targets[0]]])
        else:
            yield from ((source, target, *languages) for source, target in zip(sources, targets, strict=True))


def _po_languages(source_lang: str, target_lang: str, request: Request) -> tuple[str, str]:
    if source_lang or target_lang or request.columns:
        return source_lang, target_lang
    # By gettext's convention the messages are English.
    if which_language("en", request.languages) is None:
        raise HfmtError(f'{request.name} does not state its language. Add "Language: ..." to its header.')
    return "en", ""


def _xml_elements(path: Path, *names: str) -> Iterator[Any]:
    """Stream the named elements. The parser refuses nesting past 256 levels; nothing is expanded or fetched."""
    from lxml import etree

    with open_bytes(path) as stream:
        tags = [f"{{*}}{name}" for name in names]
        parser = etree.iterparse(stream, tag=tags, resolve_entities=False, no_network=True, load_dtd=False)
        try:
            for number, (_, element) in enumerate(parser):
                declarations = element.getroottree().docinfo.internalDTD if number == 0 else None
                if declarations is not None and declarations.entities():
                    raise HfmtError(f"{path} declares XML entities, which hfmt does not expand. Export it without.")
                yield element
                _release(element)
        except etree.XMLSyntaxError as error:
            raise HfmtError(
                f"{path} cannot be read as XML: {error.msg}. It must be whole, in UTF-8 or the encoding that it "
                "declares, nested at most 256 deep, and free of entity declarations."
            ) from error


def _release(element: Any) -> None:
    element.clear()
    for node in (element, *element.iterancestors()):
        while node.getparent() is not None and node.getprevious() is not None:
            del node.getparent()[0]


def _inherited(element: Any, *attributes: str) -> str:
    values = (node.get(name) for node in (element, *element.iterancestors()) for name in attributes)
    return next(filter(None, values), "")


def _inline_text(element: Any, path: Path) -> str:
    if element is None:
        return ""
    text = element.text or ""
    for child in element:
        tail = child.tail or ""
        if isinstance(child.tag, str):
            name = child.tag.rpartition("}")[2]
            if name not in _CODES:
                text += _inline_text(child, path)
            elif name in _STANDALONE_CODES and text and tail[:1].isalnum():
                text += " "
        elif child.tag.__name__ == "Entity":
            raise HfmtError(f"{path}, line {element.sourceline}: XML has no {child.text}. Write the character itself.")
        text += tail
    return text
