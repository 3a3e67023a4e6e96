"""The `demo` data: generated Azerbaijani, Turkish and English, shaped like a real low-resource corpus."""

import tomllib
from importlib.resources import files

from datasets import Dataset

from hfmt.data.builtin.demo.grammar import Grammar
from hfmt.data.data import Data
from hfmt.data.schema import mono_dataset, pair_dataset

SEED = 0
TRAIN_PAIRS, DEV_PAIRS, TEST_PAIRS, RELATED_PAIRS, MONO_SENTENCES = 1000, 150, 200, 6000, 2000


def demo_data() -> Data:
    """The same corpora on every call. No sentence, or translation of one, is in two of them."""
    grammar = Grammar(SEED)
    return Data(
        pair=("az", "en"),
        dev=_pairs(grammar, "az", DEV_PAIRS),
        test=_pairs(grammar, "az", TEST_PAIRS),
        train=_pairs(grammar, "az", TRAIN_PAIRS),
        related={"tr": _pairs(grammar, "tr", RELATED_PAIRS)},
        mono={lang: _monolingual(grammar, lang) for lang in ("az", "tr", "en")},
        settings=tomllib.loads(files(__name__).joinpath("settings.toml").read_text(encoding="utf-8")),
    )


def _pairs(grammar: Grammar, lang: str, count: int) -> Dataset:
    sentences = grammar.sentences(count)
    source = [getattr(sentence, lang) for sentence in sentences]
    return pair_dataset(source, [sentence.en for sentence in sentences], lang, "en", f"{lang}-en")


def _monolingual(grammar: Grammar, lang: str) -> Dataset:
    text: list[str] = []
    document: list[int] = []
    while len(text) < MONO_SENTENCES:
        sentences = grammar.document()
        text += [getattr(sentence, lang) for sentence in sentences]
        document += [document[-1] + 1 if document else 0] * len(sentences)
    return mono_dataset(text, lang, f"mono.{lang}", document)
