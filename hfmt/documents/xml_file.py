"""An XML file that is written back with its own declaration, encoding and line ends."""

import codecs
import re

from lxml import etree

from hfmt.data.readers.localisation.xml_stream import Element, parse_whole

_DECLARATION = re.compile(r"\ufeff?(?:<\?xml\s[^>]*>)?\s*")
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

_BYTE_ORDERS = {
    codecs.BOM_UTF16_LE: "utf-16-le",
    b"<\0": "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"\0<": "utf-16-be",
}


class XmlFile:
    def __init__(self, raw: bytes, name: str) -> None:
        self.raw, self.root = raw, parse_whole(raw, name)

    def written(self) -> bytes:
        tree = self.root.getroottree()
        encoding = _BYTE_ORDERS.get(self.raw[:2], tree.docinfo.encoding)
        before = self.raw.decode(encoding)
        body = etree.tostring(tree, encoding="unicode")
        if 2 * before.count("\r\n") > before.count("\n"):
            body = body.replace("\n", "\r\n")
        whole = next(_DECLARATION.finditer(before))[0] + body + before[len(before.rstrip()) :]
        return whole.encode(encoding, "xmlcharrefreplace")


def new_like(element: Element, name: str, **attributes: str) -> Element:
    """A new element in the namespace of this one."""
    return element.makeelement(qualified(element, name), attributes)


def qualified(element: Element, name: str) -> str:
    return element.tag[: element.tag.find("}") + 1] + name


def child(element: Element, name: str) -> Element | None:
    return next(element.iterchildren(f"{{*}}{name}"), None)
