"""Parsing gettext's PO and MO files, in the charset that they declare."""

import codecs
import re
import struct
from functools import partial
from pathlib import Path

import polib

from hfmt.data.readers.localisation.system_messages import system_messages
from hfmt.data.text import MAX_LINE_BYTES, iter_blocks, open_bytes
from hfmt.errors import HfmtError

_CHARSET = re.compile(rb'(?:^|["\0]|\\n)Content-Type:[^\n]*?charset=([\w.:-]+)', re.IGNORECASE | re.MULTILINE)
# What a template says until a translator's tool fills it in.
_UNSTATED_CHARSETS = {"CHARSET", "ENCODING"}
_BYTE_ESCAPE = r"\\(?:[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}|a)"
# An escaped backslash is matched so that digits after it stay digits.
_BYTE_ESCAPES = re.compile(rf"\\\\|{_BYTE_ESCAPE}(?:{_BYTE_ESCAPE})*")
_OTHER_LINE_ENDS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
# gettext allows any character after a comment's `#`, and a comment with no text; polib does not.
_UNSPACED_COMMENT = re.compile(r"\n#(?=[^\s#:,.|~]|[:.]\S|[:,.|~][ \t]*\n)")
_UNSPACED_MARK = re.compile(r"\n(#[,~|]|msgid|msgid_plural|msgstr|msgctxt)(?=\"|(?<=[,~|])[a-z])")
_UNCLOSED_STRING = re.compile(r'\n[ \t]*(?:msg[^"\n]*)?"(?:[^"\\\n]++|\\.)*+\\?(?=\n)')


def parse_po(path: Path) -> polib.POFile:
    with open_bytes(path) as stream:
        charset = declared_charset(stream.read(MAX_LINE_BYTES), path)
    text = "".join(iter_blocks(path)) if charset == "utf-8" else _read_legacy_text(path, charset)
    # The line end in front lets patterns find every line's start.
    text = "\n" + text
    if unclosed := _UNCLOSED_STRING.search(text):
        line = text.count("\n", 0, unclosed.end())
        raise HfmtError(f"{path}, line {line}: a string has no closing quote. The file may be cut short.")
    try:
        # polib loses the last entry if certain comments follow it, unless a plain one comes last.
        return polib.pofile(_in_plain_syntax(text, charset).removeprefix("\n") + "#\n", encoding=charset)
    except (OSError, ValueError) as error:
        raise HfmtError(f"{path} is not a valid PO file: {error}.") from error


def parse_mo(path: Path) -> polib.MOFile:
    with open_bytes(path) as stream:
        raw = stream.read()
    # Every string ends in NUL, and polib would take half of one.
    if not raw.endswith(b"\0"):
        raise HfmtError(f"{path} is not a whole MO file. Copy it again.")
    charset = declared_charset(raw, path)
    try:
        catalogue = polib.mofile(raw, encoding=charset)
        catalogue.extend(system_messages(raw, charset))
    except (OSError, ValueError, struct.error) as error:
        raise HfmtError(f"{path} is not a valid MO file in UTF-8 or the charset that it declares: {error}.") from error
    return catalogue


def declared_charset(raw: bytes, path: Path) -> str:
    declaration = _CHARSET.search(raw)
    declared = declaration[1].decode() if declaration else "utf-8"
    if declared.upper() in _UNSTATED_CHARSETS:
        return "utf-8"
    try:
        # Unlike a look-up, encoding refuses the codecs that are not charsets.
        "".encode(declared)
    except (LookupError, ValueError) as error:
        raise HfmtError(
            f"{path} declares an unknown charset, {declared}. Save it as UTF-8, with charset=UTF-8."
        ) from error
    charset = codecs.lookup(declared).name
    return "utf-8" if charset == "ascii" else charset


def _read_legacy_text(path: Path, charset: str) -> str:
    with open_bytes(path) as stream:
        raw = stream.read()
    if not raw.isascii() and _is_utf8(raw):
        raise HfmtError(f"{path} declares the charset {charset} but is UTF-8. Write charset=UTF-8 in its header.")
    try:
        return raw.decode(charset).replace("\r\n", "\n") + "\n"
    except ValueError as error:
        raise HfmtError(
            f"{path} is not in {charset}, the charset that it declares. Save it as UTF-8, with charset=UTF-8."
        ) from error


def _is_utf8(raw: bytes) -> bool:
    try:
        raw.decode("utf-8")
    except UnicodeDecodeError:
        return False
    return True


def _in_plain_syntax(text: str, charset: str) -> str:
    """Respell what gettext allows and polib would refuse or misread."""
    text = _BYTE_ESCAPES.sub(partial(_unescape_bytes, charset=charset), text)
    for line_end in _OTHER_LINE_ENDS:
        text = text.replace(line_end, " ")
    return _UNSPACED_MARK.sub(r"\n\1 ", _UNSPACED_COMMENT.sub("\n# ", text))


def _unescape_bytes(escapes: re.Match[str], charset: str) -> str:
    # Bytes that spell nothing leave U+FFFD, for which the row is later dropped as garbled.
    raw = codecs.decode(escapes[0], "unicode_escape").encode("latin-1")
    return polib.escape(raw.decode(charset, errors="replace"))
