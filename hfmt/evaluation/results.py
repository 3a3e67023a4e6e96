"""OUT/results.json: one row for each score of each run that has shared the folder."""

import json
from pathlib import Path
from typing import Any

from filelock import FileLock

from hfmt.errors import HfmtError
from hfmt.files import check_format, read_json, write_json

FORMAT = 1
RESULTS = "results.json"
IDENTITY = ("recipe", "direction", "split", "preset", "seed", "data_key", "overrides", "mono_size")


def read_results(out: Path) -> list[dict[str, Any]]:
    """The rows in `out`; none if no run has finished there."""
    path = out / RESULTS
    if not path.exists():
        return []
    rows = read_json(path)
    if isinstance(rows, dict):
        check_format(rows, FORMAT, path)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise HfmtError(f"{path} is not a list of results. Move it away, or use another output folder.")
    for row in rows:
        check_format(row, FORMAT, path)
    return rows


def add_results(out: Path, rows: list[dict[str, Any]]) -> None:
    """Add rows. One that repeats an earlier experiment takes that row's place."""
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / f".{RESULTS}.lock"):
        added = [row | {"format": FORMAT} for row in rows]
        by_identity = {_identity(row): row for row in read_results(out) + added}
        write_json(out / RESULTS, list(by_identity.values()))


def _identity(row: dict[str, Any]) -> str:
    row = row | {"overrides": row.get("overrides") or {}}
    return json.dumps([row.get(key) for key in IDENTITY], sort_keys=True)
