"""The messages that an MO file stores apart, in pieces, because they hold a macro such as `<PRIu64>`."""

import struct
from collections.abc import Iterator
from itertools import count

import polib

_LITTLE_ENDIAN_MAGIC = b"\xde\x12\x04\x95"
_REVISION_AT = 4
_TABLES_AT = 28
_WORD_BYTES = 4
_NO_MACRO = 0xFFFFFFFF
# The flag for a locale's own digits is stored as a macro, but written without brackets.
_DIGITS_FLAG = b"I"


def system_messages(raw: bytes, charset: str) -> Iterator[polib.MOEntry]:
    """Spelt as in the PO file. A damaged file raises ValueError or struct.error."""
    minor_revision = _words(raw, _REVISION_AT, 1)[0] & 0xFFFF
    if not minor_revision:
        return
    macro_count, macros_at, message_count, sources_at, targets_at = _words(raw, _TABLES_AT, 5)
    macros = [_macro(raw, macros_at + 2 * _WORD_BYTES * number) for number in range(macro_count)]
    for places in zip(_words(raw, sources_at, message_count), _words(raw, targets_at, message_count), strict=True):
        yield _entry(*(_joined(raw, place, macros).decode(charset) for place in places))


def _words(raw: bytes, place: int, number: int) -> tuple[int, ...]:
    order = "<" if raw.startswith(_LITTLE_ENDIAN_MAGIC) else ">"
    return struct.unpack_from(f"{order}{number}I", raw, place)


def _macro(raw: bytes, place: int) -> bytes:
    length, start = _words(raw, place, 2)
    name = raw[start : start + length].rstrip(b"\0")
    return name if name == _DIGITS_FLAG else b"<" + name + b">"


def _joined(raw: bytes, place: int, macros: list[bytes]) -> bytes:
    """At `place` stands where the text starts, then the length of each piece of it and the macro that follows."""
    (start,), text = _words(raw, place, 1), bytearray()
    for piece_at in count(place + _WORD_BYTES, 2 * _WORD_BYTES):
        length, macro = _words(raw, piece_at, 2)
        text += raw[start : start + length]
        start += length
        if macro == _NO_MACRO:
            break
        if macro >= len(macros) or len(text) > 2 * len(raw):
            raise ValueError("a message's pieces are not in the file")
        text += macros[macro]
    return bytes(text).removesuffix(b"\0")


def _entry(source: str, target: str) -> polib.MOEntry:
    context, _, source = source.rpartition("\x04")
    singular, _, plural = source.partition("\0")
    forms = {"msgid_plural": plural, "msgstr_plural": dict(enumerate(target.split("\0")))}
    return polib.MOEntry(msgctxt=context or None, msgid=singular, **(forms if plural else {"msgstr": target}))
