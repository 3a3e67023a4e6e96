"""How each family of models is told its languages. Training, translating and the model card all go by this."""

import re
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import langcodes

from hfmt.data.direction import Direction
from hfmt.data.languages import parse
from hfmt.errors import HfmtError
from hfmt.model.pretrained.codes import code_for, find_code, is_one_language, reads

UNKNOWN_LANGUAGE = "und"


class Prompt(NamedTuple):
    """The pieces around a source's text, and those that a translation starts with."""

    before: list[str]
    after_end: list[str]
    # It follows the decoder's start, so the labels begin with it.
    forced: str | None = None
    # In place of the model's own start.
    start: str | None = None


class Family(ABC):
    """A code is what the model calls a language, and its tag the piece that stands for the code."""

    name: str
    # The usual rate for AdamW over all weights. None if hfmt cannot fine-tune the family.
    learning_rate: float | None
    # Of the weights, where all the family's models share one.
    licence: str | None = None
    names_the_source = False
    goes_both_ways = True
    bears_float16 = True

    def __init__(self, tokenizer: Any, config: Any) -> None:
        self.tokenizer, self.config = tokenizer, config

    @property
    @abstractmethod
    def codes(self) -> list[str]:
        """Those that have a tag."""

    @abstractmethod
    def prompt(self, source: str, target: str) -> Prompt:
        """For these codes."""

    def tag(self, code: str) -> str | None:
        return code

    def find(self, label: str) -> str | None:
        return find_code(label, self.codes)

    def new_code(self, label: str) -> str:
        return label

    def direction(self, source: str | None, target: str | None) -> Direction:
        """Check that the model, as its maker left it, translates these languages."""
        if self.names_the_source:
            code_for(source, self.codes, "--from")
        code_for(target, self.codes, "--to")
        return Direction(source or UNKNOWN_LANGUAGE, str(target))


class Nllb(Family):
    name, learning_rate, licence, names_the_source = "NLLB", 1e-4, "cc-by-nc-4.0", True

    @cached_property
    def codes(self) -> list[str]:
        return [piece for piece in self.tokenizer.all_special_tokens if re.fullmatch(r"[a-z]{2,3}_\w{4}", piece)]

    def new_code(self, label: str) -> str:
        # With a script, since `az` alone is already a piece of text.
        script = parse(label).script or "Zzzz"
        return label if label.endswith(f"_{script}") else f"{label}_{script}"

    def prompt(self, source: str, target: str) -> Prompt:
        return Prompt([source], [], target)


class Mbart50(Family):
    name, names_the_source = "mBART-50", True
    learning_rate: float | None = 5e-5

    @cached_property
    def codes(self) -> list[str]:
        return list(self.tokenizer.lang_code_to_id)

    def new_code(self, label: str) -> str:
        return f"{label}_XX"

    def prompt(self, source: str, target: str) -> Prompt:
        return Prompt([source], [], target)


class FirstMbart(Mbart50):
    name, learning_rate = "mBART", None

    def prompt(self, source: str, target: str) -> Prompt:
        return Prompt([], [source], start=target)


class M2m100(Family):
    name, learning_rate, names_the_source = "M2M100", 1e-4, True

    @cached_property
    def codes(self) -> list[str]:
        return list(self.tokenizer.lang_code_to_id)

    def tag(self, code: str) -> str:
        return f"__{code}__"

    def prompt(self, source: str, target: str) -> Prompt:
        return Prompt([self.tag(source)], [], self.tag(target))


class OpusMt(Family):
    """It has one target, whose code is empty, or else a tag for each."""

    name, learning_rate, goes_both_ways = "OPUS-MT", 1e-4, False

    @cached_property
    def codes(self) -> list[str]:
        return [tag[2:-2] for tag in self.tokenizer.supported_language_codes]

    def tag(self, code: str) -> str | None:
        return f">>{code}<<" if code else None

    def find(self, label: str) -> str | None:
        if self.codes:
            return super().find(label)
        own = self.tokenizer.target_lang or ""
        return "" if not is_one_language(own) or find_code(label, [own]) else None

    def prompt(self, source: str, target: str) -> Prompt:
        return Prompt(list(filter(None, [self.tag(target)])), [])

    def direction(self, source: str | None, target: str | None) -> Direction:
        own_source, own_target = self.tokenizer.source_lang or "", self.tokenizer.target_lang or ""
        if self.codes:
            code_for(target, self.codes, "--to")
        elif target and is_one_language(own_target):
            code_for(target, [own_target], "")
        if source and is_one_language(own_source) and not reads(own_source, source):
            code_for(source, [own_source], "")
        return Direction(source or own_source or UNKNOWN_LANGUAGE, target or own_target or UNKNOWN_LANGUAGE)


class Madlad(Family):
    name, learning_rate, bears_float16 = "MADLAD", 2e-4, False

    @cached_property
    def codes(self) -> list[str]:
        found = (re.fullmatch(r"<2([a-z]{2,3}(?:[_-]\w+)?)>", piece) for piece in self.tokenizer.get_vocab())
        return sorted(tag[1] for tag in found if tag)

    def tag(self, code: str) -> str:
        return f"<2{code}>"

    def prompt(self, source: str, target: str) -> Prompt:
        return Prompt(self.tokenizer.tokenize(self.tag(target)), [])


class T5(Family):
    """It is told its task in words, so a language's code is its English name, and none has a tag."""

    name, names_the_source, bears_float16 = "T5", True, False

    def __init__(self, tokenizer: Any, config: Any) -> None:
        super().__init__(tokenizer, config)
        # The wider ones need less than t5-small.
        self.learning_rate = 1e-3 if config.d_model <= 512 else 3e-4

    @property
    def codes(self) -> list[str]:
        return []

    def tag(self, code: str) -> None:
        return None

    def find(self, label: str) -> str:
        language = parse(label)
        return langcodes.Language.make(language.code).display_name() if language.is_known else label

    def prompt(self, source: str, target: str) -> Prompt:
        return Prompt(self.tokenizer.tokenize(f"translate {source} to {target}:"), [])

    def direction(self, source: str | None, target: str | None) -> Direction:
        tasks = getattr(self.config, "task_specific_params", None) or {}
        found = (re.fullmatch(r"translation_(\w+?)_to_(\w+)", task) for task in tasks)
        known = [Direction(*task.groups()) for task in found if task]
        if not known:
            raise HfmtError("This T5 lists no translation task in its config.json. Fine-tune it first, with --init.")
        source, code = _named_or_only(source, {one.source for one in known}, "--from")
        target, _ = _named_or_only(target, {one.target for one in known if one.source == code}, "--to")
        return Direction(source, target)


def _named_or_only(label: str | None, codes: set[str], option: str) -> tuple[str, str]:
    """The label and its code. Where there is no choice, it need not be given."""
    label = min(codes) if label is None and len(codes) == 1 else label
    return str(label), code_for(label, codes, option)


# By the model's type and its tokenizer's class.
_FAMILIES: dict[tuple[str, str], type[Family]] = {
    ("m2m_100", "NllbTokenizer"): Nllb,
    ("m2m_100", "M2M100Tokenizer"): M2m100,
    ("mbart", "MBart50Tokenizer"): Mbart50,
    ("mbart", "MBartTokenizer"): FirstMbart,
    ("marian", "MarianTokenizer"): OpusMt,
    ("t5", "T5Tokenizer"): T5,
}
MODEL_TYPES = {model_type for model_type, _ in _FAMILIES}
NAMES = "NLLB, M2M100, mBART-50, OPUS-MT, T5 and MADLAD"


def family_of(tokenizer: Any, config: Any) -> Family | None:
    kind = _FAMILIES.get((config.model_type, type(tokenizer).__name__))
    if kind is T5 and (madlad := Madlad(tokenizer, config)).codes:
        return madlad
    return kind(tokenizer, config) if kind else None
