import numpy as np
import pytest
import torch
from torch.nn import functional

from hfmt.model import sequences, stock
from hfmt.model.layers import draw_noise
from hfmt.model.vocabulary import EOS, PAD
from hfmt.settings import Settings
from hfmt.training.loss import loss_and_gradient
from hfmt.training.optimizer import FlatOptimizer, rate_factor
from hfmt.training.packed_model import PackedModel
from hfmt.training.packing import Shape, pack

CPU = torch.device("cpu")
SMALL = {"width": 32, "layers": 2, "heads": 4, "ffn": 48, "dropout": 0, "max_length": 32, "precision": "float32"}


def random_pairs(vocabulary, count, longest):
    rng = np.random.default_rng(0)
    sides = [
        sequences.from_lists([rng.integers(9, len(vocabulary), size) for size in rng.integers(1, longest, count)])
        for _ in range(2)
    ]
    return sequences.wrap(sides[0], [6], EOS), sequences.wrap(sides[1], [EOS], EOS)


@pytest.mark.parametrize("architecture", ["marian", "bart", "mbart"])
def test_packed_loss_and_gradients_equal_the_stock_models(vocabulary, architecture):
    torch.manual_seed(0)
    settings = Settings(architecture=architecture, **SMALL)
    model = stock.build(vocabulary, settings)
    for weight in model.parameters():
        if weight.ndim == 1:
            weight.data += 0.1 * torch.randn_like(weight)
    source, target = random_pairs(vocabulary, 40, 24)
    batches = pack(source, target, Shape(16, 32, 256), np.random.default_rng(0))
    assert {batch.width for batch in batches} == {16, 32} or all(batch.width == 32 for batch in batches)
    tokens = sum(batch.target_tokens for batch in batches)
    packed = PackedModel(model, settings, CPU)
    packed_loss = sum(packed.accumulate(batch, 1 / tokens).item() for batch in batches)

    inputs, outputs = (torch.from_numpy(sequences.padded(side, PAD)) for side in (source, target))
    logits = model(input_ids=inputs, attention_mask=inputs != PAD, decoder_input_ids=outputs[:, :-1]).logits
    loss = functional.cross_entropy(logits.mT, outputs[:, 1:], ignore_index=PAD, label_smoothing=0.1)
    loss.backward()

    assert packed_loss == pytest.approx(loss.item(), rel=1e-5)
    compared = list(packed.unflatten(packed.flat.grad, model))
    assert len(compared) == sum(weight.requires_grad for weight in model.parameters())
    for weight, gradient in compared:
        torch.testing.assert_close(gradient, weight.grad, atol=2e-6, rtol=1e-3)


def test_the_written_out_rdrop_gradient_is_autograds():
    torch.manual_seed(0)
    logits = torch.randn(2, 7, 11, requires_grad=True)
    labels, weights = torch.randint(11, (7,)), torch.rand(7)
    one, other = logits.log_softmax(-1)
    entropy = sum(functional.cross_entropy(side, labels, label_smoothing=0.1, reduction="none") for side in logits) / 2
    divergences = [
        functional.kl_div(a, b, log_target=True, reduction="none").sum(-1) for a, b in ((one, other), (other, one))
    ]
    expected = ((entropy + 2.5 / 2 * sum(divergences) / 2) * weights).sum()
    loss, gradient = loss_and_gradient(logits.detach(), labels, weights, 0.1, 2.5)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(gradient, torch.autograd.grad(expected, logits)[0])


def test_dropout_drops_at_its_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    random_bytes, threshold, scale = draw_noise(0.3, torch.empty(1001, 203))
    kept = (random_bytes >= threshold).float()
    assert kept.mean().item() == pytest.approx(0.7, abs=0.005)
    assert (kept * scale).mean().item() == pytest.approx(1, abs=0.005)
    assert kept.flatten()[7::8].mean().item() == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("name", ["adam", "muon"])
def test_the_flat_optimizer_updates_as_torchs_own(vocabulary, name):
    torch.manual_seed(0)
    settings = Settings(optimizer=name, learning_rate=0.01, weight_decay=0.1, steps=3, **SMALL)
    model = stock.build(vocabulary, settings)
    packed = PackedModel(model, settings, CPU)
    ours, before = FlatOptimizer(packed, settings), packed.flat.detach().clone()
    weights = [weight for weight, _ in packed.unflatten(before, model)]
    matrices = [w for w in weights if name == "muon" and w.ndim == 2 and w is not model.model.shared.weight]
    rest = [weight for weight in weights if not any(weight is matrix for matrix in matrices)]
    theirs = [torch.optim.AdamW(rest, 0.01, (0.9, 0.98), weight_decay=0 if matrices else 0.1)]
    if matrices:
        theirs.append(torch.optim.Muon(matrices, 0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"))
    for _ in range(3):
        packed.gradient.normal_()
        for weight, gradient in packed.unflatten(packed.gradient, model):
            weight.grad = gradient.clone()
        for optimizer in (ours, *theirs):
            optimizer.step()
    expected = torch.cat([weight.detach().flatten() for weight in weights])
    # torch's Muon orthogonalises in bfloat16.
    assert (packed.flat - expected).norm() < (0.02 if matrices else 1e-4) * (expected - before).norm()


def test_the_papers_schedule_starts_above_zero_and_peaks_at_the_end_of_warmup():
    factors = [rate_factor(Settings(), step, 20000) for step in (0, 3999, 15999)]
    assert factors == pytest.approx([1 / 4000, 1, 0.5])
