"""Decoding with another maker's model, as it came or fine-tuned."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from transformers import LogitsProcessor, LogitsProcessorList

from hfmt.data.direction import Direction
from hfmt.decoding.engine import Engine, Outputs, Search, generate
from hfmt.decoding.stock_search import stock_search
from hfmt.model import hardware, sequences, stock
from hfmt.model.cpu_linear import use_onednn
from hfmt.model.folder import ModelInfo
from hfmt.model.pretrained.codec import Codec
from hfmt.model.quiet import quiet_transformers
from hfmt.model.sequences import Sequences

# Each has its own cache, and more would queue for the interpreter.
_MOST_CPU_WORKERS = 2
_USUAL_LENGTH_RATIO, _USUAL_LONGEST = 3.0, 256
# Memory for each byte that hfmt's own cache would take. The stock one has the source once for each beam, and the
# stock sampler keeps every step's scores.
_SEARCH_MEMORY, _SAMPLING_MEMORY = 3, 24


class OtherEngine(Engine):
    def __init__(self, folder: Path, info: ModelInfo | None, precision: str) -> None:
        self.codec = Codec.load(folder, info.codes if info else None)
        self.model = stock.load_safely(folder).to(hardware.device(), hardware.dtype(precision))
        use_onednn(self.model)
        self.config, self.bytes_a_value = self.model.config, self.model.dtype.itemsize
        positions = stock.positions(self.config)
        self.length_ratio = info.length_ratio if info else _USUAL_LENGTH_RATIO
        self.max_source = min(positions, info.settings["max_length"] if info else _USUAL_LONGEST)
        self.max_output = positions - 2
        self.workers = 1 if self.model.device.type == "cuda" else min(_MOST_CPU_WORKERS, torch.get_num_threads())

    def direction(self, source: str | None, target: str | None) -> Direction:
        return self.codec.family.direction(source, target)

    def encode(self, text: pa.Array, search: Search) -> Sequences:
        return sequences.from_lists(self.codec.sources(text.to_pylist(), search.direction))

    def decode(self, ids: Sequences) -> list[str]:
        return self.codec.decode(ids.to_pylist())

    def batch_bytes(self) -> int:
        if self.model.device.type == "cuda":
            return super().batch_bytes() // _SEARCH_MEMORY
        # Each step reads all the weights, which a small batch does not repay.
        return max(super().batch_bytes(), self.workers * self.model.get_memory_footprint() // 2)

    def _batches(self, order: np.ndarray, lengths: np.ndarray, search: Search, workers: int) -> Iterator[np.ndarray]:
        shares = 1 if search.temperature is None else _SAMPLING_MEMORY // _SEARCH_MEMORY
        return super()._batches(order, lengths, search, workers * shares)

    def search(self, ids: Sequences, search: Search, advance: Callable[[int], None] = lambda _: None) -> Outputs:
        with quiet_transformers():
            return super().search(ids, search, advance)

    def search_batch(self, ids: Sequences, search: Search) -> Outputs:
        limits = torch.from_numpy(self.limits(ids)).to(self.model.device)
        # Not `max_length`, which a `max_new_tokens` saved with the model would override.
        options = {"max_new_tokens": int(limits.max()) + 1, **self.codec.generation_options(search.direction)}
        if search.temperature is None:
            return generate(self.model, ids, search, custom_generate=stock_search, limits=limits, **options)
        processors = LogitsProcessorList([EndAtLimit(limits, self.codec.tokenizer.eos_token_id)])
        return generate(self.model, ids, search, logits_processor=processors, **options)

    def _search_batches(self, batches: list[Sequences], search: Search, workers: int) -> Iterator[Outputs]:
        # The stock sampler draws from one generator, which threads would share in any order.
        return super()._search_batches(batches, search, workers if search.temperature is None else 1)


class EndAtLimit(LogitsProcessor):
    """Gives stock `generate` a length limit for each sentence."""

    def __init__(self, limits: torch.Tensor, end: int) -> None:
        self.limits, self.end = limits, end

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        at_limit = (self.limits <= input_ids.shape[1]).repeat_interleave(len(scores) // len(self.limits))
        is_end = torch.arange(scores.shape[1], device=scores.device) == self.end
        return scores.masked_fill(at_limit[:, None] & ~is_end, -torch.inf)
