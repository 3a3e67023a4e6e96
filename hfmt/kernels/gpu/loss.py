"""The training loss and its gradient, which overwrites the logits while they are still in the GPU's cache."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_TILING = {"block": 2048, "num_warps": 4}


def loss_and_gradient(
    logits: Tensor, labels: Tensor, weights: Tensor, smoothing: float, rdrop: float
) -> tuple[Tensor, Tensor]:
    """As the function of this name in `training.loss`."""
    losses, second = torch.empty_like(weights), logits[1] if len(logits) == 2 else None
    rates = float(smoothing), float(rdrop)
    _loss[(len(labels),)](logits[0], second, labels, weights, losses, *rates, logits.shape[-1], **_TILING)
    return losses.sum(), logits


@triton.jit
def _load(logits, word, size):
    return tl.load(logits + word, word < size, -1e30).to(tl.float32)


@triton.jit
def _measure(own, other, label, smoothing, size, block: tl.constexpr):
    """The log of the softmax's total, the cross-entropy, and the expected lead of `own` over the `other` logits."""
    highest = tl.full([], -1e30, tl.float32)
    total = tl.zeros([block], tl.float32)
    plain, lead = total, total
    for start in range(0, size, block):
        word = start + tl.arange(0, block)
        logits = _load(own, word, size)
        new_highest = tl.maximum(highest, tl.max(logits))
        chances, fade = tl.exp(logits - new_highest), tl.exp(highest - new_highest)
        total, highest = total * fade + chances, new_highest
        plain += tl.where(word < size, logits, 0.0)
        if other is not None:
            lead = lead * fade + chances * (logits - _load(other, word, size))
    log_total = highest + tl.log(tl.sum(total))
    entropy = log_total - (1 - smoothing) * tl.load(own + label).to(tl.float32) - smoothing * tl.sum(plain) / size
    return log_total, entropy, tl.sum(lead) / tl.sum(total)


@triton.jit
def _loss(first, second, labels, weights, losses, smoothing, rdrop, size, block: tl.constexpr):
    token = tl.program_id(0).to(tl.int64)
    label, weight = tl.load(labels + token), tl.load(weights + token)
    first += token * size
    if second is not None:
        second += token * size
        weight /= 2
    first_total, loss, first_lead = _measure(first, second, label, smoothing, size, block)
    if second is not None:
        second_total, second_loss, second_lead = _measure(second, first, label, smoothing, size, block)
        loss += second_loss + rdrop / 2 * (first_lead + second_lead)
    tl.store(losses + token, loss * weight)
    # Every thread must have read the label's logit before one overwrites it.
    tl.debug_barrier()
    for start in range(0, size, block):
        word = start + tl.arange(0, block)
        wanted = tl.where(word == label, 1 - smoothing, 0.0) + smoothing / size
        logits = _load(first, word, size)
        chances = tl.exp(logits - first_total)
        slope = chances - wanted
        if second is not None:
            others = _load(second, word, size)
            other_chances, gap = tl.exp(others - second_total), logits - others
            slope += rdrop / 2 * (chances * (1 + gap - first_lead) - other_chances)
            other_slope = other_chances - wanted + rdrop / 2 * (other_chances * (1 - gap - second_lead) - chances)
            tl.store(second + word, other_slope * weight, word < size)
        tl.store(first + word, slope * weight, word < size)
