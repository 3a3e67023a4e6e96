"""Loading a pretrained model to train it, and saving it as the plain checkpoint that it was."""

from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig

from hfmt.model import stock
from hfmt.model.pretrained.codec import Codec
from hfmt.settings import Settings

_SPECIAL_IDS = ("bos_token_id", "pad_token_id", "eos_token_id", "decoder_start_token_id")


def load_for_training(folder: Path, config: Any, dropout: float) -> stock.Model:
    # M2M100 would skip whole layers at random, which several processes cannot agree on.
    options = {"dropout": dropout, "encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0}
    return stock.load_safely(
        folder, dtype=torch.float32, **({"dropout_rate": dropout} if config.model_type == "t5" else options)
    )


def generation_config(codec: Codec, settings: Settings) -> Any:
    """None of the maker's own, which may force another language or cut a translation short."""
    beams = {"early_stopping": True, "length_penalty": settings.length_penalty} if settings.beam > 1 else {}
    return GenerationConfig(
        num_beams=settings.beam,
        max_length=stock.positions(codec.config),
        suppress_tokens=[codec.tokenizer.unk_token_id, codec.tokenizer.pad_token_id],
        use_cache=True,
        **beams,
        **{name: getattr(codec.config, name, None) for name in _SPECIAL_IDS},
    )


def save(model: stock.Model, codec: Codec, settings: Settings, folder: Path) -> None:
    model.config.use_cache, model.generation_config = True, generation_config(codec, settings)
    model.save_pretrained(folder)
    codec.tokenizer.save_pretrained(folder)
    # safetensors writes mode 0600, which would hide the model from other users of a shared hub.
    for weights in folder.glob("*.safetensors"):
        weights.chmod((folder / "config.json").stat().st_mode)
