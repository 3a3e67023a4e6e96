"""Saves the gradient of a training's second update: one_update.py FOLDER ACCUMULATION"""

import sys
from pathlib import Path

import torch
from transformers import TrainerCallback

import hfmt
from hfmt.data.datafile import load_data
from hfmt.model import hardware, stock
from hfmt.settings import Settings
from hfmt.training.encoding import CorpusEncoder
from hfmt.training.examples import Pairs
from hfmt.training.packed_model import PackedModel
from hfmt.training.stream import Stream
from hfmt.training.trainer import PackedTrainer


def second_update(folder, accumulation):
    pairs = load_data("demo", with_mono=False).train
    vocabulary = hfmt.learn_vocabulary(pairs, 100)
    settings = Settings(width=16, layers=1, ffn=16, dropout=0, steps=2, batch_tokens=896, precision="float32")
    torch.manual_seed(0)
    packed = PackedModel(stock.build(vocabulary, settings), settings, hardware.device())
    seen = {"processes": hardware.processes().num_processes}

    class Watch(TrainerCallback):
        def on_pre_optimizer_step(self, *args, **kwargs):
            seen["gradient"] = packed.flat.grad.clone()

    corpora = [Pairs(part, vocabulary, settings) for part in CorpusEncoder(vocabulary).encode(pairs)]
    stream = Stream(corpora, settings.batch_tokens, seed=1)
    trainer = PackedTrainer(packed, stream, [], settings, folder, [Watch()], accumulation)
    trainer.fit()
    return seen | {"loss": trainer.state.log_history[0]["loss"]}


if __name__ == "__main__":
    result = second_update(Path(sys.argv[1]), int(sys.argv[2]))
    torch.save(result, Path(sys.argv[1], f"{hardware.processes().process_index}.pt"))
    hardware.finish()
