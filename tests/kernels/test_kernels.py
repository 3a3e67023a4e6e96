"""The GPU kernels, run by Triton's interpreter in float32, against the plain torch that they stand in for."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hfmt.model import hardware, layers, sequences, stock
from hfmt.settings import Settings
from hfmt.training.loss import loss_and_gradient
from hfmt.training.packed_model import PackedModel
from hfmt.training.packing import SOURCE_SEGMENT, TARGET_SEGMENT, Shape, pack

pytest.importorskip("triton")


@pytest.fixture
def with_kernels(monkeypatch):
    def turn_on(model):
        # The machine alone is pretended: a model that the kernels do not take still goes without them.
        monkeypatch.setattr(hardware, "_machine_obstacle", lambda *_: None)
        # The interpreter takes a millisecond for each program.
        monkeypatch.setattr("hfmt.kernels.gpu.norm._BACKWARD_PROGRAMS", 3)
        monkeypatch.setattr("hfmt.kernels.gpu.projection._GROUPS", 2)
        assert layers.Layers.of(model).kernels

    return turn_on


@pytest.mark.parametrize(("architecture", "dropout", "rdrop"), [("marian", 0, 0), ("mbart", 0.3, 2.5)])
def test_a_packed_batch_has_the_same_loss_and_gradients(vocabulary, with_kernels, architecture, dropout, rdrop):
    shape = {"width": 48, "layers": 2, "heads": 3, "ffn": 40, "max_length": 80}
    settings = Settings(architecture=architecture, dropout=dropout, rdrop=rdrop, precision="float32", **shape)
    torch.manual_seed(0)
    model, rng = stock.build(vocabulary, settings), np.random.default_rng(0)
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight) * (weight.ndim == 1)
    # Sentences that span tiles, a row that is full on one side only, and narrow rows joined into a wide one.
    sizes = ([80, 1, 30, 9, 4, 17, 25, 6, 33], [3, 70, 12, 2, 31, 20, 8, 27, 5])
    sides = [sequences.from_lists([rng.integers(9, len(vocabulary), size + n) for size in sizes[n]]) for n in (0, 1)]
    (batch,) = pack(*sides, Shape(40, 80, 400), rng)

    def results():
        packed = PackedModel(model, settings, torch.device("cpu"))
        torch.manual_seed(1)
        return packed.accumulate(batch, 0.01), packed.gradient, packed.measure(packed.flat, [batch])

    plain = results()
    with_kernels(model)
    torch.testing.assert_close(results(), plain, atol=2e-5, rtol=1e-3)


def test_heads_of_another_width_go_without_the_kernels(vocabulary, with_kernels):
    fitting, other = (stock.build(vocabulary, Settings(width=96, layers=1, heads=heads, ffn=8)) for heads in (3, 1))
    with_kernels(fitting)
    assert not layers.Layers.of(other).kernels


@pytest.mark.parametrize("passes", [1, 2])
def test_the_loss_over_a_vocabulary_of_several_blocks(passes):
    from hfmt.kernels.gpu import loss

    torch.manual_seed(0)
    logits, rest = 4 * torch.randn(passes, 5, 9000), (torch.randint(9000, (5,)), torch.rand(5), 0.1, 2.5)
    expected = loss_and_gradient(logits, *rest)
    torch.testing.assert_close(loss.loss_and_gradient(logits, *rest), expected, atol=1e-4, rtol=1e-4)


def test_beam_search_finds_the_same(translator, demo, with_kernels, monkeypatch):
    import hfmt
    from hfmt.kernels.gpu import beam_attention

    lines = demo.dev["source"][:2]
    expected = translator.translate(lines)
    with_kernels(translator.engine.model)
    monkeypatch.setattr("hfmt.decoding.cache._fastest_attention", lambda *_: [beam_attention.attend] * 2)
    assert hfmt.Translator(translator.folder).translate(lines) == expected


@given(st.lists(st.tuples(st.integers(1, 16), st.integers(2, 17)), min_size=1, max_size=30), st.booleans())
def test_spans_hold_exactly_the_tokens_of_the_same_pair(sizes, causal):
    from hfmt.kernels.spans import Spans

    sides = [sequences.from_lists([[9] * size for size in side]) for side in zip(*sizes, strict=True)]
    for batch in pack(*sides, Shape(8, 16, 64), np.random.default_rng(0)):
        queries, keys = torch.from_numpy(batch.fields[[TARGET_SEGMENT, TARGET_SEGMENT if causal else SOURCE_SEGMENT]])
        same = (queries[:, None] == keys) & (keys > 0)
        # Twice over, as under R-Drop.
        expected = torch.block_diag(*[same.tril() if causal else same] * 2)
        spans = Spans.of(*(side.long().repeat(2).view(-1, batch.width) for side in (queries, keys)), causal=causal)
        by_query, by_key = (
            (span[0] <= torch.arange(128)[:, None]) & (torch.arange(128)[:, None] < span[1]) for span in spans
        )
        assert by_query.T.equal(expected)
        assert by_key.equal(expected)
