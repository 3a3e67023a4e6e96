"""One fine-tuning from end to end: text in, a plain checkpoint out."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from hfmt.errors import HfmtError
from hfmt.files import write_json
from hfmt.model import hardware
from hfmt.model.folder import INFO, Base, ModelInfo
from hfmt.model.layers import without_cudnn
from hfmt.model.pretrained import checkpoint, pieces, tables
from hfmt.model.pretrained.codec import Codec
from hfmt.model.quiet import quiet_transformers
from hfmt.settings import Settings
from hfmt.terminal import Progress
from hfmt.training.curves import Curves
from hfmt.training.length import Length
from hfmt.training.limits import check_most_fit
from hfmt.training.pretrained import languages
from hfmt.training.pretrained.examples import Examples, Text
from hfmt.training.pretrained.settings import READ, SHAPE
from hfmt.training.pretrained.trainer import FineTuner
from hfmt.training.pretrained.tuning import Tuning
from hfmt.training.records import Reporter, curve_of, info_of

# A pretrained model has met longer sentences, and more varied ones, than a few pairs show.
_LEAST_LENGTH_RATIO, _LEAST_LONGEST_SOURCE = 2.0, 128


def fine_tune(
    texts: Sequence[Text],
    dev_texts: Sequence[Text],
    start: Path,
    base: Base,
    settings: Settings,
    folder: Path,
    *,
    seed: int,
    curves: Path,
    characters: str = "",
    progress: Progress = lambda *_: None,
    seconds: float | None = None,
    started: float | None = None,
) -> str:
    """Write what `training.fit.fit` writes, and return a remark. `characters` get pieces, as those of the text do."""
    earlier, scratch = ModelInfo.load(start) if (start / INFO).is_file() else None, folder / "checkpoints"
    old = Codec.load(start, earlier.codes if earlier else None)
    codes = languages.codes_for(old, [text.direction for text in (*texts, *dev_texts)])
    tags, lines = languages.new_tags(old, codes), [characters, *codes.values(), *_lines([*texts, *dev_texts])]
    # A sentencepiece tokenizer reads its files again as it is saved.
    with tempfile.TemporaryDirectory() as files, quiet_transformers(), without_cudnn():
        codec = Codec(pieces.extended(old, lines, list(tags.values()), Path(files)), codes)
        settings = settings.model_copy(update={"max_length": min(settings.max_length, codec.longest)})
        examples, dev = (Examples(group, codec, settings.max_length) for group in (texts, dev_texts))
        check_most_fit(examples.mix, settings.max_length)
        if not len(examples):
            raise HfmtError(f"Nothing is left to train on: no pair has at most {settings.max_length} tokens.")
        if hardware.uses_gpu():
            examples.round_lengths()
        an_epoch = max(1, len(examples.epoch(settings.batch_tokens, seed, 0)))
        settings = settings.model_copy(update={"steps": settings.steps or math.ceil(settings.epochs * an_epoch)})

        torch.manual_seed(seed)
        model = checkpoint.load_for_training(start, old.config, settings.dropout)
        gained = tables.grow(model, old, codec)
        tuning = Tuning(model, codec, examples, dev, settings, scratch)
        donors = tuning.start_tags(list(tags), old.family.codes, texts)
        tuning.trim()
        length, is_main = Length(settings.steps, seconds, started), hardware.processes().is_main_process
        callbacks = [Reporter(progress), *([Curves(curves)] if is_main else [])]
        options: dict[str, Any] = {"dtype": tuning.dtype, "passes": tuning.passes, "replayed": tuning.is_replayed}
        trainer = FineTuner(
            model, examples, dev, settings, scratch, seed=seed, length=length, callbacks=callbacks, **options
        )
        trainer.fit()
        if not is_main:
            return ""
        tuning.make_plain()
        checkpoint.save(model, codec, settings, folder / "model")

    recorded = {name: value for name, value in settings.for_the_model().items() if name in (*READ, *SHAPE)}
    recorded |= {"steps": length.steps, "epochs": float(f"{length.steps / an_epoch:.4g}")}
    info = info_of(examples.mix, examples.sizes, settings, recorded | tuning.record())
    info = replace(
        info,
        base=base,
        codes=codes,
        length_ratio=max(info.length_ratio, _LEAST_LENGTH_RATIO),
        longest_source=max(info.longest_source, min(_LEAST_LONGEST_SOURCE, settings.max_length)),
    )
    (info.following(earlier) if earlier else info).save(folder / "model")
    write_json(folder / "curve.json", curve := curve_of(trainer.state.log_history))
    remarks = [
        f"dev loss {min(point['dev_loss'] for point in curve):.2f}" if curve else "",
        *(f"new tag {tag}" + (f" started from {donors[label]}" if donors else "") for label, tag in tags.items()),
        f"{gained - len(tags):,} new pieces" if gained > len(tags) else "",
        "by LoRA, since all the weights do not fit the memory" if tuning.lora else "",
    ]
    return ", ".join(filter(None, remarks))


def _lines(texts: Sequence[Text]) -> list[str]:
    return list(dict.fromkeys(line for text in texts for side in (text.sources, text.targets) for line in side))
