"""Packing pairs into rows of one width, so that every batch has one shape and almost no padding."""

from dataclasses import dataclass

import numba
import numpy as np

from hfmt.model import sequences
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import MASK, PAD

# A batch is [FIELDS, tokens]. A segment number ties a source to its target; 0 marks padding.
SOURCE, SOURCE_POSITION, SOURCE_SEGMENT, DECODER_INPUT, LABEL, TARGET_POSITION, TARGET_SEGMENT = range(7)
FIELDS = 7


@dataclass(frozen=True)
class Shape:
    """Rows are `row` tokens wide, or `wide` in a batch that holds a longer pair. Each size divides the next."""

    row: int
    wide: int
    tokens: int


@dataclass(frozen=True)
class Batch:
    fields: np.ndarray
    width: int

    @property
    def target_tokens(self) -> int:
        return int(np.count_nonzero(self.fields[TARGET_SEGMENT]))

    def with_inputs_hidden(self, rate: float, rng: np.random.Generator) -> "Batch":
        """Word dropout. It follows packing, since until then a target's inputs and its labels are one sequence."""
        fields = self.fields.copy()
        fields[DECODER_INPUT, (rng.random(fields.shape[1]) < rate) & (fields[TARGET_POSITION] > 0)] = MASK
        return Batch(fields, self.width)

    def split(self, count: int, row: int) -> list["Batch"]:
        """Equal shares of whole rows of that width, with blank rows added where they do not divide."""
        missing = -self.fields.shape[1] % (count * row)
        fields = np.concatenate([self.fields, blank(missing)], axis=1) if missing else self.fields
        return [Batch(share, self.width) for share in np.split(fields, count, axis=1)]


def blank(tokens: int) -> np.ndarray:
    fields = np.zeros((FIELDS, tokens), np.int32)
    fields[[SOURCE, DECODER_INPUT, LABEL]] = PAD
    return fields


def pack(source: Sequences, target: Sequences, shape: Shape, rng: np.random.Generator) -> list[Batch]:
    """Every pair once, in shuffled batches. A target starts with the decoder's first input and ends with EOS."""
    source_sizes, target_sizes = sequences.lengths(source), sequences.lengths(target) - 1
    order = rng.permutation(len(source))
    is_long = np.maximum(source_sizes, target_sizes)[order] > shape.row
    long, short = order[is_long], order[~is_long]
    long_row, long_count = _fill_rows(source_sizes[long], target_sizes[long], shape.wide)
    short_row, short_count = _fill_rows(source_sizes[short], target_sizes[short], shape.row)

    slots, span = shape.tokens // shape.row, shape.wide // shape.row
    count = max(1, -(-(short_count + long_count * span) // slots))
    # Long pairs fill at most half of a batch where they can, so that no update sees long pairs alone.
    wide_batches = min(count, -(-long_count // max(1, slots // span // 2)))
    column, batch = np.divmod(np.arange(long_count), max(1, wide_batches))
    long_slot = batch * slots + column * span
    free = np.ones(count * slots, bool)
    free[long_slot[:, None] + np.arange(span)] = False
    # Column by column, so that spare slots spread over the batches and none is nearly empty.
    by_column = np.arange(count * slots).reshape(count, slots).T.ravel()
    short_slot = rng.permutation(by_column[free[by_column]][:short_count])

    slot = np.empty(len(source), np.int64)
    slot[long], slot[short] = long_slot[long_row], short_slot[short_row]
    fields = blank(count * shape.tokens)
    _write(*sequences.parts(source), *sequences.parts(target), slot, shape.row, fields)
    batches = np.split(fields, count, axis=1)
    return [
        Batch(batches[index], shape.wide if index < wide_batches else shape.row) for index in rng.permutation(count)
    ]


@numba.njit(cache=True, nogil=True)
def _fill_rows(source_sizes: np.ndarray, target_sizes: np.ndarray, width: int) -> tuple[np.ndarray, int]:
    """Each pair's row. A row keeps taking the waiting pair that leaves the least room on its two sides."""
    pairs = len(source_sizes)
    # Waiting pairs are chained by their two sizes.
    first = np.full((width + 1, width + 1), -1, np.int64)
    following = np.empty(pairs, np.int64)
    longest_target = np.zeros(width + 1, np.int64)
    for pair in range(pairs):
        source, target = source_sizes[pair], target_sizes[pair]
        following[pair], first[source, target] = first[source, target], pair
        longest_target[source] = max(longest_target[source], target)
    row_of = np.empty(pairs, np.int64)
    rows, placed = 0, 0
    while placed < pairs:
        source_room, target_room = width, width
        while True:
            best_source, best_target = 0, 0
            for source in range(source_room, 0, -1):
                beaten = best_source + best_target - source
                for target in range(min(target_room, longest_target[source]), max(beaten, 0), -1):
                    if first[source, target] >= 0:
                        best_source, best_target = source, target
                        break
            if best_source == 0:
                break
            pair = first[best_source, best_target]
            first[best_source, best_target] = following[pair]
            while longest_target[best_source] > 0 and first[best_source, longest_target[best_source]] < 0:
                longest_target[best_source] -= 1
            row_of[pair] = rows
            placed += 1
            source_room -= best_source
            target_room -= best_target
        rows += 1
    return row_of, rows


@numba.njit(cache=True, nogil=True)
def _write(
    source: np.ndarray,
    source_offsets: np.ndarray,
    target: np.ndarray,
    target_offsets: np.ndarray,
    slot: np.ndarray,
    row: int,
    fields: np.ndarray,
) -> None:
    source_at = np.arange(0, fields.shape[1], row)
    target_at = np.arange(0, fields.shape[1], row)
    for pair in range(len(slot)):
        start, at = source_offsets[pair], source_at[slot[pair]]
        for position in range(source_offsets[pair + 1] - start):
            fields[SOURCE, at] = source[start + position]
            fields[SOURCE_POSITION, at] = position
            fields[SOURCE_SEGMENT, at] = pair + 1
            at += 1
        source_at[slot[pair]] = at
        start, at = target_offsets[pair], target_at[slot[pair]]
        for position in range(target_offsets[pair + 1] - start - 1):
            fields[DECODER_INPUT, at] = target[start + position]
            fields[LABEL, at] = target[start + position + 1]
            fields[TARGET_POSITION, at] = position
            fields[TARGET_SEGMENT, at] = pair + 1
            at += 1
        target_at[slot[pair]] = at
