import pytest
import torch

from hfmt.model import stock
from hfmt.model.vocabulary import Vocabulary
from hfmt.settings import Settings
from hfmt.training.optimizer import FlatOptimizer
from hfmt.training.packed_model import PackedModel
from hfmt.training.spelling import Spelling

CPU = torch.device("cpu")
VOCABULARY = Vocabulary({"en": ["▁read", "▁Read", "read", "▁reader", "▁dog"]})


def moved(spelling, **changes):
    """How far one update moves each piece, when only `▁read` has a gradient."""
    settings = Settings(width=8, heads=1, layers=1, ffn=8, learning_rate=0.1, optimizer="muon", **changes)
    packed = PackedModel(stock.build(VOCABULARY, settings), settings, CPU)
    before = packed.embedding(packed.flat).detach().clone()
    packed.embedding(packed.gradient)[VOCABULARY.ids["▁read"]] = 1
    FlatOptimizer(packed, settings, spelling).step()
    return before, packed.embedding(packed.flat).detach() - before


def test_a_piece_takes_along_those_spelt_like_it_and_no_others():
    _, change = moved(Spelling(VOCABULARY, CPU))
    assert [VOCABULARY.pieces[row] for row in change.any(1).nonzero()] == ["▁read", "▁Read", "read", "▁reader"]
    assert (change <= 0).all()
    assert moved(None)[1].any(1).sum() == 1


def test_embedding_decay_shrinks_pieces_without_a_gradient():
    before, change = moved(None, embedding_decay=0.2)
    torch.testing.assert_close(change[:10], -0.02 * before[:10])


def test_the_two_mappings_are_each_others_transpose(vocabulary):
    torch.manual_seed(0)
    spelling = Spelling(vocabulary, CPU)
    by_piece, by_run = torch.randn(len(vocabulary), 3), torch.randn(spelling.runs, 3)
    forward, backward = (spelling.to_pieces(by_run) * by_piece).sum(), (spelling.to_runs(by_piece) * by_run).sum()
    assert forward.item() == pytest.approx(backward.item(), rel=1e-4)


def test_a_vocabulary_that_shares_nothing_stays_as_it_is():
    vocabulary = Vocabulary({"en": ["a", "b"]})
    spelling = Spelling(vocabulary, CPU)
    assert not spelling.to_pieces(spelling.to_runs(torch.ones(len(vocabulary), 4))).any()
