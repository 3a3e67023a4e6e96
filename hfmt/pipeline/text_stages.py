"""The stages that make text: translating a corpus, and any function from Datasets to a Dataset."""

import inspect
import marshal
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from pickle import PicklingError
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset
from datasets.fingerprint import Hasher

from hfmt.augment.filters import faults
from hfmt.augment.shards import read_shards, read_table, write_shards, write_table
from hfmt.data import schema
from hfmt.data.arrays import constant, normalize_column
from hfmt.data.cleaning import HeldOut, Report, clean, drop
from hfmt.decoding.translator import Translator
from hfmt.errors import HfmtError
from hfmt.model import hardware
from hfmt.pipeline.graph import Corpus, Stage
from hfmt.pipeline.training_stages import decoding_work
from hfmt.settings import BACK_TRANSLATED, SELF_TRAINED, validate
from hfmt.terminal import Progress


class Translate(Stage):
    """Keyed by model, text and language alone, so that back-translation and self-training share it."""

    kind = "translate"
    is_shared = True

    def __init__(self, out: Path, model: Any, text: Corpus, target: str, beam: int | None = None) -> None:
        super().__init__(out, translation_label(text, target, model.name), [model, text])
        self.model, self.text, self.target = model, text, target
        self.settings = model.settings.model_copy(update=validate({} if beam is None else {"beam": beam}))
        self.size, self.work = f"{text.rows:,} sentences", decoding_work(text, self.settings)

    def reads(self) -> Any:
        return [self.target, self.settings.beam, self.settings.engine, hardware.precision(self.settings.precision)]

    def build(self, folder: Path, progress: Progress) -> None:
        translator = Translator(self.model.model_folder, precision=self.settings.precision, engine=self.settings.engine)
        text = schema.column(self.text.load(), "text")
        write_shards(translator, text, self.text.source_lang, self.target, folder, progress, self.settings.beam)

    def pairs(self, *, backwards: bool, strict: bool, held_out: HeldOut | None, reports: dict[str, Report]) -> Corpus:
        """The translations as sources (`backwards`) or as targets. Loading them leaves a report on what was dropped."""
        origin = f"{BACK_TRANSLATED if backwards else SELF_TRAINED} {self.text.origin}"
        languages = (self.text.source_lang, self.target)

        def load() -> Dataset:
            table, report = read_shards(self.folder), Report(self.label)
            pairs = schema.pair_dataset(table["text"], normalize_column(table["translation"]), *languages, origin)
            kept = np.ones(len(pairs), bool)
            for reason, faulty in faults(table, strict=strict).items():
                pairs, kept = drop(pairs, faulty[kept], reason, report), kept & ~faulty
            pairs = held_out.remove(pairs, report) if held_out else pairs
            reports[self.key] = report
            return schema.reverse(pairs) if backwards else pairs

        source, target = languages[::-1] if backwards else languages
        identity = [backwards, strict, held_out and held_out.fingerprint]
        return Corpus(
            origin,
            source,
            target,
            self.text.rows,
            2 * self.text.words,
            load,
            lambda: identity,
            [self],
            made_by=self.model.name,
        )


def translation_label(text: Corpus, target: str, model: str) -> str:
    return f"translate {text.origin} into {target} with {model}"


class Transform(Stage):
    """Runs again when the file that defines the function changes, or its arguments do."""

    kind = "transform"
    _FILE = "rows.arrow"

    def __init__(
        self,
        out: Path,
        label: str,
        function: Callable[..., Dataset],
        corpora: Sequence[Corpus],
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(out, label, corpora)
        self.function, self.corpora, self.options = function, corpora, options
        self.size = f"{corpora[0].rows:,} rows"

    def reads(self) -> Any:
        try:
            return Hasher.hash(_what_decides([self.function, dict(self.options)]))
        except (TypeError, PicklingError) as error:
            raise HfmtError(f"The stage {self.label!r} uses a value that cannot be hashed: {error}") from error

    def build(self, folder: Path, progress: Progress) -> str:
        given = [corpus.load() for corpus in self.corpora]
        made = self.function(*given, **self.options)
        features = schema.features_of(given[0])
        if not isinstance(made, Dataset) or not set(features) <= set(made.column_names):
            raise HfmtError(f"The stage {self.label!r} must return a Dataset with the columns {', '.join(features)}.")
        columns = {name: schema.column(made, name) for name in features}
        columns |= {name: normalize_column(columns[name]) for name in schema.text_columns(given[0])}
        write_table(pa.table(columns).cast(features.arrow_schema), folder / self._FILE)
        return f"{len(made):,} rows"

    def load(self, origin: str, held_out: HeldOut) -> Dataset:
        table = read_table(self.folder / self._FILE)
        renamed = table.set_column(table.column_names.index("origin"), "origin", constant(origin, len(table)))
        return held_out.remove(clean(schema.from_table(renamed)))


def _what_decides(value: Any, seen: tuple[Any, ...] = ()) -> Any:
    """`value` with each function replaced by its file's text, its place there, and the values bound to it."""
    if isinstance(value, partial):
        return _what_decides([value.func, list(value.args), value.keywords], seen)
    if isinstance(value, list | dict):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [(name, _what_decides(item, seen)) for name, item in items]
    if inspect.ismodule(value) or any(value is earlier for earlier in seen):
        return value.__name__
    if not inspect.isfunction(value):
        return value
    code, file = value.__code__, Path(value.__code__.co_filename)
    # A function typed into a notebook has no file.
    text = file.read_bytes() if file.is_file() else marshal.dumps(code)
    bound = [cell.cell_contents for cell in value.__closure__ or ()] + list(value.__defaults__ or ())
    return [text, code.co_qualname, code.co_firstlineno, code.co_code, _what_decides(bound, (*seen, value))]
