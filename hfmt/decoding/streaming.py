"""Translating a file or a pipe of any size, in bounded memory."""

import itertools
import queue
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from accelerate.utils import gather_object

from hfmt.data.text import iter_lines
from hfmt.model import hardware
from hfmt.settings import check_seed

# Large enough that sorting by length makes even batches.
_BLOCK_LINES = {"cpu": 4_000, "cuda": 100_000}
# A pause this long ends a block, so that someone typing, or a program waiting, gets an answer.
_PAUSE_SECONDS = 0.2
# And this long a wait ends one when lines trickle in with no such pause.
_LONGEST_WAIT_SECONDS = 2


def translate_stream[Line](
    translate: Callable[[list[str], int], list[Line]], source: Path | BinaryIO, seed: int
) -> Iterator[list[Line]]:
    """What `translate` makes of each block of lines and a seed, as soon as it is ready."""
    return translate_blocks(translate, _blocks(source, block_lines()), seed)


def block_lines() -> int:
    return hardware.processes().num_processes * _BLOCK_LINES[hardware.device().type]


def translate_blocks[Line](
    translate: Callable[[list[str], int], list[Line]], blocks: Iterator[list[str]], seed: int
) -> Iterator[list[Line]]:
    """Under a launcher the main process reads, and all share each block's work."""
    check_seed(seed)
    processes = hardware.processes()
    rank, count = processes.process_index, processes.num_processes
    blocks = blocks if rank == 0 else iter(())
    for number, block in enumerate(iter(lambda: hardware.as_main_sees(next(blocks, None)), None)):
        shares = gather_object([translate(block[rank::count], (seed + number * count + rank) % 2**32)])
        yield [shares[line % count][line // count] for line in range(len(block))]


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
    due = 0.0
    while True:
        try:
            patience = max(0, min(_PAUSE_SECONDS, due - time.monotonic()))
            item = arrived.get(timeout=patience if block else None)
        except queue.Empty:
            yield block
            block = []
            continue
        if not block:
            due = time.monotonic() + _LONGEST_WAIT_SECONDS
        if isinstance(item, str):
            block.append(item)
        if block and (len(block) == size or not isinstance(item, str)):
            yield block
            block = []
        if isinstance(item, Exception):
            raise item
        if item is None:
            return
