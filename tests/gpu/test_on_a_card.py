"""The real kernels, CUDA graphs and search against stock transformers in float32. Run with `pytest -m gpu`."""

import copy

import numpy as np
import pytest
import torch
from torch.nn import functional
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import hfmt
from hfmt.decoding import ctranslate
from hfmt.model import hardware, layers, sequences, stock
from hfmt.model.vocabulary import EOS, PAD
from hfmt.settings import Settings
from hfmt.training.packed_model import PackedModel
from hfmt.training.packing import Shape, pack

pytestmark = pytest.mark.gpu

# The error allowed, as a share of a tensor's norm.
TOLERANCE = {"float32": 2e-3, "bfloat16": 0.08}
SEARCH = {"max_length": 40, "return_dict_in_generate": True, "output_scores": True}


@pytest.fixture
def device():
    return hardware.device()


def require_kernels(head_width):
    """An old card skips. On a newer one, a fallback to plain torch would pass the test without running a kernel."""
    if hardware.precision("auto") != "bfloat16":
        pytest.skip("this card has no bfloat16")
    assert hardware.kernel_obstacle(head_width, hardware.device(), torch.bfloat16) is None


def assert_near(found, expected, tolerance, floor=0.0):
    found, expected = found.float().cpu(), expected.float().cpu()
    assert (found - expected).norm() <= tolerance * (expected.norm() + floor)


def untrained(vocabulary, head_width, **options):
    settings = Settings(width=2 * head_width, heads=2, layers=2, ffn=96, max_length=128, **options)
    torch.manual_seed(0)
    model = stock.build(vocabulary, settings)
    for weight in model.parameters():
        if weight.ndim == 1:
            weight.data += 0.1 * torch.randn_like(weight)
    return model, settings


def random_pairs(vocabulary):
    """Sources, targets, and their batches. Some sentences span several of a kernel's tiles."""
    rng = np.random.default_rng(0)
    source, target = (
        sequences.from_lists([rng.integers(9, len(vocabulary), size) for size in rng.integers(1, 100, 60)])
        for _ in range(2)
    )
    source, target = sequences.wrap(source, [6], EOS), sequences.wrap(target, [EOS], EOS)
    return source, target, pack(source, target, Shape(64, 128, 512), rng)


@pytest.mark.parametrize(
    ("architecture", "head_width", "precision"),
    [
        *(("marian", width, "bfloat16") for width in hardware.KERNEL_HEAD_WIDTHS),
        ("bart", 64, "bfloat16"),
        ("mbart", 64, "bfloat16"),
        ("marian", 24, "float32"),
    ],
)
def test_replayed_steps_have_the_stock_loss_and_gradients(vocabulary, device, architecture, head_width, precision):
    if precision == "bfloat16":
        require_kernels(head_width)
    model, settings = untrained(vocabulary, head_width, architecture=architecture, precision=precision, dropout=0)
    source, target, batches = random_pairs(vocabulary)
    inputs, outputs = (torch.from_numpy(sequences.padded(side, PAD)).long() for side in (source, target))
    logits = model(input_ids=inputs, attention_mask=inputs != PAD, decoder_input_ids=outputs[:, :-1]).logits
    loss = functional.cross_entropy(logits.mT, outputs[:, 1:], ignore_index=PAD, label_smoothing=0.1)
    loss.backward()

    packed, tokens = PackedModel(model, settings, device), sum(batch.target_tokens for batch in batches)
    # The first round compiles and records. The second only replays.
    for _ in range(2):
        packed.gradient.zero_()
        packed_loss = sum(packed.accumulate(batch, 1 / tokens).item() for batch in batches)
        assert packed_loss == pytest.approx(loss.item(), rel=TOLERANCE[precision] / 10)
        # Some gradients, such as the keys' bias, are zero but for rounding.
        floor = 0.05 * packed.gradient.norm().item()
        for weight, gradient in packed.unflatten(packed.gradient, model):
            assert_near(gradient, weight.grad, TOLERANCE[precision], floor)
    assert all(replay.is_recorded for replay in packed._replays.values())


def test_dropout_follows_the_seed_in_kernels_and_graphs(vocabulary, device, monkeypatch):
    require_kernels(64)
    model, settings = untrained(vocabulary, 64, dropout=0.3, rdrop=2.5, precision="bfloat16")
    batch = random_pairs(vocabulary)[2][0]

    def gradient(packed, seed):
        torch.manual_seed(seed)
        packed.gradient.zero_()
        packed.accumulate(batch, 1 / batch.target_tokens)
        return packed.gradient.clone()

    fused = PackedModel(model, settings, device)
    first, _, other, replayed = (gradient(fused, seed) for seed in (1, 1, 2, 1))
    assert_near(replayed, first, TOLERANCE["bfloat16"])
    assert (other - first).norm() > 2 * TOLERANCE["bfloat16"] * first.norm()
    monkeypatch.setattr(layers, "has_kernels", lambda *_: False)
    assert_near(first, gradient(PackedModel(model, settings, device), 1), 2 * TOLERANCE["bfloat16"])


@pytest.mark.parametrize("head_width", hardware.KERNEL_HEAD_WIDTHS)
@pytest.mark.parametrize("beams", [5, 12])
def test_the_beams_attention_equals_torchs(device, head_width, beams):
    require_kernels(head_width)
    from hfmt.kernels.gpu import beam_attention

    torch.manual_seed(0)
    query, key, value = (torch.randn(3, 2, length, head_width).bfloat16() for length in (beams, 45, 45))
    allowed = torch.rand(3, 1, beams, 45) < 0.3
    allowed[..., -1] = True
    operands = query, key, value, layers.attention_bias(allowed, torch.bfloat16)
    found = beam_attention.attend(*(operand.to(device) for operand in operands))
    assert_near(found, layers.attend(*(operand.float() for operand in operands)), TOLERANCE["bfloat16"] / 4)


@pytest.fixture
def loaded(half_trained, demo, device):
    inputs = AutoTokenizer.from_pretrained(half_trained.folder)(
        demo.dev[:40]["source"], return_tensors="pt", padding=True
    )
    return AutoModelForSeq2SeqLM.from_pretrained(half_trained.folder).to(device), inputs.to(device)


def texts(output):
    return [[token for token in row if token != PAD] for row in output.sequences.tolist()]


def test_the_search_in_float32_equals_stock_generate(loaded):
    model, inputs = loaded
    expected = model.generate(**inputs, **SEARCH)
    found = model.generate(**inputs, **SEARCH, custom_generate=hfmt.beam_search)
    assert texts(found) == texts(expected)
    torch.testing.assert_close(found.sequences_scores, expected.sequences_scores, atol=1e-3, rtol=1e-3)


def test_the_search_on_the_kernels_finds_as_good_translations(loaded):
    """Rounding may turn a near tie, so the stock model scores what was found, and that must be no worse."""
    model, inputs = loaded
    require_kernels(model.config.d_model // model.config.decoder_attention_heads)
    expected = model.generate(**inputs, **SEARCH)
    with layers.without_cudnn():
        found = copy.deepcopy(model).bfloat16().generate(**inputs, **SEARCH, custom_generate=hfmt.beam_search)
    labels = found.sequences[:, 1:]
    with torch.no_grad():
        logits = model(**inputs, decoder_input_ids=found.sequences[:, :-1]).logits
    losses = functional.cross_entropy(logits.mT, labels, ignore_index=PAD, reduction="none")
    # The end that max_length forces is free.
    paid = losses[:, : SEARCH["max_length"] - 2].sum(1)
    scores = -paid / (labels != PAD).sum(1) ** model.generation_config.length_penalty
    torch.testing.assert_close(found.sequences_scores, scores, atol=0.03, rtol=0)
    assert scores.mean() > expected.sequences_scores.mean() - 0.03


def test_ctranslate2_gives_the_torch_engines_text(half_trained, demo):
    try:
        ctranslate.library()
    except hfmt.HfmtError as refusal:
        pytest.skip(str(refusal))
    plain, fast = (
        hfmt.Translator(half_trained.folder, precision="float32", engine=engine).translate(demo.dev[:12]["source"])
        for engine in ("torch", "ctranslate2")
    )
    assert hfmt.score(fast, plain, lang="en")["chrf"] > 90


def test_a_recipe_with_back_translation_learns(tmp_path):
    rows = hfmt.run("bt_train", settings={"steps": 300, "width": 64, "heads": 4}, out=tmp_path, quiet=True)
    assert {row["direction"] for row in rows} == {"az-en", "en-az"}
    assert all(torch.cuda.get_device_name() in row["hardware"] for row in rows)
    assert min(row["chrf"] for row in rows) > 30
