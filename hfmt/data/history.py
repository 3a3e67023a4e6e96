"""What a model trained on and what was held out from it, so that going on from it keeps the two apart.

Keys let anyone check a guess at a sentence, so they lie beside the model's folder and not in what is uploaded.
"""

import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from hfmt.data.line_sets import LineSet
from hfmt.errors import HfmtError
from hfmt.files import atomic, check_format

FORMAT = 1
_SETS = ("trained", "dev", "test")


@dataclass(frozen=True)
class History:
    """Without `is_complete`, the weights have also trained on lines that nothing recorded."""

    trained: LineSet = field(default_factory=LineSet)
    dev: LineSet = field(default_factory=LineSet)
    test: LineSet = field(default_factory=LineSet)
    is_complete: bool = True

    @classmethod
    def of_model(cls, folder: Path) -> Self:
        path = history_file(folder)
        if not path.exists():
            return cls(is_complete=False)
        try:
            with np.load(path, allow_pickle=False) as stored:
                check_format({"format": int(stored["format"])}, FORMAT, path)
                sets = {name: LineSet.of_keys(stored[name]) for name in _SETS}
                return cls(**sets, is_complete=bool(stored["is_complete"]))
        except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise HfmtError(
                f"{path} is damaged. Run the command that made this model again, or delete that file to go on "
                "without knowing what the model trained on."
            ) from error

    @classmethod
    def joined(cls, histories: Iterable["History"]) -> Self:
        parts = list(histories)
        sets = {name: LineSet.union(getattr(part, name) for part in parts) for name in _SETS}
        return cls(**sets, is_complete=all(part.is_complete for part in parts))

    @property
    def fingerprint(self) -> list[str | bool]:
        return [self.trained.fingerprint, self.dev.fingerprint, self.test.fingerprint, self.is_complete]

    def save_beside(self, folder: Path) -> None:
        keys = {name: getattr(self, name).keys for name in _SETS}
        with atomic(history_file(folder)) as temporary, temporary.open("wb") as file:
            np.savez(file, format=FORMAT, is_complete=self.is_complete, **keys)


def history_file(folder: Path) -> Path:
    folder = folder.resolve()
    return folder.with_name(f"{folder.name}.history.npz")
