"""Streaming the units of an XML file, safely and in constant memory."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from hfmt.data.text import open_bytes
from hfmt.errors import HfmtError

# An lxml element.
type Element = Any

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# Stands for a character that XML forbids. The parser accepts it, so one such character costs one unit, not the file.
FORBIDDEN_MARK = "\x7f"

_NO_EXPANSION: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False}
_CHUNK_BYTES = 2**16
_CONTROLS = bytes(code for code in range(1, ord(" ")) if chr(code) not in "\t\n\r")
_MARK_CONTROLS = bytes.maketrans(_CONTROLS, FORBIDDEN_MARK.encode() * len(_CONTROLS))
_REFERENCE = re.compile(rb"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));")
_LONGEST_REFERENCE = len("&#x00000000;")
_UTF_16_STARTS = {
    codecs.BOM_UTF16_LE + b"<\0": "utf-16",
    codecs.BOM_UTF16_BE + b"\0<": "utf-16",
    "<?".encode("utf-16-le"): "utf-16-le",
    "<?".encode("utf-16-be"): "utf-16-be",
}
# In other wide encodings and in ISO 2022, a control byte is part of a letter.
_NEEDS_CONTROL_BYTES = re.compile(rb"""(?is).{0,3}\x00|[^>]*encoding=["']ISO-2022""")


def iter_elements(path: Path, *tags: str) -> Iterator[Element]:
    """Yield each element with one of the tags, and free it once the next is asked for.

    The parser refuses nesting past 256 levels; nothing is expanded or fetched.
    """
    from lxml import etree

    with open_bytes(path) as stream:
        try:
            chunks, encoding = _acceptable_chunks(iter(partial(stream.read, _CHUNK_BYTES), b""))
            parser = etree.XMLPullParser(tag=tags, encoding=encoding, **_NO_EXPANSION)
            for number, element in enumerate(_parse(parser, chunks)):
                if number == 0:
                    _refuse_entities(element, path)
                yield element
                _release(element)
        except (etree.XMLSyntaxError, UnicodeDecodeError) as error:
            raise _unreadable(path, error) from error


def parse_whole(raw: bytes, name: str) -> Element:
    """The root, within the same limits, for a file that is to be written back."""
    from lxml import etree

    try:
        root = etree.fromstring(raw, etree.XMLParser(strip_cdata=False, **_NO_EXPANSION))
    except etree.XMLSyntaxError as error:
        raise _unreadable(name, error) from error
    _refuse_entities(root, name)
    return root


def _refuse_entities(element: Element, name: Path | str) -> None:
    declarations = element.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise HfmtError(f"{name} declares XML entities, which hfmt does not expand. Export it without.")


def _unreadable(name: Path | str, error: Exception) -> HfmtError:
    return HfmtError(
        f"{name} cannot be read as XML: {getattr(error, 'msg', error)}. It must be whole, in UTF-8 or the "
        "encoding that it declares, nested at most 256 deep, and free of entity declarations and of "
        "embedded documents over 10 MB."
    )


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _parse(parser: Any, chunks: Iterable[bytes]) -> Iterator[Element]:
    from lxml import etree

    for chunk in chunks:
        parser.feed(chunk)
        # lxml stops at an undeclared entity without raising, and would take the next chunk for a new document.
        for error in parser.feed_error_log.filter_from_fatals():
            raise etree.XMLSyntaxError(f"{error.message}, line {error.line}", error.type, error.line, error.column)
        yield from (element for _, element in parser.read_events())
    parser.close()
    yield from (element for _, element in parser.read_events())


def _acceptable_chunks(chunks: Iterator[bytes]) -> tuple[Iterator[bytes], str | None]:
    """The file with its forbidden characters marked, and its encoding if that is no longer the declared one."""
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    for start, encoding in _UTF_16_STARTS.items():
        if first.startswith(start):
            return _mark_forbidden(text.encode() for text in codecs.iterdecode(chunks, encoding)), "utf-8"
    return (chunks if _NEEDS_CONTROL_BYTES.match(first) else _mark_forbidden(chunks)), None


def _mark_forbidden(chunks: Iterable[bytes]) -> Iterator[bytes]:
    unfinished = b""
    for chunk in chunks:
        chunk = _REFERENCE.sub(_mark_reference, unfinished + chunk.translate(_MARK_CONTROLS))
        # A reference may run on into the next chunk.
        cut = chunk.rfind(b"&", -_LONGEST_REFERENCE)
        chunk, unfinished = (chunk, b"") if cut < 0 else (chunk[:cut], chunk[cut:])
        yield chunk
    yield unfinished


def _mark_reference(reference: re.Match[bytes]) -> bytes:
    hexadecimal, decimal = reference.groups()
    code = int(hexadecimal, 16) if hexadecimal else int(decimal)
    return reference[0] if _is_xml_character(code) else FORBIDDEN_MARK.encode()


def _is_xml_character(code: int) -> bool:
    """The `Char` production of XML 1.0."""
    return code in (0x9, 0xA, 0xD) or 0x20 <= code <= 0xD7FF or 0xE000 <= code <= 0xFFFD or 0x10000 <= code <= 0x10FFFF


def _release(element: Element) -> None:
    element.clear()
    node, parent = element, element.getparent()
    while parent is not None:
        while node.getprevious() is not None:
            del parent[0]
        node, parent = parent, parent.getparent()
