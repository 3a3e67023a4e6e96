"""All the text of a study."""

from dataclasses import dataclass, field
from typing import Any

from datasets import Dataset

from hfmt.data.cleaning import HeldOut, Report


@dataclass(frozen=True)
class Data:
    """Pairs have `pair[1]` as their target. `related` and `mono` are keyed by language.

    `load_data` cleans these, keeps dev and test out of the rest, and fills in the fields from `name` on.
    """

    pair: tuple[str, str]
    train: Dataset
    dev: Dataset
    # With no rows, if the data file says that there is none to score.
    test: Dataset
    related: dict[str, Dataset] = field(default_factory=dict)
    mono: dict[str, Dataset] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    name: str = ""
    builtin: str | None = None
    # Dev and test as the user's files have them, with the rows that cannot be scored in their places.
    as_given: dict[str, Dataset] = field(default_factory=dict)
    # By language, each line of a test set that has no references, blank ones too.
    test_sources: dict[str, Dataset] = field(default_factory=dict)
    held_out: HeldOut = field(default_factory=HeldOut)
    reports: list[Report] = field(default_factory=list)
    # The reports of `train` alone.
    train_reports: list[Report] = field(default_factory=list)
    # The rows of `train` that add no sentence: the repeats of corrections, and most of a word list.
    surplus_rows: int = 0
    warnings: list[str] = field(default_factory=list)
    # What anyone who reads a score of this data must be told.
    caveats: list[str] = field(default_factory=list)

    @property
    def sentence_pairs(self) -> int:
        """The size of `train` by which to size a model, or to say that there is too little."""
        return len(self.train) - self.surplus_rows
