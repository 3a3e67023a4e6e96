"""Running the model without training it."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hfmt.model.stock import Model
from hfmt.training.pretrained.examples import IGNORED, Examples


@torch.no_grad()
def predictions(model: Model, examples: Examples, rows: np.ndarray, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """The logits and the label of each target token."""
    inputs = {name: tensor.to(model.device) for name, tensor in examples.tensors(rows).items()}
    labels = inputs.pop("labels")
    with torch.autocast(model.device.type, dtype, enabled=dtype != torch.float32):
        logits = model.eval()(**inputs, use_cache=False).logits
    return logits[labels != IGNORED].float(), labels[labels != IGNORED]


def measure(model: Model, examples: Examples, batches: Iterable[np.ndarray], dtype: torch.dtype) -> dict[str, float]:
    """The loss and the accuracy, for each target token."""
    loss = right = tokens = 0.0
    for rows in batches:
        logits, labels = predictions(model, examples, rows, dtype)
        loss += float(cross_entropy(logits, labels, reduction="sum"))
        right += float((logits.argmax(1) == labels).sum())
        tokens += len(labels)
    return {"loss": loss / tokens, "accuracy": right / tokens}
