"""A linear layer whose ReLU costs no pass of its own, forward or backward."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_TILING = {"rows": 32, "columns": 128, "num_warps": 4}
# Each group of rows sums its own part of the bias's gradient.
_GROUPS = 128


def linear(values: Tensor, weight: Tensor, bias: Tensor, relu: bool = False) -> Tensor:
    return (_Linear.apply if torch.is_grad_enabled() else _run)(values, weight, bias, relu)


def _run(values: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
    return (torch._addmm_activation if relu else torch.addmm)(bias, values, weight.T)  # type: ignore[operator]


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
        output = _run(values, weight, bias, relu)
        context.save_for_backward(values, weight, output if relu else None)
        return output

    @staticmethod
    def backward(context: Any, d_output: Tensor) -> Any:
        values, weight, output = context.saved_tensors
        d_output, sums = d_output.contiguous(), values.new_empty(_GROUPS, len(weight), dtype=torch.float32)
        gated = d_output if output is None else torch.empty_like(d_output)
        grid = (triton.cdiv(len(weight), _TILING["columns"]), _GROUPS)
        _gate_and_sum[grid](d_output, output, gated, sums, *d_output.shape, **_TILING)
        return gated @ weight, gated.T @ values, sums.sum(0).to(weight.dtype), None


@triton.jit
def _gate_and_sum(d_output, output, gated, sums, tokens, width, rows: tl.constexpr, columns: tl.constexpr):
    column = tl.program_id(0) * columns + tl.arange(0, columns)
    total = tl.zeros([rows, columns], tl.float32)
    for first in range(tl.program_id(1) * rows, tokens, tl.num_programs(1) * rows):
        row = first + tl.arange(0, rows)[:, None]
        place, inside = row.to(tl.int64) * width + column[None, :], (row < tokens) & (column[None, :] < width)
        pull = tl.load(d_output + place, inside, 0.0).to(tl.float32)
        if output is not None:
            pull = tl.where(tl.load(output + place, inside, 0.0) > 0, pull, 0.0)
            tl.store(gated + place, pull, inside)
        total += pull
    tl.store(sums + tl.program_id(1) * width + column, tl.sum(total, 0), column < width)
