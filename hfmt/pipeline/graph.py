"""A recipe is a graph of corpora and stages. A node's key is a hash of everything that decides its content."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from datasets import Dataset

from hfmt.data import schema
from hfmt.files import check_format, read_json
from hfmt.pipeline.disk import STAGES
from hfmt.terminal import Progress

FORMAT = 1
RECORD = "stage.json"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


class Node(ABC):
    inputs: Sequence["Node"]

    @abstractmethod
    def identity(self) -> Any:
        """What decides the node's content besides its inputs, as JSON."""

    @cached_property
    def key(self) -> str:
        return digest([self.identity(), [node.key for node in self.inputs]])


class Stage(Node):
    """Work whose result is kept in a folder. Raise `version` when a change to the code changes that result."""

    kind: str
    version = 1
    # Whether all processes build it together, rather than the main one alone.
    is_shared = False
    # Its cost in multiplications and the time besides them, for estimates, and a few words on its size for the plan.
    work = 0.0
    setup_seconds = 1.5
    size = ""

    def __init__(self, out: Path, label: str, inputs: Sequence[Node]) -> None:
        self.out, self.label, self.inputs = out, label, inputs

    @abstractmethod
    def reads(self) -> Any:
        """The settings that it reads."""

    @abstractmethod
    def build(self, folder: Path, progress: Progress) -> str | None:
        """Fill `folder`, going on from whatever an interrupted try left there. It may return a remark."""

    def identity(self) -> Any:
        return [self.kind, self.version, self.reads()]

    @property
    def folder(self) -> Path:
        return self.out / STAGES / f"{self.kind}-{self.key}"

    @property
    def is_done(self) -> bool:
        return self.folder.is_dir()

    def seconds_at(self, pace: float) -> float:
        return self.work * pace + self.setup_seconds

    def record(self) -> dict[str, Any]:
        record = read_json(self.folder / RECORD)
        check_format(record, FORMAT, self.folder / RECORD)
        return record


@dataclass(frozen=True, eq=False)
class Corpus(Node):
    """Pairs in one direction, or monolingual text if `target_lang` is None, which a stage may have yet to make.

    `rows` and `words` (in a row, over both sides) are estimates until then.
    """

    origin: str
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
    def of(cls, dataset: Dataset, origin: str, source_lang: str, target_lang: str | None = None) -> Self:
        sample = dataset[:: max(1, len(dataset) // 200)]
        # A word is taken as six characters, since some scripts have no spaces to count.
        characters = sum(len(line) for name in schema.text_columns(dataset) for line in sample[name])
        words = characters / 6 / max(1, len(sample["origin"]))
        return cls(
            origin,
            source_lang,
            target_lang,
            len(dataset),
            words,
            lambda: dataset,
            cache(lambda: schema.fingerprint(dataset)),
        )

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

        return self.view(name, as_text, origin=origin, source_lang=lang, target_lang=None, words=self.words / 2)

    def repeated(self, times: float) -> Self:
        """The same corpus, seen `times` times an epoch."""
        return replace(self, repeat=times)


def stages_of(nodes: Iterable[Node]) -> list[Stage]:
    """Every stage behind these nodes, once, each after its inputs."""
    seen: set[str] = set()
    ordered: list[Stage] = []

    def visit(node: Node) -> None:
        if node.key not in seen:
            seen.add(node.key)
            for earlier in node.inputs:
                visit(earlier)
            if isinstance(node, Stage):
                ordered.append(node)

    for node in nodes:
        visit(node)
    return ordered
