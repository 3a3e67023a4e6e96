"""A stock model in `Seq2SeqTrainer`, whose loop, loss scaling and optimiser step run as they are."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import cross_entropy

from hfmt.model import hardware
from hfmt.model.folder import WEIGHTS
from hfmt.model.pretrained.tables import tables
from hfmt.model.stock import Model
from hfmt.settings import Settings
from hfmt.training.base_trainer import BaseTrainer, arguments_for
from hfmt.training.cores import keep_freed_memory
from hfmt.training.length import Length
from hfmt.training.pretrained.examples import IGNORED, Examples
from hfmt.training.pretrained.measuring import measure
from hfmt.training.pretrained.replayed import ReplayedPasses

_BEST, _SCORE = "best.safetensors", "score"
_MIXED_PRECISION = {torch.float32: "no", torch.bfloat16: "bf16", torch.float16: "fp16"}


class FineTuner(BaseTrainer):
    """An update is one batch, however many processes and passes share it."""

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
        replayed: bool = False,
        callbacks: Sequence[Any] = (),
    ) -> None:
        self.examples, self.dev, self.dtype = examples, dev, dtype
        self.processes = hardware.processes()
        self.learning = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.best: dict[str, Tensor] = {}
        self.best_score = -math.inf
        arguments = arguments_for(
            settings,
            length,
            dev,
            folder,
            log_every=5,
            gradient_accumulation_steps=passes,
            seed=seed,
            bf16=dtype == torch.bfloat16,
            fp16=dtype == torch.float16,
            use_cpu=model.device.type == "cpu",
            ddp_broadcast_buffers=False,
        )
        # Whatever the launcher says. And a process keeps to one card, where the Trainer would spread over all.
        arguments.mixed_precision, arguments._n_gpu = _MIXED_PRECISION[dtype], min(1, arguments.n_gpu)
        super().__init__(
            model,
            arguments,
            settings,
            length,
            _optimizer(model, settings),
            watched=tables(model)[0],
            callbacks=callbacks,
            eval_dataset=dev,
            compute_loss_func=self._loss,
        )
        self._replayed = ReplayedPasses(model, self._loss) if replayed else None

    def get_train_dataloader(self) -> Iterator[dict[str, Any]]:
        """One pass over the whole training, from the step that a checkpoint reached."""
        passes, start = self.args.gradient_accumulation_steps, self.state.global_step
        first, shares = self.processes.process_index * passes, self.processes.num_processes * passes
        for rows in itertools.islice(self.examples.batches(self.settings.batch_tokens, self.args.seed), start, None):
            self.tokens += self.examples.target_tokens(rows)
            if self._replayed:
                yield self.examples.filled(rows, self.settings.batch_tokens) | {"share": 0}
                continue
            for share in range(first, first + passes):
                yield self.examples.tensors(rows[share::shares]) | {"use_cache": False, "share": share}

    def training_step(self, model: torch.nn.Module, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Tensor:
        torch.manual_seed(self.seed_of(inputs.pop("share")))
        if self._replayed:
            return self._replayed.run(inputs)
        return super().training_step(model, inputs, num_items_in_batch)

    def _loss(self, outputs: Any, labels: Tensor, num_items_in_batch: Tensor) -> Tensor:
        """The models' own loss is a mean over one pass, which would weigh passes and processes wrongly."""
        options = {"ignore_index": IGNORED, "reduction": "sum", "label_smoothing": self.settings.label_smoothing}
        return cross_entropy(outputs.logits.flatten(0, 1).float(), labels.flatten(), **options) / num_items_in_batch  # type: ignore[arg-type]

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Measure the weights on dev, and keep them if they are the best so far."""
        tokens = self.settings.batch_tokens // (self.processes.num_processes * self.args.gradient_accumulation_steps)
        measured = hardware.as_main_sees(measure(self.model, self.dev, self.dev.once(tokens), self.dtype))
        score = self.score_of(measured)
        if math.isfinite(measured["loss"]) and score >= self.best_score and self.processes.is_main_process:
            # Emptied first, so that two copies are never held.
            self.best, self.best_score = {}, score
            self.best = {name: weight.detach().to("cpu", copy=True) for name, weight in self.learning.items()}
        return self.reported({f"eval_{name}": value for name, value in measured.items()})

    def save_model(self, output_dir: str, _internal_call: bool = False) -> None:
        """A checkpoint holds only the weights that learn, as they are and at their best."""
        if self.processes.is_main_process:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            save_file({name: weight.detach() for name, weight in self.learning.items()}, Path(output_dir, WEIGHTS))
            save_file(self.best | {_SCORE: torch.tensor(self.best_score, dtype=torch.float64)}, Path(output_dir, _BEST))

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
        self._replayed = None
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
