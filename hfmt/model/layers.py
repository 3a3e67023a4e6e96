"""A small forward pass over a stock model's weights, shared by packed training and the beam search."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from hfmt.errors import HfmtError
from hfmt.model import hardware
from hfmt.model.cpu_linear import fastest_linear
from hfmt.model.stock import CLASSES, Model

# Takes the layer's number and its projected tokens; gives the heads' outputs side by side.
Attention = Callable[[int, Tensor], Tensor]
# Stock models apply these in training only.
_OTHER_DROPOUTS = ("attention_dropout", "activation_dropout", "encoder_layerdrop", "decoder_layerdrop")


def check_config(config: Any, *, training: bool = False) -> None:
    """Refuse any option under which the stock model computes something else than `Layers` does."""
    if config.model_type not in CLASSES:
        raise _unsupported(f"it is a {config.model_type} model, and none of {', '.join(CLASSES)}")
    needed = {
        "activation_function": "relu",
        "encoder_attention_heads": config.decoder_attention_heads,
        "tie_word_embeddings": True,
        "share_encoder_decoder_embeddings": True,
        **dict.fromkeys(_OTHER_DROPOUTS if training else (), 0),
    }
    for name, value in needed.items():
        if (found := getattr(config, name, value)) != value:
            raise _unsupported(f"its {name} is {found}, not {value}")


def _check_weights(model: Model, weights: Mapping[str, list[Tensor]]) -> None:
    read = {id(part) for parts in weights.values() for part in parts}
    if unread := [name for name, weight in model.named_parameters() if id(weight) not in read]:
        raise _unsupported(f"it has a weight of its own, {unread[0]}, as an adapter or an untied embedding does")
    if not model.final_logits_bias.is_meta and model.final_logits_bias.any():
        raise _unsupported("its final_logits_bias is not zero")


def _unsupported(reason: str) -> HfmtError:
    return HfmtError(f"hfmt's layers would compute this model wrongly: {reason}. Run it in plain transformers.")


def fused_weights(model: Model) -> dict[str, list[Tensor]]:
    """The stock weights under the names used here. Those in one list are joined, to share a matrix product."""
    check_config(model.config)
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
    _check_weights(model, weights)
    return weights


# A random byte for each value, the byte below which a value is dropped, and the scale of the others.
Noise = tuple[Tensor, int, float] | None


def draw_noise(rate: float, like: Tensor, rng: np.random.BitGenerator | None = None) -> Noise:
    """A random byte is several times cheaper than a random float, so dropout rates go in 256ths."""
    if not rate:
        return None
    count = -(-like.numel() // 8)
    if rng:
        words = torch.from_numpy(rng.random_raw(count))
    else:
        words = torch.empty(count, dtype=torch.int64, device=like.device).random_(-(2**63), None)
    dropped = round(rate * 256)
    return words.view(torch.uint8)[: like.numel()].view(like.shape), dropped, 256 / (256 - dropped)


def has_kernels(config: Any, like: Tensor) -> bool:
    """Whether `hfmt.kernels.gpu` can run this model on the device, and in the number format, of `like`."""
    head_width = config.d_model // config.decoder_attention_heads
    return hardware.kernel_obstacle(head_width, like.device, like.dtype) is None


def _fastest_kernels(config: Any, like: Tensor, *, packed: bool) -> ModuleType | None:
    if has_kernels(config, like):
        from hfmt.kernels import gpu

        return gpu
    head_width = config.d_model // config.decoder_attention_heads
    sizes = (head_width, config.encoder_ffn_dim, config.decoder_ffn_dim, config.vocab_size)
    # A search gains too little from them to wait for their compiling.
    if packed and like.is_cpu and hardware.fits_cpu_kernels(*sizes):
        from hfmt.kernels import cpu

        return cpu
    return None


def _drop(values: Tensor, noise: Noise) -> Tensor:
    if noise is None:
        return values
    random_bytes, threshold, scale = noise
    return values * (random_bytes >= threshold).to(values.dtype).mul_(scale)


class Layers:
    """Tokens are rows of a matrix throughout; only the attention given to `run` knows about sentences."""

    def __init__(
        self,
        config: Any,
        weights: Mapping[str, Tensor],
        dropout: float = 0,
        *,
        packed: bool = False,
        rng: np.random.BitGenerator | None = None,
    ) -> None:
        """`rng` draws the dropout in place of torch's generator, which all threads share."""
        check_config(config, training=dropout > 0)
        self.config, self.weights, self.dropout, self._rng = config, weights, dropout, rng
        self.pre_norm = config.model_type == "mbart"
        self.kernels = _fastest_kernels(config, weights["embedding"], packed=packed)
        self._is_packed = packed
        self._products: dict[str, Callable[[Tensor], Tensor]] = {}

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
        residual = _drop(embedded, draw_noise(self.dropout, embedded, self._rng))
        hidden = self._norm(f"{side}.input_norm", residual) if self.pre_norm else residual
        kinds: dict[str, Attention | None] = {"self": own, **({"cross": cross} if cross else {}), "ffn": None}
        blocks = [(layer, kind) for layer in range(getattr(self.config, f"{side}_layers")) for kind in kinds]
        for index, (layer, kind) in enumerate(blocks):
            name, attention = f"{side}.{layer}.{kind}", kinds[kind]
            inner = self._linear(f"{name}.in", hidden, relu=not attention)
            inner = attention(layer, inner) if attention else inner
            residual, hidden = self._end_block(f"{name}.out", f"{side}.norm.{index}", residual, inner)
        return hidden

    def memory(self, encoded: Tensor) -> Tensor:
        """Every decoder layer's keys and values for the source, side by side."""
        return self._linear("memory", encoded.flatten(0, -2)).unflatten(0, encoded.shape[:-1])

    def logits(self, hidden: Tensor) -> Tensor:
        return self._product("logits", hidden, self.weights["embedding"])

    def heads(self, projected: Tensor, rows: int) -> tuple[Tensor, ...]:
        """Cut [tokens, n × width] into n tensors of [rows, heads, tokens a row, head width]."""
        heads, width = self.config.decoder_attention_heads, self.config.d_model
        pieces = projected.split(width, -1) if projected.shape[-1] > width else [projected]
        return tuple(piece.view(rows, -1, heads, width // heads).transpose(1, 2) for piece in pieces)

    def _linear(self, name: str, values: Tensor, relu: bool = False) -> Tensor:
        if self.kernels:
            return self.kernels.linear(values, *self._pair(name), relu)
        output = self._product(name, values, *self._pair(name))
        return output.relu_() if relu else output

    def _product(self, name: str, values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if self._is_packed or torch.is_grad_enabled():
            return functional.linear(values, weight, bias)
        if name not in self._products:
            self._products[name] = fastest_linear(weight, bias)
        return self._products[name](values)

    def _end_block(self, projection: str, norm: str, residual: Tensor, inner: Tensor) -> tuple[Tensor, Tensor]:
        """The next block's residual and its input."""
        noise = draw_noise(self.dropout, residual, self._rng)
        if self.kernels:
            weight, bias = self._pair(projection)
            return self.kernels.add_and_norm(residual, inner @ weight.T, bias, noise, *self._pair(norm), self.pre_norm)
        total = residual + _drop(self._linear(projection, inner), noise)
        hidden = self._norm(norm, total)
        return total if self.pre_norm else hidden, hidden

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _norm(self, name: str, values: Tensor) -> Tensor:
        return functional.layer_norm(values, values.shape[-1:], *self._pair(name))


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    mixed = functional.scaled_dot_product_attention(query, key, value, bias)
    return mixed.transpose(1, 2).reshape(-1, query.shape[1] * query.shape[3])


def without_cudnn() -> AbstractContextManager[None]:
    """cuDNN's attention plans anew for every shape, and has given NaN on packed rows."""
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


def attention_bias(allowed: Tensor, dtype: torch.dtype) -> Tensor:
    """An additive mask. It is finite, so a padding token that may see nothing still gives numbers."""
    return torch.where(allowed, 0.0, -3e4).to(dtype)
