"""What a reader is asked for, and what it gives."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import pyarrow as pa

from hfmt.errors import HfmtError

if TYPE_CHECKING:
    from hfmt.data.cleaning import Report

logger = logging.getLogger(__name__)

BATCH_ROWS = 2**15

# String columns of equal length, in the order that `columns.choose_columns` gives.
Batch = list[pa.Array]


class NothingWantedError(HfmtError):
    """The file is sound, but lacks the columns or the languages. In a folder, the other files are still read."""


@dataclass(frozen=True)
class Request:
    name: str  # of the file or dataset, for messages
    languages: tuple[str, ...]  # two for pairs, one for monolingual text
    report: "Report"  # counts the entries that the reader skips
    columns: Sequence[str | int] | None = None
    config: str | None = None
    split: str | None = None
    revision: str | None = None
    usual_splits: tuple[str, ...] = ("train",)
    quoted: bool | None = None  # whether quotes wrap a TSV file's cells; None lets the file show it
    books: Sequence[str] | None = None  # of a Bible, by their USFM codes
    keep_blank: bool = False  # a spoilt row is made blank, so that later rows keep their numbers

    def warn(self, message: str) -> None:
        """Tell of a choice between two readings. The message goes on from the file's name."""
        logger.warning("%s %s", self.name, message)


def in_batches[Item](items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield batch


def batches_of_rows(rows: Iterable[Sequence[str]]) -> Iterator[Batch]:
    for batch in in_batches(rows):
        yield [pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)]
