"""A stock model's trainable weights as one flat tensor, with the loss and gradient of a packed batch."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hfmt.kernels.spans import Spans
from hfmt.model import hardware
from hfmt.model.layers import Attention, Layers, attend, attention_bias, check_config, fused_weights, without_cudnn
from hfmt.model.stock import Model
from hfmt.settings import Settings
from hfmt.training import packing
from hfmt.training.cores import Cores
from hfmt.training.loss import in_slices, loss_and_gradient
from hfmt.training.packing import Batch
from hfmt.training.replay import Replay


class PackedModel(torch.nn.Module):
    """One tensor makes casting, clipping, averaging, the optimiser and the all-reduce one kernel each."""

    gradient: Tensor
    average: Tensor
    best: Tensor
    best_score: Tensor
    best_step: Tensor

    def __init__(self, model: Model, settings: Settings, device: torch.device) -> None:
        super().__init__()
        check_config(model.config, training=True)
        self.stock_config, self.device, self.cores = model.config, device, Cores(device)
        self.dtype = hardware.dtype(settings.precision, training=True)
        weights = fused_weights(model)
        self._frozen = {
            name: torch.cat(parts).to(device, self.dtype)
            for name, parts in weights.items()
            if not parts[0].requires_grad
        }
        # Layers' matrices come first, by shape, so that Muon takes each shape as one batch.
        matrices = {name: parts for name, parts in weights.items() if parts[0].ndim == 2 and name.endswith(".weight")}
        self._names = sorted(matrices, key=lambda name: matrices[name][0].shape)
        self._names += [name for name in weights if name not in matrices and name not in self._frozen]
        self._shapes = [(sum(map(len, weights[name])), *weights[name][0].shape[1:]) for name in self._names]
        shapes = [tuple(part.shape) for name in self._names[: len(matrices)] for part in matrices[name]]
        self.matrix_groups = [(len(list(same)), *shape) for shape, same in itertools.groupby(shapes)]

        self.flat = torch.nn.Parameter(torch.cat([part.detach().flatten() for part in self._parts(model)]).to(device))
        self.register_buffer("gradient", torch.zeros_like(self.flat), persistent=False)
        # Buffers, so that a checkpoint holds them.
        self.register_buffer("average", self.flat.detach().clone())
        self.register_buffer("best", self.flat.detach().clone())
        self.register_buffer("best_score", torch.tensor(-math.inf, device=device))
        self.register_buffer("best_step", torch.tensor(0, device=device))

        self._settings, self.passes = settings, 2 if settings.rdrop and settings.dropout else 1
        self._fields = torch.empty(0)
        self._token_weight, self._loss = torch.zeros((), device=device), torch.zeros((), device=device)
        self._replays: dict[int, Replay] = {}
        self._pool = torch.cuda.graph_pool_handle() if device.type == "cuda" else None
        # Each core but the first sums its passes apart.
        self._spare_gradients: list[Tensor] = []

    def accumulate(self, batch: Batch, token_weight: float) -> Tensor:
        """Add the batch's gradient to `flat.grad` and return its loss. Every call must bring as many tokens."""
        self.flat.grad = self.gradient
        if self.device.type == "cpu":
            return self._accumulate_on_cores(batch, token_weight)
        if not self._replays:
            self._fields = torch.empty(batch.fields.shape, dtype=torch.int32, device=self.device)
        if batch.width not in self._replays:
            self._replays[batch.width] = Replay(partial(self._recordable_pass, batch.width), self.device, self._pool)
        fields = torch.from_numpy(batch.fields).contiguous()
        self._fields.copy_(fields.pin_memory() if self._pool else fields, non_blocking=True)
        self._token_weight.fill_(token_weight)
        self._replays[batch.width]()
        return self._loss

    def measure(self, flat: Tensor, batches: Sequence[Batch]) -> dict[str, float]:
        """Label-smoothed loss in nats a token, and the share of tokens predicted right, under the weights `flat`."""
        layers = self._layers(self._pieces(flat.detach().to(self.dtype)))

        @torch.no_grad()
        def totals(batch: Batch) -> Tensor:
            fields = torch.from_numpy(batch.fields).to(self.device).long()
            logits = _logits(layers, fields, batch.width, passes=1)
            labels, real = fields[packing.LABEL], (fields[packing.TARGET_SEGMENT] > 0).float()
            right = (logits[0].gather(1, labels[:, None])[:, 0] == logits[0].amax(1)) * real
            loss, _ = _fastest_loss(layers, logits)(logits, labels, real, self._settings.label_smoothing, 0)
            return torch.stack([loss, right.sum()])

        by_batch = self.cores.map(totals, batches)
        loss, accuracy = (torch.stack(by_batch).sum(0) / sum(batch.target_tokens for batch in batches)).tolist()
        return {"loss": loss, "accuracy": accuracy}

    def unflatten(self, flat: Tensor, model: Model) -> Iterator[tuple[Tensor, Tensor]]:
        """Each stock weight with its part of `flat`."""
        parts = self._parts(model)
        for part, values in zip(parts, flat.split([part.numel() for part in parts]), strict=True):
            yield part, values.view_as(part)

    def embedding(self, flat: Tensor) -> Tensor:
        return self._pieces(flat)[self._names.index("embedding")]

    def _parts(self, model: Model) -> list[Tensor]:
        weights = fused_weights(model)
        return [part for name in self._names for part in weights[name]]

    def _pieces(self, flat: Tensor) -> list[Tensor]:
        pieces = flat.split([math.prod(shape) for shape in self._shapes])
        return [piece.view(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]

    def _layers(self, pieces: list[Tensor], dropout: float = 0, rng: np.random.BitGenerator | None = None) -> Layers:
        weights = dict(zip(self._names, pieces, strict=True)) | self._frozen
        return Layers(self.stock_config, weights, dropout, packed=True, rng=rng)

    def _recordable_pass(self, width: int) -> None:
        cast = self.flat.detach().to(self.dtype)
        self._loss.copy_(self._pass(cast, self._fields.long(), width, self._token_weight, self.gradient))

    def _accumulate_on_cores(self, batch: Batch, token_weight: float) -> Tensor:
        count = self.cores.passes_for(self.passes * batch.fields.shape[1], self.passes * batch.width)
        shares = list(zip(batch.split(count, batch.width), torch.randint(2**62, (count,)).tolist(), strict=True))
        cast, workers = self.flat.detach().to(self.dtype), min(count, self.cores.count)
        while len(self._spare_gradients) < workers - 1:
            self._spare_gradients.append(torch.zeros_like(self.gradient))
        gradients = [self.gradient, *self._spare_gradients]

        def work(core: int) -> Tensor:
            loss, gradient = torch.zeros(()), gradients[core]
            for share, seed in shares[core::workers]:
                fields = torch.from_numpy(share.fields).long()
                loss += self._pass(cast, fields, share.width, token_weight, gradient, np.random.SFC64(seed))
            return loss

        losses = self.cores.map(work, range(workers))
        for gradient in gradients[1:workers]:
            self.gradient += gradient
            gradient.zero_()
        return torch.stack(losses).sum()

    def _pass(
        self,
        cast: Tensor,
        fields: Tensor,
        width: int,
        token_weight: Tensor | float,
        gradient: Tensor,
        rng: np.random.BitGenerator | None = None,
    ) -> Tensor:
        """Forward and backward under the weights `cast`. It adds to `gradient`, and returns the loss."""
        pieces = [piece.detach().requires_grad_() for piece in self._pieces(cast)]
        layers, settings = self._layers(pieces, self._settings.dropout, rng), self._settings
        logits = _logits(layers, fields, width, self.passes)
        weights = (fields[packing.TARGET_SEGMENT] > 0) * token_weight
        loss, slope = _fastest_loss(layers, logits)(
            logits.detach(), fields[packing.LABEL], weights, settings.label_smoothing, settings.rdrop
        )
        gradients = torch.autograd.grad(logits, pieces, slope)
        if self.dtype == gradient.dtype or gradient.is_cpu:
            torch._foreach_add_(self._pieces(gradient), gradients)
        else:
            # Adding across types would take a kernel a piece.
            joined = torch.empty_like(gradient, dtype=self.dtype)
            torch._foreach_copy_(self._pieces(joined), gradients)
            gradient += joined
        return loss


def _fastest_loss(layers: Layers, logits: Tensor) -> Callable[..., tuple[Tensor, Tensor]]:
    if layers.kernels:
        return layers.kernels.loss_and_gradient
    return loss_and_gradient if logits.is_cuda else in_slices


def _logits(layers: Layers, fields: Tensor, width: int, passes: int) -> Tensor:
    """[passes, tokens, vocabulary]."""

    def embed(side: str, tokens: int, positions: int) -> Tensor:
        embedded = layers.embed(side, fields[tokens], fields[positions])
        return embedded if passes == 1 else torch.cat([embedded] * passes)

    source = embed("encoder", packing.SOURCE, packing.SOURCE_POSITION)
    target = embed("decoder", packing.DECODER_INPUT, packing.TARGET_POSITION)
    sources, targets = (
        fields[field].repeat(passes).view(-1, width) for field in (packing.SOURCE_SEGMENT, packing.TARGET_SEGMENT)
    )
    within_pairs = partial(_by_spans if layers.kernels else _by_masks, layers)
    with without_cudnn():
        memory = layers.memory(layers.run("encoder", source, within_pairs(sources, sources)))
        own, cross = within_pairs(targets, targets, causal=True), within_pairs(targets, sources, memory)
        return layers.logits(layers.run("decoder", target, own, cross)).view(passes, fields.shape[1], -1)


def _by_masks(
    layers: Layers, queries: Tensor, keys: Tensor, memory: Tensor | None = None, causal: bool = False
) -> Attention:
    """Block-diagonal masks over the segment numbers keep the pairs in a row from seeing each other."""
    # Padding may see everything, since a row may have no padding in its source.
    allowed = (queries[:, None, :, None] == keys[:, None, None, :]) | (queries[:, None, :, None] == 0)
    bias = attention_bias(allowed.tril() if causal else allowed, layers.weights["embedding"].dtype)
    remembered = () if memory is None else layers.heads(memory, len(keys))

    def attention(layer: int, projected: Tensor) -> Tensor:
        query, key, value = (*layers.heads(projected, len(keys)), *remembered[2 * layer : 2 * layer + 2])
        return attend(query, key, value, bias)

    return attention


def _by_spans(
    layers: Layers, queries: Tensor, keys: Tensor, memory: Tensor | None = None, causal: bool = False
) -> Attention:
    assert layers.kernels
    attend, spans, config = layers.kernels.attend, Spans.of(queries, keys, causal=causal), layers.config
    remembered = None if memory is None else memory.split(2 * config.d_model, 1)
    return lambda layer, projected: attend(
        projected, remembered[layer] if remembered else None, spans, config.decoder_attention_heads
    )
