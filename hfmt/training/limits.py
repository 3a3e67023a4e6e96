"""Refusing a training that its length limit would leave with few of the user's pairs."""

from collections.abc import Mapping, Sequence
from typing import Any

from hfmt.data.kinds import Kind
from hfmt.errors import HfmtError


def check_most_fit(mix: Sequence[Mapping[str, Any]], max_length: int) -> None:
    own = [row for row in mix if row["kind"] is Kind.REAL]
    kept, lost = sum(row["rows"] for row in own), sum(row["too_long"] for row in own)
    if lost > kept:
        raise HfmtError(
            f"{lost / (lost + kept):.0%} of the pairs have over {max_length} tokens on a side, and cannot be split "
            "into sentences safely. Put one sentence in each row, or raise max_length."
        )
