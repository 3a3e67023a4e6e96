"""A GPU's batch is split by an estimate of its memory. Tensors on the meta device count the real need."""

import weakref
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import M2M100Config, M2M100ForConditionalGeneration

from hfmt.model import stock
from hfmt.model.vocabulary import Vocabulary
from hfmt.presets import resolve, size_for
from hfmt.settings import Settings
from hfmt.training import loss, packed_model, packing, trainer
from hfmt.training.optimizer import FlatOptimizer
from hfmt.training.pretrained import memory as tuning_memory

# What a 16 GB card has free once its driver and libraries are loaded.
FREE = 14 * 2**30


class PeakMemory(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.alive, self.peak = weakref.WeakKeyDictionary(), 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        storages = [leaf.untyped_storage() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
        self.alive.update({storage: storage.nbytes() for storage in storages})
        self.peak = max(self.peak, self.now)
        return result

    @property
    def now(self):
        return sum(self.alive.values())


@pytest.mark.parametrize(
    ("preset", "pairs"), [("paper", 200_000), *(("tuned", pairs) for pairs in (6000, 200_000, 10**6, 10**7))]
)
def test_a_step_in_float32_fits_a_16_gb_card(preset, pairs, monkeypatch):
    settings = resolve(
        preset, {"precision": "float32"}, size_for(pairs), rows=2 * pairs, own_rows=6000, tokens=50 * pairs
    )
    pieces = settings.vocab_size * (3 if preset == "paper" else 1)
    with torch.device("meta"):
        model = stock.build(Vocabulary({"xx": [chr(0x20000 + index) for index in range(pieces)]}), settings)
    shape = packing.Shape(128, 256, settings.batch_tokens)
    monkeypatch.setattr(packed_model, "in_slices", loss.loss_and_gradient)
    # It works in place, and has no meta kernel.
    monkeypatch.setattr("hfmt.training.optimizer.adamw", lambda **_: None)
    with PeakMemory() as memory:
        packed = packed_model.PackedModel(model, settings, torch.device("meta"))
        monkeypatch.setattr("hfmt.model.hardware.free_gpu_memory", lambda: FREE - memory.now)
        on_gpu = SimpleNamespace(**vars(packed) | {"device": torch.device("cuda"), "flat": packed.flat})
        passes = trainer._accumulation(on_gpu, settings, shape, processes=1)
        optimizer = FlatOptimizer(packed, settings)
        packed.accumulate(packing.Batch(packing.blank(shape.tokens // passes), shape.wide), 1)
        a_pass, memory.peak = memory.peak - memory.now, 0
        optimizer.step()
    # A recorded pass keeps its memory while the first batch of another width runs unrecorded.
    assert memory.peak + 2 * a_pass < 0.9 * FREE


def nllb(layers, ffn, width=1024):
    shape = {"layers": layers, "ffn_dim": ffn, "attention_heads": 16, "layerdrop": 0.0}
    sizes = {f"{stack}_{name}": value for stack in ("encoder", "decoder") for name, value in shape.items()}
    with torch.device("meta"):
        return M2M100ForConditionalGeneration(M2M100Config(vocab_size=256_206, d_model=width, **sizes))


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setattr("hfmt.model.hardware.uses_gpu", lambda: True)
    monkeypatch.setattr("hfmt.model.hardware.processes", lambda: SimpleNamespace(num_processes=1))
    monkeypatch.setattr("hfmt.model.hardware.free_gpu_memory", lambda: FREE)


@pytest.mark.parametrize(("shape", "lora"), [((12, 4096), False), ((24, 8192), True), ((24, 8192, 2048), True)])
def test_each_nllb_fits_a_16_gb_card_and_the_600m_without_lora(card, shape, lora):
    settings = Settings(batch_tokens=2048)
    assert tuning_memory.choose(nllb(*shape), 30_000, 256, torch.float16, settings, lora=None)[0] == lora


@pytest.mark.parametrize("longest", [32, 256])
def test_a_fine_tuning_needs_no_more_than_its_estimate(card, longest):
    model, ids = nllb(3, 4096), torch.zeros(2048 // longest, longest, dtype=torch.long, device="meta")
    estimate = tuning_memory.need(model, 30_000, longest, torch.float32, lora=False)
    model.resize_token_embeddings(30_000, mean_resizing=False)
    # The library reads a mask's values, which the meta device lacks, unless it is given whole.
    masks = dict.fromkeys(
        ["attention_mask", "decoder_attention_mask"], torch.zeros(len(ids), 1, longest, longest).to("meta")
    )
    with PeakMemory() as memory:
        for _ in range(2):
            logits = model(input_ids=ids, decoder_input_ids=ids, use_cache=False, **masks).logits
            torch.nn.functional.cross_entropy(logits.flatten(0, 1), ids.flatten(), label_smoothing=0.1).backward()
            del logits
    weights_and_moments = 3 * sum(weight.nbytes for weight in model.parameters())
    assert 0.5 < (weights_and_moments + memory.peak) / (estimate.fixed + ids.numel() * estimate.a_token) < 1
