"""Writing the report's files: one process at a time, and only when the results have changed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from hfmt.errors import HfmtError
from hfmt.evaluation.results import OUTSIDE, RESULTS, read_results
from hfmt.files import write_text
from hfmt.report.cache import FIGURES, ReportCache, cache_key
from hfmt.report.ownership import place_for

HTML, MARKDOWN = "report.html", "report.md"


def write_report(out: Path) -> Path:
    """Write `out`/report.html and `out`/report.md from `out`/results.json, and return the page's path."""
    if not (out / RESULTS).is_file():
        raise HfmtError(f"There is no {RESULTS} in {out}. Give the folder that `hfmt train` wrote to (its --out).")
    # Reading inside the lock means that the last process to write has seen every row.
    with FileLock(out / ".report.lock"):
        rows, outside = read_results(out), read_results(out, OUTSIDE)
        if not rows:
            raise HfmtError(f"{out / RESULTS} holds no results yet.")
        cache, results_digest = ReportCache(out), cache_key(rows, outside)
        places = {name: place_for(name, out) for name in (HTML, MARKDOWN)}
        names = [path.name for path in places.values()]
        if not cache.is_current(results_digest, names):
            # Imported here so that a report that is up to date costs no plotting or scoring library.
            from hfmt.report.document import render
            from hfmt.report.page import build_page

            page = build_page(out, rows, outside, cache)
            for name, path in places.items():
                write_text(path, render(page, name))
            for name, text in page.files.items():
                write_text(out / name, text)
            files = [*names, *page.files, *(f"{FIGURES}/{name}" for name in cache.figures)]
            cache.save(results_digest if page.complete else None, files)
    return places[HTML]


def add_system(
    name: str, files: Mapping[str, str | Path], out: str | Path = "runs", split: str | None = None
) -> list[dict[str, Any]]:
    """Score another system's translations into the report, as `hfmt add` does. `files` has one for each direction."""
    from hfmt.evaluation.outside import score_outside
    from hfmt.report.studies import checked_results

    out, paths = Path(out), {direction: Path(path).expanduser() for direction, path in files.items()}
    rows = score_outside(name, paths, split, checked_results(read_results(out), out / RESULTS), out)
    write_report(out)
    return rows
