"""hfmt's beam search over any stock encoder-decoder. Unlike the stock one, it lets finished sentences leave."""

import inspect
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache
from transformers.generation import GenerateBeamEncoderDecoderOutput
from transformers.modeling_outputs import BaseModelOutput

from hfmt.decoding.beam import BLOCK, BeamSearch, rules_left_to
from hfmt.model.stock import Model


def stock_search(
    model: Model,
    input_ids: Tensor,
    logits_processor: Any,
    stopping_criteria: Any,
    generation_config: Any,
    limits: Tensor,
    **model_kwargs: Any,
) -> Any:
    """For `generate(custom_generate=...)`, with `limits` as `beam_search` takes them."""
    encoded, mask = model_kwargs["encoder_outputs"].last_hidden_state, model_kwargs["attention_mask"]
    cache = StockCache(model, encoded, mask, generation_config.num_beams)
    search = BeamSearch(cache, limits, generation_config, rules_left_to(logits_processor), None, 0)
    sequences, scores = search.run()
    return GenerateBeamEncoderDecoderOutput(sequences=sequences, sequences_scores=scores)


class StockCache:
    """`encoded` and `mask` have a row for each beam."""

    def __init__(self, model: Model, encoded: Tensor, mask: Tensor, beams: int) -> None:
        self.model, self.encoded, self.mask, self.beams = model, encoded, mask, beams
        self.each_beam = torch.arange(beams, device=encoded.device)
        self.past = EncoderDecoderCache(DynamicCache(), DynamicCache())
        # transformers renamed it within the versions that hfmt takes.
        self._option = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"

    def logits(self, tokens: Tensor) -> Tensor:
        logits = self.model(
            encoder_outputs=BaseModelOutput(self.encoded),
            attention_mask=self.mask,
            decoder_input_ids=tokens[:, None].long(),
            use_cache=True,
            **{self._option: self.past},
        ).logits[:, 0]
        return torch.nn.functional.pad(logits, (0, -logits.shape[1] % BLOCK), value=-torch.inf)

    def follow(self, rows: Tensor, parents: Tensor) -> None:
        # A sentence's beams share its source, so that half of the cache stays as it is.
        if self.beams > 1:
            self.past.self_attention_cache.reorder_cache((rows * self.beams + parents).flatten())

    def keep(self, rows: Tensor) -> None:
        beams = (rows[:, None] * self.beams + self.each_beam).flatten()
        self.encoded, self.mask = self.encoded[beams], self.mask[beams]
        self.past.batch_select_indices(beams)
