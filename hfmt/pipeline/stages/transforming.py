"""The stage that runs any function from Datasets to a Dataset."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset

from hfmt.augment.shards import read_table, write_table
from hfmt.data import schema
from hfmt.data.arrays import constant, normalize_column
from hfmt.data.cleaning import HeldOut, clean
from hfmt.errors import HfmtError
from hfmt.pipeline.graph.nodes import Stage
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.fingerprints import Fingerprints
from hfmt.terminal import Progress


class Transform(Stage):
    """Runs again when the function's code changes, or anything that it uses."""

    kind = "transform"
    _FILE = "rows.arrow"

    def __init__(
        self,
        out: Path,
        function: Callable[..., Dataset],
        corpora: Sequence[Corpus],
        options: Mapping[str, Any],
        fingerprints: Fingerprints,
    ) -> None:
        name = getattr(function, "__name__", "transform").strip("<>")
        super().__init__(out, f"{name} {corpora[0].origin}", corpora)
        self.function, self.corpora, self.options, self.fingerprints = function, corpora, dict(options), fingerprints
        self.size = f"{corpora[0].rows:,} rows"

    def reads(self) -> Any:
        return self.fingerprints.of(self.function, self.options)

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
