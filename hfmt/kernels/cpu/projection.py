"""A linear layer whose bias and ReLU take one pass together, forward and backward."""

from typing import Any

import torch
from torch import Tensor

from hfmt.kernels.cpu.lanes import LANES, add_to, exceeds, flat, kernel, load, maximum, store


def linear(values: Tensor, weight: Tensor, bias: Tensor, relu: bool = False) -> Tensor:
    return _Linear.apply(values, weight, bias, relu)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
        output, context.relu = values @ weight.T, relu
        _shift(flat(output), flat(bias), relu)
        context.save_for_backward(values, weight, output)
        return output

    @staticmethod
    def backward(context: Any, d_output: Tensor) -> Any:
        values, weight, output = context.saved_tensors
        # Only this layer's product reads that gradient, so the gate may overwrite it.
        d_output, sums = d_output.contiguous(), torch.zeros(len(weight))
        _gate_and_sum(flat(d_output), flat(output), flat(sums), context.relu)
        return d_output @ weight, d_output.T @ values, sums.to(weight.dtype), None


@kernel
def _shift(output, bias, relu):
    for row in range(0, len(output), len(bias)):
        for column in range(0, len(bias), LANES):
            shifted = load(output, row + column) + load(bias, column)
            store(output, row + column, maximum(shifted, 0) if relu else shifted)


@kernel
def _gate_and_sum(d_output, output, sums, relu):
    for row in range(0, len(output), len(sums)):
        for column in range(0, len(sums), LANES):
            pull = load(d_output, row + column)
            if relu:
                pull *= exceeds(load(output, row + column), 0)
                store(d_output, row + column, pull)
            add_to(sums, column, pull)
