"""Each folder here is what that release wrote for a tiny model of the demo. Every later hfmt must open it."""

import shutil
from pathlib import Path

import pytest

import hfmt
from hfmt.augment.shards import read_shards
from hfmt.evaluation.results import read_results


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*/results.json")), ids=lambda path: path.parent.name)
def out(request, tmp_path):
    return shutil.copytree(request.param.parent, tmp_path / "runs")


def test_its_model_translates_as_it_did(out):
    translator = hfmt.Translator("toy-best", out / "hub")
    for row in read_results(out):
        sources, hypotheses = ((out / row[name]).read_text("utf-8").splitlines() for name in ("sources", "hypotheses"))
        assert translator.translate(sources, row["source_lang"], row["target_lang"]) == hypotheses


def test_its_shards_are_read_whole(out):
    table = read_shards(out / "shards")
    assert len(table) == 20
    assert table["text"][0].as_py() == "We will run from our castle."


def test_a_new_run_goes_on_from_its_model_and_keeps_its_results(out, data_file):
    before, first = read_results(out), hfmt.Translator("toy-best", out / "hub").folder
    data = data_file(related=False, mono=())
    options = {"init": "toy-best", "name": "toy-best", "out": out, "quiet": True}
    added = hfmt.run("bilingual", data, settings={"steps": 2, "evaluations": 1}, **options)
    assert read_results(out)[: -len(added)] == before
    assert hfmt.Translator(f"toy-best@{first.name}", out / "hub").folder == first
    assert before[0]["data_key"][:8] in (out / "report.md").read_text("utf-8")
