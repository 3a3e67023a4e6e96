"""Which translations to distrust: the flags that a whole line earns, and the signs that give its confidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hfmt.data.text import fold_case
from hfmt.data.words import WORD
from hfmt.decoding.chrf import sentence_chrf
from hfmt.decoding.confidence import Calibration, Signs
from hfmt.decoding.drafts import Draft, Written
from hfmt.decoding.flags import Flag

# How far a line's length may lie from the usual, once both sides are padded by a few characters.
_LENGTH_FACTOR, _LENGTH_FACTOR_WITHOUT_DEV, _LENGTH_PADDING = 1.7, 3, 10
_RUN_LETTERS = 4
_CERTAIN = 100.0


class Translation(NamedTuple):
    """`confidence` is the chrF to expect, from 0 to 100. It is None for a blank line, or if the model has none."""

    source: str
    text: str
    confidence: float | None
    flags: list[Flag]


def signs_of(
    lines: Sequence[str],
    drafts: Sequence[Draft],
    texts: Sequence[str],
    returned: Sequence[str],
    samples: Sequence[Sequence[str]],
) -> list[Signs]:
    """`returned` are the `texts` translated back, and each of `samples` is another translation of all the lines."""
    if not lines:
        return []
    agreements, round_trips = sentence_chrf(texts, samples).mean(0), sentence_chrf(returned, [lines])[0]
    signs = []
    for line, draft, text, round_trip, agreement in zip(lines, drafts, texts, round_trips, agreements, strict=True):
        read, length = sum(map(len, draft.inputs)), len(line) + _LENGTH_PADDING
        signs.append(
            Signs(
                agreement,
                round_trip,
                unknown_share=len(draft.unknown_words()) / max(1, len(WORD.findall(line))),
                carried_share=max(0.0, 1 - read / max(1, len(line.strip()))),
                log_length=math.log(length),
                log_length_ratio=math.log((len(text) + _LENGTH_PADDING) / length),
                shortness=_LENGTH_PADDING / length,
                variety=len({text[at : at + _RUN_LETTERS] for at in range(len(text))}) / length,
            )
        )
    return signs


def assess(
    line: str, draft: Draft, written: Written, signs: Signs | None, calibration: Calibration | None
) -> Translation:
    flags, has_words = set(written.flags), draft.has_words
    if has_words and fold_case(written.text.strip()) == fold_case(line.strip()):
        flags.add(Flag.COPIED)
    if draft.unknown_words():
        flags.add(Flag.UNKNOWN_WORDS)
    if draft.inputs and _has_odd_length(line.strip(), written.text.strip(), calibration):
        flags.add(Flag.ODD_LENGTH)
    if not has_words:
        confidence = _CERTAIN if written.text else None
    elif calibration is None or signs is None:
        confidence = None
    elif draft.inputs:
        confidence = round(calibration.expected_chrf(signs), 1)
    else:
        # Words that were all carried over agree with themselves, which says nothing. Names may be right as they are.
        confidence = round(calibration.mean_chrf * max(0.0, 1 - signs.unknown_share), 1)
    return Translation(line, written.text, confidence, [flag for flag in Flag if flag in flags])


def _has_odd_length(source: str, text: str, calibration: Calibration | None) -> bool:
    usual, factor = (calibration.length_ratio, _LENGTH_FACTOR) if calibration else (1.0, _LENGTH_FACTOR_WITHOUT_DEV)
    return bool(abs(np.log((len(text) + _LENGTH_PADDING) / (usual * len(source) + _LENGTH_PADDING))) > np.log(factor))
