"""What packed training and fine-tuning both ask of `Seq2SeqTrainer`: one long epoch, of a length that may change."""

import math
import time
from collections.abc import Sequence, Sized
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PrinterCallback, Seq2SeqTrainer, Seq2SeqTrainingArguments

from hfmt.settings import Settings
from hfmt.training.checkpoints import Checkpoints
from hfmt.training.length import Length
from hfmt.training.optimizer import rate_factor


def arguments_for(
    settings: Settings, length: Length, dev: Sized, folder: Path, *, log_every: int, **own: Any
) -> Seq2SeqTrainingArguments:
    evaluate_every = math.ceil(settings.steps / settings.evaluations)
    return Seq2SeqTrainingArguments(
        output_dir=str(folder),
        max_steps=length.most,
        max_grad_norm=settings.clip,
        logging_steps=min(evaluate_every, log_every),
        logging_nan_inf_filter=False,
        eval_strategy="steps" if len(dev) else "no",
        eval_steps=evaluate_every,
        save_strategy="no",
        ignore_data_skip=True,
        ddp_find_unused_parameters=False,
        remove_unused_columns=False,
        disable_tqdm=True,
        report_to=[],
        **own,
    )


class BaseTrainer(Seq2SeqTrainer):
    """A subclass adds the target tokens that it trains on to `tokens`. `watched` must stay finite."""

    control: Any

    def __init__(
        self,
        model: torch.nn.Module,
        arguments: Seq2SeqTrainingArguments,
        settings: Settings,
        length: Length,
        optimizer: torch.optim.Optimizer,
        *,
        watched: Tensor,
        callbacks: Sequence[Any],
        **own: Any,
    ) -> None:
        self.settings = settings
        self.checkpoints = Checkpoints(Path(arguments.output_dir), watched, length, settings.checkpoint_seconds)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_factor(settings, step, length.steps))
        callbacks = [length, self.checkpoints, *callbacks]
        super().__init__(model, arguments, optimizers=(optimizer, schedule), callbacks=callbacks, **own)
        self.remove_callback(PrinterCallback)
        self.tokens, self._counted_since = 0.0, time.monotonic()

    def seed_of(self, share: int) -> int:
        """From its place in the training, so that a resumed run draws the same dropout."""
        return int(np.random.SeedSequence((self.args.seed, self.state.global_step, share)).generate_state(1)[0])

    def score_of(self, measured: dict[str, float]) -> float:
        """Higher is better."""
        return -measured["loss"] if self.settings.best_by == "loss" else measured["accuracy"]

    def reported(self, metrics: dict[str, float]) -> dict[str, float]:
        """Log an evaluation with the speed since the last one, and tell the callbacks."""
        now = time.monotonic()
        self.log(metrics | {"tokens_per_second": round(self.tokens / (now - self._counted_since))})
        self.tokens, self._counted_since = 0.0, now
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def floating_point_ops(self, inputs: Any) -> int:
        return 0
