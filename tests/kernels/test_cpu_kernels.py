"""The CPU kernels against the plain torch that they stand in for."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hfmt.model import hardware, sequences, stock
from hfmt.settings import Settings
from hfmt.training.packed_model import PackedModel
from hfmt.training.packing import Shape, pack

SHAPE = {"width": 48, "layers": 2, "heads": 3, "ffn": 32, "max_length": 80}


def results(vocabulary, sizes, *, kernels, threads=1, tokens=400, **changes):
    given = Settings(**SHAPE | {"precision": "float32"} | changes)
    torch.manual_seed(0)
    model, rng = stock.build(vocabulary, given), np.random.default_rng(0)
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight) * (weight.ndim == 1)
    sides = [sequences.from_lists([rng.integers(9, len(vocabulary), pair[n] + n) for pair in sizes]) for n in (0, 1)]
    batches, usual = pack(*sides, Shape(40, 80, tokens), rng), torch.get_num_threads()
    with pytest.MonkeyPatch.context() as patch:
        if not kernels:
            patch.setattr(hardware, "fits_cpu_kernels", lambda *_: False)
        torch.set_num_threads(threads)
        try:
            packed = PackedModel(model, given, torch.device("cpu"))
            assert bool(packed._layers(packed._pieces(packed.flat)).kernels) == kernels
            loss = sum(packed.accumulate(batch, 0.01) for batch in batches)
            return loss, packed.gradient, packed.measure(packed.flat, batches)["loss"]
        finally:
            torch.set_num_threads(usual)


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.integers(1, 80), st.integers(1, 80)), min_size=1, max_size=12),
    st.sampled_from([("marian", 0, 0), ("bart", 0.2, 0), ("mbart", 0.3, 2.5)]),
)
def test_any_packed_batch_has_the_same_loss_and_gradients(vocabulary, sizes, kind):
    changes = dict(zip(("architecture", "dropout", "rdrop"), kind, strict=True))
    fused, plain = (results(vocabulary, sizes, kernels=kernels, **changes) for kernels in (True, False))
    torch.testing.assert_close(fused, plain, atol=1e-4, rtol=1e-3)


def test_bfloat16_only_rounds(vocabulary):
    sizes = [(80, 3), (1, 70), (30, 12), (17, 16), (16, 33)]
    options = {"architecture": "mbart", "rdrop": 1}
    loss, gradient, _ = results(vocabulary, sizes, kernels=True, precision="bfloat16", **options)
    exact_loss, exact, _ = results(vocabulary, sizes, kernels=False, **options)
    assert loss.item() == pytest.approx(exact_loss.item(), rel=0.01)
    assert (gradient - exact).norm() < 0.05 * exact.norm()


def test_several_cores_give_the_gradient_of_one(vocabulary):
    sizes = np.random.default_rng(0).integers(1, 60, (70, 2)).tolist()
    one, three = (results(vocabulary, sizes, kernels=True, threads=n, tokens=2160, dropout=0) for n in (1, 3))
    torch.testing.assert_close(three, one, atol=1e-4, rtol=1e-3)
