"""The stage that translates a corpus, to make synthetic pairs."""

from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset

from hfmt.augment.filters import faults
from hfmt.augment.shards import read_shards, write_shards
from hfmt.data import schema
from hfmt.data.arrays import normalize_column
from hfmt.data.cleaning import HeldOut, Report, drop
from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.model import hardware
from hfmt.pipeline.graph.nodes import Stage
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.models import ModelStage
from hfmt.settings import validate
from hfmt.terminal import Progress


class Translate(Stage):
    """Keyed by model, text and language alone, so that back-translation and self-training share it."""

    kind = "translate"
    is_shared = True

    def __init__(self, out: Path, model: ModelStage, text: Corpus, target: str, beam: int | None = None) -> None:
        super().__init__(out, f"translate {text.origin} into {target} with {model.name}", [model, text])
        self.model, self.text, self.direction = model, text, Direction(text.source_lang, target)
        self.settings = model.settings.model_copy(update=validate({} if beam is None else {"beam": beam}))
        self.identifier, self.synthetic_rows = self.identifier_for(model, text, target), text.rows
        self.size, self.work = f"{text.rows:,} sentences", model.decoding_work(text, self.settings)

    @staticmethod
    def identifier_for(model: ModelStage, text: Corpus, target: str) -> str:
        return f"translate/{model.name}/{text.origin}/{target}"

    def reads(self) -> Any:
        settings = self.settings
        return [self.direction.target, settings.beam, settings.engine, hardware.precision(settings.precision)]

    def build(self, folder: Path, progress: Progress) -> None:
        text = schema.column(self.text.load(), "text")
        write_shards(self.model.translator(), text, *self.direction, folder, progress, self.settings.beam)

    def pairs(self, kind: Kind, *, strict: bool, held_out: HeldOut, reports: dict[str, Report]) -> Corpus:
        """The translations as sources or, for self-training, as targets. Loading them reports what was dropped."""
        origin, is_backwards = f"{kind} {self.text.origin}", kind is Kind.BACK_TRANSLATED

        def load() -> Dataset:
            table, report = read_shards(self.folder), Report(self.label)
            pairs = schema.pair_dataset(table["text"], normalize_column(table["translation"]), *self.direction, origin)
            kept = np.ones(len(pairs), bool)
            for reason, faulty in faults(table, strict=strict).items():
                pairs, kept = drop(pairs, faulty[kept], reason, report), kept & ~faulty
            pairs = schema.with_kind(held_out.remove(pairs, report), kind)
            reports[self.key] = report
            return schema.reverse(pairs) if is_backwards else pairs

        source, target = self.direction.reversed() if is_backwards else self.direction
        return Corpus(
            origin,
            kind,
            source,
            target,
            rows=self.text.rows,
            words=2 * self.text.words,
            load=load,
            describe=lambda: [kind, strict, held_out.fingerprint],
            inputs=[self],
            made_by=self.model.name,
        )
