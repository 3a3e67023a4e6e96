"""An endless, seeded stream of packed batches, made ahead of the training loop in other threads."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hfmt.training.examples import Examples
from hfmt.training.packing import Batch, Shape, pack

_BATCHES_A_CHUNK = 64
_CHUNKS_AHEAD = 3
_WIDEST_USUAL_ROW = 128


class Position(NamedTuple):
    chunk: int = 0
    batch: int = 0


def shape_for(corpora: Sequence[Examples], batch_tokens: int) -> Shape:
    """Rows hold about four pairs: wider ones pack no tighter, and attention pays for their width."""
    count = sum(len(corpus.sizes) for corpus in corpora)
    mean = sum(int(corpus.sizes.max(axis=1).sum()) for corpus in corpora) / count
    row = min(_WIDEST_USUAL_ROW, _power_of_two(4 * mean))
    wide = max(row, _power_of_two(max(int(corpus.sizes.max()) for corpus in corpora)))
    return Shape(row, wide, wide * max(1, round(batch_tokens / wide)))


class Stream:
    """Chunk n holds the nth slice of every corpus's own shuffled epochs, and depends only on the seed and n."""

    def __init__(self, corpora: Sequence[Examples], batch_tokens: int, seed: int, word_dropout: float = 0) -> None:
        self.corpora, self.seed, self.word_dropout = corpora, seed, word_dropout
        self.shape = shape_for(corpora, batch_tokens)
        epoch_tokens = sum(corpus.repeat * int(corpus.sizes.sum(axis=0).max()) for corpus in corpora)
        self._epochs_a_chunk = _BATCHES_A_CHUNK * self.shape.tokens / epoch_tokens
        self._order = lru_cache(maxsize=4 * len(corpora))(self._shuffle)

    def steps_for(self, epochs: float) -> int:
        return math.ceil(epochs * self._batches_a_chunk / self._epochs_a_chunk)

    def epochs_in(self, steps: int) -> float:
        return steps * self._epochs_a_chunk / self._batches_a_chunk

    @cached_property
    def _batches_a_chunk(self) -> int:
        return len(self.chunk(0))

    def chunk(self, number: int) -> list[Batch]:
        rows = [self._rows(index, number) for index in range(len(self.corpora))]
        rng = np.random.default_rng([self.seed, number])
        batches = _draw_and_pack(self.corpora, rows, self.shape, rng)
        return [batch.with_inputs_hidden(self.word_dropout, rng) for batch in batches] if self.word_dropout else batches

    def batches(self, start: Position) -> Iterator[tuple[Batch, Position]]:
        """Each batch from `start` on, with the position after it."""
        with ThreadPoolExecutor(_CHUNKS_AHEAD) as workers:
            ahead = deque(workers.submit(self.chunk, start.chunk + offset) for offset in range(_CHUNKS_AHEAD))
            for number in itertools.count(start.chunk):
                batches = ahead.popleft().result()
                ahead.append(workers.submit(self.chunk, number + _CHUNKS_AHEAD))
                for index in range(start.batch if number == start.chunk else 0, len(batches)):
                    yield batches[index], Position(number, index + 1)

    def _rows(self, index: int, chunk: int) -> np.ndarray:
        size = len(self.corpora[index].sizes)
        a_chunk = size * self.corpora[index].repeat * self._epochs_a_chunk
        start, stop = int(chunk * a_chunk), int((chunk + 1) * a_chunk)
        epochs = range(start // size, stop // size + 1)
        return np.concatenate([self._order(index, n)[max(0, start - n * size) : stop - n * size] for n in epochs])

    def _shuffle(self, index: int, epoch: int) -> np.ndarray:
        rows = np.arange(len(self.corpora[index].sizes), dtype=np.int32)
        return np.random.default_rng([self.seed, epoch, index + 1]).permutation(rows)


def once(corpora: Sequence[Examples], batch_tokens: int) -> list[Batch]:
    """Every example exactly once, the same at each call: for measuring on dev."""
    rows = [np.arange(len(corpus.sizes)) for corpus in corpora]
    return _draw_and_pack(corpora, rows, shape_for(corpora, batch_tokens), np.random.default_rng(0))


def _draw_and_pack(
    corpora: Sequence[Examples], rows: Sequence[np.ndarray], shape: Shape, rng: np.random.Generator
) -> list[Batch]:
    drawn = [corpus.draw(chosen, shape.wide, rng) for corpus, chosen in zip(corpora, rows, strict=True)]
    source, target = (pa.concat_arrays(side) for side in zip(*drawn, strict=True))
    return pack(source, target, shape, rng)


def _power_of_two(size: float) -> int:
    return 2 ** math.ceil(math.log2(size))
