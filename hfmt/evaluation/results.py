"""OUT/results.json: one row for each score of each run that has shared the folder."""

import json
from pathlib import Path
from typing import Any, Self

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, FiniteFloat, model_validator

from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.errors import HfmtError
from hfmt.evaluation.names import UNSTATED_METRIC, key_of
from hfmt.files import check_format, read_json, write_json
from hfmt.model.folder import Base
from hfmt.settings import Metric

FORMAT = 1
RESULTS, OUTSIDE = "results.json", "outside.json"
IDENTITY = ("recipe", "direction", "split", "preset", "seed", "data_key", "overrides", "mono_size", "method_key")
UNCHECKED = "These scores cannot be vouched for: the hfmt that made them could leave dev and test lines in training."
# Rows that have no `kind` told it by the start of their origin.
_KIND_BY_ORIGIN = {
    "back-translated ": Kind.BACK_TRANSLATED,
    "self-trained ": Kind.SELF_TRAINED,
    "respelt ": Kind.RESPELT,
    "fragments of ": Kind.FRAGMENTS,
    "denoised ": Kind.MONOLINGUAL,
}


class MixEntry(BaseModel):
    """One direction of one corpus that a model trained on."""

    origin: str
    kind: Kind = Kind.REAL
    source_lang: str
    target_lang: str
    rows: int
    too_long: int = 0
    repeat: float = 1
    made_by: str | None = None

    @property
    def examples(self) -> float:
        return self.rows * self.repeat


class CurvePoint(BaseModel):
    model_config = ConfigDict(extra="allow")

    step: int
    train_loss: float | None = None
    dev_loss: float | None = None


class StageTime(BaseModel):
    key: str
    kind: str
    label: str
    size: str = ""
    seconds: FiniteFloat


class ConfidenceCheck(BaseModel):
    """Lines' confidence against their own chrF. The quarters are by confidence."""

    spearman: float | None
    mean_confidence: float
    mean_chrf: float
    chrf_of_lowest_quarter: float
    chrf_of_highest_quarter: float


class Result(BaseModel):
    """One row, as a run writes it and the report reads it. docs/report.md explains the fields."""

    recipe: str
    description: str = ""
    direction: str = ""
    source_lang: str
    target_lang: str
    split: str
    set: str | None = None
    seed: int

    metric: Metric = UNSTATED_METRIC
    bleu: FiniteFloat
    chrf: FiniteFloat
    chrfpp: FiniteFloat | None = None
    bertscore: FiniteFloat | None = None
    length_ratio: FiniteFloat | None = None
    signature: str | None = None
    chrf_signature: str | None = None
    chrfpp_signature: str | None = None
    bertscore_signature: str | None = None
    confidence: ConfidenceCheck | None = None
    caveats: list[str] = [UNCHECKED]

    preset: str
    overrides: dict[str, Any] | None = None
    mono_size: int | None = None
    data: str = "unnamed data"
    builtin: str | None = None
    pair: list[str] = []
    related: list[str] = []
    trained_with: list[str] = []
    data_key: str = ""
    mono_key: str | None = None
    method_key: str = ""

    model: str | None = None
    name: str | None = None
    base: Base | None = None
    teacher: Base | None = None
    hardware: str | None = None
    steps: int | None = None
    epochs: float | None = None
    mix: list[MixEntry] = []
    curve: list[CurvePoint] = []
    stages: list[StageTime] = []

    sources: str | None = None
    references: str | None = None
    hypotheses: str | None = None
    unscored_test: str | None = None

    @property
    def languages(self) -> Direction:
        return Direction(self.source_lang, self.target_lang)

    @property
    def scored_on(self) -> str:
        """What results on the same lines share. A row that names no set compares only within its own data."""
        return self.set or self.data_key

    @property
    def leading_score(self) -> float:
        return getattr(self, key_of(self.metric))

    @property
    def pretraining_caveat(self) -> str | None:
        if (base := self.base or self.teacher) is None:
            return None
        return (
            f"A public dev or test set may have been in what {base.name} was pretrained on. "
            "If so, scores that come of that model are too high."
        )

    def as_row(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

    @model_validator(mode="after")
    def _give_kinds_to_rows_without(self) -> Self:
        for entry in (entry for entry in self.mix if "kind" not in entry.model_fields_set):
            entry.kind = self._kind_of(entry)
        return self

    @model_validator(mode="after")
    def _check_the_leading_score(self) -> Self:
        if self.leading_score is None:
            raise ValueError(f"its metric is {self.metric}, but it has no such score")
        return self

    def _kind_of(self, entry: MixEntry) -> Kind:
        for start, kind in _KIND_BY_ORIGIN.items():
            if entry.origin.startswith(start):
                return kind
        if entry.made_by:
            return Kind.BACK_TRANSLATED
        return Kind.REAL if {entry.source_lang, entry.target_lang} == set(self.languages) else Kind.RELATED


def read_results(out: Path, name: str = RESULTS) -> list[dict[str, Any]]:
    """The rows in `out`; none if no run has finished there."""
    path = out / name
    if not path.exists():
        return []
    rows = read_json(path)
    if isinstance(rows, dict):
        check_format(rows, FORMAT, path)
    if not isinstance(rows, list) or not all(isinstance(row, dict) and "format" in row for row in rows):
        raise HfmtError(f"{path} is not a list of results. Move it away, or use another output folder.")
    for row in rows:
        check_format(row, FORMAT, path)
    return rows


def add_results(out: Path, rows: list[dict[str, Any]], name: str = RESULTS) -> None:
    """Add rows. One that repeats an earlier experiment takes that row's place."""
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / f".{RESULTS}.lock"):
        added = [row | {"format": FORMAT} for row in rows]
        by_identity = {_identity(row): row for row in read_results(out, name) + added}
        write_json(out / name, list(by_identity.values()))


def _identity(row: dict[str, Any]) -> str:
    row = row | {"overrides": row.get("overrides") or {}}
    return json.dumps([row.get(key) for key in IDENTITY], sort_keys=True)
