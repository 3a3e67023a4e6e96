"""What hfmt is measured against, each at its best settings."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    PrinterCallback,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TrainerCallback,
)

from hfmt.data.direction import Direction
from hfmt.decoding.ctranslate import export
from hfmt.model import hardware
from hfmt.model.folder import LENGTH_SLACK, ModelInfo

ON_GPU = hardware.uses_gpu()
Translate = Callable[[Sequence[str]], list[str]]


def token_batches(lengths: np.ndarray, tokens: int, ties: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Sentences of like length, up to `tokens` with their padding, the longest first."""
    order = np.lexsort((lengths if ties is None else ties, lengths))[::-1]
    while len(order):
        count = max(1, tokens // lengths[order[0]])
        yield order[:count]
        order = order[count:]


def stock_training(model: Any, tokenizer: Any, rows: Dataset, tokens: int | None, warm: int, steps: int) -> float:
    """Real target tokens a second. Without `tokens`, the library's default: random padded batches of 8."""
    torch.backends.cuda.enable_cudnn_sdp(False)
    rng = np.random.default_rng(0)
    sources, targets = (np.array([len(ids) for ids in rows[:][name]]) for name in ("input_ids", "labels"))
    if tokens:
        pool = list(token_batches(np.maximum(sources, targets), tokens, targets))
        # Evenly over the lengths, so that a short measurement sees the corpus's own mix of them.
        batches = [pool[index] for index in rng.permutation(np.linspace(0, len(pool) - 1, steps, dtype=int))]
    else:
        batches = list(rng.integers(len(rows), size=(steps, 8)))
    # Collated beforehand, so that the peer is never waiting for its data.
    collate = DataCollatorForSeq2Seq(tokenizer, model)
    ready = [dict(collate(rows.select(batch).to_list())) for batch in batches[:warm] + batches]
    times = []

    class Clock(TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if state.global_step in (warm, warm + steps):
                if ON_GPU:
                    torch.cuda.synchronize()
                times.append(time.perf_counter())

    class InOrder(Seq2SeqTrainer):
        def get_train_dataloader(self) -> Any:
            return self.accelerator.prepare(torch.utils.data.DataLoader(ready, batch_size=None, pin_memory=ON_GPU))

    with tempfile.TemporaryDirectory() as folder:
        arguments = Seq2SeqTrainingArguments(
            folder,
            max_steps=warm + steps,
            bf16=ON_GPU,
            use_cpu=not ON_GPU,
            label_smoothing_factor=0.1,
            logging_nan_inf_filter=False,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        trainer = InOrder(model, arguments, train_dataset=rows, callbacks=[Clock()])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return sum(int(targets[batch].sum()) for batch in batches) / (times[1] - times[0])


def stock_generate(folder: Path, direction: Direction, tokens: int) -> Translate:
    torch.backends.cuda.enable_cudnn_sdp(False)
    model = AutoModelForSeq2SeqLM.from_pretrained(folder)
    model = model.to("cuda", torch.bfloat16) if ON_GPU else model
    penalty = ModelInfo.load(folder).length_penalty(*direction)

    def search(tokenizer: Any, batches: list[tuple[list[list[int]], int]]) -> Iterator[list[int]]:
        for ids, limit in batches:
            inputs = tokenizer.pad({"input_ids": ids}, return_tensors="pt").to(model.device)
            yield from model.generate(**inputs, max_length=limit + 1, length_penalty=penalty).tolist()

    return _text_to_text(folder, direction, tokens, search)


def ctranslate2(folder: Path, direction: Direction, tokens: int, compute_type: str, workers: int) -> Translate:
    import ctranslate2

    penalty = ModelInfo.load(folder).length_penalty(*direction)
    with tempfile.TemporaryDirectory() as converted:
        export(folder, Path(converted))
        device = "cuda" if ON_GPU else "cpu"
        engine = ctranslate2.Translator(
            converted, device, compute_type=compute_type, inter_threads=workers, intra_threads=1
        )

    def search(tokenizer: Any, batches: list[tuple[list[list[int]], int]]) -> Iterator[list[int]]:
        index = tokenizer.get_vocab()
        pieces = sorted(index, key=index.get)
        jobs = [
            engine.translate_batch(
                [[pieces[token] for token in line] for line in ids],
                beam_size=5,
                length_penalty=penalty,
                max_decoding_length=limit - 1,
                asynchronous=True,
            )
            for ids, limit in batches
        ]
        return ([index[piece] for piece in line.result().hypotheses[0]] for job in jobs for line in job)

    return _text_to_text(folder, direction, tokens, search)


def _text_to_text(
    folder: Path, direction: Direction, tokens: int, search: Callable[..., Iterator[list[int]]]
) -> Translate:
    """Sorted batches, each with the length limit that hfmt gives its longest sentence."""
    tokenizer, info = AutoTokenizer.from_pretrained(folder, subfolder="-".join(direction)), ModelInfo.load(folder)
    longest = info.settings["max_length"]

    def translate(lines: Sequence[str]) -> list[str]:
        ids = tokenizer(list(lines), truncation=True, max_length=longest, return_attention_mask=False)["input_ids"]
        batches = list(token_batches(np.array(list(map(len, ids))), tokens))
        limits = (min(int(info.length_ratio * len(ids[batch[0]])) + LENGTH_SLACK, 2 * longest - 1) for batch in batches)
        found = search(
            tokenizer, [([ids[row] for row in batch], limit) for batch, limit in zip(batches, limits, strict=True)]
        )
        texts = tokenizer.backend_tokenizer.decode_batch(list(found))
        return [texts[place] for place in np.argsort(np.concatenate(batches))]

    return translate
