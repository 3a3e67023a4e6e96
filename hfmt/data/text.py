"""Lines of UTF-8 text from files and streams. Light to import, because `hfmt score` starts here."""

import bz2
import gzip
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from hfmt.errors import HfmtError

MAX_LINE_BYTES = 4 * 2**20
DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_NO_BREAK, _NARROW_NO_BREAK = "\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}"
# They are spelling: French writes them before `?`, and Mongolian inside words.
NO_BREAK_SPACES = _NO_BREAK + _NARROW_NO_BREAK
# A pattern, for the `regex` library, of the marks that bring their own space, as those of Chinese and Japanese do.
WIDE_PUNCTUATION = r"(?:(?=\p{P})[\p{East_Asian_Width=W}\p{East_Asian_Width=F}])"

# What str.splitlines would also split on.
_SEPARATORS = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_BOM = "\ufeff"


def fold_case(text: str) -> str:
    """Through capitals, which merges the letters that share one (ı and i), and without the dot that İ leaves."""
    return text.upper().lower().replace("\u0307", "")


def normalize(text: str, keep: str = NO_BREAK_SPACES) -> str:
    """Compose letters (NFC) and leave one space between words: a lone one of `keep`, or else ASCII's.

    Joiners such as ZWNJ stay.
    """
    text = unicodedata.normalize("NFC", text)
    if _NO_BREAK in text or _NARROW_NO_BREAK in text:
        return re.sub(rf"\s{{2,}}|[^\S {keep}]", " ", text.strip())
    return " ".join(text.split())


def read_lines(path: Path) -> list[str]:
    return [line for block in iter_blocks(path) for line in _split(block)]


def iter_lines(source: Path | BinaryIO) -> Iterator[str]:
    """Yield each line as soon as it has arrived, without its line end."""
    if isinstance(source, Path):
        with open_bytes(source) as stream:
            yield from _stream_lines(stream, str(source))
    else:
        yield from _stream_lines(source, str(getattr(source, "name", "The input")))


def iter_blocks(path: Path) -> Iterator[str]:
    """Yield the file's text in large pieces of whole lines, each ending in LF, for readers that work in bulk."""
    with open_bytes(path) as stream:
        first_line = 1
        # A block is no longer than the limit, so only its last line can pass it.
        while block := stream.read(MAX_LINE_BYTES):
            block += stream.readline(MAX_LINE_BYTES + 1)
            yield decode(block, str(path), first_line)
            first_line += block.count(b"\n")


def format_suffix(path: Path) -> str:
    """The suffix that tells the format: `.tsv` for `pairs.TSV.gz`."""
    return without_compression(path).suffix.lower()


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a plain or compressed file. Any failure to read it becomes an error that names it."""
    try:
        with DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except FileNotFoundError as error:
        raise HfmtError(f"{path} does not exist.") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise HfmtError(f"Cannot read {path}: {error.strerror}.") from error
        raise HfmtError(f"{path} is cut short or is not a {path.suffix} archive ({error}). Copy it again.") from error


def as_one_line(text: str) -> str:
    """Composed, and with a space for anything but LF that could end a line."""
    return unicodedata.normalize("NFC", _SEPARATORS.sub(" ", text))


def _stream_lines(stream: BinaryIO, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), b""), start=1):
        yield from _split(decode(line, name, number))


def _split(block: str) -> list[str]:
    return as_one_line(block).split("\n")[:-1]


def decode(raw: bytes, name: str, first_line: int) -> str:
    def place(offset: int) -> str:
        line = first_line + raw.count(b"\n", 0, offset)
        return f"{name}, line {line}"

    last_start = raw.rfind(b"\n", 0, -1) + 1
    if len(raw) - last_start > MAX_LINE_BYTES:
        raise HfmtError(
            f"{place(last_start)} is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB. "
            "Put each sentence or paragraph on its own line."
        )
    try:
        text = raw.decode("utf-8")
    except UnicodeDecodeError as error:
        raise HfmtError(f"{place(error.start)} is not UTF-8 text. Save the file as UTF-8.") from error
    if (nul := raw.find(0)) >= 0:
        raise HfmtError(f"{place(nul)} holds a NUL byte, as UTF-16 and binary files do. Save the file as UTF-8.")
    if first_line == 1 and "\n" not in text and text.count("\r") > 1:
        raise HfmtError(f"{name} ends its lines with CR alone. Save it with Unix (LF) or Windows (CRLF) line ends.")
    # Files joined with `cat` keep each part's byte-order mark.
    if _BOM in text:
        text = text.removeprefix(_BOM).replace("\n" + _BOM, "\n")
    if text and not text.endswith("\n"):
        text += "\n"
    return text.replace("\r\n", "\n") if "\r" in text else text
