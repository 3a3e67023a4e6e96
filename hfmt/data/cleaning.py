"""Dropping rows that cannot be trained on, or must not be, and saying which and why."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hfmt.data.arrays import as_mask, as_strings
from hfmt.data.line_sets import LineSet
from hfmt.data.schema import column, iter_column, select, text_columns

logger = logging.getLogger(__name__)

MAX_SENTENCE_CHARACTERS = 5000
EXAMPLES_PER_REASON = 3
EXAMPLE_CHARACTERS = 80

BLANK = "blank"
TOO_LONG = "too long"
GARBLED = "garbled"
HELD_OUT = "in dev or test"

# ASCII control codes, and the mark that a failed decoding leaves.
_GARBLED_TEXT = r"[\x00-\x08\x0e-\x1b\x7f\x{fffd}]"


@dataclass
class Report:
    """What became of one corpus. `dropped` and `examples` are keyed by reason."""

    name: str
    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[str]] = field(default_factory=dict)
    # Long rows that were split, and the rows that they became.
    paragraphs: int = 0
    their_sentences: int = 0

    @property
    def read(self) -> int:
        return self.kept + sum(self.dropped.values()) + self.paragraphs - self.their_sentences

    def count(self, reason: str, rows: int, examples: Iterable[Iterable[str]] = ()) -> None:
        """Record dropped rows. Each example is the sides of one row."""
        if not rows:
            return
        self.dropped[reason] = self.dropped.get(reason, 0) + rows
        shown = self.examples.setdefault(reason, [])
        for sides in examples:
            if len(shown) < EXAMPLES_PER_REASON:
                shown.append(" ||| ".join(map(_shorten, sides)))

    def describe_drops(self) -> str:
        return ", ".join(f"{rows:,} {reason}" for reason, rows in self.dropped.items())

    def describe_splits(self) -> str:
        return f"{self.name}: {self.paragraphs:,} long rows were split into {self.their_sentences:,} sentence pairs."

    def warn(self) -> None:
        if self.dropped:
            logger.warning("%s: kept %s and left out %s.", self.name, f"{self.kept:,}", self.describe_drops())

    def explain_drops(self) -> str:
        """The end of a message which says that nothing is left."""
        reasons = (
            f"{rows:,} {reason}" + "".join(f", such as {shown!r}" for shown in self.examples[reason][:1])
            for reason, rows in self.dropped.items()
        )
        return f" (left out: {'; '.join(reasons)})" if self.dropped else ""


class HeldOut(LineSet):
    """The dev and test lines, of every language, that no training data may hold."""

    def remove(self, dataset: Dataset, report: Report | None = None) -> Dataset:
        return drop(dataset, self.matches(dataset), HELD_OUT, report)


def clean(dataset: Dataset, report: Report | None = None) -> Dataset:
    """Keep what can be trained on. Duplicates stay: a sentence that is often said deserves its weight."""
    dataset = drop_blank(dataset, report)
    too_long = _any_side(dataset, lambda chunk: pc.greater(pc.utf8_length(chunk), MAX_SENTENCE_CHARACTERS))
    dataset = drop(dataset, too_long, TOO_LONG, report)
    garbled = _any_side(dataset, lambda chunk: pc.match_substring_regex(chunk, _GARBLED_TEXT))
    return drop(dataset, garbled, GARBLED, report)


def drop_blank(dataset: Dataset, report: Report | None = None) -> Dataset:
    # Format characters, such as a zero-width space, show nothing.
    blank = _any_side(dataset, lambda chunk: pc.match_substring_regex(chunk, r"^[\s\p{Z}\p{Cf}]*$"))
    return drop(dataset, blank, BLANK, report)


def drop(dataset: Dataset, unwanted: np.ndarray, reason: str, report: Report | None = None) -> Dataset:
    """The dataset without the rows under the mask `unwanted`, which are counted in `report`."""
    kept = select(dataset, ~unwanted)
    if report is not None:
        first = select(dataset, np.flatnonzero(unwanted)[:EXAMPLES_PER_REASON])
        sides = (as_strings(column(first, name)).to_pylist() for name in text_columns(dataset))
        report.count(reason, len(dataset) - len(kept), zip(*sides, strict=True))
        report.kept = len(kept)
    return kept


def _any_side(dataset: Dataset, test: Callable[[pa.Array], pa.Array]) -> np.ndarray:
    sides = [
        as_mask(test(piece) for chunk in iter_column(dataset, name) for piece in as_strings(chunk).chunks)
        for name in text_columns(dataset)
    ]
    return np.logical_or.reduce(sides)


def _shorten(text: str) -> str:
    text = text if len(text) <= EXAMPLE_CHARACTERS else text[: EXAMPLE_CHARACTERS - 1] + "…"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
