"""Each folder here is what that release or commit wrote for a tiny model of the demo. Every later hfmt must open it."""

import shutil
from pathlib import Path

import pytest

import hfmt
from hfmt.augment.shards import read_shards
from hfmt.evaluation.results import Result, read_results
from hfmt.pipeline.graph import disk
from hfmt.report import write_report


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*/results.json")), ids=lambda path: path.parent.name)
def out(request, tmp_path):
    return shutil.copytree(request.param.parent, tmp_path / "runs")


@pytest.fixture
def name(out):
    return read_results(out)[0]["name"]


def test_its_model_translates_as_it_did(out, name):
    translator = hfmt.Translator(name, out / "hub", safeguards=False)
    for row in read_results(out):
        sources, hypotheses = ((out / row[name]).read_text("utf-8").splitlines() for name in ("sources", "hypotheses"))
        assert translator.translate(sources, row["source_lang"], row["target_lang"]) == hypotheses


def test_its_model_carries_spans_and_numbers(out, name):
    translator = hfmt.Translator(name, out / "hub")
    (line,) = translator.assess(["Biz <b>%s</b> və 1999 kitab oxuduq."], "az", "en")
    assert all(line.text.count(kept) == 1 for kept in ("<b>", "%s", "</b>", "1999"))
    assert line.confidence is None


def test_its_shards_are_read_whole(out):
    table = read_shards(next(out.rglob("shards.json")).parent)
    assert len(table) == 20
    assert table["text"][0].as_py() == "We will run from our castle."


def test_a_new_run_goes_on_from_its_model_and_keeps_its_results(out, name, data_file):
    before, first = read_results(out), hfmt.Translator(name, out / "hub").folder
    data = data_file(related=False, mono=())
    options = {"init": name, "name": name, "out": out, "quiet": True}
    added = hfmt.run("bilingual", data, settings={"steps": 2, "evaluations": 1}, **options)
    assert read_results(out)[: -len(added)] == before
    assert hfmt.Translator(f"{name}@{first.name}", out / "hub").folder == first
    assert before[0]["data_key"][:8] in (out / "report.md").read_text("utf-8")
    assert "cannot be vouched for" in added[0]["caveats"][0]


def test_its_report_is_written_again_in_place_and_vouches_for_nothing(out):
    assert write_report(out) == out / "report.html"
    assert "cannot be vouched for" in (out / "report.md").read_text("utf-8")


def test_stages_of_3308044_open_and_their_shards_are_used_again(tmp_path):
    out = shutil.copytree(Path(__file__).parent / "3308044", tmp_path / "runs")
    (stage,) = out.glob("stages/translate-*")
    made = hfmt.back_translate(
        hfmt.Translator(*out.glob("stages/train-*/model")),
        hfmt.load_monolingual(out / "mono.en", "en"),
        "az",
        filter=False,
        out=out,
    )
    assert list(out.glob("stages/translate-*")) == [stage]
    assert made[:]["source"] == read_shards(stage)["translation"].to_pylist()
    assert {entry.kind for entry in Result(**read_results(out)[0]).mix} == {"real", "fragments"}
    disk.clean(out)
    assert not list((out / "stages").iterdir())
