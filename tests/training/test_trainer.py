import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import hfmt
from hfmt.files import read_json
from hfmt.model import stock
from hfmt.settings import Settings
from hfmt.training.fit import fit
from hfmt.training.packed_model import PackedModel
from hfmt.training.packing import Shape
from hfmt.training.stream import once
from hfmt.training.trainer import _accumulation

SCRIPT = Path(__file__).with_name("one_update.py")
second_update = runpy.run_path(str(SCRIPT))["second_update"]


def test_accumulation_gives_the_gradient_of_one_large_batch(tmp_path):
    whole, accumulated = second_update(tmp_path, 1), second_update(tmp_path, 4)
    assert whole["gradient"].norm() > 0.1
    torch.testing.assert_close(accumulated["gradient"], whole["gradient"], atol=1e-6, rtol=1e-4)
    assert accumulated["loss"] == pytest.approx(whole["loss"], rel=1e-4)


def test_two_processes_give_the_gradient_of_one_large_batch(tmp_path, two_processes):
    whole = second_update(tmp_path, 1)
    two_processes(SCRIPT, tmp_path, 2)
    for rank in (0, 1):
        shared = torch.load(tmp_path / f"{rank}.pt")
        assert shared["processes"] == 2
        torch.testing.assert_close(shared["gradient"], whole["gradient"], atol=1e-6, rtol=1e-4)
        assert shared["loss"] == pytest.approx(whole["loss"], rel=1e-4)


@pytest.fixture
def training(examples, demo, vocabulary, tiny):
    def run(folder, progress=lambda *_: None, start=None, **changes):
        noisy = {
            "optimizer": "muon",
            "learning_rate": 0.01,
            "warmup": 5,
            "bpe_dropout": 0.1,
            "rdrop": 1,
            "average": True,
        }
        settings = Settings(**tiny | noisy | {"steps": 90, "evaluations": 6, "checkpoint_seconds": 0} | changes)
        corpora = examples(demo.train.select(range(changes.get("warmup", 1000))), settings)
        dev = examples(demo.dev, settings.without_noise())
        fit(
            corpora, dev, vocabulary, settings, folder, seed=1, curves=folder / "curves", start=start, progress=progress
        )
        return load_file(folder / "model/model.safetensors")

    return run


def stop_at(last):
    def progress(step, *_):
        if step == last:
            raise KeyboardInterrupt

    return progress


def test_an_interrupted_training_ends_with_the_same_weights(training, tmp_path):
    expected = training(tmp_path / "alone")
    for step in (25, 77):
        with pytest.raises(KeyboardInterrupt):
            training(tmp_path / "broken", stop_at(step))
    # A later checkpoint whose save was cut short must be passed over.
    (tmp_path / "broken/checkpoints/checkpoint-80").mkdir()
    (tmp_path / "broken/checkpoints/checkpoint-80/trainer_state.json").write_text("{")
    steps = []
    resumed = training(tmp_path / "broken", lambda step, *_: steps.append(step))
    assert steps[0] == 71
    torch.testing.assert_close(resumed, expected, atol=0, rtol=0)
    assert [point["dev_loss"] for point in read_json(tmp_path / "broken/curve.json")] == [
        point["dev_loss"] for point in read_json(tmp_path / "alone/curve.json")
    ]


@pytest.mark.parametrize("name", ["model.safetensors", "optimizer.pt", "position.json"])
def test_a_damaged_checkpoint_is_passed_over(training, tmp_path, name):
    with pytest.raises(KeyboardInterrupt):
        training(tmp_path, stop_at(4), steps=6)
    (damaged,) = tmp_path.glob(f"checkpoints/*/{name}")
    damaged.write_bytes(damaged.read_bytes()[:20])
    steps = []
    training(tmp_path, lambda step, *_: steps.append(step), steps=6)
    assert steps == [1, 2, 3, 4, 5, 6]


def test_the_saved_model_is_the_best_on_dev_not_the_last(training, tmp_path, demo, examples):
    training(tmp_path, warmup=4, learning_rate=0.1, dropout=0, average=False, label_smoothing=0)
    losses = [point["dev_loss"] for point in read_json(tmp_path / "curve.json")]
    assert min(losses) < losses[-1] - 0.1
    packed = PackedModel(stock.load(tmp_path / "model")[0], Settings(label_smoothing=0), torch.device("cpu"))
    dev = once(examples(demo.dev, Settings()), 1024)
    assert packed.measure(packed.flat, dev)["loss"] == pytest.approx(min(losses), rel=1e-4)
    curves = EventAccumulator(str(tmp_path / "curves")).Reload()
    assert [event.value for event in curves.Scalars("eval/loss")] == pytest.approx(losses)


@pytest.mark.parametrize(("last", "wins"), [(0.495, True), (0.4, False)])
def test_the_last_weights_win_unless_earlier_ones_lead_by_more_than_noise(training, tmp_path, monkeypatch, last, wins):
    def weights(name, accuracies):
        scores = iter(accuracies)
        monkeypatch.setattr(PackedModel, "measure", lambda *_: {"loss": 1.0, "accuracy": next(scores)})
        settings = {"steps": 4, "evaluations": 2, "average": False, "best_by": "accuracy", "schedule": "linear"}
        return training(tmp_path / name, **settings)["model.shared.weight"]

    assert weights("close", [0.5, last]).equal(weights("rising", [0.1, 0.9])) == wins


def test_a_loss_that_is_not_finite_stops_training_and_keeps_the_last_good_checkpoint(training, tmp_path, monkeypatch):
    accumulate, calls = PackedModel.accumulate, iter(range(1000))

    def poisoned(self, batch, weight):
        return accumulate(self, batch, weight if next(calls) < 25 else float("nan"))

    monkeypatch.setattr(PackedModel, "accumulate", poisoned)
    with pytest.raises(hfmt.HfmtError, match="not finite at step 30"):
        training(tmp_path)
    (kept,) = (tmp_path / "checkpoints").iterdir()
    assert kept.name == "checkpoint-20"
    assert load_file(kept / "model.safetensors")["flat"].isfinite().all()


def test_marians_positions_stay_frozen_when_training_goes_on_from_a_saved_model(training, tmp_path):
    first = training(tmp_path / "first", steps=5)
    second = training(tmp_path / "second", start=tmp_path / "first/model", steps=15)
    name = "model.decoder.embed_positions.weight"
    assert torch.equal(first[name], second[name])
    assert not torch.equal(first["model.shared.weight"], second["model.shared.weight"])


@pytest.mark.parametrize(
    ("gigabytes", "dtype", "passes"), [(78, torch.bfloat16, 1), (15, torch.float32, 4), (5, torch.float32, 16)]
)
def test_a_batch_is_split_to_fit_the_gpus_memory(monkeypatch, gigabytes, dtype, passes):
    monkeypatch.setattr("hfmt.model.hardware.free_gpu_memory", lambda: gigabytes * 10**9)
    papers_model = SimpleNamespace(
        device=torch.device("cuda"),
        dtype=dtype,
        passes=1,
        flat=SimpleNamespace(nbytes=4 * 42 * 10**6),
        stock_config=SimpleNamespace(vocab_size=20736),
    )
    assert _accumulation(papers_model, Settings(), Shape(128, 256, 16384), processes=1) == passes
