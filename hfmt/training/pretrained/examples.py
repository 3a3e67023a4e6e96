"""Text as a pretrained model's ids, in batches of one length and one number of tokens."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn.functional import pad

from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.model import sequences
from hfmt.model.pretrained.codec import Codec

IGNORED = -100
# The share of a sentence's words, or of its characters if it has no spaces, that denoising must restore.
_NOISE = 0.35


@dataclass(frozen=True)
class Text:
    """One direction of one corpus."""

    origin: str
    kind: Kind
    direction: Direction
    sources: list[str]
    targets: list[str]
    repeat: float = 1


def noised(lines: Sequence[str], seed: int) -> list[str]:
    """Each line less one run of it. The families share no mask token, so nothing marks the gap."""
    rng, shortened = np.random.default_rng(seed), []
    for line in lines:
        parts, space = (line.split(" "), " ") if " " in line else (list(line), "")
        gap = round(_NOISE * len(parts))
        start = rng.integers(len(parts) - gap + 1)
        shortened.append(space.join(parts[:start] + parts[start + gap :]))
    return shortened


class Examples:
    """Several corpora as one. Pairs past the length limit are left out, and counted in `mix`."""

    def __init__(self, texts: Sequence[Text], codec: Codec, max_length: int) -> None:
        self.pad, self.start = codec.tokenizer.pad_token_id, codec.config.decoder_start_token_id
        self.mix: list[dict[str, Any]] = []
        self.sizes: list[np.ndarray] = []
        sources, labels = [sequences.from_lists([])], [sequences.from_lists([])]
        for text in texts:
            source = sequences.from_lists(codec.sources(text.sources, text.direction))
            label = sequences.from_lists(codec.labels(text.targets, text.direction))
            sizes = np.column_stack([sequences.lengths(source), sequences.lengths(label)])
            fits = sizes.max(1, initial=0) <= max_length
            sources.append(source.filter(fits))
            labels.append(label.filter(fits))
            self.sizes += [sizes[fits]] if fits.any() else []
            languages = {"source_lang": text.direction.source, "target_lang": text.direction.target}
            counts = {"rows": int(fits.sum()), "too_long": int((~fits).sum()), "repeat": text.repeat}
            self.mix.append({"origin": text.origin, "kind": text.kind, **languages, **counts})
        self.sources, self.labels = pa.concat_arrays(sources), pa.concat_arrays(labels)
        self.repeats = np.repeat([row["repeat"] for row in self.mix], [row["rows"] for row in self.mix])
        self.longest = np.maximum(sequences.lengths(self.sources), sequences.lengths(self.labels))

    def __len__(self) -> int:
        return len(self.sources)

    def target_tokens(self, rows: np.ndarray) -> int:
        return int(sequences.lengths(self.labels.take(rows)).sum())

    def pieces(self) -> np.ndarray:
        return np.union1d(sequences.parts(self.sources)[0], sequences.parts(self.labels)[0])

    def renumber(self, kept: np.ndarray) -> None:
        """Go over to the ids of a model that has only these pieces."""

        def renumbered(lines: sequences.Sequences) -> sequences.Sequences:
            ids, offsets = sequences.parts(lines)
            return sequences.from_parts(np.searchsorted(kept, ids), offsets)

        self.sources, self.labels = renumbered(self.sources), renumbered(self.labels)
        self.pad, self.start = np.searchsorted(kept, [self.pad, self.start]).tolist()

    def round_lengths(self) -> None:
        """Count each row as up to a quarter longer, so that batches come in few shapes."""
        step = 2 ** np.maximum(1, np.log2(self.longest).astype(np.int64) - 2)
        self.longest = np.minimum(-(-self.longest // step) * step, self.longest.max())

    def once(self, tokens: int) -> list[np.ndarray]:
        return self._cut(np.arange(len(self)), tokens)

    def epoch(self, tokens: int, seed: int, number: int) -> list[np.ndarray]:
        """Batches of rows, which depend on nothing but the arguments."""
        rng = np.random.default_rng([seed, number])
        times = (self.repeats + rng.random(len(self))).astype(np.int64)
        batches = self._cut(rng.permutation(np.repeat(np.arange(len(self)), times)), tokens)
        return [batches[place] for place in rng.permutation(len(batches))]

    def batches(self, tokens: int, seed: int) -> Iterator[np.ndarray]:
        for number in itertools.count():
            yield from self.epoch(tokens, seed, number)

    def tensors(self, rows: np.ndarray) -> dict[str, Tensor]:
        """The model's inputs, with `labels`. No rows give one that counts for nothing, as every process needs some."""
        chosen = rows if len(rows) else np.argmin(self.longest, keepdims=True)
        sources, labels = (sequences.padded(side.take(chosen), IGNORED) for side in (self.sources, self.labels))
        # Made here, since M2M100 cannot once the Trainer has taken the labels away, and mBART would take the source.
        shifted = np.column_stack([np.full(len(labels), self.start), labels[:, :-1]])
        arrays = {
            "input_ids": np.where(sources == IGNORED, self.pad, sources),
            "attention_mask": (sources != IGNORED).astype(np.int64),
            "decoder_input_ids": np.where(shifted == IGNORED, self.pad, shifted),
            "labels": labels if len(rows) else np.full_like(labels, IGNORED),
        }
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def filled(self, rows: np.ndarray, tokens: int) -> dict[str, Tensor]:
        """As `tensors`, all in the shape of a full batch of this length. What is added counts for nothing."""
        length = int(self.longest[rows].max())
        tensors = self.tensors(np.resize(rows, max(1, tokens // length)))
        tensors["labels"][len(rows) :] = IGNORED
        fills = {"attention_mask": 0, "labels": IGNORED}
        return {
            name: pad(tensor, (0, length - tensor.shape[1]), value=fills.get(name, self.pad))
            for name, tensor in tensors.items()
        }

    def _cut(self, rows: np.ndarray, tokens: int) -> list[np.ndarray]:
        """Neither side of a batch has more than `tokens`, padding included, unless one row alone does."""
        rows, batches = rows[np.argsort(-self.longest[rows], kind="stable")], []
        while len(rows):
            count = max(1, tokens // int(self.longest[rows[0]]))
            batches.append(rows[:count])
            rows = rows[count:]
        return batches
