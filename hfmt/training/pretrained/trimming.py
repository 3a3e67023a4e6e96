"""Training with only the pieces that the languages need, which spares most of a large model's output layer.

The other rows go back unchanged afterwards, so a word that training never saw is read and written as before.
"""

import itertools
from collections.abc import Callable

import numpy as np
import torch

from hfmt.model.pretrained.tables import tables, take_rows
from hfmt.model.stock import Model
from hfmt.training.pretrained.examples import Examples
from hfmt.training.pretrained.measuring import predictions

RIVALS = 4096
# Small, since each of these tokens has a logit for every piece.
_SURVEY_TOKENS, _SURVEY_BATCHES = 256, 16


def rivals(model: Model, examples: Examples, needed: np.ndarray, dtype: torch.dtype) -> np.ndarray:
    """The other pieces that the model is most apt to write here. It could not unlearn one that was left out."""
    chances = torch.zeros(model.config.vocab_size, device=model.device)
    for rows in itertools.islice(examples.batches(_SURVEY_TOKENS, seed=0), _SURVEY_BATCHES):
        chances += predictions(model, examples, rows, dtype)[0].softmax(1).sum(0)
    chances[torch.from_numpy(needed).long()] = -1
    return chances.topk(min(RIVALS, len(chances) - len(needed))).indices.cpu().numpy()


def trim(model: Model, kept: np.ndarray, learning: np.ndarray) -> Callable[[], None]:
    """Cut the tables down to `kept`, and return what makes them whole again.

    Only the rows of `learning` change. The rivals thus stay in step with the rows that are away, and stand for them.
    """
    put_back = take_rows(model, kept)
    learns = torch.from_numpy(np.isin(kept, learning))[:, None].to(model.device)
    for table in tables(model):
        table.register_hook(lambda gradient: gradient * learns)
    return put_back
