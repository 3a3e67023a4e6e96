"""Decoding with a model that hfmt trained."""

from pathlib import Path

import pyarrow as pa
import torch

from hfmt.decoding.beam import beam_search
from hfmt.decoding.cache import BeamCache
from hfmt.decoding.constraints import Constraints, PieceTables
from hfmt.decoding.engine import Engine, Outputs, Search, generate, padded_inputs
from hfmt.decoding.sampling import common_draws, sample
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
        self.no_break_spaces, self.has_marks = self.vocabulary.no_break_spaces, bool(self.vocabulary.marks)
        self._piece_tables = PieceTables.of(self.vocabulary, self.model.device)
        self.workers = 2 if self.model.device.type == "cuda" else min(_MOST_CPU_WORKERS, torch.get_num_threads())
        # The workers' streams do not wait for the one that loaded the weights.
        hardware.wait_for_device()

    def encode(self, text: pa.Array, search: Search) -> Sequences:
        return sequences.wrap(self.vocabulary.encode(text, search.source), [self.vocabulary.tag(search.target)], EOS)

    def decode(self, ids: Sequences) -> list[str]:
        return self.vocabulary.decode(ids)

    def search_batch(self, ids: Sequences, search: Search) -> Outputs:
        limits = torch.from_numpy(self.limits(ids)).to(self.model.device)
        inputs, is_source = padded_inputs(self.model, ids)
        rows = search.beam if search.temperature is None else search.n_best
        constraints = Constraints(self._piece_tables, inputs, is_source, rows) if search.safeguards else None
        # Constraints decide for themselves where a mark may come.
        allowed = self.vocabulary.marks if constraints else {}
        banned = [token for token in self.model.generation_config.suppress_tokens if token not in allowed]
        if search.temperature is None:
            options = {"limits": limits, "layers": self._layers, "constraints": constraints, "suppress_tokens": banned}
            return generate(self.model, ids, search, custom_generate=beam_search, **options, **vars(search.steering))

        shape = (len(ids), search.n_best, int(limits.max()))
        draws = common_draws(*shape[1:]).expand(shape) if search.common_draws else torch.rand(shape)
        with torch.no_grad():
            encoded = self.model.get_encoder()(input_ids=inputs, attention_mask=is_source.long()).last_hidden_state
            cache = BeamCache(self._layers, encoded, is_source, search.n_best)
            tokens, totals = sample(
                cache, limits, draws.to(limits.device), search.temperature, limits.new_tensor(banned), constraints
            )
        is_text = tokens != EOS
        return Outputs.of(tokens, is_text, totals / (is_text.sum(1) + 1) ** search.length_penalty)
