"""Building, saving and loading the plain transformers models that hold every hfmt model's weights."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any

import torch
import transformers
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from hfmt.data.direction import Direction
from hfmt.errors import HfmtError
from hfmt.files import read_json
from hfmt.model.folder import WEIGHTS, ModelInfo, missing
from hfmt.model.quiet import quiet_transformers
from hfmt.model.vocabulary import BOS, EOS, PAD, Vocabulary
from hfmt.settings import Settings

if TYPE_CHECKING:
    from transformers import PreTrainedModel

# One of CLASSES. Never evaluated, since the class would import all of transformers' modelling code.
type Model = PreTrainedModel
CLASSES = {"marian": "MarianMTModel", "bart": "BartForConditionalGeneration", "mbart": "MBartForConditionalGeneration"}
_HEADER_SIZE_BYTES = 8
_TOKENS = {
    "bos_token_id": BOS,
    "pad_token_id": PAD,
    "eos_token_id": EOS,
    "decoder_start_token_id": EOS,
    "forced_eos_token_id": EOS,
}


def build(vocabulary: Vocabulary, settings: Settings) -> Model:
    """A randomly initialised model. Every id and option is set: the library's defaults suit other checkpoints."""
    model_class = getattr(transformers, CLASSES[settings.architecture])
    shape = {"layers": settings.layers, "attention_heads": settings.heads, "ffn_dim": settings.ffn}
    config = model_class.config_class(
        vocab_size=len(vocabulary),
        d_model=settings.width,
        max_position_embeddings=2 * settings.max_length,
        dropout=settings.dropout,
        activation_function="relu",
        scale_embedding=True,
        architectures=[model_class.__name__],
        **{f"{stack}_{name}": value for stack in ("encoder", "decoder") for name, value in shape.items()},
        **_TOKENS,
    )
    model = model_class(config)
    # The stock normal(0, 0.02) barely learns at small widths.
    for name, weight in model.named_parameters():
        if weight.ndim == 2 and ".layers." in name:
            shares_input = name.endswith(("q_proj.weight", "k_proj.weight", "v_proj.weight"))
            torch.nn.init.xavier_uniform_(weight, gain=2**-0.5 if shares_input else 1.0)
    torch.nn.init.normal_(model.model.shared.weight, std=settings.width**-0.5)
    model.generation_config = generation_config(vocabulary, settings)
    return model


def generation_config(vocabulary: Vocabulary, settings: Settings) -> Any:
    beams = {"early_stopping": True, "length_penalty": settings.length_penalty} if settings.beam > 1 else {}
    return transformers.GenerationConfig(
        num_beams=settings.beam,
        max_length=2 * settings.max_length,
        begin_suppress_tokens=[EOS],
        suppress_tokens=vocabulary.never_generated,
        use_cache=True,
        **beams,
        **_TOKENS,
    )


def save(model: Model, vocabulary: Vocabulary, info: ModelInfo, folder: Path) -> None:
    """Write a folder that both hfmt and plain transformers load."""
    model.config.save_pretrained(folder)
    model.generation_config.save_pretrained(folder)
    tensors = {name: weight.detach().cpu().contiguous() for name, weight in model.named_parameters()}
    tensors["final_logits_bias"] = model.final_logits_bias.cpu()
    save_file(tensors, folder / WEIGHTS, metadata={"format": "pt", "vocabulary": vocabulary.digest})
    _sort_header(folder / WEIGHTS)
    # safetensors writes mode 0600, which would hide the model from other users of a shared hub.
    (folder / WEIGHTS).chmod((folder / "config.json").stat().st_mode)
    vocabulary.save(folder)
    info.save(folder)
    for source, target in info.directions:
        vocabulary.save_tokenizer(folder / Direction(source, target).label, source, target)
    if info.directions:
        vocabulary.save_tokenizer(folder, *info.directions[0])


def _sort_header(path: Path) -> None:
    """safetensors orders its metadata at random, which would give equal weights different revisions."""
    with path.open("r+b") as file:
        size = int.from_bytes(file.read(_HEADER_SIZE_BYTES), "little")
        header = json.dumps(json.loads(file.read(size)), sort_keys=True, separators=(",", ":"))
        file.seek(_HEADER_SIZE_BYTES)
        file.write(header.encode().ljust(size))


def load(folder: Path) -> tuple[Model, Vocabulary]:
    vocabulary = Vocabulary.load(folder)
    for name in (WEIGHTS, "generation_config.json"):
        if not (folder / name).is_file():
            raise missing(folder / name)
    # transformers ignores this file if it cannot read it, and the model would then write control tokens.
    read_json(folder / "generation_config.json")
    try:
        with safe_open(folder / WEIGHTS, "pt") as weights:
            trained_with = (weights.metadata() or {}).get("vocabulary")
    except (OSError, SafetensorError) as error:
        raise HfmtError(f"Cannot read {folder / WEIGHTS}: {error}") from error
    model = load_safely(folder)
    # Weights that plain transformers saved again carry no mark.
    if trained_with not in (None, vocabulary.digest) or model.config.vocab_size != len(vocabulary):
        raise HfmtError(f"The weights in {folder} were trained with another vocabulary than the one beside them.")
    return model, vocabulary


def load_safely(folder: Path, **config: Any) -> Model:
    """Any encoder-decoder model, with none of its weights left random. A pickle may hold tensors and nothing else."""
    with loading(folder):
        model, found = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            folder,
            weights_only=True,
            trust_remote_code=False,
            # A config may name an attention kernel to download and run, and transformers fetches others unasked.
            attn_implementation=None,
            use_kernels=False,
            output_loading_info=True,
            **config,
        )
    if absent := sorted(found["missing_keys"]):
        raise HfmtError(f"The weights in {folder} do not fit its config.json: they lack {absent[0]}.")
    if model.config.model_type == "marian":
        # Loading thaws the sinusoidal tables, and the library's own save would then drop what they learnt.
        for stack in (model.model.encoder, model.model.decoder):
            stack.embed_positions.requires_grad_(False)
    return model.eval()


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Around any reading of a model's files by transformers."""
    try:
        _refuse_code(folder)
        with quiet_transformers():
            yield
    except HfmtError:
        raise
    except Exception as error:  # a bad file raises anything, down to a bare Exception
        # torch's own message advises loading it unsafely.
        is_pickle = isinstance(error, UnpicklingError)
        cause = "Its weights file holds more than tensors." if is_pickle else str(error).strip().partition("\n")[0]
        raise HfmtError(f"Cannot load {folder} as a translation model. {type(error).__name__}: {cause}") from error


def positions(config: Any) -> int:
    """The most tokens on a side. T5 has no limit of its own."""
    return getattr(config, "max_position_embeddings", 512)


def _refuse_code(folder: Path) -> None:
    # Told not to trust it, transformers would silently put a class of its own in that code's place.
    for path in (folder / "config.json", folder / "tokenizer_config.json"):
        if path.is_file() and read_json(path).get("auto_map"):
            raise HfmtError(f"{folder} needs code of its own, and hfmt runs no code that comes with a model.")
