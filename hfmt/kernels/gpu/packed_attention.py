"""Attention over packed sentences. A tile of tokens visits only its own sentences, and no mask is stored."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from hfmt.kernels.spans import Spans

_FORWARD = {"tile": 64, "stride": 32, "num_warps": 4, "num_stages": 3}
_BACKWARD = {"tile": 64, "stride": 32, "num_warps": 4, "num_stages": 1}


def attend(projected: Tensor, memory: Tensor | None, spans: Spans, heads: int) -> Tensor:
    """`projected` holds queries, keys and values side by side, or only the queries if `memory` holds the others."""
    return _Attend.apply(projected, memory, spans, heads)


def _operands(projected: Tensor, memory: Tensor | None) -> tuple[Tensor, ...]:
    return projected.chunk(3, 1) if memory is None else (projected, *memory.chunk(2, 1))


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, projected: Tensor, memory: Tensor | None, spans: Spans, heads: int) -> Tensor:
        query, key, value = _operands(projected, memory)
        mixed, log_totals = query.new_empty(query.shape), query.new_empty(heads, len(query), dtype=torch.float32)
        sizes = (len(query), query.stride(0), key.stride(0), heads, query.shape[1] // heads)
        grid = (triton.cdiv(len(query), _FORWARD["tile"]) * heads,)
        _forward[grid](query, key, value, spans.keys, mixed, log_totals, *sizes, **_FORWARD)
        context.save_for_backward(projected, memory, mixed, log_totals, *spans)
        context.sizes = sizes
        return mixed

    @staticmethod
    def backward(context: Any, d_mixed: Tensor) -> Any:
        projected, memory, mixed, log_totals, *spans = context.saved_tensors
        gradients = projected.new_empty(projected.shape), None if memory is None else memory.new_empty(memory.shape)
        outputs = _operands(*gradients)
        grid = (triton.cdiv(len(mixed), _BACKWARD["tile"]) * len(log_totals),)
        inputs = (*_operands(projected, memory), *spans, mixed, d_mixed.contiguous(), log_totals)
        _backward[grid](*inputs, *outputs, outputs[1].stride(0), *context.sizes, **_BACKWARD)
        return *gradients, None, None


@triton.jit
def _load(matrix, rows, step, columns, stop):
    return tl.load(matrix + rows[:, None] * step + columns[None, :], rows[:, None] < stop, 0.0)


@triton.jit
def _store(matrix, rows, step, columns, stop, values):
    tl.store(matrix + rows[:, None] * step + columns[None, :], values, rows[:, None] < stop)


@triton.jit
def _spans(spans, own, tokens):
    """Each token's span, and the span that covers them all."""
    start, stop = tl.load(spans + own, own < tokens, 0), tl.load(spans + tokens + own, own < tokens, 0)
    last = tl.max(tl.where(start < stop, stop, 0))
    return start[:, None], stop[:, None], tl.min(tl.where(start < stop, start, last)), last


@triton.jit
def _scores(own_vectors, other_vectors, other, start, stop, width: tl.constexpr):
    scores = tl.dot(own_vectors, tl.trans(other_vectors)) * width**-0.5
    return tl.where((other[None, :] >= start) & (other[None, :] < stop), scores, -float("inf"))


@triton.jit
def _forward(
    query, key, value, key_spans, mixed, log_totals, tokens, query_step, key_step,
    heads: tl.constexpr, width: tl.constexpr, tile: tl.constexpr, stride: tl.constexpr,
):  # fmt: skip
    head, own = tl.program_id(0) % heads, tl.program_id(0) // heads * tile + tl.arange(0, tile)
    columns = head * width + tl.arange(0, width)
    start, stop, first, last = _spans(key_spans, own, tokens)
    asking = _load(query, own, query_step, columns, tokens)
    # The softmax is kept as a running maximum and total, so that keys stream past once.
    highest = tl.full([tile], -1e30, tl.float32)
    total = tl.zeros([tile], tl.float32)
    result = tl.zeros([tile, width], tl.float32)
    for offset in range(first, last, stride):
        other = offset + tl.arange(0, stride)
        scores = _scores(asking, _load(key, other, key_step, columns, last), other, start, stop, width)
        new_highest = tl.maximum(highest, tl.max(scores, 1))
        weights, fade = tl.exp(scores - new_highest[:, None]), tl.exp(highest - new_highest)
        total = total * fade + tl.sum(weights, 1)
        result = tl.dot(weights.to(asking.dtype), _load(value, other, key_step, columns, last), result * fade[:, None])
        highest = new_highest
    total = tl.maximum(total, 1.0)
    _store(mixed, own, heads * width, columns, tokens, result * (1 / total)[:, None])
    tl.store(log_totals + head * tokens + own, highest + tl.log(total), own < tokens)


@triton.jit
def _backward(
    query, key, value, key_spans, query_spans, mixed, d_mixed, log_totals, d_query, d_key, d_value,
    d_key_step, tokens, query_step, key_step,
    heads: tl.constexpr, width: tl.constexpr, tile: tl.constexpr, stride: tl.constexpr,
):  # fmt: skip
    """A tile's gradients as queries and then as keys. No two programs add to one place, so a run can be repeated."""
    head, own = tl.program_id(0) % heads, tl.program_id(0) // heads * tile + tl.arange(0, tile)
    columns = head * width + tl.arange(0, width)
    log_totals += head * tokens

    start, stop, first, last = _spans(key_spans, own, tokens)
    asking, pull = _load(query, own, query_step, columns, tokens), _load(d_mixed, own, heads * width, columns, tokens)
    mean_pull = tl.sum(pull.to(tl.float32) * _load(mixed, own, heads * width, columns, tokens), 1)
    log_total = tl.load(log_totals + own, own < tokens, 0.0)
    to_query = tl.zeros([tile, width], tl.float32)
    for offset in range(first, last, stride):
        other = offset + tl.arange(0, stride)
        keys, values = _load(key, other, key_step, columns, last), _load(value, other, key_step, columns, last)
        weights = tl.exp(_scores(asking, keys, other, start, stop, width) - log_total[:, None])
        d_scores = weights * (tl.dot(pull, tl.trans(values)) - mean_pull[:, None])
        to_query = tl.dot(d_scores.to(keys.dtype), keys, to_query)
    _store(d_query, own, query_step, columns, tokens, to_query * width**-0.5)

    start, stop, first, last = _spans(query_spans, own, tokens)
    own_keys, own_values = _load(key, own, key_step, columns, tokens), _load(value, own, key_step, columns, tokens)
    to_key, to_value = tl.zeros([tile, width], tl.float32), tl.zeros([tile, width], tl.float32)
    for offset in range(first, last, stride):
        other = offset + tl.arange(0, stride)
        queries = _load(query, other, query_step, columns, last)
        pulls = _load(d_mixed, other, heads * width, columns, last)
        mean_pulls = tl.sum(pulls.to(tl.float32) * _load(mixed, other, heads * width, columns, last), 1)
        scores = _scores(own_keys, queries, other, start, stop, width)
        shares = tl.exp(scores - tl.load(log_totals + other, other < last, 0.0)[None, :])
        to_value = tl.dot(shares.to(pulls.dtype), pulls, to_value)
        d_shares = shares * (tl.dot(own_values, tl.trans(pulls)) - mean_pulls[None, :])
        to_key = tl.dot(d_shares.to(queries.dtype), queries, to_key)
    _store(d_key, own, d_key_step, columns, tokens, to_key * width**-0.5)
    _store(d_value, own, d_key_step, columns, tokens, to_value)
