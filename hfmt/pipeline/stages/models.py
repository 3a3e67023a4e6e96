"""What every source of a model offers. Translating, scoring and publishing know a model by this alone."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from hfmt.data.direction import Direction
from hfmt.data.history import History
from hfmt.decoding.translator import Translator
from hfmt.errors import HfmtError
from hfmt.evaluation.results import CurvePoint, MixEntry
from hfmt.model import hardware, hub
from hfmt.model.folder import Base, model_digest
from hfmt.pipeline.graph.nodes import Node
from hfmt.pipeline.stages import costs
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.settings import Settings, ShapeSettings, checked

if TYPE_CHECKING:
    from hfmt.model.pretrained.codec import Codec

# A stock model decodes this much more slowly than one of hfmt's own would at its size. A GPU's is an estimate.
_STOCK_SLOWNESS = {"cpu": 1, "cuda": 2}


@dataclass(frozen=True)
class Pretrained:
    """The other maker's model that a model is, or was fine-tuned from. `codec` is that of the run's start."""

    base: Base
    codec: "Codec"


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
    pretrained: Pretrained | None = None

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

    def decoding_work(self, text: Corpus, settings: Settings | None = None, *, assessed: bool = False) -> float:
        work = costs.decoding_work(text, settings or self.settings, assessed=assessed)
        return _STOCK_SLOWNESS[hardware.device().type] * work if self.pretrained else work

    def translator(self) -> Translator:
        return Translator(self.model_folder, precision=self.settings.precision, engine=self.settings.engine)


class Existing(ModelStage):
    """A model that was made elsewhere. `is_untuned` if hfmt has never trained it."""

    def __init__(self, translator: Translator) -> None:
        self._folder, self._info = translator.folder, translator.info
        is_in_a_hub = (self._folder.parent / hub.INDEX).is_file()
        self.name = self._folder.parent.name if is_in_a_hub else self._folder.name
        self.inputs, self.dev, self.tokens_seen = (), (), 0.0
        self.is_untuned = self._info is None
        # What went into another maker's model is unknown, and every score of it says so.
        self._history: History | None = History() if self.is_untuned else None
        recorded = self._info.settings if self._info else {"filter_synthetic": True, "metric": "chrf"}
        if self._info is None or self._info.base:
            recorded = recorded | self._find_base()
        known = {name: value for name, value in recorded.items() if name in Settings.model_fields}
        self.settings = checked(known | {"precision": translator.precision, "engine": translator.engine_name})

    def _find_base(self) -> dict[str, int]:
        """Set `pretrained`, and return the model's shape."""
        from hfmt.model.pretrained.codec import Codec
        from hfmt.model.pretrained.provenance import base_of
        from hfmt.training.pretrained.settings import shape_of

        codec = Codec.load(self._folder, self._info.codes if self._info else None)
        base = self._info and self._info.base
        self.pretrained = Pretrained(base or base_of(self._folder, codec.family), codec)
        if self.is_untuned:
            self.name = self.pretrained.base.short_name
        return shape_of(codec.config)

    @property
    def model_folder(self) -> Path:
        return self._folder

    def identity(self) -> Any:
        """A commit stands for its files, which may be gigabytes."""
        return hub.downloaded_as(self._folder) or model_digest(self._folder)

    def with_beam(self, beam: int) -> Self:
        other = copy.copy(self)
        other.settings = self.settings.model_copy(update={"beam": beam})
        return other

    def translates(self, direction: Direction) -> bool:
        try:
            if self.pretrained and self.is_untuned:
                self.pretrained.codec.family.direction(*direction)
            else:
                Translator(self._folder).direction(*direction)
        except HfmtError:
            return False
        return True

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
