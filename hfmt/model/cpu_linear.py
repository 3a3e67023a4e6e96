"""Decoding's float32 products through oneDNN. torch's usual library leaves half of an AMD processor idle."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

# The weights are laid out for about this many rows, and serve any number.
_USUAL_ROWS = 64


def fastest_linear(weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """A linear layer for weights that no longer change, through which no gradient passes."""
    if not _suits_onednn(weight):
        return partial(functional.linear, weight=weight, bias=bias)
    laid_out = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _USUAL_ROWS)
    return lambda values: torch.ops.mkldnn._linear_pointwise(values, laid_out, bias, "none", [], "")


def use_onednn(model: torch.nn.Module) -> None:
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear) and _suits_onednn(layer.weight):
            layer.forward = fastest_linear(layer.weight, layer.bias)  # type: ignore[assignment]


def _suits_onednn(weight: Tensor) -> bool:
    is_x86 = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    return is_x86 and weight.is_cpu and weight.dtype == torch.float32
