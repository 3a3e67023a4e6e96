"""What every source of a model offers. Translating, scoring and publishing know a model by this alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from hfmt.data.direction import Direction
from hfmt.data.history import History
from hfmt.decoding.translator import Translator
from hfmt.errors import HfmtError
from hfmt.evaluation.results import CurvePoint, MixEntry
from hfmt.model.folder import model_digest
from hfmt.pipeline.graph.nodes import Node
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.settings import Settings, ShapeSettings, checked


@dataclass(frozen=True)
class Schooling:
    """How a model was trained in this run. `steps` and `epochs`, of each direction's real pairs, count every round."""

    steps: int = 0
    epochs: Mapping[Direction, float] = field(default_factory=dict)
    hardware: str | None = None
    mix: list[MixEntry] = field(default_factory=list)
    curve: list[CurvePoint] = field(default_factory=list)


class Start(Node, Protocol):
    """What a training can start from: a vocabulary alone, or a model."""

    # In this run.
    tokens_seen: float

    @property
    def vocabulary_folder(self) -> Path: ...

    @property
    def weights_folder(self) -> Path | None:
        """None for random weights."""

    def history(self) -> History: ...

    def schooling(self) -> Schooling: ...


class ModelStage(Start, Protocol):
    """Whatever yields a model's folder. `dev` is what may be used to tune its decoding."""

    name: str
    settings: Settings
    dev: Sequence[Corpus]
    # Whether dev chooses its length penalties.
    tunes_penalty: bool = False

    @property
    def model_folder(self) -> Path: ...

    @property
    def trained(self) -> "ModelStage":
        """The stage that made the weights, so that a change of decoding alone trains nothing after it again."""
        return self

    @property
    def vocabulary_folder(self) -> Path:
        return self.model_folder

    @property
    def weights_folder(self) -> Path:
        return self.model_folder

    def history(self) -> History:
        return History.of_model(self.model_folder)

    def translator(self) -> Translator:
        return Translator(self.model_folder, precision=self.settings.precision, engine=self.settings.engine)


class Existing(ModelStage):
    """A model that was made elsewhere."""

    def __init__(self, translator: Translator) -> None:
        recorded = translator.info.settings if translator.info else {}
        self.settings = checked(recorded | {"precision": translator.precision, "engine": translator.engine_name})
        self._folder, self.name = translator.folder, translator.folder.name
        self.inputs, self.dev, self.tokens_seen = (), (), 0.0
        self._history: History | None = None

    @property
    def model_folder(self) -> Path:
        return self._folder

    def identity(self) -> Any:
        return model_digest(self.model_folder)

    def history(self) -> History:
        self._history = self._history or super().history()
        return self._history

    def schooling(self) -> Schooling:
        return Schooling()


def keeping_shape(start: ModelStage, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides with the model's shape, which a training that starts from it cannot change."""
    shape = start.settings.of(ShapeSettings)
    for name, value in shape.items():
        if overrides.get(name, value) != value:
            raise HfmtError(f"The starting model has {name}={value}, so it cannot be {overrides[name]}.")
    return {**overrides, **shape}
