"""A stock model in `Seq2SeqTrainer`, whose loop, loss scaling and optimiser step run as they are."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import PrinterCallback, Seq2SeqTrainer, Seq2SeqTrainingArguments

from hfmt.model import hardware
from hfmt.model.folder import WEIGHTS
from hfmt.model.pretrained.tables import tables
from hfmt.model.stock import Model
from hfmt.settings import Settings
from hfmt.training.checkpoints import Checkpoints
from hfmt.training.cores import keep_freed_memory
from hfmt.training.length import Length
from hfmt.training.optimizer import rate_factor
from hfmt.training.pretrained.examples import IGNORED, Examples
from hfmt.training.pretrained.measuring import measure

_BEST, _SCORE = "best.safetensors", "score"
_MIXED_PRECISION = {torch.float32: "no", torch.bfloat16: "bf16", torch.float16: "fp16"}


class FineTuner(Seq2SeqTrainer):
    """An update is one batch, however many processes and passes share it."""

    control: Any

    def __init__(
        self,
        model: Model,
        examples: Examples,
        dev: Examples,
        settings: Settings,
        folder: Path,
        *,
        seed: int,
        dtype: torch.dtype,
        length: Length,
        passes: int = 1,
        callbacks: Sequence[Any] = (),
    ) -> None:
        self.examples, self.dev, self.settings, self.dtype = examples, dev, settings, dtype
        self.processes = hardware.processes()
        self.learning = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.best: dict[str, Tensor] = {}
        self.best_score = -math.inf
        evaluate_every = math.ceil(settings.steps / settings.evaluations)
        arguments = Seq2SeqTrainingArguments(
            output_dir=str(folder),
            max_steps=length.most,
            gradient_accumulation_steps=passes,
            max_grad_norm=settings.clip,
            logging_steps=min(evaluate_every, 5),
            logging_nan_inf_filter=False,
            eval_strategy="steps" if len(dev) else "no",
            eval_steps=evaluate_every,
            save_strategy="no",
            ignore_data_skip=True,
            seed=seed,
            bf16=dtype == torch.bfloat16,
            fp16=dtype == torch.float16,
            use_cpu=model.device.type == "cpu",
            ddp_find_unused_parameters=False,
            ddp_broadcast_buffers=False,
            remove_unused_columns=False,
            disable_tqdm=True,
            report_to=[],
        )
        # Whatever the launcher says. And a process keeps to one card, where the Trainer would spread over all.
        arguments.mixed_precision, arguments._n_gpu = _MIXED_PRECISION[dtype], min(1, arguments.n_gpu)
        optimizer = _optimizer(model, settings)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_factor(settings, step, length.steps))
        self.checkpoints = Checkpoints(folder, tables(model)[0], length, settings.checkpoint_seconds)
        super().__init__(
            model,
            arguments,
            eval_dataset=dev,
            compute_loss_func=self._loss,
            optimizers=(optimizer, schedule),
            callbacks=[length, self.checkpoints, *callbacks],
        )
        self.remove_callback(PrinterCallback)
        self._tokens, self._counted_since = 0.0, time.monotonic()

    def get_train_dataloader(self) -> Iterator[dict[str, Any]]:
        """One pass over the whole training, from the step that a checkpoint reached."""
        passes, start = self.args.gradient_accumulation_steps, self.state.global_step
        first, shares = self.processes.process_index * passes, self.processes.num_processes * passes
        for rows in itertools.islice(self.examples.batches(self.settings.batch_tokens, self.args.seed), start, None):
            self._tokens += self.examples.target_tokens(rows)
            for share in range(first, first + passes):
                yield self.examples.tensors(rows[share::shares]) | {"use_cache": False, "share": share}

    def training_step(self, model: torch.nn.Module, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Tensor:
        # Seeded by its place in the training, so that a resumed run draws the same dropout.
        place = (self.args.seed, self.state.global_step, inputs.pop("share"))
        torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
        return super().training_step(model, inputs, num_items_in_batch)

    def _loss(self, outputs: Any, labels: Tensor, num_items_in_batch: Tensor) -> Tensor:
        """The models' own loss is a mean over one pass, which would weigh passes and processes wrongly."""
        options = {"ignore_index": IGNORED, "reduction": "sum", "label_smoothing": self.settings.label_smoothing}
        return cross_entropy(outputs.logits.flatten(0, 1).float(), labels.flatten(), **options) / num_items_in_batch  # type: ignore[arg-type]

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Measure the weights on dev, and keep them if they are the best so far."""
        tokens = self.settings.batch_tokens // (self.processes.num_processes * self.args.gradient_accumulation_steps)
        measured = hardware.as_main_sees(measure(self.model, self.dev, self.dev.once(tokens), self.dtype))
        score = -measured["loss"] if self.settings.best_by == "loss" else measured["accuracy"]
        if math.isfinite(measured["loss"]) and score >= self.best_score and self.processes.is_main_process:
            # Emptied first, so that two copies are never held.
            self.best, self.best_score = {}, score
            self.best = {name: weight.detach().to("cpu", copy=True) for name, weight in self.learning.items()}
        metrics, now = {f"eval_{name}": value for name, value in measured.items()}, time.monotonic()
        self.log(metrics | {"tokens_per_second": round(self._tokens / (now - self._counted_since))})
        self._tokens, self._counted_since = 0.0, now
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def save_model(self, output_dir: str, _internal_call: bool = False) -> None:
        """A checkpoint holds only the weights that learn, as they are and at their best."""
        if self.processes.is_main_process:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            save_file({name: weight.detach() for name, weight in self.learning.items()}, Path(output_dir, WEIGHTS))
            save_file(self.best | {_SCORE: torch.tensor(self.best_score, dtype=torch.float64)}, Path(output_dir, _BEST))

    def floating_point_ops(self, inputs: Any) -> int:
        return 0

    def fit(self) -> None:
        """Train, from the last whole checkpoint if there is one, and leave the model on the CPU at its best."""
        checkpoint = self.checkpoints.resume()
        if checkpoint and self.processes.is_main_process:
            self.best = load_file(Path(checkpoint, _BEST))
            self.best_score = float(self.best.pop(_SCORE))
        self.args.eval_on_start = bool(len(self.dev)) and checkpoint is None
        keep_freed_memory()
        self.train(resume_from_checkpoint=checkpoint)
        self.optimizer.state.clear()
        self.model.cpu().load_state_dict(self.best, strict=False)


def _optimizer(model: Model, settings: Settings) -> torch.optim.Optimizer:
    """The tables have no decay, which would shrink the rows that must stay as they are.

    Their rate grows with their values, as under Adafactor: T5's are so large that the plain one would not move them.
    """
    rate, rows = settings.learning_rate, tables(model)
    others = [weight for weight in model.parameters() if weight.requires_grad and weight not in set(rows)]
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in others if weight.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [weight for weight in others if weight.ndim == 1]},
        *({"params": [table], "lr": rate * max(1, round(float(table.detach().std())))} for table in rows),
    ]
    return torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), weight_decay=0, fused=True)
