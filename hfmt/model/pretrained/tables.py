"""A model's tables with a row for each piece: its embeddings and its output layer, tied or not."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from anyascii import anyascii
from torch import Tensor, nn

from hfmt.model.pretrained.codec import Codec
from hfmt.model.stock import Model


def holders(model: Model) -> list[Any]:
    stacks = (model.get_encoder(), model.get_decoder())
    return [model.get_input_embeddings(), *(stack.embed_tokens for stack in stacks), model.get_output_embeddings()]


def tables(model: Model) -> list[nn.Parameter]:
    """A tied one counts once."""
    return list(dict.fromkeys(holder.weight for holder in holders(model)))


def take_rows(model: Model, rows: np.ndarray) -> Callable[[], None]:
    """Row n becomes what row `rows[n]` was. Calling the result puts the rows back among the others, on the CPU."""
    index, bias = torch.from_numpy(rows), getattr(model, "final_logits_bias", None)
    padding = model.get_input_embeddings().padding_idx
    whole = [table.detach().cpu() for table in tables(model)]
    new_padding = None if padding is None else int(np.argmax(rows == padding))
    _install(model, [table[index] for table in whole], None if bias is None else bias[:, index], new_padding)

    def put_back() -> None:
        for table, part in zip(whole, tables(model), strict=True):
            table[index] = part.detach().cpu()
        _install(model, whole, bias, padding)

    return put_back


def _install(model: Model, values: list[Tensor], bias: Tensor | None, padding: int | None) -> None:
    for table, new in zip(tables(model), values, strict=True):
        table.data, table.grad = new.to(table.device), None
    for holder in holders(model):
        if isinstance(holder, nn.Embedding):
            holder.num_embeddings, holder.padding_idx = len(values[0]), padding
    if bias is not None:
        model.final_logits_bias = bias.to(model.device)
    model.config.vocab_size = len(values[0])
    if hasattr(model.config, "decoder_vocab_size"):
        model.config.decoder_vocab_size = len(values[0])


@torch.no_grad()
def grow(model: Model, old: Codec, new: Codec) -> int:
    """Give the model a row for each of the new tokenizer's pieces, and return how many it gained."""
    old_ids, new_ids = old.vocabulary(), new.vocabulary()
    gained = {piece: index for piece, index in new_ids.items() if piece not in old_ids}
    if not gained:
        return 0
    # Some models have spare rows after their last piece, which stay last.
    rows = np.arange(-len(gained), model.config.vocab_size)
    rows[list(new_ids.values())] = [old_ids.get(piece, old.tokenizer.unk_token_id) for piece in new_ids]
    take_rows(model, rows)
    for table in tables(model):
        mean = table.mean(0)
        for piece, index in gained.items():
            # Only half way to its look-alike, or the model would write the one as readily as the other.
            table[index] = (mean + _look_alike(piece, table, old_ids, new_ids, mean)) / 2
    return len(gained)


def _look_alike(piece: str, table: Tensor, known: Mapping[str, int], ids: Mapping[str, int], other: Tensor) -> Tensor:
    """The mean row of its nearest ASCII letters: `e` for `ə`."""
    letters = [ids[letter] for letter in anyascii(piece.lstrip("▁")) if letter in known]
    return table[letters].mean(0) if letters else other
