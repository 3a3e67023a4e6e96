"""Text as a node of the graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

from datasets import Dataset

from hfmt.data import schema
from hfmt.data.arrays import spread_rows
from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.pipeline.graph.nodes import Node

_SAMPLE_ROWS = 200
# Some scripts have no spaces to count words by.
_CHARACTERS_A_WORD = 6


@dataclass(frozen=True, eq=False)
class Corpus(Node):
    """Pairs in one direction, or monolingual text if `target_lang` is None, which a stage may have yet to make.

    `rows` and `words` (in a row, over both sides) are estimates until then. `origin` is its label, and `made_by` the
    name of the model that translated it.
    """

    origin: str
    kind: Kind
    source_lang: str
    target_lang: str | None
    rows: int
    words: float
    load: Callable[[], Dataset]
    describe: Callable[[], Any]
    inputs: Sequence[Node] = ()
    repeat: float = 1
    made_by: str | None = None

    @classmethod
    def of(cls, dataset: Dataset, origin: str, kind: Kind, source_lang: str, target_lang: str | None = None) -> Self:
        sample = dataset[:: max(1, len(dataset) // _SAMPLE_ROWS)]
        characters = sum(len(line) for name in schema.text_columns(dataset) for line in sample[name])
        words = characters / _CHARACTERS_A_WORD / max(1, len(sample["origin"]))
        fingerprint = cache(lambda: schema.fingerprint(dataset))
        return cls(origin, kind, source_lang, target_lang, len(dataset), words, lambda: dataset, fingerprint)

    @property
    def direction(self) -> Direction:
        """Of pairs. Monolingual text is denoised into its own language."""
        return Direction(self.source_lang, self.target_lang or self.source_lang)

    def identity(self) -> Any:
        return self.describe()

    def view(self, name: Any, function: Callable[[Dataset], Dataset], **changes: Any) -> Self:
        """A cheap function of this corpus, which `name` stands for in keys."""
        return replace(self, load=lambda: function(self.load()), describe=lambda: name, inputs=[self], **changes)

    def reversed(self) -> Self:
        return self.view("reversed", schema.reverse, source_lang=self.target_lang, target_lang=self.source_lang)

    def side(self, name: str) -> Self:
        """The `source` or `target` sentences, as monolingual text."""
        lang = getattr(self, f"{name}_lang")
        origin = f"{self.origin}.{lang}"

        def as_text(pairs: Dataset) -> Dataset:
            return schema.mono_dataset(schema.column(pairs, name), lang, origin)

        changes = {"origin": origin, "kind": Kind.MONOLINGUAL, "source_lang": lang, "target_lang": None}
        return self.view(name, as_text, words=self.words / 2, **changes)

    def sides(self) -> list[Self]:
        return [self.side("source"), self.side("target")]

    def lines(self, most: int | None = None) -> tuple[list[str], list[str]]:
        """The sources and the targets of all its pairs, or of up to `most`, evenly spread."""
        rows = self.load()
        rows = schema.select(rows, spread_rows(len(rows), most)) if most else rows
        return schema.column(rows, "source").to_pylist(), schema.column(rows, "target").to_pylist()

    def repeated(self, times: float) -> Self:
        """The same corpus, seen `times` times an epoch."""
        return replace(self, repeat=times)
