"""A GPU kernel for a few queries over many keys, which loads only the keys that some query may see.

The stock kernels take 64 queries at a time, of which five beams fill five, and read every masked key.
"""

import triton
import triton.language as tl
from torch import Tensor

MOST_QUERIES, _KEYS = 16, 32


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """As `layers.attend`, for a key and a value that share their strides."""
    rows, heads, queries, width = query.shape
    mixed, bias = query.new_empty(rows * queries, heads * width), bias.expand(rows, 1, queries, -1)
    strides = (query.stride()[:3], key.stride()[:3], (bias.stride(0), bias.stride(2)))
    sizes = (heads, queries, key.shape[2], width**-0.5, width, MOST_QUERIES, _KEYS)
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
    each_query, across = tl.arange(0, query_block)[:, None], tl.arange(0, width)[None, :]
    is_query = each_query < queries
    asking = tl.load(query + row * query_row + head * query_head + each_query * query_step + across, is_query, 0.0)
    # The softmax is kept as a running maximum and total, so that keys stream past once.
    highest = tl.full([query_block], -1e30, tl.float32)
    total = tl.zeros([query_block], tl.float32)
    result = tl.zeros([query_block, width], tl.float32)
    for start in range(0, keys, key_block):
        each_key = start + tl.arange(0, key_block)
        in_range = is_query & (each_key[None, :] < keys)
        mask = tl.load(bias + row * bias_row + each_query * bias_query + each_key[None, :], in_range, -3e4).to(
            tl.float32
        )
        is_seen = (tl.max(mask, 0) > -1.0)[:, None]
        place = row * key_row + head * key_head + each_key[:, None] * key_step + across
        scores = tl.dot(asking, tl.trans(tl.load(key + place, is_seen, 0.0))) * scale + mask
        values = tl.load(value + place, is_seen, 0.0)
        new_highest = tl.maximum(highest, tl.max(scores, 1))
        weights, fade = tl.exp(scores - new_highest[:, None]), tl.exp(highest - new_highest)
        total = total * fade + tl.sum(weights, 1)
        result = result * fade[:, None] + tl.dot(weights.to(values.dtype), values)
        highest = new_highest
    destination = mixed + ((row * queries + each_query) * heads + head) * width + across
    tl.store(destination, (result / total[:, None]).to(asking.dtype), is_query)
