"""Decoding with any other Hugging Face translation model, through stock `generate`."""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import torch
from babel.core import get_global
from transformers import AutoTokenizer, LogitsProcessorList

from hfmt.data.readers.languages import simplify
from hfmt.data.text import normalize
from hfmt.decoding.engine import Engine, Outputs, Search, generate
from hfmt.decoding.own_model import EndAtLimit
from hfmt.errors import HfmtError
from hfmt.model import hardware, sequences, stock
from hfmt.model.folder import missing
from hfmt.model.quiet import quiet_transformers
from hfmt.model.sequences import Sequences

# Models' codes that the Unicode CLDR does not tie to the usual label.
_MORE_ALIASES = {"no": "nb", "ns": "nso", "pbt": "ps", "fuv": "ff", "quy": "qu"}


class OtherEngine(Engine):
    """mBART-50, M2M100 and NLLB name both languages; a Marian model has one direction, or a tag for each target."""

    length_ratio = 3.0

    def __init__(self, folder: Path, precision: str) -> None:
        model = stock.load_safely(folder)
        self.tokenizer = _load_tokenizer(folder, model.config.vocab_size)
        self.model = model.to(hardware.device(), hardware.dtype(precision)).eval()
        self.config, self.bytes_a_value = model.config, self.model.dtype.itemsize
        positions = getattr(self.config, "max_position_embeddings", 512)
        self.max_source, self.max_output = min(positions, 256), positions - 2
        by_code = getattr(self.tokenizer, "lang_code_to_id", None) or {
            name: self.tokenizer.convert_tokens_to_ids(name) for name in self.tokenizer.all_special_tokens
        }
        self._code_ids = {
            code: index for code, index in by_code.items() if re.fullmatch(r"[a-z]{2,3}(_[A-Za-z]{2,4})?", code)
        }
        self._codes = list(self._code_ids)
        self._tags = [tag[2:-2] for tag in getattr(self.tokenizer, "supported_language_codes", [])]

    def direction(self, source: str | None, target: str | None) -> tuple[str, str]:
        """Check the languages. A model with one direction needs neither to be named."""
        if self._codes:
            _code_for(source, self._codes, "--from")
            _code_for(target, self._codes, "--to")
        elif self._tags:
            _code_for(target, self._tags, "--to")
        own = [getattr(self.tokenizer, name, None) for name in ("source_lang", "target_lang")]
        for label, code in zip((source, None if self._tags else target), own, strict=True):
            # A code such as `trk` stands for a whole family, whose members the model does not list.
            if label and code and _language(code).script:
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
        # M2M100's tokenizer does not always count its language codes as special.
        codes = set(self._code_ids.values())
        lines = ([token for token in line if token not in codes] for line in ids.to_pylist())
        return [normalize(self.tokenizer.decode(line, skip_special_tokens=True)) for line in lines]

    def batch_bytes(self) -> int:
        # Stock generate copies the source's keys and values for each beam, and keeps every step's scores.
        return super().batch_bytes() // 8

    def search_batch(self, ids: Sequences, search: Search) -> Outputs:
        limits = torch.from_numpy(self.limits(ids)).to(self.model.device)
        # Not `max_length`, which a `max_new_tokens` saved with the model would override.
        options = {"max_new_tokens": int(limits.max()) + 1}
        if self._codes:
            # The first mBART starts its output with the code; later models write it after their start token.
            is_start = type(self.tokenizer).__name__ == "MBartTokenizer"
            option = "decoder_start_token_id" if is_start else "forced_bos_token_id"
            options[option] = self._code_ids[_code_for(search.target, self._codes, "")]
        processors = LogitsProcessorList([EndAtLimit(limits, self.tokenizer.eos_token_id)])
        with quiet_transformers():
            return generate(self.model, ids, search, logits_processor=processors, **options)


def _load_tokenizer(folder: Path, rows: int) -> Any:
    # Without this file transformers guesses the class, and takes mBART-50's tokenizer for the first mBART's.
    if not (folder / "tokenizer_config.json").is_file():
        raise missing(folder / "tokenizer_config.json")
    problem = f"The tokenizer files in {folder} are missing, or belong to another model."
    try:
        with quiet_transformers():
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # each class fails in its own way
        raise HfmtError(problem) from error
    # With its files missing, a tokenizer may still load, with little but its special tokens.
    special = len(tokenizer.all_special_tokens)
    if not (rows - special) / 2 <= len(tokenizer) - special <= rows - special:
        raise HfmtError(problem)
    return tokenizer


def _code_for(label: str | None, codes: list[str], option: str) -> str:
    """The model's own code for a language: `az` may be `az_AZ`, `azj_Latn` or `aze`."""
    if label is None:
        raise HfmtError(f"This model knows several languages, so name one with {option}.")
    found = label if label in codes else _nearest(label, codes)
    if found is None:
        raise HfmtError(f"This model has no language {label!r} on that side. It has {', '.join(sorted(codes))}.")
    return found


def _nearest(label: str, codes: list[str]) -> str | None:
    """Of the codes with the label's language and script, the one spelt as it is, or else the one of its region."""
    wanted = _language(label)
    same = {code: found for code in sorted(codes) if (found := _language(code))[:2] == wanted[:2]}
    return min(
        same, key=lambda code: (same[code].written != wanted.written, same[code].region != wanted.region), default=None
    )


class _Language(NamedTuple):
    code: str
    script: str
    region: str
    written: str


@cache
def _language(label: str) -> _Language:
    """With what the label leaves unsaid filled in from the CLDR: `aze` and `azj` are both az, Latn, AZ."""
    aliases: Any = get_global("language_aliases")
    likely: Any = get_global("likely_subtags")
    written, *given = simplify(label).partition("-x-")[0].split("-")
    code, *implied = aliases.get(written, written).split("_")
    code, stated = _MORE_ALIASES.get(code, code), given + implied
    region = next((subtag.upper() for subtag in stated if len(subtag) == 2), "")
    _, usual_script, usual_region = (likely.get(f"{code}_{region}") or likely.get(code) or "__").split("_")
    script = next((subtag.title() for subtag in stated if len(subtag) == 4), usual_script)
    # The CLDR's script for Korean is Hangul with Han, and NLLB's is Hangul.
    return _Language(code, script.replace("Kore", "Hang"), region or usual_region, written)
