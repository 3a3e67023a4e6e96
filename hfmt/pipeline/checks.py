"""Finding, before any training, what would otherwise fail after it or make it worthless."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import psutil
import pyarrow.compute as pc
from datasets import Dataset
from rich.filesize import decimal

from hfmt.data.cleaning import GARBLED, TOO_LONG
from hfmt.data.joint import JointData
from hfmt.data.schema import column, reverse
from hfmt.errors import HfmtError
from hfmt.evaluation.results import read_results
from hfmt.evaluation.scoring import corpus_scorer
from hfmt.model import hardware
from hfmt.pipeline.plan import Plan
from hfmt.pipeline.stages import costs
from hfmt.pipeline.stages.models import Existing, ModelStage
from hfmt.pipeline.stages.training import check_most_pairs_fit
from hfmt.pipeline.stages.translating import Translate
from hfmt.pipeline.stages.vocabulary import learn_vocabulary
from hfmt.settings import Settings
from hfmt.training.encoding import CorpusEncoder
from hfmt.training.examples import Pairs

FEWEST_PAIRS = 20
# In float32: the weights, their gradient, two moments, the running average and the best so far.
_BYTES_A_WEIGHT = 6 * 4
# A tag, an end mark, and the mark that starts the first word.
_TOKENS_BESIDE_THE_TEXT = 3


def check_enough_pairs(joint: JointData) -> None:
    for data in joint.members:
        reports = data.train_reports
        explained = " ".join(f"{r.name}: {r.kept:,} kept{r.explain_drops()}." for r in reports)
        unusable = sum(report.dropped.get(reason, 0) for report in reports for reason in (TOO_LONG, GARBLED))
        if unusable > len(data.train):
            raise HfmtError(f"Most of the pairs cannot be trained on. {explained}")
        if data.sentence_pairs < FEWEST_PAIRS:
            raise HfmtError(f"Too few pairs are left to train on; {FEWEST_PAIRS} is the least. {explained}")


def count_too_long(joint: JointData, settings: Settings) -> int:
    """The pairs that a training would leave out, by a vocabulary like its own. It refuses what training would."""
    own = [data.train for data in joint.members]
    sides = (column(pairs, side) for pairs in own for side in ("source", "target"))
    if max(pc.max(pc.binary_length(side)).as_py() for side in sides) + _TOKENS_BESIDE_THE_TEXT <= settings.max_length:
        return 0
    text = [*own, *joint.related.values()]
    encoder = CorpusEncoder(learn_vocabulary(text, settings.vocab_size, joint=settings.vocabulary == "joint"))
    return sum(_too_long(pairs, encoder, settings) for pairs in own)


def _too_long(pairs: Dataset, encoder: CorpusEncoder, settings: Settings) -> int:
    parts = [part for directed in (pairs, reverse(pairs)) for part in encoder.encode(directed)]
    examples = [Pairs(part, encoder.vocabulary, settings.without_noise()) for part in parts]
    check_most_pairs_fit(examples, settings.max_length)
    return int(np.max([directed.describe()["too_long"] for directed in examples]))


def check_can_be_trained(start: Existing) -> None:
    if not start.pretrained:
        return
    family = start.pretrained.codec.family
    if family.learning_rate is None or getattr(family.tokenizer, "separate_vocabs", False):
        kind = "a model with two vocabularies" if family.learning_rate else f"the first {family.name}"
        raise HfmtError(f"{start.name} is {kind}, which hfmt can translate with but not fine-tune.")


def check_all_is_used(plan: Plan, overrides: Mapping[str, Any]) -> None:
    """What the user gave must not be silently ignored."""
    teacher = plan.study.teacher
    if teacher and not any(isinstance(stage, Translate) and stage.model is teacher for stage in plan.stages):
        raise HfmtError("No recipe of this run learns from --teacher. Add --recipe distill.")
    if all(training.pretrained for training in plan.trainings):
        check_tuning_settings(overrides)


def check_tuning_settings(overrides: Mapping[str, Any]) -> None:
    from hfmt.training.pretrained.settings import READ

    if unread := sorted(set(overrides) - READ):
        raise HfmtError(f"{unread[0]} is no setting of a fine-tuning, which takes {', '.join(sorted(READ))}.")


def check_memory(model: ModelStage) -> None:
    """A fine-tuning fits itself to the memory as it starts."""
    if model.pretrained:
        return
    settings, is_on_gpu = model.settings, hardware.device().type == "cuda"
    available = hardware.free_gpu_memory() if is_on_gpu else psutil.virtual_memory().total
    needed = _BYTES_A_WEIGHT * costs.weights(settings)
    if needed > available:
        raise HfmtError(
            f"A model of width {settings.width:,}, ffn {settings.ffn:,} and {settings.layers:,} layers needs at least "
            f"{decimal(needed)} to train, and this {'GPU' if is_on_gpu else 'machine'} has {decimal(available)}. "
            "Set smaller ones."
        )


def check_scoring(plan: Plan) -> None:
    read_results(plan.study.out)
    for cell in plan.cells:
        corpus_scorer(cell.direction.target)
        if cell.bertscore and not cell.bertscore.is_done and hardware.processes().is_main_process:
            from hfmt.evaluation.bertscore import load_scorer

            load_scorer(cell.direction.target)
    if plan.study.settings.engine != "torch":
        from hfmt.decoding.ctranslate import library

        library()
