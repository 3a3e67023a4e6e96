"""A recipe is a graph of nodes. A node's key is a hash of everything that decides its content."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from hfmt.errors import HfmtError
from hfmt.files import check_format, digest, is_intact, read_json
from hfmt.pipeline.graph.disk import STAGES
from hfmt.terminal import Progress

FORMAT = 1
RECORD = "stage.json"
# Where a stage may keep what it needs only until it is done.
SCRATCH = "checkpoints"


class Node(Protocol):
    inputs: Sequence["Node"]

    @abstractmethod
    def identity(self) -> Any:
        """What decides the node's content besides its inputs, as JSON."""

    @cached_property
    def key(self) -> str:
        return digest([self.identity(), [node.key for node in self.inputs]])

    def to_build(self) -> list["Stage"]:
        """The work that this node adds to that of its inputs."""
        return []


class Stage(Node):
    """Work whose result is kept in a folder. Raise `version` when a change to the code changes that result."""

    # It starts the folder's name, and groups the report's times.
    kind: str
    version = 1
    # Whether all processes build it together, rather than the main one alone.
    is_shared = False
    # Its cost in multiplications, and the time besides them. The speed of a stage that `sets_pace` prices the rest.
    work = 0.0
    setup_seconds = 1.5
    sets_pace = False
    # If a time limit can scale it: a name that stays the same at every scale.
    identifier: str | None = None
    synthetic_rows = 0
    # A few words for the plan.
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

    def to_build(self) -> list["Stage"]:
        return [self]

    @property
    def folder(self) -> Path:
        return self.out / STAGES / f"{self.kind}-{self.key}"

    @property
    def is_done(self) -> bool:
        """Whether its files are undamaged, and were made from its inputs as they now are.

        An input that is built again may come out otherwise, as a training on a GPU does.
        """
        record = self.record()
        if not record or not is_intact(self.folder, record.get("files", {})):
            return False
        made_from = record.get("made_from", {})
        return all(made_from.get(key, content) == content for key, content in self.contents_of_inputs().items())

    def contents_of_inputs(self) -> dict[str, str]:
        records = {stage.key: stage.record() for stage in stages_of(self.inputs)}
        return {key: digest(record.get("files")) for key, record in records.items() if record}

    def seconds_at(self, pace: float) -> float:
        return self.work * pace + self.setup_seconds

    def record(self) -> dict[str, Any]:
        """Empty unless it has been built."""
        try:
            record = read_json(self.folder / RECORD)
        except (FileNotFoundError, NotADirectoryError, HfmtError):
            return {}
        check_format(record, FORMAT, self.folder / RECORD)
        return record


def nodes_of(nodes: Iterable[Node]) -> list[Node]:
    """These nodes and all behind them, once, each after its inputs."""
    ordered: dict[str, Node] = {}

    def visit(node: Node) -> None:
        if node.key not in ordered:
            for earlier in node.inputs:
                visit(earlier)
            ordered[node.key] = node

    for node in nodes:
        visit(node)
    return list(ordered.values())


def stages_of(nodes: Iterable[Node]) -> list[Stage]:
    return [stage for node in nodes_of(nodes) for stage in node.to_build()]
