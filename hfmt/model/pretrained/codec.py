"""Text to a pretrained model's ids, and back."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from transformers import AutoConfig, AutoTokenizer

from hfmt.data.direction import Direction
from hfmt.data.text import normalize
from hfmt.errors import HfmtError
from hfmt.model import stock
from hfmt.model.folder import missing
from hfmt.model.pretrained.families import MODEL_TYPES, NAMES, Family, Prompt, family_of
from hfmt.model.quiet import quiet_transformers


class Codec:
    """`codes` are those that a fine-tuning gave its languages, by label. Other labels find the maker's."""

    def __init__(self, family: Family, codes: Mapping[str, str]) -> None:
        self.family, self.tokenizer, self.config, self.codes = family, family.tokenizer, family.config, dict(codes)
        self._unknown: str = self.tokenizer.unk_token

    @classmethod
    def load(cls, folder: Path, codes: Mapping[str, str] | None = None) -> Self:
        with stock.loading(folder):
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        family = family_of(_fitting_tokenizer(folder, config), config) if config.model_type in MODEL_TYPES else None
        if family is None:
            raise HfmtError(
                f"{folder} is a {config.model_type} model of no family that hfmt knows, so it cannot be told which "
                f"language to write. The families are {NAMES}."
            )
        return cls(family, codes or {})

    @property
    def longest(self) -> int:
        """The tokens on a side that the model has positions for."""
        return stock.positions(self.config) - 2

    def with_code(self, label: str, code: str) -> "Codec":
        return Codec(self.family, self.codes | {label: code})

    def code(self, label: str) -> str | None:
        return self.codes[label] if label in self.codes else self.family.find(label)

    def prompt(self, direction: Direction) -> Prompt:
        source = self.code(direction.source) if self.family.names_the_source else None
        return self.family.prompt(source or "", self.code(direction.target) or "")

    def sources(self, lines: Sequence[str], direction: Direction) -> list[list[int]]:
        prompt = self.prompt(direction)
        before, after = self.ids_of(prompt.before), [self.tokenizer.eos_token_id, *self.ids_of(prompt.after_end)]
        return [[*before, *ids, *after] for ids in self._encode(lines, "text")]

    def labels(self, lines: Sequence[str], direction: Direction) -> list[list[int]]:
        forced, end = self.prompt(direction).forced, self.tokenizer.eos_token_id
        before = self.ids_of([forced] if forced else [])
        return [[*before, *ids, end] for ids in self._encode(lines, "text_target")]

    def decode(self, lines: Sequence[Sequence[int]]) -> list[str]:
        texts = ([token for token in line if token not in self._controls] for line in lines)
        return [normalize(self.tokenizer.decode(text, skip_special_tokens=True)) for text in texts]

    def generation_options(self, direction: Direction) -> dict[str, int]:
        prompt = self.prompt(direction)
        pieces = {"forced_bos_token_id": prompt.forced, "decoder_start_token_id": prompt.start}
        return {option: self.ids_of([piece])[0] for option, piece in pieces.items() if piece}

    def ids_of(self, pieces: Sequence[str]) -> list[int]:
        return self.tokenizer.convert_tokens_to_ids(list(pieces))

    def vocabulary(self) -> dict[str, int]:
        """With the tags, which M2M100's tokenizer leaves out of its own."""
        return self.tokenizer.get_vocab() | dict(zip(self._tags, self.ids_of(self._tags), strict=True))

    @cached_property
    def _tags(self) -> list[str]:
        return list(filter(None, map(self.family.tag, [*self.family.codes, *self.codes.values()])))

    @cached_property
    def _controls(self) -> dict[int, list[int]]:
        """The ids that are no text, each with those of its characters."""
        pieces = {*self.tokenizer.all_special_tokens, *self._tags} - {self._unknown}
        return {self.ids_of([piece])[0]: self.ids_of(piece) for piece in pieces}

    def _encode(self, lines: Sequence[str], side: str) -> list[list[int]]:
        if not lines:
            return []
        # The space, which is then dropped, keeps Marian's tokenizer from taking a leading `>>` for a tag.
        texts = {side: [f" {line}" if line.startswith(">>") else line for line in lines]}
        found = self.tokenizer(**texts, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]
        return list(map(self._as_text, found, lines))

    def _as_text(self, ids: list[int], line: str) -> list[int]:
        """A unigram model still finds a literal `</s>` or `<unk>` among its pieces. Such a one is spelt out."""
        spelt = self._controls
        if self._unknown in line:
            spelt = spelt | {self.tokenizer.unk_token_id: self.ids_of(self._unknown)}
        return ids if spelt.keys().isdisjoint(ids) else [part for one in ids for part in spelt.get(one, [one])]


def load_tokenizer(folder: Path, config: Any) -> Any:
    with quiet_transformers():
        return AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)


def _fitting_tokenizer(folder: Path, config: Any) -> Any:
    # Without this file transformers guesses the class, and takes mBART-50's tokenizer for the first mBART's.
    if not (folder / "tokenizer_config.json").is_file() and config.model_type != "t5":
        raise missing(folder / "tokenizer_config.json")
    problem = f"The tokenizer files in {folder} are missing, or belong to another model."
    try:
        tokenizer = load_tokenizer(folder, config)
    except Exception as error:  # each class fails in its own way
        raise HfmtError(problem) from error
    # With its files missing, a tokenizer may still load, with little but its special tokens.
    rows, special = config.vocab_size, len(tokenizer.all_special_tokens)
    if not (rows - special) / 2 <= len(tokenizer) - special <= rows - special:
        raise HfmtError(problem)
    return tokenizer
