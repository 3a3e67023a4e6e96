"""One training from end to end: examples in, a model's folder out."""

from collections.abc import Sequence
from pathlib import Path

import torch

from hfmt.errors import HfmtError
from hfmt.files import write_json
from hfmt.model import hardware, stock
from hfmt.model.folder import ModelInfo
from hfmt.model.quiet import quiet_transformers
from hfmt.model.vocabulary import Vocabulary
from hfmt.settings import Settings
from hfmt.terminal import Progress
from hfmt.training.curves import Curves
from hfmt.training.examples import Examples
from hfmt.training.length import Length
from hfmt.training.packed_model import PackedModel
from hfmt.training.records import Reporter, curve_of, info_of
from hfmt.training.spelling import Spelling
from hfmt.training.stream import Stream, once
from hfmt.training.trainer import PackedTrainer

_DEV_BATCH_TOKENS = {"cpu": 1024, "cuda": 8192}


def fit(
    corpora: Sequence[Examples],
    dev: Sequence[Examples],
    vocabulary: Vocabulary,
    settings: Settings,
    folder: Path,
    *,
    seed: int,
    curves: Path,
    start: Path | None = None,
    progress: Progress = lambda *_: None,
    seconds: float | None = None,
    started: float | None = None,
) -> str:
    """Write `model/`, `curve.json` and `checkpoints/` under `folder`, and TensorBoard's files in `curves`.

    With `seconds`, the steps are corrected so that it ends that long after `started`, a `time.monotonic()` reading.
    """
    mix = [corpus.describe() for corpus in corpora]
    corpora, dev = ([corpus for corpus in group if len(corpus.sizes)] for group in (corpora, dev))
    if not corpora:
        raise HfmtError(f"Nothing is left to train on: no pair has at most max_length={settings.max_length} tokens.")
    stream = Stream(corpora, settings.batch_tokens, seed, settings.word_dropout)
    settings = settings.model_copy(update={"steps": settings.steps or stream.steps_for(settings.epochs)})

    torch.manual_seed(seed)
    model = stock.load(start)[0] if start else stock.build(vocabulary, settings)
    model.config.dropout, model.generation_config = settings.dropout, stock.generation_config(vocabulary, settings)
    device, is_main = hardware.device(), hardware.processes().is_main_process
    spelling = Spelling(vocabulary, device) if settings.share_spelling else None
    if spelling and not start:
        embedding = model.model.shared.weight.detach()
        embedding.copy_(spelling.correlated(embedding.to(device)))
    packed = PackedModel(model, settings, device)
    callbacks = [Reporter(progress)]
    if is_main:
        callbacks.append(Curves(curves))
    dev_batches = once(dev, _DEV_BATCH_TOKENS[device.type]) if dev else []
    length = Length(settings.steps, seconds, started)
    trainer = PackedTrainer(
        packed, stream, dev_batches, settings, folder / "checkpoints", callbacks, spelling=spelling, length=length
    )
    with quiet_transformers():
        best = trainer.fit(may_keep_start=start is not None)
    if not is_main:
        return ""
    for weight, values in packed.unflatten(best.cpu(), model):
        weight.detach().copy_(values)
    recorded = settings.for_the_model() | {"steps": length.steps}
    recorded["epochs"] = float(f"{stream.epochs_in(length.steps):.4g}")
    info = info_of(mix, [corpus.sizes for corpus in corpora], settings, recorded)
    if start:
        info = info.following(ModelInfo.load(start))
    stock.save(model, vocabulary, info, folder / "model")
    write_json(folder / "curve.json", curve := curve_of(trainer.state.log_history))
    return f"dev loss {min(point['dev_loss'] for point in curve):.2f}" if curve else ""
