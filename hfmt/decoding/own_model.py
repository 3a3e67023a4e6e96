"""Decoding with a model that hfmt trained."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from transformers import LogitsProcessor, LogitsProcessorList

from hfmt.decoding.beam import beam_search
from hfmt.decoding.engine import Engine, Outputs, Search, generate
from hfmt.model import hardware, sequences, stock
from hfmt.model.folder import ModelInfo
from hfmt.model.layers import Layers
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import EOS

# More would queue for the interpreter.
_MOST_CPU_WORKERS = 8


class TorchEngine(Engine):
    def __init__(self, folder: Path, info: ModelInfo, precision: str) -> None:
        self.model, self.vocabulary = stock.load(folder)
        self.config, self.length_ratio = self.model.config, info.length_ratio
        self.max_source, self.max_output = info.settings["max_length"], self.config.max_position_embeddings - 1
        self.model.to(hardware.device(), hardware.dtype(precision))
        self.bytes_a_value = self.model.dtype.itemsize
        with torch.no_grad():
            self._layers = Layers.of(self.model)
        self.workers = 2 if self.model.device.type == "cuda" else min(_MOST_CPU_WORKERS, torch.get_num_threads())
        # The workers' streams do not wait for the one that loaded the weights.
        hardware.wait_for_device()

    def encode(self, text: pa.Array, search: Search) -> Sequences:
        return sequences.wrap(self.vocabulary.encode(text, search.source), [self.vocabulary.tag(search.target)], EOS)

    def decode(self, ids: Sequences) -> list[str]:
        return self.vocabulary.decode(ids)

    def search_batch(self, ids: Sequences, search: Search) -> Outputs:
        limits = torch.from_numpy(self.limits(ids)).to(self.model.device)
        options: dict[str, Any] = {"custom_generate": beam_search, "limits": limits, "layers": self._layers}
        if search.temperature is not None:
            options = {"logits_processor": LogitsProcessorList([EndAtLimit(limits, EOS)])}
        return generate(self.model, ids, search, **options)


class EndAtLimit(LogitsProcessor):
    """Gives stock `generate` a length limit for each sentence."""

    def __init__(self, limits: torch.Tensor, end: int) -> None:
        self.limits, self.end = limits, end

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        at_limit = (self.limits <= input_ids.shape[1]).repeat_interleave(len(scores) // len(self.limits))
        is_end = torch.arange(scores.shape[1], device=scores.device) == self.end
        return scores.masked_fill(at_limit[:, None] & ~is_end, -torch.inf)
