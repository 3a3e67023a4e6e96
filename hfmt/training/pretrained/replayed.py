"""A stock model's passes as CUDA graphs. Launching its thousands of kernels takes a fast card longer than they do."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from hfmt.model.stock import Model
from hfmt.training.pretrained.examples import IGNORED
from hfmt.training.replay import Replay


def can_be_replayed(model: Model, dtype: torch.dtype) -> bool:
    """A card without bfloat16 is too slow to gain. Eager attention builds its mask on the host, which no graph can."""
    return dtype == torch.bfloat16 and model.config._attn_implementation == "sdpa"


class ReplayedPasses:
    """One graph for each shape of batch. `loss` takes the model's outputs, the labels, and how many of them count."""

    def __init__(self, model: Model, loss: Callable[[Any, Tensor, Tensor], Tensor]) -> None:
        self._model, self._loss_of = model, loss
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._gradients = [torch.zeros_like(weight) for weight in self._weights]
        self._loss = torch.zeros((), device=model.device)
        self._pool = torch.cuda.graph_pool_handle() if model.device.type == "cuda" else None
        self._by_shape: dict[torch.Size, tuple[dict[str, Tensor], Replay]] = {}

    def run(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Set each weight's `grad`, and return the loss. The batch's tensors all have one shape."""
        shape, device = batch["labels"].shape, self._loss.device
        if shape not in self._by_shape:
            inputs = {name: torch.empty_like(tensor, device=device) for name, tensor in batch.items()}
            self._by_shape[shape] = inputs, Replay(partial(self._pass, inputs), device, self._pool)
        inputs, replay = self._by_shape[shape]
        for name, tensor in batch.items():
            inputs[name].copy_(tensor)
        replay()
        for weight, gradient in zip(self._weights, self._gradients, strict=True):
            weight.grad = gradient
        return self._loss

    def _pass(self, inputs: Mapping[str, Tensor]) -> None:
        labels = inputs["labels"]
        outputs = self._model.train()(
            **{name: one for name, one in inputs.items() if name != "labels"}, use_cache=False
        )
        loss = self._loss_of(outputs, labels, (labels != IGNORED).sum())
        torch._foreach_copy_(self._gradients, torch.autograd.grad(loss, self._weights, materialize_grads=True))
        self._loss.copy_(loss.detach())
