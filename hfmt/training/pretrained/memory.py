"""Fitting a fine-tuning into the memory: in several passes if need be, and by LoRA only if nothing else will do."""

import math
import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import psutil
import torch
from rich.filesize import decimal

from hfmt.errors import HfmtError
from hfmt.model import hardware
from hfmt.model.pretrained.families import Family
from hfmt.model.pretrained.tables import holders, tables
from hfmt.model.stock import Model
from hfmt.settings import Settings

LORA_RANK = 32
# The rest is for what an allocator cannot use, and on a CPU for the system.
_USABLE_SHARE = 0.85


class Need(NamedTuple):
    """Bytes: whatever the batch, and for each token on a side of a pass."""

    fixed: int
    a_token: int


def compute_dtype(family: Family, precision: str) -> torch.dtype:
    """A card without bfloat16 takes float16, unless the family overflows in it."""
    dtype = hardware.dtype(precision, training=True)
    takes_half = precision == "auto" and dtype == torch.float32 and hardware.uses_gpu() and family.bears_float16
    return torch.float16 if takes_half else dtype


def available() -> int:
    """For this process, before the model is on the device."""
    if hardware.uses_gpu():
        return int(_USABLE_SHARE * hardware.free_gpu_memory())
    return int(_USABLE_SHARE * psutil.virtual_memory().total) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def need(model: Model, pieces: int, longest: int, dtype: torch.dtype, *, lora: bool) -> Need:
    """Of a model that is trimmed to this many pieces, on rows of up to `longest` tokens."""
    config, linear = model.config, [layer for _, layer in _projections(model)]
    width, in_tables = config.hidden_size, sum(table.numel() for table in tables(model))
    trimmed = in_tables // config.vocab_size * min(pieces, config.vocab_size)
    body = sum(weight.numel() for weight in model.parameters()) - in_tables
    ends = sum(layer.in_features + layer.out_features for layer in linear)
    learning, frozen = (trimmed + LORA_RANK * ends, body) if lora else (trimmed + body, 0)
    # The weight, its gradient and two moments; its cast; a copy to share with other processes; a CPU's best so far.
    copies = 4 + (hardware.processes().num_processes > 1) + (not hardware.uses_gpu())
    a_weight = 4 * copies + (dtype.itemsize if dtype != torch.float32 else 0)
    attentions = config.num_hidden_layers * 3
    activations = (dtype.itemsize + 1) * ends + 8 * attentions * (width + config.num_attention_heads * longest)
    return Need(a_weight * learning + dtype.itemsize * frozen, activations + 20 * min(pieces, config.vocab_size))


def passes_for(wanted: Need, free: int, tokens: int, longest: int) -> int | None:
    """The fewest into which a batch must be split. None if one row alone does not fit."""
    fitting = (free - wanted.fixed) // wanted.a_token
    if fitting < longest:
        return None
    # Rows are dealt whole, so a pass may have to leave nearly a row's room unused, or half of it.
    return 1 if fitting >= tokens else math.ceil(tokens / max(fitting - longest, fitting / 2))


def choose(
    model: Model, pieces: int, longest: int, dtype: torch.dtype, settings: Settings, *, lora: bool | None
) -> tuple[bool, int]:
    """Whether to use LoRA, unless `lora` has settled that, and the passes of each process for one batch."""
    free, tokens = available(), math.ceil(settings.batch_tokens / hardware.processes().num_processes)
    for uses_lora in (False, True) if lora is None else (lora,):
        wanted = need(model, pieces, longest, dtype, lora=uses_lora)
        if passes := passes_for(wanted, free, tokens, longest):
            return uses_lora, passes
    raise HfmtError(
        f"Fine-tuning this model needs {decimal(wanted.fixed + longest * wanted.a_token)}"
        f"{', even by LoRA' if uses_lora else ' to go on as it began'}, and {decimal(free)} can be used here. "
        "Free some memory, start from a smaller model, or lower max_length."
    )


def has_room_to_replay(model: Model, pieces: int, longest: int, dtype: torch.dtype, settings: Settings) -> bool:
    """Recorded passes keep their gradients and activations, beside those of a pass that is not recorded yet."""
    if not hardware.uses_gpu() or hardware.processes().num_processes > 1:
        return False
    wanted = need(model, pieces, longest, dtype, lora=False)
    return 2 * (wanted.fixed + max(settings.batch_tokens, longest) * wanted.a_token) <= available()


def add_lora(model: Model, dtype: torch.dtype) -> Callable[[], None]:
    """Train low-rank additions and the tables alone. The result merges them into the weights, on the CPU."""
    from peft import LoraConfig, LoraModel

    projections = _projections(model)
    exact: dict[Any, torch.Tensor] = {layer.weight: layer.weight.data for _, layer in projections}
    config = LoraConfig(r=LORA_RANK, lora_alpha=2 * LORA_RANK, target_modules=[name for name, _ in projections])
    adapted = LoraModel(model, config, "default")
    for weight in exact:
        weight.data = weight.data.to(dtype)
    for table in tables(model):
        table.requires_grad_(True)

    def merge() -> None:
        for weight, values in exact.items():
            weight.data = values
        # It warns of the untied tables that T5 1.1 and MADLAD came with.
        with warnings.catch_warnings(action="ignore"):
            adapted.merge_and_unload()

    return merge


def _projections(model: Model) -> list[tuple[str, torch.nn.Linear]]:
    ends = holders(model)
    return [(name, one) for name, one in model.named_modules() if isinstance(one, torch.nn.Linear) and one not in ends]
