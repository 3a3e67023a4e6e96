"""Decoding with any other Hugging Face translation model, through stock `generate`."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from transformers import AutoTokenizer, LogitsProcessor, LogitsProcessorList

from hfmt.data.languages import Language, fold, parse
from hfmt.data.text import normalize
from hfmt.decoding.engine import Engine, Outputs, Search, generate
from hfmt.errors import HfmtError
from hfmt.model import hardware, sequences, stock
from hfmt.model.folder import missing
from hfmt.model.quiet import quiet_transformers
from hfmt.model.sequences import Sequences

# Models' codes that the Unicode CLDR does not tie to the usual label.
_MORE_ALIASES = {"no": "nb", "ns": "nso", "pbt": "ps", "fuv": "ff", "quy": "qu"}
_HAN_SCRIPTS = {"Hans", "Hant"}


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
        own = [getattr(self.tokenizer, name, None) or "" for name in ("source_lang", "target_lang")]
        if source and _is_one_language(own[0]) and not _reads(own[0], source):
            _code_for(source, [own[0]], "")
        if target and not self._tags and _is_one_language(own[1]):
            _code_for(target, [own[1]], "")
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


class EndAtLimit(LogitsProcessor):
    """Gives stock `generate` a length limit for each sentence."""

    def __init__(self, limits: torch.Tensor, end: int) -> None:
        self.limits, self.end = limits, end

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        at_limit = (self.limits <= input_ids.shape[1]).repeat_interleave(len(scores) // len(self.limits))
        is_end = torch.arange(scores.shape[1], device=scores.device) == self.end
        return scores.masked_fill(at_limit[:, None] & ~is_end, -torch.inf)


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
    """The code of the label's language. Its script must fit if the label states one, and else is only preferred."""
    wanted = _language(label)
    offered = {code: _language(code) for code in sorted(codes)}
    in_script = {code: found for code, found in offered.items() if found.shares_script(wanted)}
    same = [code for code in (in_script if wanted.states_script else offered) if offered[code].code == wanted.code]
    if not same:
        # An unusual script may single out one member of a macrolanguage: NLLB has `az-Arab` as `azb_Arab`.
        members = [code for code, found in in_script.items() if found.macrolanguage == wanted.code]
        return members[0] if len(members) == 1 and wanted.script != parse(wanted.code).script else None
    return max(
        same,
        key=lambda code: (
            code in in_script,
            _first_subtag(code) == _first_subtag(label),
            offered[code].usual_region == wanted.usual_region,
        ),
    )


def _is_one_language(code: str) -> bool:
    """A code such as `trk` stands for a whole family, whose members the model does not list."""
    return bool(parse(code).script) or parse(code).is_macrolanguage


def _reads(code: str, label: str) -> bool:
    """A Marian model's source covers the members of a macrolanguage, and both ways to write Chinese."""
    own, given = _language(code), _language(label)
    if own.states_script or own.code not in (given.code, given.macrolanguage):
        return False
    return own.shares_script(given) or {own.script, given.script} == _HAN_SCRIPTS


def _language(label: str) -> Language:
    first = _first_subtag(label)
    # mBART writes `XX` for no region.
    return parse(_MORE_ALIASES.get(first, first) + fold(label).removeprefix(first).removesuffix("-xx"))


def _first_subtag(label: str) -> str:
    return fold(label).partition("-")[0]
