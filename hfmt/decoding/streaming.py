"""Translating a file or a pipe of any size, in bounded memory."""

import itertools
import queue
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from hfmt.data.text import iter_lines
from hfmt.decoding.translator import Candidate, Translator
from hfmt.model import hardware

if TYPE_CHECKING:
    from hfmt.decoding.engine import Search

# Large enough that sorting by length makes even batches.
_BLOCK_LINES = {"cpu": 4_000, "cuda": 100_000}
# A pause this long ends a block, so that someone typing, or a program waiting, gets an answer.
_PAUSE_SECONDS = 0.2


def translate_stream(
    translator: Translator, source: Any, search: "Search", seed: int
) -> Iterator[list[list[Candidate]]]:
    """Each block of lines' candidates, as soon as they are ready. `source` is a path or a binary stream."""
    size = _BLOCK_LINES[hardware.device().type]
    for number, block in enumerate(_blocks(source, size)):
        yield translator.candidates(block, search, seed + number)


def _blocks(source: Path | BinaryIO, size: int) -> Iterator[list[str]]:
    lines = iter_lines(source)
    if source.is_file() if isinstance(source, Path) else source.seekable() and not source.isatty():
        yield from iter(lambda: list(itertools.islice(lines, size)), [])
        return
    arrived: queue.Queue[str | Exception | None] = queue.Queue(size)

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    block: list[str] = []
    while True:
        try:
            item = arrived.get(timeout=_PAUSE_SECONDS if block else None)
        except queue.Empty:
            yield block
            block = []
            continue
        if isinstance(item, str):
            block.append(item)
        if block and (len(block) == size or not isinstance(item, str)):
            yield block
            block = []
        if isinstance(item, Exception):
            raise item
        if item is None:
            return
