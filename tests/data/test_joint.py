import pytest

from hfmt.data.cleaning import HELD_OUT
from hfmt.data.datafile import load_data, load_joint
from hfmt.data.line_sets import LineSet
from hfmt.errors import HfmtError


@pytest.mark.parametrize("named", [True, False])
def test_each_language_keeps_its_own_dev_and_test_and_none_trains_on_anothers(language_file, tmp_path, named):
    (tmp_path / "en.txt").write_text("A line of its own.\n" + language_file("cc").with_name("cc-dev.en").read_text())
    first = language_file("aa", train=range(300), **({} if named else {"dev": None, "test": None}))
    second = language_file("bb", '[mono]\nen = "en.txt"', train=range(300), dev=range(30, 40), test=range(40, 50))
    joint = load_joint([first, second])
    held = LineSet(rows for data in joint.members for rows in (data.dev, data.test))
    for data, alone in zip(joint.members, map(load_data, (first, second)), strict=True):
        assert (data.dev[:], data.test[:]) == (alone.dev[:], alone.test[:])
        assert held.matches(alone.train).any()
        assert not held.matches(data.train).any()
        assert data.reports[0].dropped[HELD_OUT] > alone.reports[0].dropped.get(HELD_OUT, 0)
    assert not held.matches(joint.mono["en"]).any()


def test_languages_are_listed_with_commas_in_a_list_or_in_a_file(language_file, tmp_path):
    files = [language_file("aa", "[settings]\nbeam = 2\nwidth = 16"), language_file("bb", "[settings]\nbeam = 3")]
    with pytest.raises(HfmtError, match=r"aa.toml sets beam = 2, but .*bb.toml sets 3"):
        load_joint(files)
    (tmp_path / "task.toml").write_text('languages = ["aa.toml", "bb.toml"]\n[settings]\nbeam = 4')
    joint = load_joint(tmp_path / "task.toml")
    assert (joint.name, joint.languages, joint.settings) == ("task", ["aa", "bb"], {"beam": 4, "width": 16})
    assert load_joint(f"{files[0]},{language_file('cc')}").name == "aa+cc"
    assert load_joint(files[0].rename(tmp_path / "a.toml,b.toml")).languages == ["aa"]


def test_files_that_cannot_share_a_model_are_refused_before_any_is_read(language_file, tmp_path):
    (tmp_path / "es.toml").write_text('pair = ["bb", "es"]\ntrain = "missing"')
    (tmp_path / "loop.toml").write_text('languages = ["loop.toml"]')
    (tmp_path / "bad.toml").write_text('languages = "aa.toml"')
    first = language_file("aa")
    for specs, message in [
        ([first, tmp_path / "es.toml"], "must share their partner"),
        ([first, first], "both of aa"),
        (tmp_path / "loop.toml", "lists other data files"),
        (tmp_path / "bad.toml", "languages must list data files"),
        ([], "the list is empty"),
    ]:
        with pytest.raises(HfmtError, match=message):
            load_joint(specs)


def test_text_that_two_files_name_is_there_once(language_file, tmp_path):
    for name in ("both", "own"):
        (tmp_path / f"{name}.txt").write_text(f"A line of {name}.\n")
    language_file("rr")
    first = language_file("aa", '[related]\nrr = "rr-train"\n[mono]\nen = "both.txt"')
    second = language_file("bb", '[related]\nrr = "rr-train"\n[mono]\nen = ["both.txt", "own.txt"]')
    joint = load_joint([first, second])
    assert joint.mono["en"][:]["text"] == ["A line of both.", "A line of own."]
    assert [list(data.related) for data in joint.members] == [["rr"], []]
    assert len(joint.related["rr"]) == 60

    with_its_own = load_joint([first, tmp_path / "rr.toml"])
    assert not with_its_own.related
    assert any("rr has a data file of its own" in warning for warning in with_its_own.warnings)


def test_directions_are_asked_for_by_name_or_all_one_way(language_file):
    joint = load_joint([language_file("aa"), language_file("bb")])

    def labels(wanted):
        return [direction.label for direction in joint.directions(wanted)]

    assert labels(None) == ["aa-en", "en-aa", "bb-en", "en-bb"]
    assert labels("en-all") == ["en-aa", "en-bb"]
    assert labels("en-bb, all-en") == ["aa-en", "bb-en", "en-bb"]
    with pytest.raises(HfmtError, match=r"all-en or en-all or aa-en .* not 'aa-bb'"):
        labels("aa-bb")
