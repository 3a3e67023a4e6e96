"""A CPU kernel for the beams' attention to their own past. It visits only each beam's ancestors."""

import numba
import numpy as np
from torch import Tensor


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """As `layers.attend`, in float32, for a key and a value that share their strides."""
    rows, heads, queries, width = query.shape
    mixed = query.new_empty(rows, queries, heads, width)
    memories = (_memory(tensor) for tensor in (query, key, value))
    _attend(*memories, query.stride(), key.stride(), bias[:, 0].contiguous().numpy(), mixed.numpy())
    return mixed.view(rows * queries, -1)


def _memory(tensor: Tensor) -> np.ndarray:
    """Everything from its first element to its last: numba vectorises only what it knows to be contiguous."""
    span = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.as_strided([span], [1]).numpy()


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _attend(
    query: np.ndarray,
    key: np.ndarray,
    value: np.ndarray,
    query_strides: tuple[int, ...],
    key_strides: tuple[int, ...],
    bias: np.ndarray,
    mixed: np.ndarray,
) -> None:
    rows, queries, heads, width = mixed.shape
    scale = np.float32(width**-0.5)
    seen, scores = np.empty(bias.shape[2], np.int64), np.empty(bias.shape[2], np.float32)
    # Local copies and unsigned indices: the vectoriser gives up on what may overlap or wrap around.
    asking, answer = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(rows):
        for asker in range(queries):
            count = 0
            for slot in range(bias.shape[2]):
                seen[count] = row * key_strides[0] + slot * key_strides[2]
                count += bias[row, asker, slot] == 0
            for head in range(heads):
                start = row * query_strides[0] + head * query_strides[1] + asker * query_strides[2]
                for at in range(width):
                    asking[at], answer[at] = query[np.uint64(start + at)] * scale, 0
                highest = np.float32(-1e30)
                for index in range(count):
                    start, product = seen[index] + head * key_strides[1], np.float32(0)
                    for at in range(width):
                        product += asking[at] * key[np.uint64(start + at)]
                    scores[index], highest = product, max(highest, product)
                total = np.float32(0)
                for index in range(count):
                    scores[index] = np.exp(scores[index] - highest)
                    total += scores[index]
                for index in range(count):
                    start, weight = seen[index] + head * key_strides[1], scores[index]
                    for at in range(width):
                        answer[at] += weight * value[np.uint64(start + at)]
                for at in range(width):
                    mixed[row, asker, head, at] = answer[at] / total
