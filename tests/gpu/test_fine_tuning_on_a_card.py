"""Fine-tuning at NLLB-600M's shape, as a 16 GB card without bfloat16 would. Run with `pytest -m gpu`."""

import gc

import pytest
import torch
import transformers

import hfmt
from hfmt.files import read_json
from hfmt.model import hardware
from hfmt.training.pretrained import memory

pytestmark = pytest.mark.gpu

CARD_BYTES = 14 * 2**30


@pytest.fixture(scope="module")
def nllb(demo, tmp_path_factory):
    """Random weights, and a tokenizer of single characters that is filled up to NLLB's size."""
    folder, letters = tmp_path_factory.mktemp("nllb"), sorted(set("".join(demo.train[:]["target"])) - {" "})
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *letters, *(f"piece{index}" for index in range(255_000))]
    transformers.NllbTokenizer({piece: index for index, piece in enumerate(pieces)}, []).save_pretrained(folder)
    shape = {"layers": 12, "ffn_dim": 4096, "attention_heads": 16}
    sizes = {f"{stack}_{name}": value for stack in ("encoder", "decoder") for name, value in shape.items()}
    config = transformers.M2M100Config(vocab_size=256_206, d_model=1024, **sizes)
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("free", "lora"), [(CARD_BYTES, False), (CARD_BYTES // 3, True)])
def test_it_learns_in_float16_within_the_memory(nllb, demo, tmp_path, monkeypatch, free, lora):
    monkeypatch.setattr(hardware, "_has_bfloat16", lambda: False)
    monkeypatch.setattr(hardware, "free_gpu_memory", lambda: free)
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    tuned = hfmt.train(demo.train, demo.dev, init=nllb, settings={"steps": 30}, out=tmp_path, quiet=True)
    assert torch.cuda.max_memory_allocated() - held < free
    assert tuned.info.settings.get("lora_rank") == (memory.LORA_RANK if lora else None)
    (curve,) = map(read_json, tmp_path.glob("stages/train-*/curve.json"))
    assert curve[-1]["dev_loss"] < curve[0]["dev_loss"] - 1
    assert len(tuned.translate(demo.test[:4]["source"], "az", "en")) == 4
