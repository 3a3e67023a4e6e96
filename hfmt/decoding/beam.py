"""Beam search for `model.generate(..., custom_generate=beam_search)`. In float32 it gives what the stock one gives."""

from typing import Any, Protocol

import torch
import transformers
from torch import Tensor
from transformers.generation import GenerateBeamEncoderDecoderOutput

from hfmt.decoding.cache import BeamCache
from hfmt.decoding.constraints import Constraints
from hfmt.errors import HfmtError
from hfmt.model.layers import Layers, check_config
from hfmt.model.stock import Model

_OUT = -1e9
BLOCK = 128
# Dropping finished sentences copies the cache, which pays once this share or less is still going.
SHRINK_AT = 0.8
_APPLIED_HERE = (
    transformers.SuppressTokensLogitsProcessor,
    transformers.SuppressTokensAtBeginLogitsProcessor,
    transformers.RepetitionPenaltyLogitsProcessor,
    transformers.ForcedEOSTokenLogitsProcessor,
)


def beam_search(
    model: Model,
    input_ids: Tensor,
    logits_processor: Any,
    stopping_criteria: Any,
    generation_config: Any,
    limits: Tensor | None = None,
    layers: Layers | None = None,
    constraints: Constraints | None = None,
    end_bias: float = 0,
    **model_kwargs: Any,
) -> Any:
    """A sentence is done once `num_beams` hypotheses have ended, as with `early_stopping=True`.

    `limits` gives each sentence a length at which it must end, so that no result depends on its batch. That end
    costs its true log-probability, as in fairseq. The stock end at `max_length` is free, which favours loops.
    `layers` saves joining the model's weights again at every call. `end_bias` is a faster `sequence_bias` on the end.
    """
    config, beams = generation_config, generation_config.num_beams
    _check_supported(model, config, input_ids)
    if not all(
        isinstance(rule, transformers.MaxLengthCriteria | transformers.EosTokenCriteria) for rule in stopping_criteria
    ):
        raise HfmtError("hfmt's beam search stops only at the end mark or the length limit.")
    # generate() has copied every input once for each beam.
    encoded = model_kwargs["encoder_outputs"].last_hidden_state[::beams]
    mask = model_kwargs.get("attention_mask")
    is_source = encoded.new_ones(encoded.shape[:2], dtype=torch.bool) if mask is None else mask[::beams].bool()
    most = config.max_length - 1
    limits = input_ids.new_full((len(encoded),), most) if limits is None else limits.clamp(max=most)
    cache = BeamCache(layers or Layers.of(model), encoded, is_source, beams)
    search = BeamSearch(cache, limits, config, rules_left_to(logits_processor), constraints, end_bias)
    sequences, scores = search.run()
    if config.return_dict_in_generate:
        return GenerateBeamEncoderDecoderOutput(sequences=sequences, sequences_scores=scores)
    return sequences


def rules_left_to(processors: Any) -> Any:
    """Those of `generate`'s processors that the search does not apply by itself."""
    return transformers.LogitsProcessorList(rule for rule in processors if not isinstance(rule, _APPLIED_HERE))


def _check_supported(model: Model, config: Any, prompt: Tensor) -> None:
    check_config(model.config)
    if model.config.vocab_size % BLOCK:
        raise HfmtError(f"hfmt's beam search takes hfmt models, whose vocabulary's size is a multiple of {BLOCK}.")
    if config.do_sample or prompt.shape[1] > 1 or (config.num_beams > 1 and config.early_stopping is not True):
        raise HfmtError(
            "hfmt's beam search takes hfmt models, with early_stopping=True, no sampling and no decoder prompt."
        )


class Cache(Protocol):
    """A decoder that the search can step, as `BeamCache` is."""

    each_beam: Tensor

    def logits(self, tokens: Tensor) -> Tensor: ...

    def follow(self, rows: Tensor, parents: Tensor) -> None: ...

    def keep(self, rows: Tensor) -> None: ...


class BeamSearch:
    """Tensors named for the live sentences shrink as sentences finish; `best` and `best_scores` cover them all."""

    def __init__(
        self,
        cache: Cache,
        limits: Tensor,
        config: Any,
        processors: Any,
        constraints: Constraints | None,
        end_bias: float,
    ) -> None:
        self.constraints, self.end_bias = constraints, end_bias
        self.cache, self.limits, self.config, self.processors = cache, limits, config, processors
        self.beams, self.end = config.num_beams, config.eos_token_id
        count, self.steps, device = len(limits), int(limits.max()), limits.device
        self.live = torch.arange(count, device=device)
        self.tokens = limits.new_full((count, self.beams, self.steps + 1), config.pad_token_id, dtype=torch.int32)
        self.tokens[:, :, 0] = config.decoder_start_token_id
        self.scores = torch.full((count, self.beams), _OUT, device=device)
        self.scores[:, 0] = -constraints.debt()[:, 0] if constraints else 0
        self.ended = limits.new_zeros(count)
        self.best = self.tokens[:, : config.num_return_sequences].clone()
        self.best_scores = torch.full(self.best.shape[:2], _OUT, device=device)
        self.banned = limits.new_tensor(config.suppress_tokens or [])
        self.banned_first = limits.new_tensor([*(config.suppress_tokens or []), *(config.begin_suppress_tokens or [])])

    def run(self) -> tuple[Tensor, Tensor]:
        for step in range(self.steps):
            self._advance(step)
            # Looking makes the host wait for a GPU, so it happens there at every other step.
            if step % 2 or not self.live.is_cuda:
                going = (self.ended < self.beams).nonzero()[:, 0]
                if not len(going):
                    break
                if len(going) <= SHRINK_AT * len(self.live):
                    self._keep(going)
        return self.best.flatten(0, 1)[:, : step + 2].long(), self.best_scores.flatten()

    def _advance(self, step: int) -> None:
        beams, rows = self.beams, torch.arange(len(self.live), device=self.live.device)[:, None]
        log_chances = self.cache.logits(self.tokens[:, :, step].flatten()).log_softmax(-1, dtype=torch.float32)
        log_chances.index_fill_(1, self.banned if step else self.banned_first, -torch.inf)
        if self.end_bias:
            log_chances[:, self.end] += self.end_bias
        if (penalty := self.config.repetition_penalty or 1) != 1:
            written = self.tokens[:, :, : step + 1].flatten(0, 1).long()
            again = log_chances.gather(1, written)
            log_chances.scatter_(1, written, torch.where(again < 0, again * penalty, again / penalty))
        if self.constraints:
            self.constraints.apply(log_chances, self.tokens[:, :, 1 : step + 1])
        if self.processors:
            log_chances = self.processors(self.tokens[:, :, : step + 1].flatten(0, 1).long(), log_chances).contiguous()
        scores, parents, words = _top_continuations(log_chances, self.scores, 2 * beams)

        at_limit = (self.limits == step + 1)[:, None]
        ends = ((words[:, :beams] == self.end) | at_limit) & (self.ended < beams)[:, None]
        is_free = step + 2 == self.config.max_length
        forced = self.scores if is_free else self.scores + log_chances[:, self.end].view_as(self.scores)
        final = torch.where(at_limit, forced, scores[:, :beams]) / (step + 1) ** self.config.length_penalty
        finished = self.tokens[rows, torch.where(at_limit, self.cache.each_beam, parents[:, :beams])]
        finished[:, :, step + 1] = self.end
        contenders = torch.cat([self.best_scores[self.live], final.masked_fill(~ends, 2 * _OUT)], 1)
        self.best_scores[self.live], winners = contenders.topk(self.best.shape[1])
        self.best[self.live] = torch.cat([self.best[self.live], finished], 1)[rows, winners]
        self.ended += ends.sum(1)

        self.scores, chosen = scores.masked_fill(words == self.end, _OUT).topk(beams)
        parents = parents.gather(1, chosen)
        self.tokens = self.tokens[rows, parents]
        self.tokens[:, :, step + 1] = words.gather(1, chosen)
        self.cache.follow(rows, parents)
        if self.constraints:
            self.constraints.follow(rows, parents, self.tokens[:, :, 1 : step + 2])

    def _keep(self, rows: Tensor) -> None:
        self.live, self.tokens, self.scores = self.live[rows], self.tokens[rows], self.scores[rows]
        self.ended, self.limits = self.ended[rows], self.limits[rows]
        self.cache.keep(rows)
        if self.constraints:
            self.constraints.keep(rows)


def _top_continuations(log_chances: Tensor, scores: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The best `count` continuations of each sentence's beams: scores, beams and words.

    They all lie in the `count` blocks with the highest maxima, so only those blocks are searched.
    """
    blocks = log_chances.view(len(scores), -1, BLOCK)
    blocks_a_beam = blocks.shape[1] // scores.shape[1]
    maxima = blocks.amax(-1).view(*scores.shape, -1) + scores[:, :, None]
    chosen = maxima.flatten(1).topk(min(count, blocks.shape[1]), sorted=False).indices
    rows = torch.arange(len(scores), device=scores.device)[:, None]
    candidates = blocks[rows, chosen] + scores.gather(1, chosen // blocks_a_beam)[:, :, None]
    best, place = candidates.flatten(1).topk(count)
    block = chosen.gather(1, place // BLOCK)
    return best, block // blocks_a_beam, block % blocks_a_beam * BLOCK + place % BLOCK
