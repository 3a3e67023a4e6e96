import pytest

import hfmt
from hfmt.files import read_json


@pytest.fixture
def run(tmp_path, tiny):
    """Run recipes, and return their rows and the labels of the stages that had to be built."""
    out = tmp_path / "runs"

    def built():
        return {(path, path.stat().st_mtime_ns): read_json(path)["label"] for path in out.glob("stages/*/stage.json")}

    def call(recipe, data, settings=None, **options):
        before = built()
        rows = hfmt.run(recipe, data, settings=tiny | (settings or {}), out=out, **{"quiet": True} | options)
        return rows, sorted(label for record, label in built().items() if record not in before)

    return call


@pytest.fixture
def pairs_file(tmp_path, demo):
    """Write some of the demo's pairs as one table, with each row changed as asked."""

    def write(name="pairs.tsv", rows=300, heading=("az", "en"), change=lambda source, target: (source, target)):
        lines = [heading, *map(change, demo.train[:rows]["source"], demo.train[:rows]["target"])]
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("".join("\t".join(line) + "\n" for line in lines), encoding="utf-8")
        return tmp_path / name

    return write
