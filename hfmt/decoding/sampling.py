"""Sampling over the beam search's cache: a sentence's samples share its source, and finished sentences leave."""

import torch
from torch import Tensor

from hfmt.decoding.beam import BLOCK, SHRINK_AT
from hfmt.decoding.cache import BeamCache
from hfmt.decoding.constraints import Constraints
from hfmt.model.vocabulary import EOS

# At 1 itself, rounding could pass the last token.
_NEARLY_ALL = 1 - 1e-6


def sample(
    cache: BeamCache, limits: Tensor, draws: Tensor, temperature: float, banned: Tensor, constraints: Constraints | None
) -> tuple[Tensor, Tensor]:
    """[sentences × samples, steps] of tokens, filled up with EOS, and the log-probability of each sample.

    `draws` is [sentences, samples, steps] of numbers from 0 to 1, which decide the tokens.
    """
    tokens = torch.full(draws.shape, EOS, device=limits.device)
    totals = torch.zeros(draws.shape[:2], device=limits.device)
    live = torch.arange(len(limits), device=limits.device)
    last, is_going = tokens[:, :, 0].clone(), torch.ones_like(totals, dtype=torch.bool)
    for step in range(draws.shape[2]):
        logits = cache.logits(last.flatten()).float().index_fill_(1, banned, -torch.inf)
        if not step:
            logits[:, EOS] = -torch.inf
        if constraints:
            constraints.apply(logits, tokens[live, :, :step])
        chances = logits.div_(temperature).softmax(-1)
        drawn = _draw(chances, draws[live, :, step].reshape(-1, 1))
        last = drawn.view_as(is_going).where(is_going & (limits[live, None] > step + 1), EOS)
        totals[live] += chances.gather(1, drawn).view_as(is_going).log().where(is_going, 0)
        tokens[live, :, step], is_going = last, last != EOS
        going = is_going.any(1).nonzero()[:, 0]
        if not len(going):
            break
        if constraints:
            rows = torch.arange(len(live), device=live.device)[:, None]
            constraints.follow(rows, cache.each_beam, tokens[live, :, : step + 1])
        if len(going) <= SHRINK_AT * len(live):
            live, last, is_going = live[going], last[going], is_going[going]
            cache.keep(going)
            if constraints:
                constraints.keep(going)
    return tokens.flatten(0, 1), totals.flatten()


def _draw(chances: Tensor, draws: Tensor) -> Tensor:
    """[rows, 1]: the token at which each row's running total passes its draw. The block is found first."""
    blocks = chances.view(len(chances), -1, BLOCK)
    block, rest = _passing(blocks.sum(-1), draws)
    within, _ = _passing(blocks[torch.arange(len(blocks), device=blocks.device), block[:, 0]], rest)
    return block * BLOCK + within


def _passing(weights: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """Where each row's running total passes that share of its sum, and how far into that weight. It is never a 0."""
    totals = weights.cumsum(1)
    wanted = shares.clamp(0, _NEARLY_ALL) * totals[:, -1:]
    place = torch.searchsorted(totals, wanted, right=True).clamp_(max=weights.shape[1] - 1)
    return place, 1 - (totals.gather(1, place) - wanted) / weights.gather(1, place)


def common_draws(samples: int, steps: int) -> Tensor:
    """[samples, steps], the same for every sentence and batch. Each step's draws cover the range evenly."""
    generator = torch.Generator().manual_seed(0)
    noise = torch.rand(steps, 2, samples, generator=generator)
    return ((noise[:, 0].argsort(1) + noise[:, 1]) / samples).T
