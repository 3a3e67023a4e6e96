"""Fine-tuning speed at NLLB-600M's shape, beside a stock Seq2SeqTrainer whose batches are grouped by length.

    python benchmarks/fine_tuning_speed.py DATA.toml

The weights are random, which changes no step's time. The tokenizer is XLM-R's, whose pieces are mBART-50's, unless
--tokenizer names another. Both sides take the same text, precision and real tokens a step, and train every weight that
the text uses.
"""

import argparse
import gc
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from datasets import Dataset
from transformers import DataCollatorForSeq2Seq, Seq2SeqTrainer, Seq2SeqTrainingArguments, TrainerCallback

from hfmt.data.datafile import load_data
from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.model import hardware
from hfmt.model.pretrained.codec import Codec
from hfmt.model.pretrained.families import Nllb
from hfmt.training.length import Length
from hfmt.training.pretrained import memory
from hfmt.training.pretrained.examples import IGNORED, Examples, Text
from hfmt.training.pretrained.settings import settings_for
from hfmt.training.pretrained.trainer import FineTuner
from hfmt.training.pretrained.tuning import Tuning

NLLB_600M = {"vocab_size": 256_206, "d_model": 1024, "max_position_embeddings": 1024} | {
    f"{stack}_{name}": value
    for stack in ("encoder", "decoder")
    for name, value in {"layers": 12, "ffn_dim": 4096, "attention_heads": 16, "layerdrop": 0.0}.items()
}
# A GPU needs most of an epoch to meet every shape of batch.
WARM_UP_STEPS, STEPS = (150, 150) if hardware.uses_gpu() else (2, 12)


class Meter(TrainerCallback):
    """Real target tokens a second, after the first steps."""

    def __init__(self) -> None:
        self.tokens, self.marks = 0, []

    def watch(self, trainer: Seq2SeqTrainer) -> None:
        step = trainer.training_step

        def counted(model: torch.nn.Module, inputs: dict, *others: object) -> torch.Tensor:
            self.tokens += int((inputs["labels"] != IGNORED).sum())
            return step(model, inputs, *others)

        trainer.training_step = counted
        trainer.add_callback(self)

    def on_step_end(self, *_: object, **__: object) -> None:
        hardware.wait_for_device()
        self.marks.append((time.monotonic(), self.tokens))

    @property
    def rate(self) -> float:
        seconds, tokens = np.subtract(self.marks[-1], self.marks[WARM_UP_STEPS - 1])
        return tokens / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--batch-tokens", type=int, help="fewer than usual, if the stock Trainer runs out of memory")
    parser.add_argument("--tokenizer", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--float16", action="store_true", help="as on a GPU without bfloat16")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    # It plans anew for every shape, which would slow the stock Trainer most.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if options.float16:
        hardware._has_bfloat16 = lambda: False

    data, config = load_data(options.data), transformers.M2M100Config(**NLLB_600M)
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.tokenizer)
    # Any piece will do for a tag.
    codec = Codec(Nllb(tokenizer, config), dict.fromkeys(data.pair, tokenizer.bos_token))
    sides, way = (data.train[:]["source"], data.train[:]["target"]), Direction(*data.pair)
    texts = [Text("pair", Kind.REAL, way, *sides), Text("pair", Kind.REAL, way.reversed(), *sides[::-1])]
    steps = {"steps": WARM_UP_STEPS + options.steps}
    size = {"batch_tokens": options.batch_tokens} if options.batch_tokens else {}
    settings = settings_for(codec.family, steps | size, tokens=1, dev_tokens=1, length=1, upsample=1)
    examples, no_dev = (Examples(group, codec, settings.max_length) for group in (texts, []))
    if hardware.uses_gpu():
        examples.round_lengths()
    rows = Dataset.from_dict({"input_ids": examples.sources.to_pylist(), "labels": examples.labels.to_pylist()})
    sentences = round(len(examples) / len(examples.once(settings.batch_tokens)))
    dtype = memory.compute_dtype(codec.family, settings.precision)

    def ours(model: transformers.PreTrainedModel, folder: Path) -> Seq2SeqTrainer:
        tuning = Tuning(model, codec, examples, no_dev, settings, folder)
        tuning.trim()
        given = {"seed": 1, "dtype": dtype, "length": Length(settings.steps), "passes": tuning.passes}
        return FineTuner(model, examples, no_dev, settings, folder, replayed=tuning.is_replayed, **given)

    def stock(model: transformers.PreTrainedModel, folder: Path) -> Seq2SeqTrainer:
        arguments = Seq2SeqTrainingArguments(
            str(folder),
            max_steps=settings.steps,
            per_device_train_batch_size=sentences,
            train_sampling_strategy="group_by_length",
            bf16=dtype == torch.bfloat16,
            fp16=dtype == torch.float16,
            use_cpu=not hardware.uses_gpu(),
            save_strategy="no",
            disable_tqdm=True,
            report_to=[],
        )
        # Past the sampler's first, longest batches, which are not typical: every batch in a random place instead.
        trainer = Seq2SeqTrainer(model, arguments, DataCollatorForSeq2Seq(tokenizer), rows)
        order = np.array(list(trainer._get_train_sampler()))[: len(rows) // sentences * sentences]
        shuffled = np.random.default_rng(1).permutation(order.reshape(-1, sentences)).ravel().tolist()
        trainer._get_train_sampler = lambda *_: shuffled
        trainer.remove_callback(transformers.PrinterCallback)
        return trainer

    print(f"{hardware.describe()}, {dtype}, {settings.batch_tokens} tokens or {sentences} sentences a step")
    rates = {}
    for name, make in (("hfmt", ours), ("stock", stock)):
        with tempfile.TemporaryDirectory() as folder:
            trainer, meter = make(transformers.M2M100ForConditionalGeneration(config), Path(folder)), Meter()
            meter.watch(trainer)
            trainer.train()
        rates[name], pieces = meter.rate, trainer.model.config.vocab_size
        peak = f", at most {torch.cuda.max_memory_allocated() / 1e9:.1f} GB" if hardware.uses_gpu() else ""
        print(f"{name}: {meter.rate:,.0f} target tokens a second, with {pieces:,} pieces{peak}", flush=True)
        config.vocab_size = NLLB_600M["vocab_size"]
        del trainer
        gc.collect()
    print(f"{rates['hfmt'] / rates['stock']:.2f} times as fast")


if __name__ == "__main__":
    main()
