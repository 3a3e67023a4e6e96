import pytest

import hfmt
from hfmt.data.datafile import load_data, load_joint
from hfmt.data.history import History
from hfmt.data.line_sets import LineSet
from hfmt.data.text import read_lines
from hfmt.pipeline import run as running


def test_a_test_set_is_drawn_unless_the_data_file_says_that_there_is_none(language_file):
    drawn, none = (
        load_data(language_file("aa", more, train=range(6, 300), test=None)) for more in ("", "test = false")
    )
    assert len(drawn.test) > 0 == len(none.test)
    assert len(none.train) == len(drawn.train) + len(drawn.test)
    assert not none.warnings


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('test = "aa-dev"\ntest_sources = { en = "aa-dev.en" }', "leave out either it or test"),
        ('test_sources = { es = "aa-dev.en" }', "neither aa nor en"),
        ('test_sources = "aa-dev.en"', "must name a file of lines for a language"),
        ('test_sources = { en = "missing.en" }', "missing.en does not exist"),
        ("test = true", "test must be a path"),
    ],
)
def test_wrong_test_keys_are_explained(language_file, more, message):
    with pytest.raises(hfmt.HfmtError, match=message):
        load_data(language_file("aa", more, test=None))


def test_sources_with_no_references_are_translated_line_by_line_for_each_seed(run, language_file, tmp_path):
    data = language_file("aa", 'test_sources = { en = "blind.en" }', test=None)
    first, second, *_ = read_lines(tmp_path / "aa-train.en")
    (tmp_path / "blind.en").write_text(f"{first}\n\n{second} One\u2028more.\n{first}\n", encoding="utf-8")
    sources = load_data(data).test_sources["en"]
    assert not LineSet([sources]).matches(load_joint([data, language_file("bb")]).members[1].train).any()

    rows, _ = run("bilingual", data, direction="en-aa", seed=[1, 2])
    assert [(row["seed"], row["split"], row["name"]) for row in rows] == [
        (1, "dev", "aa-bilingual"),
        (2, "dev", "aa-bilingual-seed2"),
    ]
    for row in rows:
        model = hfmt.Translator(row["model"])
        # As a scorer reads it.
        with (tmp_path / "runs" / row["unscored_test"]).open(encoding="utf-8") as file:
            lines = [line.rstrip("\n") for line in file]
        assert lines == model.translate([first, "", f"{second} One more.", first], "en", "aa")
        history = History.of_model(model.folder)
        assert history.test.matches(sources).tolist() == [True, False, True, True]
        assert not history.trained.matches(sources).any()
    assert "seeds 1, 2" in (tmp_path / "runs/report.md").read_text(encoding="utf-8")
    assert run("bilingual", data, direction="en-aa", seed=2)[1] == []


def test_each_seed_has_the_whole_time_limit(run, language_file, monkeypatch):
    clock, left = [0.0], []

    class Spending:
        def __init__(self, minutes, started, plan_for, display):
            left.append((plan_for(running.Effort()).study.seed, started + 60 * minutes - clock[0]))

        def run(self):
            clock[0] += 1000

    monkeypatch.setattr(running, "Budget", Spending)
    monkeypatch.setattr(running, "_published", lambda *_: [])
    monkeypatch.setattr(running, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    run("bilingual", language_file("aa"), seed=[3, 1, 3], minutes=2, started=-5.0)
    assert left == [(3, 115), (1, 115)]
    for seed in ([], "1,2", [1, -1]):
        with pytest.raises(hfmt.HfmtError, match="The seed must be"):
            run("bilingual", language_file("aa"), seed=seed)
