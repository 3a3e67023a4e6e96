"""The end of a block in one pass over memory: bias, dropout, the residual sum and the layer norm."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_FORWARD = {"values": 2048, "num_warps": 4}
_BACKWARD = {"values": 512, "num_warps": 1}
# Each sums the weights' gradients over its own rows.
_BACKWARD_PROGRAMS = 1024


def add_and_norm(
    residual: Tensor, update: Tensor, bias: Tensor, noise: Any, gain: Tensor, shift: Tensor, pre_norm: bool
) -> tuple[Tensor, Tensor]:
    """The next block's residual and its input."""
    arguments = (residual, update, bias, gain, shift, noise or (None, 0, 1.0), pre_norm)
    return _AddAndNorm.apply(*arguments) if torch.is_grad_enabled() else _run(*arguments, keep_total=pre_norm)[1:]


def _tiling(width: int, config: dict[str, int]) -> dict[str, int]:
    padded = triton.next_power_of_2(width)
    rows = max(1, config["values"] // padded)
    # A row wider than the tile takes more warps, not more registers.
    warps = min(16, config["num_warps"] * rows * padded // config["values"])
    return {"width": width, "padded": padded, "rows": rows, "num_warps": warps}


def _run(
    residual: Tensor,
    update: Tensor,
    bias: Tensor,
    gain: Tensor,
    shift: Tensor,
    noise: Any,
    pre_norm: bool,
    keep_total: bool = True,
) -> tuple[Any, Any, Tensor]:
    total, hidden = torch.empty_like(update) if keep_total else None, torch.empty_like(update)
    tiling = _tiling(len(gain), _FORWARD)
    grid = (triton.cdiv(len(update), tiling["rows"]),)
    _forward[grid](residual, update, bias, gain, shift, *noise, total, hidden, len(update), **tiling)
    # Given as two tensors, its two gradients reach the kernel apart, which adds them without another pass.
    return total, total if pre_norm else hidden.detach(), hidden


class _AddAndNorm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        total, residual, hidden = _run(*arguments)
        gain, _, context.noise, context.pre_norm = arguments[3:]
        context.save_for_backward(total, gain)
        return residual, hidden

    @staticmethod
    def backward(context: Any, d_residual: Tensor, d_hidden: Tensor) -> Any:
        total, gain = context.saved_tensors
        d_total, d_update = torch.empty_like(total), torch.empty_like(total)
        sums = total.new_empty(_BACKWARD_PROGRAMS, 3, len(gain), dtype=torch.float32)
        inputs = (d_residual.contiguous(), d_hidden.contiguous(), total, gain, *context.noise)
        _backward[(len(sums),)](
            *inputs, d_total, d_update, sums, len(total), context.pre_norm, **_tiling(len(gain), _BACKWARD)
        )
        return d_total, d_update, *sums.sum(0).to(gain.dtype), None, None


@triton.jit
def _dropped(values, random_bytes, threshold, scale, place, inside):
    if random_bytes is not None:
        values = tl.where(tl.load(random_bytes + place, inside, 0).to(tl.int32) >= threshold, values * scale, 0.0)
    return values


@triton.jit
def _standardised(values, inside, width: tl.constexpr):
    centred = tl.where(inside, values - tl.sum(values, 1, keep_dims=True) / width, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred, 1, keep_dims=True) / width + 1e-5)
    return centred * scale, scale


@triton.jit(do_not_specialize=["threshold", "tokens"])
def _forward(
    residual, update, bias, gain, shift, random_bytes, threshold, scale, total, hidden, tokens,
    width: tl.constexpr, padded: tl.constexpr, rows: tl.constexpr,
):  # fmt: skip
    row, column = tl.program_id(0) * rows + tl.arange(0, rows)[:, None], tl.arange(0, padded)[None, :]
    place, is_column = row.to(tl.int64) * width + column, column < width
    inside = (row < tokens) & is_column
    change = tl.load(update + place, inside, 0.0).to(tl.float32) + tl.load(bias + column, is_column, 0.0)
    summed = tl.load(residual + place, inside, 0.0) + _dropped(change, random_bytes, threshold, scale, place, inside)
    if total is not None:
        tl.store(total + place, summed, inside)
    standard, _ = _standardised(summed, inside, width)
    tl.store(hidden + place, standard * tl.load(gain + column, is_column) + tl.load(shift + column, is_column), inside)


@triton.jit(do_not_specialize=["threshold", "tokens"])
def _backward(
    d_residual, d_hidden, total, gain, random_bytes, threshold, scale, d_total, d_update, sums, tokens,
    pre_norm: tl.constexpr, width: tl.constexpr, padded: tl.constexpr, rows: tl.constexpr,
):  # fmt: skip
    column = tl.arange(0, padded)[None, :]
    is_column = column < width
    gains = tl.load(gain + column, is_column, 0.0)
    to_bias = tl.zeros([rows, padded], tl.float32)
    to_gain, to_shift = to_bias, to_bias
    for first in range(tl.program_id(0) * rows, tokens, tl.num_programs(0) * rows):
        row = first + tl.arange(0, rows)[:, None]
        place, inside = row.to(tl.int64) * width + column, (row < tokens) & is_column
        bypass = tl.load(d_residual + place, inside, 0.0).to(tl.float32)
        pull = tl.load(d_hidden + place, inside, 0.0).to(tl.float32)
        if not pre_norm:
            pull += bypass
        standard, narrowing = _standardised(tl.load(total + place, inside, 0.0).to(tl.float32), inside, width)
        to_gain += pull * standard
        to_shift += pull
        pull *= gains
        along = tl.sum(pull, 1, keep_dims=True) + standard * tl.sum(pull * standard, 1, keep_dims=True)
        pull = (pull - along / width) * narrowing
        if pre_norm:
            pull += bypass
        tl.store(d_total + place, pull, inside)
        pull = _dropped(pull, random_bytes, threshold, scale, place, inside)
        tl.store(d_update + place, pull, inside)
        to_bias += pull
    sums += tl.program_id(0) * 3 * width + column
    tl.store(sums, tl.sum(to_bias, 0, keep_dims=True), is_column)
    tl.store(sums + width, tl.sum(to_gain, 0, keep_dims=True), is_column)
    tl.store(sums + 2 * width, tl.sum(to_shift, 0, keep_dims=True), is_column)
