"""Low-resource machine translation. Each name loads at first use, so that light commands never import torch."""

import importlib
from typing import TYPE_CHECKING, Any

_HOMES = {
    "hfmt.data.loading": ("load_monolingual", "load_parallel"),
    "hfmt.data.mixing": ("mix",),
    "hfmt.decoding.beam": ("beam_search",),
    "hfmt.decoding.translator": ("Translator",),
    "hfmt.documents.translating": ("translate_file",),
    "hfmt.errors": ("HfmtError",),
    "hfmt.evaluation.scoring": ("score",),
    "hfmt.api": (
        "back_translate",
        "build_model",
        "learn_vocabulary",
        "publish",
        "self_train",
        "tokenize",
        "train",
    ),
    "hfmt.pipeline.run": ("run",),
}
__all__ = [
    "HfmtError",
    "Translator",
    "back_translate",
    "beam_search",
    "build_model",
    "learn_vocabulary",
    "load_monolingual",
    "load_parallel",
    "mix",
    "publish",
    "run",
    "score",
    "self_train",
    "tokenize",
    "train",
    "translate_file",
]

if TYPE_CHECKING:
    from hfmt.api import back_translate, build_model, learn_vocabulary, publish, self_train, tokenize, train
    from hfmt.data.loading import load_monolingual, load_parallel
    from hfmt.data.mixing import mix
    from hfmt.decoding.beam import beam_search
    from hfmt.decoding.translator import Translator
    from hfmt.documents.translating import translate_file
    from hfmt.errors import HfmtError
    from hfmt.evaluation.scoring import score
    from hfmt.pipeline.run import run


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(home), name)
    raise AttributeError(f"module 'hfmt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
