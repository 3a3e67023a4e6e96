"""What one report keeps for the next: figures and bootstrap results, by content. All of it can be made again."""

import hashlib
import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from hfmt.files import digest, write_json, write_text

FIGURES = "report-figures"
TABLES, TABLE_STEM = "report-tables", "languages-by-systems"
_KEY_LETTERS = 16
FIGURE_NAME = re.compile(rf"\w+-[0-9a-f]{{{_KEY_LETTERS}}}\.svg")


def cache_key(*values: Any) -> str:
    """A key for JSON values and the code that reports on them, so that an upgrade draws everything afresh."""
    return digest([_code_digest(), values])[:_KEY_LETTERS]


@cache
def _code_digest() -> str:
    package = Path(__file__).parent.parent
    files = sorted(
        [*package.glob("evaluation/*.py"), *package.glob("report/*.py"), *package.glob("report/templates/*")]
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class ReportCache:
    def __init__(self, out: Path) -> None:
        self._out = out
        self._path = out / ".report-cache.json"
        try:
            stored = json.loads(self._path.read_bytes())
            self._results, self._files, self._stored = stored["results"], stored["files"], stored["comparisons"]
        except (OSError, ValueError, KeyError, TypeError):
            self._results, self._files, self._stored = None, [], {}
        self.comparisons: dict[str, dict[str, Any]] = {}
        self.figures: list[str] = []

    def is_current(self, results_digest: str, names: list[str]) -> bool:
        is_same = self._results == results_digest and set(names) <= set(self._files)
        return is_same and all((self._out / file).exists() for file in self._files)

    def recall_comparison(self, key: str) -> bool:
        """Bring a stored comparison into `comparisons`, if there is one. Those never recalled are forgotten."""
        if key in self._stored:
            self.comparisons[key] = self._stored[key]
        return key in self.comparisons

    def figure(self, draw: Callable[[Any], str], data: Any) -> tuple[str, str]:
        """The path, relative to the report, and the SVG text of `draw(data)`."""
        name = f"{draw.__name__}-{cache_key(data)}.svg"
        path = self._out / FIGURES / name
        if not path.exists():
            write_text(path, draw(data))
        self.figures.append(name)
        return f"{FIGURES}/{name}", path.read_text(encoding="utf-8")

    def save(self, results_digest: str | None, files: list[str]) -> None:
        write_json(self._path, {"results": results_digest, "files": files, "comparisons": self.comparisons})
        for path in (self._out / TABLES).glob(f"{TABLE_STEM}.*"):
            if f"{TABLES}/{path.name}" in set(self._files) - set(files):
                path.unlink()
        for path in (self._out / FIGURES).glob("*.svg"):
            if FIGURE_NAME.fullmatch(path.name) and path.name not in self.figures:
                path.unlink()
