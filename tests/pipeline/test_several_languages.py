from pathlib import Path

import pytest

import hfmt
from hfmt.data.datafile import load_joint
from hfmt.data.direction import Direction
from hfmt.data.history import History
from hfmt.pipeline import catalogue, corpora
from hfmt.pipeline.plan import Plan
from hfmt.pipeline.publishing.naming import Naming
from hfmt.pipeline.study import Study


@pytest.fixture
def files(language_file):
    return [language_file("aa", train=range(12, 252)), language_file("bb", dev=range(12, 18), train=range(20, 50))]


def planned(files, recipe, preset="tuned", direction=None):
    data = load_joint(files)
    study = Study(data, Path("unused"), preset, {}, 1, data.directions(direction))
    return Plan(study, catalogue.find([recipe]), bertscore=False)


def names(plan, given=None):
    return [publication.name for publication in Naming(Path("unused"), given, False).publications(plan)]


def test_best_trains_once_on_all_and_then_on_each(files):
    plan = planned(files, "best")
    joint, *last = plan.trainings
    own = {corpus.origin: corpus for corpus in joint.corpora if corpus.kind == "real"}
    large, small = (own[origin].rows * own[origin].repeat for origin in ("aa-en", "bb-en"))
    assert large / small == pytest.approx((234 / 30) ** (1 / corpora.LANGUAGE_TEMPERATURE), rel=0.01)
    assert [{corpus.origin for corpus in one.corpora} for one in last] == [{"aa-en"}, {"bb-en"}]
    assert {training.start.key for training in last} == {joint.key}
    assert len({training.identifier for training in plan.trainings}) == 3
    assert names(plan) == ["aa+bb-best-aa", "aa+bb-best-bb"]
    assert names(plan, "mine") == ["mine-aa", "mine-bb"]
    assert len(planned(files, "best", direction="en-bb").trainings) == 2


@pytest.mark.parametrize(
    ("recipe", "preset", "expected"),
    [
        ("bilingual", "tuned", ["aa+bb-bilingual"]),
        ("bt_train", "tuned", ["aa+bb-bt_train"]),
        ("bilingual", "paper", ["aa+bb-bilingual-paper-all-en", "aa+bb-bilingual-paper-en-all"]),
        ("best", "paper", [f"aa+bb-best-paper-{label}" for label in ("aa-en", "en-aa", "bb-en", "en-bb")]),
    ],
)
def test_a_model_is_named_for_what_it_serves(files, recipe, preset, expected):
    assert names(planned(files, recipe, preset)) == expected


def test_one_languages_related_pairs_and_text_serve_the_whole_model(language_file, tmp_path):
    language_file("rr")
    files = [language_file("aa", '[related]\nrr = "rr-train"\n[mono]\nen = "rr-train.en"'), language_file("bb")]
    assert len(planned(files, "multilingual").trainings) == 1
    *_, last_round, first, second = planned(files, "best").trainings
    made = {corpus.direction for corpus in last_round.corpora if corpus.origin == "back-translated mono.en"}
    assert made == {Direction("aa", "en"), Direction("bb", "en")}
    assert [len(training.corpora) for training in (first, second)] == [4, 2]


def test_a_recipe_for_one_language_does_not_pass_over_the_others(files):
    with pytest.raises(hfmt.HfmtError, match=r"Use study\.languages"):
        planned(files, lambda study: study.train(study.only([study.low_resource]).pairs()))
    with pytest.raises(hfmt.HfmtError, match="trains on nothing from bb to en"):
        planned(files, lambda study: study.train(study.only(["aa"]).pairs()))


def test_a_run_scores_each_language_as_a_run_on_it_alone_would(run, files):
    rows, _ = run("best", files, direction="en-all")
    assert [(row["direction"], row["split"], row["pair"], row["trained_with"]) for row in rows[::2]] == [
        ("en-aa", "dev", ["aa", "en"], ["bb"]),
        ("en-bb", "dev", ["bb", "en"], ["aa"]),
    ]
    # The smaller language is repeated.
    assert rows[2]["epochs"] > 3 * rows[0]["epochs"] > 0
    alone, _ = run("bilingual", files[1], direction="en-bb")
    assert [row["set"] for row in alone] == [row["set"] for row in rows[2:]]

    first, second = load_joint(files).members
    history = History.of_model(Path(rows[0]["model"]))
    for held in (first.dev, first.test, second.dev, second.test):
        assert not history.trained.matches(held).any()
    assert history.dev.matches(second.dev).all()
    assert history.test.matches(second.test).all()
    assert run("best", files, direction="en-all")[1] == []


def test_a_name_does_not_lose_a_language(run, files):
    rows, _ = run("bilingual", files, direction="en-aa", name="both")
    assert [row["name"] for row in rows] == ["both", "both"]
    with pytest.raises(hfmt.HfmtError, match=r"other languages.*--replace"):
        run("bilingual", files[0], name="both")
