"""Attention over packed sentences, one head of one sentence at a time, in float32 tiles that stay in the cache."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hfmt.kernels.cpu.lanes import (
    LANES,
    counting,
    exceeds,
    exp,
    flat,
    highest,
    kernel,
    load,
    load_one,
    maximum,
    spread,
    store,
    total,
)
from hfmt.kernels.spans import Spans

_HIDDEN = -1e30


def attend(projected: Tensor, memory: Tensor | None, spans: Spans, heads: int) -> Tensor:
    """`projected` holds queries, keys and values side by side, or only the queries if `memory` holds the others."""
    return _Attend.apply(projected, None if memory is None else memory.contiguous(), spans, heads)


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, projected: Tensor, memory: Tensor | None, spans: Spans, heads: int) -> Tensor:
        offered = projected if memory is None else memory
        width = projected.shape[1] // (3 if memory is None else 1)
        mixed, (starts, stops) = projected.new_zeros(len(projected), width), spans.keys.numpy()
        sentences = _sentences(starts, stops)
        context.sizes = (sentences, projected.shape[1], offered.shape[1], heads, width // heads)
        context.weights = _forward(*map(flat, (projected, offered, mixed)), stops, *context.sizes)
        context.save_for_backward(projected, memory)
        return mixed

    @staticmethod
    def backward(context: Any, d_mixed: Tensor) -> Any:
        projected, memory = context.saved_tensors
        d_projected = torch.zeros_like(projected)
        offered = (projected, d_projected) if memory is None else (memory, torch.zeros_like(memory))
        _backward(*map(flat, (projected, d_projected, *offered, d_mixed.contiguous())), context.weights, *context.sizes)
        return d_projected, None if memory is None else offered[1], None, None


@kernel
def _sentences(starts, stops):
    """A row for each: its first query, its queries, its first key and its keys."""
    found, count = np.zeros((len(starts), 4), np.int64), 0
    for token in range(len(starts)):
        if starts[token] < stops[token]:
            if not count or starts[token] != found[count - 1, 2]:
                found[count, 0], found[count, 2] = token, starts[token]
                count += 1
            found[count - 1, 1], found[count - 1, 3] = token + 1 - found[count - 1, 0], stops[token] - starts[token]
    return found[:count]


@kernel
def _whole(count):
    """Tiles have whole lanes on each side. What lies past a sentence's end there is finite, and never used."""
    return -(-count // LANES) * LANES


@kernel
def _room(sentences):
    """The side of the largest tile, and the size of one head's weights over all sentences."""
    side, weights = 0, 0
    for row in range(len(sentences)):
        queries, keys = _whole(sentences[row, 1]), _whole(sentences[row, 3])
        side, weights = max(side, queries, keys), weights + queries * keys
    return side, weights


@kernel
def _copy(source, start, step, target, target_start, target_step, rows, width, scale):
    for row in range(rows):
        for column in range(0, width, LANES):
            store(target, target_start + row * target_step + column, load(source, start + row * step + column) * scale)


@kernel
def _transpose(tile, rows, width, turned):
    step = _whole(rows)
    for row in range(rows):
        for column in range(width):
            turned[np.uint64(column * step + row)] = tile[np.uint64(row * width + column)]


@kernel
def _multiply(left, row_step, inner_step, right, product, rows, inner, columns):
    """Eight rows at a time, which keeps both of a core's multipliers busy. The steps can read `left` transposed."""
    for row in range(0, rows, 8):
        for column in range(0, columns, LANES):
            a = b = c = d = e = f = g = h = spread(0)
            for index in range(inner):
                factor, at = load(right, index * columns + column), row * row_step + index * inner_step
                a += load_one(left, at) * factor
                b += load_one(left, at + row_step) * factor
                c += load_one(left, at + 2 * row_step) * factor
                d += load_one(left, at + 3 * row_step) * factor
                e += load_one(left, at + 4 * row_step) * factor
                f += load_one(left, at + 5 * row_step) * factor
                g += load_one(left, at + 6 * row_step) * factor
                h += load_one(left, at + 7 * row_step) * factor
            sums = (a, b, c, d, e, f, g, h)
            for below in range(8):
                store(product, (row + below) * columns + column, sums[below])


@kernel
def _softmax(scores, first, columns, seen):
    """In place, over the first `seen` of a row's columns. The others become 0."""
    most, masses = spread(_HIDDEN), spread(0)
    for column in range(0, columns, LANES):
        score = load(scores, first + column) + _HIDDEN * exceeds(counting(column + 1), seen)
        store(scores, first + column, score)
        most = maximum(score, most)
    top = highest(most)
    for at in range(first, first + columns, LANES):
        mass = exp(load(scores, at) - top) * exceeds(load(scores, at), _HIDDEN / 2)
        store(scores, at, mass)
        masses += mass
    inverse = np.float32(1) / total(masses)
    for at in range(first, first + columns, LANES):
        store(scores, at, load(scores, at) * inverse)


@kernel
def _forward(asking, offered, mixed, stops, sentences, query_step, key_step, heads, size):
    """Fill `mixed`, and return every tile of weights. Keys and values are the last two parts of `offered`'s rows."""
    (side, room), width, zero, one = _room(sentences), heads * size, np.int64(0), np.int64(1)
    tiles, all_weights, used = np.zeros((3, side * size), np.float32), np.empty(heads * room, np.float32), 0
    query, tile, turned = tiles[0], tiles[1], tiles[2]
    for row in range(len(sentences)):
        first, queries, first_key, keys = sentences[row, 0], sentences[row, 1], sentences[row, 2], sentences[row, 3]
        columns = _whole(keys)
        for head in range(0, width, size):
            weights, key_at = all_weights[used:], (first_key + 1) * key_step - 2 * width + head
            used += _whole(queries) * columns
            _copy(asking, first * query_step + head, query_step, query, zero, size, queries, size, size**-0.5)
            _copy(offered, key_at, key_step, tile, zero, size, keys, size, 1.0)
            _transpose(tile, keys, size, turned)
            _multiply(query, size, one, turned, weights, queries, size, columns)
            for token in range(queries):
                _softmax(weights, token * columns, columns, stops[first + token] - first_key)
            _copy(offered, key_at + width, key_step, tile, zero, size, keys, size, 1.0)
            _multiply(weights, columns, one, tile, query, queries, keys, size)
            _copy(query, zero, size, mixed, first * width + head, width, queries, size, 1.0)
    return all_weights


@kernel
def _softmax_backward(weights, pulls, first, columns):
    """From a row's gradient for its weights to that for its scores, in place."""
    terms = spread(0)
    for at in range(first, first + columns, LANES):
        terms += load(weights, at) * load(pulls, at)
    mean = total(terms)
    for at in range(first, first + columns, LANES):
        store(pulls, at, load(weights, at) * (load(pulls, at) - mean))


@kernel
def _backward(asking, d_asking, offered, d_offered, d_mixed, all_weights, sentences, query_step, key_step, heads, size):
    (side, _), width, zero, one = _room(sentences), heads * size, np.int64(0), np.int64(1)
    tiles, pulls, used = np.zeros((3, side * size), np.float32), np.zeros(side * side, np.float32), 0
    tile, turned, result = tiles[0], tiles[1], tiles[2]
    for row in range(len(sentences)):
        first, queries, first_key, keys = sentences[row, 0], sentences[row, 1], sentences[row, 2], sentences[row, 3]
        columns, scale = _whole(keys), size**-0.5
        for head in range(0, width, size):
            weights, key_at = all_weights[used:], (first_key + 1) * key_step - 2 * width + head
            query_at, used = first * query_step + head, used + _whole(queries) * columns
            _copy(offered, key_at + width, key_step, tile, zero, size, keys, size, 1.0)
            _transpose(tile, keys, size, turned)
            _copy(d_mixed, first * width + head, width, tile, zero, size, queries, size, 1.0)
            _multiply(tile, size, one, turned, pulls, queries, size, columns)
            for token in range(queries):
                _softmax_backward(weights, pulls, token * columns, columns)
            # The gradients of the values, the keys and the queries.
            _multiply(weights, one, columns, tile, result, keys, queries, size)
            _copy(result, zero, size, d_offered, key_at + width, key_step, keys, size, 1.0)
            _copy(asking, query_at, query_step, tile, zero, size, queries, size, scale)
            _multiply(pulls, one, columns, tile, result, keys, queries, size)
            _copy(result, zero, size, d_offered, key_at, key_step, keys, size, 1.0)
            _copy(offered, key_at, key_step, tile, zero, size, keys, size, scale)
            _multiply(pulls, columns, one, tile, result, queries, keys, size)
            _copy(result, zero, size, d_asking, query_at, query_step, queries, size, 1.0)
