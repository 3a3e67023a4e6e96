"""Writing the report's files: one process at a time, and only when the results have changed."""

from pathlib import Path

from filelock import FileLock

from hfmt.errors import HfmtError
from hfmt.evaluation.results import RESULTS, read_results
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
        rows = read_results(out)
        if not rows:
            raise HfmtError(f"{out / RESULTS} holds no results yet.")
        cache, results_digest = ReportCache(out), cache_key(rows)
        places = {name: place_for(name, out) for name in (HTML, MARKDOWN)}
        names = [path.name for path in places.values()]
        if not cache.is_current(results_digest, names):
            # Imported here so that a report that is up to date costs no plotting or scoring library.
            from hfmt.report.document import render
            from hfmt.report.page import build_page

            page = build_page(out, rows, cache)
            for name, path in places.items():
                write_text(path, render(page, name))
            files = [*names, *(f"{FIGURES}/{name}" for name in cache.figures)]
            cache.save(results_digest if page.complete else None, files)
    return places[HTML]
