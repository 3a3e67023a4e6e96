"""The end of a block in one pass over memory: bias, dropout, the residual sum and the layer norm."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hfmt.kernels.cpu.lanes import LANES, add_to, exceeds, flat, kernel, load, spread, store, total

_EPSILON = 1e-5
_NO_NOISE = (torch.empty(0, dtype=torch.uint8), 0, 1.0)


def add_and_norm(
    residual: Tensor, update: Tensor, bias: Tensor, noise: Any, gain: Tensor, shift: Tensor, pre_norm: bool
) -> tuple[Tensor, Tensor]:
    """The next block's residual and its input."""
    random_bytes, *rate = noise or _NO_NOISE
    return _AddAndNorm.apply(residual, update, bias, gain, shift, (flat(random_bytes), *rate), pre_norm)


class _AddAndNorm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        residual, update, bias, gain, shift, context.noise, context.pre_norm = arguments
        summed, hidden = torch.empty_like(update), torch.empty_like(update)
        context.moments = np.empty((len(update), 2), np.float32)
        _forward(*map(flat, (residual, update, bias, gain, shift, summed, hidden)), context.moments, *context.noise)
        context.save_for_backward(summed, gain)
        # Given as two tensors, its two gradients reach the kernel apart, which adds them without another pass.
        return summed if context.pre_norm else hidden.detach(), hidden

    @staticmethod
    def backward(context: Any, d_residual: Tensor, d_hidden: Tensor) -> Any:
        summed, gain = context.saved_tensors
        d_summed, d_update, sums = torch.empty_like(summed), torch.empty_like(summed), torch.zeros(3, len(gain))
        tensors = (d_residual.contiguous(), d_hidden.contiguous(), summed, gain, d_summed, d_update, sums)
        _backward(*map(flat, tensors), context.moments, *context.noise, float(context.pre_norm))
        return d_summed, d_update, *sums.to(gain.dtype), None, None


@kernel
def _dropped(values, at, random_bytes, threshold, scale):
    return values * scale * exceeds(load(random_bytes, at), threshold - 1) if threshold else values


@kernel
def _forward(residual, update, bias, gain, shift, summed, hidden, moments, random_bytes, threshold, scale):
    width = len(gain)
    for row in range(len(moments)):
        first, sums, squares = row * width, spread(0), spread(0)
        for column in range(0, width, LANES):
            at = first + column
            change = _dropped(load(update, at) + load(bias, column), at, random_bytes, threshold, scale)
            store(summed, at, load(residual, at) + change)
            sums += load(summed, at)
        mean = total(sums) / width
        for at in range(first, first + width, LANES):
            squares += (load(summed, at) - mean) * (load(summed, at) - mean)
        moments[row, 0], moments[row, 1] = mean, 1 / np.sqrt(total(squares) / width + _EPSILON)
        for column in range(0, width, LANES):
            normal = (load(summed, first + column) - mean) * moments[row, 1]
            store(hidden, first + column, normal * load(gain, column) + load(shift, column))


@kernel
def _backward(
    d_residual, d_hidden, summed, gain, d_summed, d_update, sums, moments, random_bytes, threshold, scale, bypass
):
    """`sums` gets the gradients of bias, gain and shift. `bypass` is 1 if the residual goes past the norm, or 0."""
    width = len(gain)
    for row in range(len(moments)):
        first, mean, inverse = row * width, moments[row, 0], moments[row, 1]
        pulls, leanings = spread(0), spread(0)
        for column in range(0, width, LANES):
            at = first + column
            pull, normal = load(d_hidden, at) + (1 - bypass) * load(d_residual, at), (load(summed, at) - mean) * inverse
            add_to(sums, width + column, pull * normal)
            add_to(sums, 2 * width + column, pull)
            pulls += pull * load(gain, column)
            leanings += pull * load(gain, column) * normal
        mean_pull, mean_leaning = total(pulls) / width, total(leanings) / width
        for column in range(0, width, LANES):
            at = first + column
            pull, normal = load(d_hidden, at) + (1 - bypass) * load(d_residual, at), (load(summed, at) - mean) * inverse
            pull = (pull * load(gain, column) - mean_pull - normal * mean_leaning) * inverse
            pull += bypass * load(d_residual, at)
            store(d_summed, at, pull)
            pull = _dropped(pull, at, random_bytes, threshold, scale)
            store(d_update, at, pull)
            add_to(sums, column, pull)
