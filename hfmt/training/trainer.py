"""Packed training inside `Seq2SeqTrainer`: its loop runs as it is, and these hooks feed it."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from hfmt.model import hardware
from hfmt.settings import Settings
from hfmt.training.base_trainer import BaseTrainer, arguments_for
from hfmt.training.length import Length
from hfmt.training.optimizer import FlatOptimizer
from hfmt.training.packed_model import PackedModel
from hfmt.training.packing import Batch, Shape
from hfmt.training.spelling import Spelling
from hfmt.training.stream import Stream

# Under half: a recorded pass keeps its memory while the first batch of another width runs unrecorded.
_MEMORY_A_PASS = 0.4
_STANDARD_ERRORS = 3


class PackedTrainer(BaseTrainer):
    """An update is one batch of the stream, however many processes and accumulation steps share it."""

    def __init__(
        self,
        model: PackedModel,
        stream: Stream,
        dev: Sequence[Batch],
        settings: Settings,
        folder: Path,
        callbacks: Sequence[Any] = (),
        accumulation: int | None = None,
        spelling: Spelling | None = None,
        length: Length | None = None,
    ) -> None:
        length = length or Length(settings.steps)
        self.packed, self.stream, self.dev = model, stream, dev
        self.processes = hardware.processes()
        accumulation = accumulation or _accumulation(model, settings, stream.shape, self.processes.num_processes)
        arguments = arguments_for(
            settings,
            length,
            dev,
            folder,
            # Reading the loss makes the host wait for a GPU, so it happens less often there.
            log_every=100 if model.device.type == "cuda" else 10,
            gradient_accumulation_steps=accumulation,
            seed=stream.seed,
            use_cpu=model.device.type == "cpu",
        )
        # PackedModel casts for itself; a launcher's fp16 would add a loss scaler that nothing here feeds.
        arguments.mixed_precision = "no"
        optimizer = FlatOptimizer(model, settings, spelling)
        super().__init__(
            model, arguments, settings, length, optimizer, watched=model.flat, callbacks=callbacks, eval_dataset=dev
        )
        on_gpu = model.device.type == "cuda"
        self._generator = torch.cuda.default_generators[model.device.index] if on_gpu else torch.default_generator

    def get_train_dataloader(self) -> Iterator[dict[str, Any]]:
        """One pass over the whole training, so the Trainer has no epoch length to get wrong."""
        accumulation = self.args.gradient_accumulation_steps
        first = self.processes.process_index * accumulation
        for batch, position in self.stream.batches(self.checkpoints.position):
            shares = batch.split(accumulation * self.processes.num_processes, self.stream.shape.wide)
            for index in range(first, first + accumulation):
                yield {"batch": shares[index], "share": index, "tokens": batch.target_tokens, "position": position}

    def training_step(self, model: torch.nn.Module, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Tensor:
        self._generator.manual_seed(self.seed_of(inputs["share"]))
        loss = self.packed.accumulate(inputs["batch"], 1 / max(1, inputs["tokens"]))
        self.checkpoints.position = inputs["position"]
        self.tokens += inputs["tokens"] / self.args.gradient_accumulation_steps
        if self.processes.num_processes == 1:
            return loss
        if self.accelerator.sync_gradients:
            torch.distributed.all_reduce(self.packed.gradient)
        # The Trainer logs the mean over processes, and each holds only its part of the sum.
        return loss * self.processes.num_processes

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Measure the weights, and their running average, on dev; keep whichever is the best so far."""
        packed = self.packed
        metrics: dict[str, float] = {}
        self._favour_the_last()
        candidates = {"eval": packed.flat.detach()} | (
            {"eval_average": packed.average} if self.settings.average else {}
        )
        for name, weights in candidates.items():
            measured = packed.measure(weights, self.dev)
            metrics |= {f"{name}_{key}": value for key, value in measured.items()}
            score = self.score_of(measured)
            if math.isfinite(measured["loss"]) and score >= packed.best_score:
                packed.best.copy_(weights)
                packed.best_score.fill_(score)
                packed.best_step.fill_(self.state.global_step)
        return self.reported(metrics)

    def _favour_the_last(self) -> None:
        """Translations go on improving after accuracy has levelled off, so an earlier step must lead beyond noise.

        Starting weights get no such handicap: a training must beat them.
        """
        is_last = self.state.global_step == self.state.max_steps and self.settings.schedule == "linear"
        if is_last and self.settings.best_by == "accuracy" and self.packed.best_step > 0:
            accuracy, tokens = self.packed.best_score, sum(batch.target_tokens for batch in self.dev)
            accuracy -= _STANDARD_ERRORS * (accuracy * (1 - accuracy) / tokens).sqrt()

    def _get_grad_norm(self, model: torch.nn.Module, grad_norm: Any = None) -> Any:
        """Logged only where clipping has computed it: for the log alone it is two passes over every gradient."""
        return grad_norm

    def fit(self, *, may_keep_start: bool = False) -> Tensor:
        """Train, from the last whole checkpoint if there is one, and return the best weights."""
        checkpoint = self.checkpoints.resume()
        self.args.eval_on_start = may_keep_start and bool(self.dev) and checkpoint is None
        with self.packed.cores.reserved():
            self.train(resume_from_checkpoint=checkpoint)
        self.callback_handler.train_dataloader.close()
        return self.packed.best if self.dev else self.packed.flat.detach()


def _accumulation(model: PackedModel, settings: Settings, shape: Shape, processes: int) -> int:
    """The fewest passes in which this process's share of a batch fits a GPU. On a CPU the model splits it itself."""
    if model.device.type == "cpu":
        return 1
    activations = settings.layers * (30 * settings.width + 4 * settings.ffn) * model.dtype.itemsize
    a_token = model.passes * (activations + 24 * model.stock_config.vocab_size)
    spare = hardware.free_gpu_memory() - 6 * model.flat.nbytes
    fitting = hardware.as_main_sees(int(_MEMORY_A_PASS * spare) // a_token)
    return 2 ** max(0, math.ceil(math.log2(shape.tokens / processes / max(fitting, shape.wide))))
