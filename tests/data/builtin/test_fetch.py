import tomllib
from itertools import groupby

import pytest

from hfmt.data.builtin.fetch import fetch
from hfmt.data.datafile import load_data
from hfmt.errors import HfmtError


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def contents(data):
    pairs = [corpus[:] for corpus in (data.train, data.dev, data.test, *data.related.values())]
    documents = {
        lang: [[row["text"] for row in rows] for _, rows in groupby(mono.to_list(), lambda row: row["document"])]
        for lang, mono in data.mono.items()
    }
    return data.pair, data.settings, pairs, documents


def test_ted_is_saved_as_plain_files_with_credit(talks, tmp_path):
    path = fetch("ted:gl+pt-br", tmp_path / "new/ted", mono_size=20)
    assert tomllib.loads(path.read_text()) == {
        "pair": ["gl", "en"],
        "train": "gl-en/train",
        "dev": "gl-en/dev",
        "test": "gl-en/test",
        "related": {"pt-br": "pt-br-en/train"},
        "mono": {"gl": "mono/gl.txt", "pt-br": "mono/pt-br.txt", "en": "mono/en.txt"},
    }
    assert "CC BY-NC-ND" in path.read_text()
    assert (path.parent / "gl-en/dev.en").read_text() == "Line 0 of dev, in en.\nLine 1 of dev, in en.\n"
    assert sorted(entry.name for entry in path.parent.iterdir()) == ["data.toml", "gl-en", "mono", "pt-br-en"]


@pytest.mark.parametrize(("spec", "size"), [("demo", None), ("demo", 50), ("ted:gl+pt-br", 50), ("ted:gl+tr", None)])
def test_the_files_load_as_the_built_in_does(talks, tmp_path, spec, size):
    builtin, saved = load_data(spec, mono_size=size), load_data(fetch(spec, tmp_path / "out", size))
    assert contents(saved) == contents(builtin)
    assert saved.warnings == ([] if spec == "demo" else ["Test has only 4 rows, so its scores are rough."])


def test_the_saved_demo_says_that_it_is_generated(tmp_path):
    assert "generated" in fetch("demo", tmp_path).read_text()


def test_a_fetch_that_was_cut_short_runs_again(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    fetch("demo", tmp_path)
    whole = snapshot(tmp_path)
    for name in ("data.toml", "mono/en.txt"):
        (tmp_path / name).unlink()
    fetch("demo", tmp_path)
    assert snapshot(tmp_path) == whole


@pytest.mark.parametrize("name", ["data.toml", "az-en/test.az"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    (tmp_path / "az-en").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(HfmtError, match=f"already has {name} with other content"):
        fetch("demo", tmp_path)
    assert snapshot(tmp_path) == {tmp_path / name: b"mine"}


def test_an_unreachable_hub_leaves_no_files(unplug, tmp_path):
    unplug()
    with pytest.raises(HfmtError, match="Hugging Face Hub"):
        fetch("ted", tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_a_bad_folder_is_found_before_any_download(hub, tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(HfmtError, match="Cannot write to the folder"):
        fetch("ted", tmp_path / "file")
    assert hub.requests == 0


@pytest.mark.parametrize(("spec", "size", "message"), [("opus", None, "are demo, ted"), ("demo", -1, "1 or more")])
def test_bad_arguments(tmp_path, spec, size, message):
    with pytest.raises(HfmtError, match=message):
        fetch(spec, tmp_path, size)
