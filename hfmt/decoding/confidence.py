"""The chrF to expect of a translation, from signs that need no reference. The weights are fitted on dev."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from hfmt.data.direction import Direction
from hfmt.files import write_json
from hfmt.model.folder import damaged, read_record

FORMAT = 1
FILE = "confidence.json"
SAMPLES, TEMPERATURE = 5, 0.7
FEWEST_LINES = 20
# As if this many lines had shown no link at all.
_SHRINKAGE = 10
# The fit is of the logarithm of chrF plus this, so that a few perfect short lines do not decide it.
_OFFSET = 5


class Signs(NamedTuple):
    """Of one line. The first two are chrF: with samples, and of the translation translated back with its source.

    `variety` is the distinct runs of letters in the translation, for each character of the source.

    The translation's probability is no sign: far from its training text, a model is surest of what it makes up.
    """

    agreement: float
    round_trip: float
    unknown_share: float
    carried_share: float
    log_length: float
    log_length_ratio: float
    shortness: float
    variety: float


@dataclass(frozen=True)
class Calibration:
    """For one direction. `length_ratio` is the characters of dev's references for each of its sources'."""

    weights: list[float]
    intercept: float
    mean_chrf: float
    length_ratio: float

    @classmethod
    def fit(cls, signs: Sequence[Signs], chrf: np.ndarray, length_ratio: float) -> Self:
        table = np.array(signs, float)
        mean, spread = table.mean(0), table.std(0) + 1e-9
        standard = (table - mean) / spread
        normal = standard.T @ standard + _SHRINKAGE * np.eye(len(mean))
        logs = np.log(chrf + _OFFSET)
        weights = np.linalg.solve(normal, standard.T @ (logs - logs.mean())) / np.maximum(spread, 1e-3)
        # So that dev's mean comes out right.
        intercept = np.log((chrf.mean() + _OFFSET) / np.exp((table - mean) @ weights).mean()) - weights @ mean
        return cls(weights.tolist(), float(intercept), float(chrf.mean()), length_ratio)

    def expected_chrf(self, signs: Signs) -> float:
        fitted = min(self.intercept + np.dot(self.weights, signs), np.log(100 + _OFFSET))
        return float(np.clip(np.exp(fitted) - _OFFSET, 0, 100))


def load_calibration(folder: Path, direction: Direction) -> Calibration | None:
    if not (folder / FILE).exists():
        return None
    try:
        record = read_record(folder / FILE, FORMAT)["directions"].get(direction.label)
        calibration = record and Calibration(**record)
        if calibration and len(calibration.weights) != len(Signs._fields):
            raise damaged(folder / FILE)
    except (AttributeError, KeyError, TypeError) as error:
        raise damaged(folder / FILE) from error
    return calibration


def save_calibrations(folder: Path, by_direction: dict[Direction, Calibration]) -> None:
    records = {direction.label: asdict(calibration) for direction, calibration in by_direction.items()}
    write_json(folder / FILE, {"format": FORMAT, "directions": records})
