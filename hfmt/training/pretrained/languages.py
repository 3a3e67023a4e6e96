"""Giving each language of a training its code, and starting a new tag from that of the nearest language."""

from collections.abc import Sequence

import numpy as np
import torch

from hfmt.data.direction import Direction
from hfmt.model.pretrained.codec import Codec
from hfmt.model.pretrained.tables import tables
from hfmt.model.stock import Model
from hfmt.training.pretrained.examples import Examples, Text
from hfmt.training.pretrained.measuring import measure

# Every tag is tried on a few sentences, and the best on more. Each round is (sentences, tags kept).
_ROUNDS = ((2, 8), (16, 1))


def codes_for(codec: Codec, directions: Sequence[Direction]) -> dict[str, str]:
    """By label. Of two labels that find one code, as `pt` and `pt-pt` do, the second gets a new one."""
    codes, family = dict(codec.codes), codec.family
    labels = {label for one in directions for label in (one if family.names_the_source else [one.target])}
    for label in sorted(labels - set(codes), key=lambda label: (len(label), label)):
        found = family.find(label)
        codes[label] = family.new_code(label) if found is None or found in codes.values() else found
    return codes


def new_tags(codec: Codec, codes: dict[str, str]) -> dict[str, str]:
    """Those that the tokenizer lacks, by label."""
    known, tags = codec.vocabulary(), {label: codec.family.tag(code) for label, code in codes.items()}
    return {label: tag for label, tag in tags.items() if tag and tag not in known}


def nearest_code(
    model: Model, codec: Codec, label: str, codes: Sequence[str], texts: Sequence[Text], dtype: torch.dtype
) -> str:
    """The one of `codes` under which the model finds this language's sentences likeliest."""
    text = max((text for text in texts if label in text.direction), key=lambda text: text.direction.target == label)
    is_target = text.direction.target == label
    direction = text.direction if is_target else text.direction.reversed()
    sources, targets = (text.sources, text.targets) if is_target else (text.targets, text.sources)
    # From a quarter of the way up by length: short, and yet sentences.
    rows = np.argsort([len(line) for line in targets], kind="stable")[len(targets) // 4 :]
    for count, kept in _ROUNDS:
        few_sources, few_targets = ([side[row] for row in rows[:count]] for side in (sources, targets))
        sample = Text("", text.kind, direction, few_sources, few_targets)
        losses = {code: _loss(model, codec.with_code(label, code), sample, dtype) for code in codes}
        codes = sorted(losses, key=losses.__getitem__)[:kept]
    return codes[0]


def _loss(model: Model, codec: Codec, sample: Text, dtype: torch.dtype) -> float:
    examples = Examples([sample], codec, codec.longest)
    return measure(model, examples, [np.arange(len(examples))], dtype)["loss"] if len(examples) else 0.0


@torch.no_grad()
def copy_tag(model: Model, codec: Codec, label: str, code: str) -> None:
    new, old = codec.ids_of([str(codec.family.tag(one)) for one in (codec.codes[label], code)])
    for table in tables(model):
        table[new] = table[old]
