"""Decoding with any other Hugging Face translation model, through stock `generate`."""

import re
from collections.abc import Iterable
from pathlib import Path

import langcodes
import pyarrow as pa
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, LogitsProcessorList

from hfmt.data.text import normalize
from hfmt.decoding.engine import Engine, Outputs, Search, generate
from hfmt.decoding.own_model import EndAtLimit
from hfmt.errors import HfmtError
from hfmt.model import hardware, sequences
from hfmt.model.quiet import quiet_transformers
from hfmt.model.sequences import Sequences

# How far apart two labels of one language may be, on langcodes' scale: a region differs by 5, a script by 50.
_SAME_LANGUAGE = 9


class OtherEngine(Engine):
    """mBART-50, M2M100 and NLLB name both languages; a Marian model has one direction, or a tag for each target."""

    length_ratio = 3.0

    def __init__(self, folder: Path, precision: str) -> None:
        try:
            with quiet_transformers():
                self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
                model = AutoModelForSeq2SeqLM.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
        except (OSError, ValueError, TypeError) as error:
            raise HfmtError(
                f"Cannot load {folder} as a translation model. hfmt reads safetensors weights only, and runs no "
                f"code that comes with a model. transformers said: {str(error).strip().splitlines()[0]}"
            ) from error
        # With its files missing, a tokenizer still loads, with a handful of tokens.
        if len(self.tokenizer) < model.config.vocab_size / 2:
            raise HfmtError(f"The tokenizer files in {folder} are missing, or belong to another model.")
        self.model = model.to(hardware.device(), hardware.dtype(precision)).eval()
        self.config, self.bytes_a_value = model.config, self.model.dtype.itemsize
        positions = getattr(self.config, "max_position_embeddings", 512)
        self.max_source, self.max_output = min(positions, 256), positions - 2
        names = getattr(self.tokenizer, "lang_code_to_id", None) or self.tokenizer.all_special_tokens
        self._codes = [name for name in names if re.fullmatch(r"[a-z]{2,3}(_[A-Za-z]{2,4})?", name)]
        self._tags = [tag[2:-2] for tag in getattr(self.tokenizer, "supported_language_codes", [])]

    def direction(self, source: str | None, target: str | None) -> tuple[str, str]:
        """Check the languages. A model with one direction needs neither to be named."""
        if self._codes:
            _code_for(source, self._codes, "--from")
            _code_for(target, self._codes, "--to")
        elif self._tags:
            _code_for(target, self._tags, "--to")
        own = [getattr(self.tokenizer, name, None) for name in ("source_lang", "target_lang")]
        for label, code in zip((source, target), own, strict=True):
            # A code of three letters may stand for a whole family of languages.
            if label and code and len(code) == 2:
                _code_for(label, [code], "")
        return source or own[0] or "und", target or own[1] or "und"

    def encode(self, text: pa.Array, search: Search) -> Sequences:
        lines = text.to_pylist()
        if self._codes:
            self.tokenizer.src_lang = _code_for(search.source, self._codes, "")
        ids = self.tokenizer(lines, split_special_tokens=True, verbose=False)["input_ids"] if lines else []
        if self._tags:
            tag = self.tokenizer.convert_tokens_to_ids(f">>{_code_for(search.target, self._tags, '')}<<")
            ids = [[tag, *line] for line in ids]
        return sequences.from_lists(ids)

    def decode(self, ids: Sequences) -> list[str]:
        return [normalize(self.tokenizer.decode(line, skip_special_tokens=True)) for line in ids.to_pylist()]

    def batch_bytes(self) -> int:
        # Stock generate copies the source's keys and values for each beam, and keeps every step's scores.
        return super().batch_bytes() // 8

    def search_batch(self, ids: Sequences, search: Search) -> Outputs:
        limits = torch.from_numpy(self.limits(ids)).to(self.model.device)
        options = {}
        if self._codes:
            code = _code_for(search.target, self._codes, "")
            by_code = getattr(self.tokenizer, "lang_code_to_id", {})
            options["forced_bos_token_id"] = by_code.get(code) or self.tokenizer.convert_tokens_to_ids(code)
        processors = LogitsProcessorList([EndAtLimit(limits, self.tokenizer.eos_token_id)])
        with quiet_transformers():
            return generate(
                self.model, ids, search, max_length=int(limits.max()) + 2, logits_processor=processors, **options
            )


def _code_for(label: str | None, codes: list[str], option: str) -> str:
    """The model's own code for a language: `az` may be `az_AZ`, `azj_Latn` or `aze`."""
    if label is None:
        raise HfmtError(f"This model knows several languages, so name one with {option}.")
    found = label if label in codes else _nearest(label, codes)
    if found is None:
        raise HfmtError(f"This model has no language {label!r} on that side. It has {', '.join(sorted(codes))}.")
    return found


def _nearest(label: str, codes: Iterable[str]) -> str | None:
    def standard(code: str) -> str | None:
        # mBART-50 writes XX for "any region".
        code = code.removesuffix("_XX").replace("_", "-")
        return langcodes.standardize_tag(code, macro=True) if langcodes.tag_is_valid(code) else None

    if (wanted := standard(label)) is None:
        return None
    distances = {code: langcodes.tag_distance(wanted, tag) for code in codes if (tag := standard(code))}
    return min(
        (code for code in distances if distances[code] <= _SAME_LANGUAGE), key=distances.__getitem__, default=None
    )
