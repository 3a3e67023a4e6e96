"""No leak and no false comparison, from end to end."""

from pathlib import Path

import pytest

import hfmt
from hfmt.data.datafile import load_joint
from hfmt.data.history import History
from hfmt.data.schema import mono_dataset
from hfmt.evaluation.models import doubts
from hfmt.evaluation.results import read_results
from hfmt.pipeline import checks
from hfmt.report.studies import group_studies

PAIR = ("az", "en")


def lines(out, row, role):
    return (out / "runs" / row[role]).read_text(encoding="utf-8").splitlines()


def studies(out):
    found = group_studies(read_results(out / "runs"), out)
    return [sorted({(result.recipe, result.seed) for result in study.results}) for study in found]


def test_going_on_from_an_edited_and_swapped_file_keeps_the_same_test_rows(run, pairs_file, tmp_path):
    first, _ = run("best", pairs_file(rows=900), pair=PAIR, name="m", direction="az-en")
    edited = pairs_file("new.tsv", 1000, change=lambda source, target: (f"Hə, {source}", target.rstrip(".")))
    second, _ = run("bilingual", edited, pair=PAIR[::-1], init="m", name="n", direction="az-en")
    for before, after in zip(first, second, strict=True):
        assert [line.rstrip(".") for line in lines(tmp_path, before, "references")] == lines(
            tmp_path, after, "references"
        )
        assert after["caveats"] == []
    model = Path(second[0]["model"])
    history, tested = History.of_model(model), mono_dataset(lines(tmp_path, first[1], "sources"), "az", "test")
    assert history.test.matches(tested).all()
    assert not history.trained.matches(tested).any()
    assert not list(model.rglob("*.npz"))


def test_the_api_keeps_a_starting_models_sets_apart_too(translator, demo, tiny, tmp_path):
    mixed = hfmt.mix([demo.train.select(range(30)), demo.test])
    dev = hfmt.mix([demo.dev.select(range(5)), demo.train.select(range(100, 130))])
    model = hfmt.train(mixed, dev, init=translator, settings={"steps": 1}, out=tmp_path, quiet=True)
    assert {row["rows"] for row in model.info.mix} == {30}
    assert not History.of_model(model.folder).dev.matches(demo.train).any()


def test_evaluate_says_what_would_make_its_score_mislead(translator, demo):
    assert doubts(translator, demo.test, "test") == []
    assert "trained on 1,000 of these 1,000 pairs" in doubts(translator, demo.train, "train")[0]
    swapped = hfmt.load_parallel(demo.test, "az", "en", columns=["target", "source"])
    assert "seem swapped" in doubts(translator, swapped, "mine")[0]


def test_a_test_set_that_is_dev_is_marked_in_the_run_the_report_and_the_card(run, data_file, tmp_path, capsys):
    data = data_file()
    data.write_text(data.read_text().replace('dev = "dev"', 'dev = "test"'))
    rows, _ = run("bilingual", data, direction="az-en", quiet=False)
    files = (tmp_path / "runs/report.md", Path(rows[0]["model"], "README.md"))
    for text in (capsys.readouterr().out, *(path.read_text(encoding="utf-8") for path in files)):
        assert "Test also chose the model" in text


def test_other_monolingual_text_makes_another_study_with_the_same_baseline(run, data_file, tmp_path):
    data = data_file(related=False, mono=("en",))
    run("bilingual,mbart", data, direction="az-en")
    text = tmp_path / "mono-en.txt"
    text.write_bytes(text.read_bytes().partition(b"\n")[2])
    run("mbart", data, direction="az-en")
    run("mbart", data, direction="az-en", seed=2)
    assert studies(tmp_path) == [[("bilingual", 1), ("mbart", 1), ("mbart", 2)], [("bilingual", 1), ("mbart", 1)]]


def test_an_edited_recipe_makes_another_study_and_a_comment_does_not(run, data_file, tmp_path):
    file, data = tmp_path / "mine.py", data_file()
    for seed, body in enumerate(["length=1)", "length=1)  # as usual", "length=2)"]):
        file.write_text(f"def mine(study):\n    return study.train(study.pairs(), {body}\n")
        run(f"{file}:mine", data, direction="az-en", seed=seed)
    assert studies(tmp_path) == [[("mine", 2)], [("mine", 0), ("mine", 1)]]


def test_saved_translations_answer_the_users_lines_and_steps_are_recorded(run, data_file, tmp_path):
    data = data_file()
    references = (tmp_path / "dev.en").read_text(encoding="utf-8").splitlines()
    (tmp_path / "dev.en").write_text("\n".join([*references[:2], "", *references[3:]]), encoding="utf-8")
    (dev, _), _ = run("bilingual", data, direction="az-en")
    sources, hypotheses = (
        (tmp_path / "dev.az").read_text(encoding="utf-8").splitlines(),
        lines(tmp_path, dev, "hypotheses"),
    )
    assert hypotheses == hfmt.Translator(dev["model"]).translate(sources)
    assert dev["hypotheses"].startswith("translations/bilingual.az-en.")
    assert dev["hypotheses"].endswith("/dev.hypotheses.txt")
    del hypotheses[2], references[2]
    assert dev["chrf"] == hfmt.score(hypotheses, references, lang="en")["chrf"]
    assert dev["steps"] == 4
    assert 0 < dev["epochs"] < 1


def test_two_labels_that_read_alike_both_ways_are_two_directions(run, pairs_file):
    rows, _ = run("bilingual", pairs_file(heading=("pt", "pt-pt")), pair=("pt", "pt-pt"))
    assert [row["direction"] for row in rows if row["split"] == "test"] == ["pt-to-pt-pt", "pt-pt-to-pt"]
    assert len(list(Path(rows[0]["model"]).glob("pt*/tokenizer.json"))) == 2


def test_too_little_time_is_an_error_before_training(run, data_file, tmp_path, monkeypatch):
    monkeypatch.setattr("hfmt.pipeline.budget._TRIAL_SECONDS", 1e-6)
    with pytest.raises(hfmt.HfmtError, match=r"too little here: bilingual would get 1 of the 100 steps.*--minutes \d"):
        run("bilingual", data_file(), {"steps": 500}, minutes=0.001)
    assert not [*tmp_path.glob("runs/stages/train-*"), *tmp_path.glob("runs/hub/*"), *tmp_path.glob("runs/minutes/*")]


def test_too_little_data_is_an_error_for_check_and_train_alike(run, pairs_file, data_file, tiny, tmp_path):
    from hfmt.settings import Settings

    endless = pairs_file(change=lambda *sides: tuple(side[:-1] * 12 for side in sides))
    with pytest.raises(hfmt.HfmtError, match="100% of the pairs have over 64 tokens"):
        checks.count_too_long(load_joint(endless, pair=PAIR), Settings(**tiny))
    with pytest.raises(hfmt.HfmtError, match="100% of the pairs have over 64 tokens"):
        run("best", endless, pair=PAIR)
    data = data_file()
    for lang in PAIR:
        (tmp_path / f"train.{lang}").write_bytes((tmp_path / f"dev.{lang}").read_bytes() + b"One more.\n")
    with pytest.raises(hfmt.HfmtError, match=r"Too few pairs are left.*1 kept.*6 in dev or test"):
        run("bilingual", data)
    assert not list(tmp_path.glob("runs/hub/*"))


def test_check_and_train_count_the_same_long_pairs(run, pairs_file, tiny, capsys):
    from hfmt.settings import Settings

    data, shape = pairs_file(), {"max_length": 28, "vocabulary": "joint"}
    count = checks.count_too_long(load_joint(data, pair=PAIR), Settings(**tiny | shape))
    run("best", data, shape, pair=PAIR, direction="az-en", quiet=False)
    assert count > 0
    assert f" {count} pairs of az-en left out as over 28 tokens" in capsys.readouterr().out


def test_a_model_too_large_for_the_memory_is_refused(run, demo, tmp_path):
    with pytest.raises(hfmt.HfmtError, match=r"width 100,000.* needs at least"):
        run("bilingual", "demo", {"width": 100_000})
    with pytest.raises(hfmt.HfmtError, match=r"width 100,000.* needs at least"):
        hfmt.train(demo.train, settings={"width": 100_000}, out=tmp_path)
