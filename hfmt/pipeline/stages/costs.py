"""What stages cost, in multiplications. A measured pace turns these into seconds."""

from collections.abc import Sequence

from hfmt.decoding.confidence import SAMPLES
from hfmt.model import hardware
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.settings import Settings, ShapeSettings

_PIECES_A_WORD = 1.7
# One forward pass, and a backward pass of twice its cost.
_PASSES_A_STEP = 3
# Beam search uses a device less well than training does. A CPU that trains in bfloat16 still searches in float32.
_SEARCH_SLOWNESS = {"cuda": 1.5, "cpu": 1.3, "cpu in bfloat16": 3.0}
# The encoder and the bookkeeping cost as much as this many beams.
_FIXED_BEAMS = 1.5


def weights(shape: ShapeSettings) -> int:
    """About as many as the multiplications for one source token and one target token, in one forward pass."""
    # An encoder layer has one attention and a decoder layer two, of four matrices each. Both have two in their ffn.
    a_layer_of_each = 3 * 4 * shape.width + 2 * 2 * shape.ffn
    return shape.width * (shape.layers * a_layer_of_each + shape.vocab_size)


def epoch_tokens(corpora: Sequence[Corpus]) -> float:
    """An estimate of the target tokens in one pass."""
    return _PIECES_A_WORD * sum(corpus.rows * corpus.repeat * _target_words(corpus) for corpus in corpora)


def training_work(tokens: float, shape: ShapeSettings) -> float:
    return _PASSES_A_STEP * tokens * weights(shape)


def decoding_work(text: Corpus, settings: Settings, *, assessed: bool = False) -> float:
    """With `assessed`, the samples and the greedy way back, which give confidence, count too."""
    beams = settings.beam + _FIXED_BEAMS + (SAMPLES + 1 + 2 * _FIXED_BEAMS if assessed else 0)
    device = hardware.device().type
    if device == "cpu" and hardware.precision(settings.precision, training=True) == "bfloat16":
        device = "cpu in bfloat16"
    return _SEARCH_SLOWNESS[device] * epoch_tokens([text]) * beams * weights(settings)


def _target_words(corpus: Corpus) -> float:
    return corpus.words / 2 if corpus.target_lang else corpus.words
