"""A small forward pass over a stock model's weights, shared by packed training and the beam search."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from hfmt.model.stock import Model

# Takes the layer's number and its projected tokens; gives the heads' outputs side by side.
Attention = Callable[[int, Tensor], Tensor]


def fused_weights(model: Model) -> dict[str, list[Tensor]]:
    """The stock weights under the names used here. Those in one list are joined, to share a matrix product."""
    weights: dict[str, list[Tensor]] = {"embedding": [model.model.shared.weight]}

    def add(name: str, *modules: Any) -> None:
        weights[f"{name}.weight"] = [module.weight for module in modules]
        weights[f"{name}.bias"] = [module.bias for module in modules]

    for side in ("encoder", "decoder"):
        stack, norms = getattr(model.model, side), []
        weights[f"{side}.positions"] = [stack.embed_positions.weight]
        for index, layer in enumerate(stack.layers):
            own = layer.self_attn
            add(f"{side}.{index}.self.in", own.q_proj, own.k_proj, own.v_proj)
            add(f"{side}.{index}.self.out", own.out_proj)
            norms.append(layer.self_attn_layer_norm)
            if side == "decoder":
                add(f"{side}.{index}.cross.in", layer.encoder_attn.q_proj)
                add(f"{side}.{index}.cross.out", layer.encoder_attn.out_proj)
                norms.append(layer.encoder_attn_layer_norm)
            add(f"{side}.{index}.ffn.in", layer.fc1)
            add(f"{side}.{index}.ffn.out", layer.fc2)
            norms.append(layer.final_layer_norm)
        if model.config.model_type != "marian":
            add(f"{side}.embedding_norm", stack.layernorm_embedding)
        if model.config.model_type == "mbart":
            # Each pre-norm block then ends with the next block's norm, as a post-norm block ends with its own.
            add(f"{side}.input_norm", norms.pop(0))
            norms.append(stack.layer_norm)
        for index, norm in enumerate(norms):
            add(f"{side}.norm.{index}", norm)
    crossing = [layer.encoder_attn for layer in model.model.decoder.layers]
    add("memory", *(projection for attention in crossing for projection in (attention.k_proj, attention.v_proj)))
    return weights


@dataclass(frozen=True)
class Dropout:
    """Dropout from one random byte a value, several times cheaper than a random float. Rates go in 256ths.

    The rate is a tensor, so that changing it compiles nothing again.
    """

    threshold: Tensor
    scale: Tensor

    @classmethod
    def at(cls, rate: float, device: torch.device) -> Self:
        dropped = round(rate * 256)
        return cls(
            torch.tensor(dropped, dtype=torch.uint8, device=device), torch.tensor(256 / (256 - dropped), device=device)
        )

    def draw(self, like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        words = torch.empty(-(-like.numel() // 8), dtype=torch.int64, device=like.device).random_(-(2**63), None)
        return words.view(torch.uint8)[: like.numel()].view(like.shape).detach(), self.threshold, self.scale


Noise = tuple[Tensor, Tensor, Tensor] | None


def _drop(values: Tensor, noise: Noise) -> Tensor:
    if noise is None:
        return values
    random_bytes, threshold, scale = noise
    return values * (random_bytes >= threshold).to(values.dtype).mul_(scale)


def _add_and_norm(
    residual: Tensor, update: Tensor, bias: Tensor | None, noise: Noise, gain: Tensor, shift: Tensor, pre_norm: bool
) -> tuple[Tensor | None, Tensor]:
    total = residual + _drop(update if bias is None else update + bias, noise)
    return total if pre_norm else None, functional.layer_norm(total, gain.shape, gain, shift)


def _activate(values: Tensor, bias: Tensor | None) -> Tensor:
    return values.relu_() if bias is None else (values + bias).relu_()


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Only the steps between matrix products are compiled: once a run, whatever the depth or the row width."""
    # That fusion makes the layer norm's backward pass twice as slow.
    return torch.compile(function, dynamic=False, options={"triton.mix_order_reduction": False})


class Layers:
    """Tokens are rows of a matrix throughout; only the attention given to `run` knows about sentences."""

    def __init__(
        self, config: Any, weights: Mapping[str, Tensor], dropout: Dropout | None = None, fuse: bool = False
    ) -> None:
        self.config, self.weights, self.dropout, self.fuse = config, weights, dropout, fuse
        self.pre_norm = config.model_type == "mbart"
        self._add_and_norm = compiled(_add_and_norm) if fuse else _add_and_norm
        self._activate = compiled(_activate) if fuse else _activate

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model.config, {name: torch.cat(parts) for name, parts in fused_weights(model).items()})

    def embed(self, side: str, tokens: Tensor, positions: Tensor) -> Tensor:
        learnt_positions = self.config.model_type != "marian"
        scale = math.sqrt(self.config.d_model) if self.config.scale_embedding else 1.0
        # BART keeps two unused rows at the top of its position table.
        placed = functional.embedding(positions + 2 * learnt_positions, self.weights[f"{side}.positions"])
        embedded = torch.add(placed, functional.embedding(tokens, self.weights["embedding"]), alpha=scale)
        return self._norm(f"{side}.embedding_norm", embedded) if learnt_positions else embedded

    def run(self, side: str, embedded: Tensor, own: Attention, cross: Attention | None = None) -> Tensor:
        """One stack, from `embed`'s output to its last hidden state."""
        residual = _drop(embedded, self._noise(embedded))
        hidden = self._norm(f"{side}.input_norm", residual) if self.pre_norm else residual
        kinds: dict[str, Attention | None] = {"self": own, **({"cross": cross} if cross else {}), "ffn": None}
        blocks = [(layer, kind) for layer in range(getattr(self.config, f"{side}_layers")) for kind in kinds]
        for index, (layer, kind) in enumerate(blocks):
            name, attention = f"{side}.{layer}.{kind}", kinds[kind]
            if attention:
                inner = attention(layer, functional.linear(hidden, *self._pair(f"{name}.in")))
            else:
                inner = self._activate(*self._project(f"{name}.in", hidden))
            update, bias = self._project(f"{name}.out", inner)
            norm = self._pair(f"{side}.norm.{index}")
            total, hidden = self._add_and_norm(residual, update, bias, self._noise(update), *norm, self.pre_norm)
            residual = hidden if total is None else total
        return hidden

    def memory(self, encoded: Tensor) -> Tensor:
        """Every decoder layer's keys and values for the source, side by side."""
        return functional.linear(encoded, *self._pair("memory"))

    def logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.weights["embedding"])

    def heads(self, projected: Tensor, rows: int) -> tuple[Tensor, ...]:
        """Cut [tokens, n × width] into n tensors of [rows, heads, tokens a row, head width]."""
        heads, width = self.config.decoder_attention_heads, self.config.d_model
        pieces = projected.split(width, -1) if projected.shape[-1] > width else [projected]
        return tuple(piece.view(rows, -1, heads, width // heads).transpose(1, 2) for piece in pieces)

    def _project(self, name: str, values: Tensor) -> tuple[Tensor, Tensor | None]:
        """A compiled step adds the bias itself, which folds the bias's gradient into its own backward pass."""
        weight, bias = self._pair(name)
        return (
            (functional.linear(values, weight), bias) if self.fuse else (functional.linear(values, weight, bias), None)
        )

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _norm(self, name: str, values: Tensor) -> Tensor:
        return functional.layer_norm(values, values.shape[-1:], *self._pair(name))

    def _noise(self, like: Tensor) -> Noise:
        return self.dropout.draw(like) if self.dropout else None


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    mixed = functional.scaled_dot_product_attention(query, key, value, bias)
    return mixed.transpose(1, 2).reshape(-1, query.shape[1] * query.shape[3])


def attention_bias(allowed: Tensor, dtype: torch.dtype) -> Tensor:
    """An additive mask. It is finite, so a padding token that may see nothing still gives numbers."""
    return torch.where(allowed, 0.0, -3e4).to(dtype)
