"""Which keys each token of a packed batch may see."""

from typing import NamedTuple, Self

import torch
from torch import Tensor


class Spans(NamedTuple):
    """Each is [2, tokens] of starts and stops: the keys that a query sees, and the queries that see a key."""

    keys: Tensor
    queries: Tensor

    @classmethod
    def of(cls, query_segments: Tensor, key_segments: Tensor, *, causal: bool = False) -> Self:
        """Both sides hold their pairs in one order. Segment 0 is padding, which sees nothing."""
        asking, offered = _rising(query_segments), _rising(key_segments)
        token = torch.arange(len(offered), device=offered.device)
        start = torch.searchsorted(offered, asking)
        stop = token + 1 if causal else torch.searchsorted(offered, asking, right=True)
        keys = torch.stack([start, stop.where(query_segments.flatten() > 0, start)])
        queries = torch.searchsorted(keys.flip(0), token.repeat(2, 1), right=True)
        return cls(keys.int(), queries.int())


def _rising(segments: Tensor) -> Tensor:
    """Even numbers that count the sentences in [rows, width], and the next odd one for padding."""
    is_first = (segments != torch.nn.functional.pad(segments[:, :-1], (1, 0))) & (segments > 0)
    return 2 * is_first.flatten().cumsum(0) + (segments == 0).flatten()
