"""AdamW, or Muon for the layers' matrices with AdamW for the rest, over a `PackedModel`'s flat weights."""

import math
import operator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from hfmt.settings import Settings
from hfmt.training.packed_model import PackedModel
from hfmt.training.replay import Replay
from hfmt.training.spelling import Spelling

_MOMENTUM, _BETAS = 0.95, (0.9, 0.98)
# The share of the learning rate for the runs of letters.
_RUNS_RATE = 0.7
# Muon's published quintic: five rounds bring every singular value near 1.
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
# The running average reaches back over about this share of the training.
_AVERAGED_SHARE = 0.05


class FlatOptimizer(torch.optim.Optimizer):
    """torch's own Muon takes matrices one at a time; here each shape is one batch, and a step one CUDA graph."""

    def __init__(self, model: PackedModel, settings: Settings, spelling: Spelling | None = None) -> None:
        super().__init__([model.flat], {"lr": settings.learning_rate})
        self._model, self._settings, self._spelling = model, settings, spelling
        self._groups = model.matrix_groups if settings.optimizer == "muon" else []
        self._split = sum(math.prod(group) for group in self._groups)
        self._rate = torch.zeros((), device=model.device)
        self.state[model.flat] = {
            "updates": torch.zeros((), device=model.device),
            "momentum": torch.zeros_like(model.flat),
            "variance": torch.zeros_like(model.flat[self._split :]),
        }
        if spelling:
            for name in ("run_momentum", "run_variance"):
                self.state[model.flat][name] = torch.zeros(spelling.runs, settings.width, device=model.device)
        self._replay = Replay(self._update, model.device)

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        self._rate.fill_(self.param_groups[0]["lr"])
        self._replay()

    def _update(self) -> None:
        model, state, split = self._model, self.state[self._model.flat], self._split
        tensors = (model.flat.detach(), model.gradient, state["momentum"])
        tasks, start = [partial(self._adam, *(tensor[split:] for tensor in tensors))], 0
        for group in self._groups:
            stop = start + math.prod(group)
            by_tensor = (tensor[start:stop].view(group).chunk(model.cores.count) for tensor in tensors)
            tasks += [partial(self._muon, *matrices) for matrices in zip(*by_tensor, strict=True)]
            start = stop
        model.cores.map(operator.call, tasks)
        if self._settings.average:
            model.average.lerp_(model.flat.detach(), min(1.0, 1 / (_AVERAGED_SHARE * self._settings.steps)))
        # Here, since the Trainer's zero_grad only drops the reference, and the recorded graphs write to this memory.
        model.gradient.zero_()

    def _adam(self, weights: Tensor, gradient: Tensor, momentum: Tensor) -> None:
        model, state = self._model, self.state[self._model.flat]
        adamw(
            params=[weights],
            grads=[gradient],
            exp_avgs=[momentum],
            exp_avg_sqs=[state["variance"]],
            max_exp_avg_sqs=[],
            state_steps=[state["updates"]],
            fused=True,
            capturable=model.device.type == "cuda",
            amsgrad=False,
            beta1=_BETAS[0],
            beta2=_BETAS[1],
            lr=self._rate,
            # Beside Muon, only embeddings, norms and biases are left, which `weight_decay` spares.
            weight_decay=0.0 if self._groups else self._settings.weight_decay,
            eps=1e-8,
            maximize=False,
        )
        if self._settings.embedding_decay:
            model.embedding(model.flat.detach()).mul_(1 - self._rate * self._settings.embedding_decay)
        if self._spelling:
            self._move_runs(self._spelling, state["run_momentum"], state["run_variance"])

    def _move_runs(self, spelling: Spelling, momentum: Tensor, variance: Tensor) -> None:
        """Adam on the vectors of the runs of letters, whose change goes straight into the embedding."""
        gradient = spelling.to_runs(self._model.embedding(self._model.gradient))
        momentum.lerp_(gradient, 1 - _BETAS[0])
        variance.lerp_(gradient.square_(), 1 - _BETAS[1])
        change = spelling.to_pieces(momentum / variance.sqrt().add_(1e-8))
        self._model.embedding(self._model.flat.detach()).addcmul_(change, self._rate, value=-_RUNS_RATE)

    def _muon(self, weights: Tensor, gradient: Tensor, momentum: Tensor) -> None:
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        update = gradient.lerp(momentum, _MOMENTUM).to(self._model.dtype)
        update = update / (update.norm(dim=(1, 2), keepdim=True) + 1e-7)
        linear, cubic, quintic = _NEWTON_SCHULZ
        tall = weights.shape[1] > weights.shape[2]
        for _ in range(5):
            gram = update.mT @ update if tall else update @ update.mT
            polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
            polynomial.diagonal(dim1=1, dim2=2).add_(linear)
            update = update @ polynomial if tall else polynomial @ update
        # Scaled to the size of an AdamW update, so that both share one learning rate.
        scale = 0.2 * math.sqrt(max(weights.shape[1:]))
        weights.mul_(1 - self._rate * self._settings.weight_decay).addcmul_(update, self._rate, value=-scale)


def rate_factor(settings: Settings, step: int, steps: int) -> float:
    """The share of the learning rate for the update after `step` earlier ones, of `steps` in all."""
    update = step + 1
    if settings.schedule == "inverse_sqrt":
        return min(update / settings.warmup, math.sqrt(settings.warmup / update))
    warmup = min(settings.warmup, max(1, settings.steps // 10))
    return min(update / warmup, 1.0, 0.02 + (steps - update) / (0.6 * steps))
