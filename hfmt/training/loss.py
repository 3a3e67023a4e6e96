"""Label-smoothed cross-entropy with R-Drop. Its gradient is written out, which saves most passes over the logits."""

import torch
from torch import Tensor

_VALUES_A_SLICE = 2**19


def loss_and_gradient(
    logits: Tensor, labels: Tensor, weights: Tensor, smoothing: float, rdrop: float
) -> tuple[Tensor, Tensor]:
    """The weighted sum of the tokens' losses, and its gradient for `logits` [passes, tokens, vocabulary].

    Two passes are one batch under two dropout masks. Their mean loss then gains `rdrop` / 2 times their
    symmetric KL divergence (the mean of its two directions).
    """
    size = logits.shape[-1]
    is_label = torch.arange(size, device=logits.device) == labels[:, None]
    wanted = torch.where(is_label, 1 - smoothing + smoothing / size, smoothing / size)
    logs = [one.float().log_softmax(-1) for one in logits.unbind(0)]
    chances = [log.exp() for log in logs]
    losses = [-(wanted * log).sum(-1) for log in logs]
    gradients = [chance - wanted for chance in chances]
    if len(logs) == 2:
        log_gap = logs[0] - logs[1]
        for own, sign in ((0, 1), (1, -1)):
            divergence = sign * (chances[own] * log_gap).sum(-1)
            losses[own] = losses[own] + rdrop / 2 * divergence
            pull = chances[own] * (sign * log_gap + (1 - divergence)[:, None]) - chances[1 - own]
            gradients[own] = gradients[own] + rdrop / 2 * pull
    weights = weights / len(logs)
    scaled = [gradient.mul_(weights[:, None]).to(logits.dtype) for gradient in gradients]
    return (torch.stack(losses) * weights).sum(), torch.stack(scaled) if len(scaled) == 2 else scaled[0][None]


def in_slices(logits: Tensor, labels: Tensor, weights: Tensor, *settings: float) -> tuple[Tensor, Tensor]:
    """`loss_and_gradient` for a CPU, on slices that stay in its cache. The gradient overwrites `logits`."""
    size, total = max(1, _VALUES_A_SLICE // logits[:, 0].numel()), torch.zeros(())
    for some_logits, *rest in zip(logits.split(size, 1), labels.split(size), weights.split(size), strict=True):
        loss, gradient = loss_and_gradient(some_logits, *rest, *settings)
        total += loss
        some_logits.copy_(gradient)
    return total, logits
