"""The decoder, one step at a time, over a cache that is only ever appended to."""

from collections.abc import Callable

import torch
from torch import Tensor

from hfmt.model.layers import Layers, attend, attention_bias

# Room is made this many steps at a time, since most sentences end long before their limit.
STEPS_AHEAD = 16


class BeamCache:
    """Each step adds one slot for each beam. A mask marks each beam's ancestors, so no key or value is reordered."""

    def __init__(self, layers: Layers, encoded: Tensor, is_source: Tensor, beams: int) -> None:
        self.layers, self.beams, self.step = layers, beams, 0
        self.each_beam = torch.arange(beams, device=encoded.device)
        self._itself = attention_bias(self.each_beam[:, None] == self.each_beam, encoded.dtype)
        self._memory = layers.memory(encoded)
        # Attention kernels would otherwise copy the mask to an aligned one at every call.
        self._source_bias = attention_bias(
            torch.nn.functional.pad(is_source, (0, -is_source.shape[1] % 16)), encoded.dtype
        )
        heads, count = layers.config.decoder_attention_heads, len(encoded)
        self._past = [encoded.new_empty(count, 2, heads, 0, encoded.shape[2] // heads)] * layers.config.decoder_layers
        self._ancestors = encoded.new_empty(count, beams, 0)
        self._attend_own, self._attend_source = _fastest_attention(layers, encoded, beams)

    def logits(self, tokens: Tensor) -> Tensor:
        """The next token's logits for every beam, given each one's last token."""
        layers, count = self.layers, len(self._memory)
        start, stop = self.step * self.beams, (self.step + 1) * self.beams
        if stop > self._ancestors.shape[2]:
            self.keep(torch.arange(count, device=tokens.device))
        self._ancestors[:, :, start:stop] = self._itself
        own_bias = self._ancestors[:, None, :, :stop]
        source_bias = self._source_bias[:, None, None, : self._memory.shape[1]]
        memory = layers.heads(self._memory, count)

        def own(layer: int, projected: Tensor) -> Tensor:
            past = self._past[layer]
            fresh = projected.view(count, self.beams, 3, past.shape[2], -1).permute(0, 2, 3, 1, 4)
            _as_words(past)[:, :, :, start:stop] = _as_words(fresh)[:, 1:]
            return self._attend_own(fresh[:, 0], past[:, 0, :, :stop], past[:, 1, :, :stop], own_bias)

        def cross(layer: int, projected: Tensor) -> Tensor:
            return self._attend_source(
                layers.heads(projected, count)[0], memory[2 * layer], memory[2 * layer + 1], source_bias
            )

        embedded = layers.embed("decoder", tokens, self.each_beam[:1] + self.step)
        self.step += 1
        return layers.logits(layers.run("decoder", embedded, own, cross))

    def follow(self, rows: Tensor, parents: Tensor) -> None:
        self._ancestors = self._ancestors[rows, parents]

    def keep(self, rows: Tensor) -> None:
        """Go on with these sentences only, with room for more steps."""
        used = self.step * self.beams
        slots = -(-(used + STEPS_AHEAD * self.beams) // 16) * 16
        for layer, past in enumerate(self._past):
            self._past[layer] = past.new_empty(len(rows), *past.shape[1:3], slots, past.shape[4])
            old, new = (_as_words(tensor)[:, :, :, :used] for tensor in (past, self._past[layer]))
            torch.index_select(old, 0, rows, out=new)
        self._ancestors = torch.nn.functional.pad(self._ancestors[rows, :, :used], (0, slots - used))
        if len(rows) < len(self._memory):
            self._memory, self._source_bias = self._memory[rows], self._source_bias[rows]


def _fastest_attention(layers: Layers, like: Tensor, beams: int) -> tuple[Callable[..., Tensor], ...]:
    """For the beams' own past, and for the source."""
    if like.is_cpu and like.dtype == torch.float32:
        from hfmt.decoding import cpu_attention

        return cpu_attention.attend, attend
    if layers.kernels:
        from hfmt.kernels.gpu import beam_attention

        if beams <= beam_attention.MOST_QUERIES:
            return beam_attention.attend, beam_attention.attend
    return attend, attend


def _as_words(values: Tensor) -> Tensor:
    """The same memory in 8-byte elements, which a strided copy moves several times faster."""
    return values if values.shape[-1] * values.itemsize % 8 else values.view(torch.int64)
