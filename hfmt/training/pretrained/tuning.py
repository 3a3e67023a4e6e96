"""Putting a pretrained model into the form in which it trains, and back."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hfmt.files import read_json, write_json
from hfmt.model import hardware
from hfmt.model.pretrained.codec import Codec
from hfmt.model.stock import Model
from hfmt.settings import Settings
from hfmt.training.pretrained import languages, memory, trimming
from hfmt.training.pretrained.examples import Examples, Text
from hfmt.training.pretrained.replayed import can_be_replayed

# What was decided at the first try. Another try might decide otherwise, and no checkpoint would fit it.
_CHOICES = "choices.json"
# M2M100 numbers its positions from its padding's id, so trimming must not move the special ids.
_FIRST_IDS = range(4)


class Tuning:
    """It moves the model to the device. `scratch` keeps its choices for a later try."""

    def __init__(
        self, model: Model, codec: Codec, examples: Examples, dev: Examples, settings: Settings, scratch: Path
    ) -> None:
        self.model, self.codec, self.examples, self.dev = model, codec, examples, dev
        self.dtype, self._path = memory.compute_dtype(codec.family, settings.precision), scratch / _CHOICES
        self._choices = hardware.as_main_sees(read_json(self._path) if self._path.is_file() else {})
        self._learning = examples.pieces()
        self._needed = np.unique(
            np.concatenate([self._learning, dev.pieces(), [*_FIRST_IDS, examples.pad, examples.start]])
        )
        longest, most = int(np.concatenate([examples.longest, dev.longest]).max()), len(self._needed) + trimming.RIVALS
        chosen = memory.choose(model, most, longest, self.dtype, settings, lora=self._choices.get("lora"))
        self.lora, self.passes = hardware.as_main_sees(chosen)
        self.is_replayed = (
            not self.lora
            and can_be_replayed(model, self.dtype)
            and memory.has_room_to_replay(model, most, longest, self.dtype, settings)
        )
        self._undo: list[Callable[[], None]] = [memory.add_lora(model, self.dtype)] if self.lora else []
        model.to(hardware.device())

    def start_tags(self, labels: Sequence[str], codes: Sequence[str], texts: Sequence[Text]) -> dict[str, str]:
        """Start these languages' tags from the nearest of `codes`, and return which those were."""
        donors = {}
        for label in labels if codes else ():
            nearest = languages.nearest_code(self.model, self.codec, label, codes, texts, self.dtype)
            donors[label] = hardware.as_main_sees(nearest)
            languages.copy_tag(self.model, self.codec, label, donors[label])
        return donors

    def trim(self) -> None:
        if not self._choices:
            rivals = trimming.rivals(self.model, self.examples, self._needed, self.dtype)
            self._choices = hardware.as_main_sees({"lora": self.lora, "rivals": rivals.tolist()})
            if hardware.processes().is_main_process:
                write_json(self._path, self._choices)
        self._kept = np.union1d(self._needed, np.array(self._choices["rivals"], np.int64))
        self._undo.append(trimming.trim(self.model, self._kept, self._learning))
        self.examples.renumber(self._kept)
        self.dev.renumber(self._kept)

    def make_plain(self) -> None:
        for undo in self._undo:
            undo()

    def record(self) -> dict[str, Any]:
        return {"trained_pieces": len(self._learning)} | ({"lora_rank": memory.LORA_RANK} if self.lora else {})
