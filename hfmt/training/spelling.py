"""Letting pieces that are spelt alike learn together.

An embedding trains as if it were its own vector plus a vector for each run of letters in its piece. Only the sum is
ever stored, so the model stays a stock one.
"""

from collections import Counter

import torch
from torch import Tensor
from torch.nn import functional

from hfmt.data.text import fold_case
from hfmt.model.vocabulary import BYTES, WORD_START, Vocabulary

_RUN_LENGTHS = (2, 3, 4)


class Spelling:
    """A sparse matrix of pieces by the runs that they share. Each row has length 1, or 0 if its piece shares none."""

    def __init__(self, vocabulary: Vocabulary, device: torch.device) -> None:
        learnt = {piece for pieces in vocabulary.ranked.values() for piece in pieces}.difference(BYTES)
        runs = [_runs(piece) if piece in learnt else [] for piece in vocabulary.pieces]
        counts = Counter(run for own in runs for run in own)
        numbers = {run: number for number, run in enumerate(run for run in counts if counts[run] > 1)}
        links = [(piece, numbers[run]) for piece, own in enumerate(runs) for run in own if run in numbers]
        pieces, shared = torch.tensor(links, dtype=torch.long).view(-1, 2).T
        weights = pieces.bincount()[pieces] ** -0.5
        self.runs = len(numbers)
        self._to_pieces = _bags(pieces, shared, weights, len(vocabulary), device)
        self._to_runs = _bags(shared, pieces, weights, self.runs, device)

    def to_pieces(self, by_run: Tensor) -> Tensor:
        return functional.embedding_bag(weight=by_run, mode="sum", **self._to_pieces)  # type: ignore[arg-type]

    def to_runs(self, by_piece: Tensor) -> Tensor:
        return functional.embedding_bag(weight=by_piece, mode="sum", **self._to_runs)  # type: ignore[arg-type]

    def correlated(self, embedding: Tensor) -> Tensor:
        """A random embedding with its runs' random vectors added, at the same scale."""
        by_run = torch.randn(self.runs, embedding.shape[1]).to(embedding) * embedding.std()
        return (embedding + self.to_pieces(by_run)) * 0.5**0.5


def _runs(piece: str) -> list[str]:
    """Without case. The whole piece counts as one too, whether or not it starts a word."""
    letters = fold_case(piece)
    runs = (letters[start : start + size] for size in _RUN_LENGTHS for start in range(len(letters) - size + 1))
    return list(dict.fromkeys([*runs, f" {letters.removeprefix(WORD_START)}"]))


def _bags(rows: Tensor, columns: Tensor, weights: Tensor, count: int, device: torch.device) -> dict[str, Tensor]:
    rows, order = rows.sort(stable=True)
    starts = torch.searchsorted(rows, torch.arange(count))
    bags = {"input": columns[order], "offsets": starts, "per_sample_weights": weights[order]}
    return {name: values.to(device) for name, values in bags.items()}
