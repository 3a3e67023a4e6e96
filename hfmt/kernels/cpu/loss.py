"""The training loss and its gradient, which overwrites each token's logits while they are still in the cache."""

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
    maximum,
    spread,
    store,
    total,
)


def loss_and_gradient(
    logits: Tensor, labels: Tensor, weights: Tensor, smoothing: float, rdrop: float
) -> tuple[Tensor, Tensor]:
    """As the function of this name in `training.loss`."""
    loss = _loss(flat(logits), flat(labels), flat(weights), *logits.shape[::2], float(smoothing), float(rdrop))
    return torch.tensor(loss), logits


@kernel
def _softmax(logits, first, size, logs, chances, place):
    """Write one token's log-probabilities and probabilities from `place` on. Return the mean of the former."""
    most, sums, masses = load(logits, first), spread(0), spread(0)
    for word in range(0, size, LANES):
        most = maximum(load(logits, first + word), most)
        sums += load(logits, first + word)
    top = highest(most)
    for word in range(0, size, LANES):
        mass = exp(load(logits, first + word) - top)
        store(chances, place + word, mass)
        masses += mass
    inverse, log_total = 1 / total(masses), top + np.log(total(masses))
    for word in range(0, size, LANES):
        store(chances, place + word, load(chances, place + word) * inverse)
        store(logs, place + word, load(logits, first + word) - log_total)
    return total(sums) / size - log_total


@kernel
def _loss(logits, labels, weights, passes, size, smoothing, rdrop):
    logs, chances, loss = np.empty(passes * size, np.float32), np.empty(passes * size, np.float32), 0.0
    for token in range(len(labels)):
        label, weight = labels[token], weights[token] / passes
        for own in range(0, passes * size, size):
            mean_log = _softmax(logits, own * len(labels) + token * size, size, logs, chances, own)
            loss -= weight * ((1 - smoothing) * logs[own + label] + smoothing * mean_log)
        for own in range(0, passes * size, size):
            first, other, divergence = own * len(labels) + token * size, size - own, 0.0
            if passes == 2:
                terms = spread(0)
                for word in range(0, size, LANES):
                    terms += load(chances, own + word) * (load(logs, own + word) - load(logs, other + word))
                divergence = total(terms)
                loss += weight * rdrop / 2 * divergence
            for word in range(0, size, LANES):
                chance = load(chances, own + word)
                slope = chance - smoothing / size
                if word <= label < word + LANES:
                    slope -= (1 - smoothing) * (exceeds(counting(word + 1), label) - exceeds(counting(word), label))
                if passes == 2:
                    gap = load(logs, own + word) - load(logs, other + word)
                    slope += rdrop / 2 * (chance * (gap + (1 - divergence)) - load(chances, other + word))
                store(logits, first + word, slope * weight)
    return loss
