"""A stock model's float32 products through oneDNN. torch's usual library leaves half of an AMD processor idle."""

from functools import partial

import torch
from torch import Tensor

from hfmt.model.stock import Model

# The weights are laid out for about this many rows, and serve any number.
_USUAL_ROWS = 64


def use_onednn(model: Model) -> None:
    """For decoding alone: no gradient passes these layers afterwards."""
    is_x86 = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    if not (is_x86 and model.device.type == "cpu" and model.dtype == torch.float32):
        return
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
            layer.forward = partial(_linear, weight, layer.bias)  # type: ignore[method-assign]


def _linear(weight: Tensor, bias: Tensor | None, values: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
