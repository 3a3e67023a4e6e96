"""Fine-tuning by recorded passes. A CPU runs the same passes, without recording them."""

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.utils._python_dispatch import TorchDispatchMode

import hfmt
from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.files import read_json
from hfmt.model import hardware, stock
from hfmt.model.layers import without_cudnn
from hfmt.model.pretrained import checkpoint
from hfmt.model.pretrained.codec import Codec
from hfmt.training.pretrained import memory, tuning
from hfmt.training.pretrained.examples import Examples, Text
from hfmt.training.pretrained.replayed import ReplayedPasses, can_be_replayed

TOKENS = 256


def mean_loss(outputs, labels, count):
    return cross_entropy(outputs.logits.flatten(0, 1), labels.flatten(), reduction="sum") / count


@pytest.fixture
def loaded(miniature, demo):
    codec, rows = Codec.load(miniature.folder), demo.related["tr"][:30]
    examples = Examples([Text("", Kind.REAL, Direction("tr", "en"), rows["source"], rows["target"])], codec, 128)
    examples.round_lengths()
    return checkpoint.load_for_training(miniature.folder, codec.config, dropout=0.0), examples


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_loss_and_gradients_are_the_stock_ones(loaded, device):
    model, examples = loaded
    passes = ReplayedPasses(model.to(device), mean_loss)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    # A shape runs plainly, is recorded, and is then only replayed.
    for rows in (rows for seed in range(3) for rows in examples.epoch(TOKENS, seed, 0)):
        with without_cudnn():
            found = passes.run(examples.filled(rows, TOKENS))
            loss = model(**{name: tensor.to(device) for name, tensor in examples.tensors(rows).items()}).loss
        gradients = torch.autograd.grad(loss, weights)
        torch.testing.assert_close(found, loss.detach(), atol=1e-3, rtol=1e-3)
        torch.testing.assert_close([weight.grad for weight in weights], list(gradients), atol=1e-3, rtol=1e-2)
        del loss


def test_no_pass_waits_for_the_host(loaded, monkeypatch):
    """A graph cannot record that. The meta device has no values to read, so reading one fails as it would there."""

    class NoCopies(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            result = operation(*arguments, **options or {})
            is_copy = operation in (torch.ops.aten._to_copy.default, torch.ops.aten.lift_fresh.default)
            assert not (is_copy and result.is_meta and (arguments[0].is_cpu or result is arguments[0]))
            return result

    model, examples = loaded
    assert can_be_replayed(model, torch.bfloat16)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    batch = {name: one.to("meta") for name, one in examples.filled(examples.once(TOKENS)[0], TOKENS).items()}
    passes = ReplayedPasses(model.to("meta"), mean_loss)
    with NoCopies():
        assert passes.run(batch).is_meta


def test_a_training_by_these_passes_gives_the_same_model(miniatures, pairs, quick, tmp_path, monkeypatch):
    def trained(folder):
        settings = quick | {"learning_rate": 0.01, "dropout": 0, "steps": 3}
        tuned = hfmt.train(pairs.train, init=miniatures("nllb").folder, settings=settings, out=folder, quiet=True)
        return stock.load_safely(tuned.folder).lm_head.weight

    plain, losses, run = trained(tmp_path / "plain"), [], ReplayedPasses.run
    monkeypatch.setattr(ReplayedPasses, "run", lambda *given: losses.append(run(*given)) or losses[-1])
    monkeypatch.setattr(tuning, "can_be_replayed", lambda *_: True)
    monkeypatch.setattr(memory, "has_room_to_replay", lambda *_: True)
    torch.testing.assert_close(trained(tmp_path / "replayed"), plain, atol=1e-3, rtol=0)
    assert len(losses) == 3


@pytest.mark.gpu
def test_a_card_learns_a_new_language_by_them(miniature, pairs, tmp_path):
    if hardware.precision("auto") != "bfloat16":
        pytest.skip("this card has no bfloat16")
    settings = {"steps": 150, "batch_tokens": 512, "learning_rate": 0.01}
    tuned = hfmt.train(pairs.train, pairs.dev, init=miniature.folder, settings=settings, out=tmp_path, quiet=True)
    (curve,) = map(read_json, tmp_path.glob("stages/train-*/curve.json"))
    assert curve[-1]["dev_loss"] < curve[0]["dev_loss"] - 1
    assert all(tuned.translate(pairs.dev[:4]["source"], "qaz", "en"))
