import json
import shutil

import huggingface_hub
import pytest

import hfmt
from hfmt import HfmtError
from hfmt.cli.main import main
from hfmt.evaluation.results import Result
from hfmt.model import hub as local_hub
from hfmt.pipeline.publishing import card


def result(**fields):
    cell = {"recipe": "best", "direction": "az-en", "source_lang": "az", "target_lang": "en", "split": "test"}
    return Result(**cell, preset="tuned", seed=1, bleu=12.345, chrf=30.0, signature="a|b", **fields)


@pytest.fixture(autouse=True)
def downloads(monkeypatch, tmp_path):
    """What would have been asked of the Hugging Face Hub."""
    asked = []

    def download(repository, revision, allow_patterns):
        asked.append((repository, allow_patterns))
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.chdir(tmp_path)
    return asked


@pytest.fixture
def hub(tmp_path):
    return tmp_path / "hub"


@pytest.fixture
def published(save_model, hub):
    return [hfmt.publish(save_model(f"model{seed}", seed), hub, "mine") for seed in (0, 1)]


@pytest.mark.parametrize("name", ["..", "../x", "/x", "a/b", "a\\b", ".hidden", "", "a@b", "a\n", "x" * 300])
def test_a_name_cannot_point_outside_the_hub(save_model, hub, name):
    with pytest.raises(HfmtError, match="cannot be a model's name"):
        hfmt.publish(save_model(), hub, name)
    assert not hub.exists()


@pytest.mark.parametrize("name", ["../model0", "mine@../../model0", "", "x" * 300, "~nobody-at-all/x", "hub/typo"])
def test_a_name_finds_nothing_outside_the_hub(published, hub, name, downloads):
    with pytest.raises(HfmtError, match=r"no model .* has mine"):
        local_hub.resolve(name, hub)
    assert not downloads


def test_every_way_to_name_a_revision(published, hub):
    old, new = published
    for name, folder in {"mine": new, f"mine@{old.name}": old, f"mine@{old.name[:5]}": old}.items():
        assert local_hub.resolve(name, hub) == folder
        assert local_hub.resolve(str(hub / name), hub / "elsewhere") == folder
    assert local_hub.resolve(old, hub) == old
    with pytest.raises(HfmtError, match=f"{old.name}, {new.name}"):
        local_hub.resolve("mine@zz", hub)


def test_equal_files_are_one_revision_which_becomes_the_newest(published, hub):
    assert hfmt.publish(published[0], hub, "mine") == local_hub.resolve("mine", hub) == published[0]
    assert len(local_hub.revisions(hub / "mine")) == 2


def test_a_deleted_revision_is_an_error(published, hub):
    shutil.rmtree(published[1])
    with pytest.raises(HfmtError, match="files are gone"):
        local_hub.resolve("mine", hub)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ({"format": 2}, "newer hfmt"),
        ({"format": 1}, "damaged"),
        ({"format": 1, "revisions": [{"revision": "../../model0", "published": "", "scores": []}]}, "damaged"),
    ],
)
def test_an_unreadable_index_is_refused_and_hides_no_other_model(published, hub, index, message, capsys):
    hfmt.publish(published[0], hub, "other")
    (hub / "mine" / local_hub.INDEX).write_text(json.dumps(index))
    with pytest.raises(HfmtError, match=message):
        local_hub.resolve("mine", hub)
    with pytest.raises(SystemExit, match=message):
        main(["models", "--hub", str(hub)])
    assert "other" in capsys.readouterr().out


def test_a_failed_download_is_explained(hub, downloads):
    with pytest.raises(HfmtError, match="did not give it"):
        local_hub.resolve("owner/name", hub)
    assert [repository for repository, _ in downloads] == ["owner/name"]


def test_models_lists_the_newest_revision_first(published, hub, capsys):
    scores = [result(set="f00d", caveats=[])]
    card.publish(published[1], hub, "mine", scores)
    for folder in (hub, hub / "absent"):
        with pytest.raises(SystemExit, match="0"):
            main(["models", "--hub", str(folder)])
    *_, new, old, empty = capsys.readouterr().out.splitlines()
    assert published[1].name in new
    assert "az-en 12.35" in new
    assert published[0].name in old
    assert "has no models" in empty


def test_models_marks_different_test_sets_and_doubtful_scores(published, hub, capsys):
    runs = [("f00d", [], "bleu"), ("beef", ["Too high."], "chrf")]
    for folder, (test_set, caveats, metric) in zip(published, runs, strict=True):
        card.publish(folder, hub, "mine", [result(set=test_set, caveats=caveats, steps=1200, epochs=3, metric=metric)])
    with pytest.raises(SystemExit, match="0"):
        main(["models", "--hub", str(hub)])
    *_, new, old, sets, doubts = (" ".join(line.split()) for line in capsys.readouterr().out.splitlines())
    assert new.endswith("1,200 beef az-en 30.00 chrF ?")
    assert old.endswith("1,200 f00d az-en 12.35 BLEU")
    assert "only on the same test set" in sets
    assert "cannot be vouched for" in doubts
