"""A GPU kernel for a few queries over many keys, which loads only the keys that some query may see.

The stock kernels take 64 queries at a time, of which five beams fill five, and read every masked key.
"""

import triton
import triton.language as tl
from torch import Tensor

MOST_QUERIES, _KEYS = 16, 16


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """As `layers.attend`, for a key and a value that share their strides."""
    rows, heads, queries, width = query.shape
    mixed, bias = query.new_empty(rows * queries, heads * width), bias.expand(rows, 1, queries, -1)
    strides = (query.stride()[:3], key.stride()[:3], (bias.stride(0), bias.stride(2)))
    sizes = (heads, queries, key.shape[2], width**-0.5, width, 8 if queries <= 8 else MOST_QUERIES, _KEYS)
    _attend[(rows * heads,)](query, key, value, bias, mixed, *sum(strides, ()), *sizes, num_warps=1, num_stages=1)
    return mixed


@triton.jit(do_not_specialize=["keys", "bias_row", "bias_query"])
def _attend(
    query, key, value, bias, mixed,
    query_row, query_head, query_step, key_row, key_head, key_step, bias_row, bias_query,
    heads, queries, keys, scale, width: tl.constexpr, query_block: tl.constexpr, key_block: tl.constexpr,
):  # fmt: skip
    program = tl.program_id(0).to(tl.int64)
    row, head = program // heads, program % heads
    # Queries are the columns, where a matrix unit takes as few as eight.
    each_query, across = tl.arange(0, query_block)[None, :], tl.arange(0, width)
    is_query = each_query < queries
    query += row * query_row + head * query_head
    asking = tl.load(query + each_query * query_step + across[:, None], is_query, 0.0)
    # The softmax is kept as a running maximum and total, so that keys stream past once.
    highest = tl.full([1, query_block], -1e30, tl.float32)
    total = tl.zeros([1, query_block], tl.float32)
    result = tl.zeros([width, query_block], tl.float32)
    for start in range(0, keys, key_block):
        each_key = start + tl.arange(0, key_block)[:, None]
        in_range = is_query & (each_key < keys)
        mask = tl.load(bias + row * bias_row + each_query * bias_query + each_key, in_range, -3e4).to(tl.float32)
        is_seen = tl.max(mask, 1, keep_dims=True) > -1.0
        place = row * key_row + head * key_head + each_key * key_step + across[None, :]
        seen_keys, values = tl.load(key + place, is_seen, 0.0), tl.load(value + place, is_seen, 0.0)
        scores = tl.dot(seen_keys, asking) * scale + mask
        new_highest = tl.maximum(highest, tl.max(scores, 0, keep_dims=True))
        weights, fade = tl.exp(scores - new_highest), tl.exp(highest - new_highest)
        total = total * fade + tl.sum(weights, 0, keep_dims=True)
        result = tl.dot(tl.trans(values), weights.to(values.dtype), result * fade)
        highest = new_highest
    tl.store(mixed + ((row * queries + each_query) * heads + head) * width + across[:, None], result / total, is_query)
