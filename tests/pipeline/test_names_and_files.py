"""A name moves only when it should, and hfmt overwrites and deletes only what it made."""

import errno
import shutil
import tempfile
from pathlib import Path

import pytest

import hfmt
from hfmt.data.history import history_file
from hfmt.files import checksums
from hfmt.pipeline.graph import disk
from hfmt.training.curves import Curves


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def test_a_name_moves_only_to_a_model_that_is_no_worse_unless_replaced(run, data_file, translator, tmp_path, capsys):
    hub, data = tmp_path / "runs/hub", data_file()
    good = hfmt.publish(translator, hub, "m")
    truncate(history_file(good))
    rows, _ = run("bilingual", data, name="m", quiet=False)
    weak = Path(rows[0]["model"])
    assert hfmt.Translator("m", hub).folder == good
    assert hfmt.Translator(rows[0]["name"], hub).folder == weak
    assert f"m stays with m@{good.name}, since the new model is worse on dev (chrF " in capsys.readouterr().out
    (weak / "README.md").write_text("My licence.")
    assert run("bilingual", data, name="m", replace=True)[1] == []
    assert (weak / "README.md").read_text() == "My licence."
    assert hfmt.Translator("m", hub).folder == weak
    better = hfmt.run("bilingual", data, init=translator.folder, name="m", settings={"steps": 1}, out=tmp_path / "runs")
    assert hfmt.Translator("m", hub).folder == Path(better[0]["model"])
    assert f"The one before it is m@{weak.name}" in capsys.readouterr().out


def test_a_name_never_passes_to_other_languages(run, pairs_file, tmp_path):
    first, _ = run("bilingual", pairs_file(), pair=("az", "en"))
    other = pairs_file("other/pairs.tsv", heading=("xx", "yy"))
    second, _ = run("bilingual", other, pair=("xx", "yy"))
    assert (first[0]["name"], second[0]["name"]) == ("pairs-bilingual", "pairs-xx-yy-bilingual")
    with pytest.raises(hfmt.HfmtError, match=r"other languages.*--replace"):
        run("bilingual", other, pair=("xx", "yy"), name="pairs-bilingual")
    with pytest.raises(hfmt.HfmtError, match=r"other languages.*replace=True"):
        hfmt.publish(second[0]["model"], tmp_path / "runs/hub", "pairs-bilingual")


def test_a_hub_that_cannot_take_the_model_is_found_before_training(run, data_file, tmp_path, monkeypatch):
    def read_only(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    with monkeypatch.context() as patch, pytest.raises(hfmt.HfmtError, match=r"Cannot publish to .*Read-only"):
        patch.setattr(tempfile, "TemporaryFile", read_only)
        run("bilingual", data_file())
    (tmp_path / "runs/hub/m").mkdir()
    (tmp_path / "runs/hub/m/revisions.json").write_text("{")
    with pytest.raises(hfmt.HfmtError, match=r"revisions\.json"):
        run("bilingual", data_file(), name="m")
    assert not (tmp_path / "runs/stages").exists()


def test_damaged_files_are_made_again_with_what_depends_on_them(run, data_file, tmp_path):
    def one_round(study):
        first = study.train(study.pairs(), name="first")
        return study.train(first.corpora + study.back_translate(first, study.mono()), start=first)

    def again():
        return run(one_round, data, {"filter_synthetic": False}, direction="az-en")

    data, stages = data_file(related=False, mono=("en",)), tmp_path / "runs/stages"
    rows, _ = again()
    published = Path(rows[0]["model"])
    expected = checksums(published)
    truncate(published / "model.safetensors")
    with pytest.raises(hfmt.HfmtError, match=r"model\.safetensors"):
        hfmt.publish(published, tmp_path / "hub", "broken")
    truncate(next(stages.glob("translate-*/*.arrow")))
    truncate(next(stages.glob("vocabulary-*/vocabulary.json")))
    assert again()[1] == ["translate mono.en into az with first", "vocabulary"]
    assert checksums(published) == expected
    last = next(stage for stage in rows[0]["stages"] if stage["label"] == "train one_round")
    truncate(stages / f"train-{last['key']}/model/model.safetensors")
    rebuilt, built = again()
    assert "train one_round" in built
    assert "train first" not in built
    assert Path(rebuilt[0]["model"]) == published


def test_the_users_own_files_are_neither_overwritten_nor_cleaned(run, data_file, tmp_path):
    out = tmp_path / "runs"
    own = ["report.md", "report.html", "stages/notes.txt", "stages/train-one/x", "hub/x/.draft.unfinished"]
    for name in own:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text("# hfmt report\nMine.")
    for seed in (1, 2):
        run("bilingual", data_file(), direction="az-en", seed=seed)
    assert sorted(path.name for path in out.glob("hfmt-*")) == ["hfmt-report.html", "hfmt-report.md"]
    assert "seeds 1, 2" in (out / "hfmt-report.md").read_text(encoding="utf-8")
    disk.clean(out)
    assert {(out / name).read_text() for name in own} == {"# hfmt report\nMine."}
    assert sorted(path.name for path in (out / "stages").iterdir()) == ["notes.txt", "train-one"]


def test_clean_keeps_interrupted_work_and_follows_a_linked_cache(run, data_file, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    out, elsewhere, data = tmp_path / "runs", tmp_path / "elsewhere", data_file()
    out.mkdir(), elsewhere.mkdir(), (out / "stages").symlink_to(elsewhere)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("hfmt.model.stock.save", interrupt)
        run("bilingual", data, {"steps": 20, "checkpoint_seconds": 0})
    assert disk.clean(out) == 0
    assert list(elsewhere.glob("train-*.unfinished/checkpoints/*/position.json"))
    assert list(elsewhere.glob("vocabulary-*"))
    assert disk.clean(out, unfinished=True) > 0
    assert (out / "stages").is_symlink()
    assert not list(elsewhere.iterdir())


def test_equal_weights_make_equal_files(translator, tmp_path):
    from hfmt.model import stock
    from hfmt.model.hub import revision_of

    model, vocabulary = stock.load(translator.folder)
    for number in range(8):
        stock.save(model, vocabulary, translator.info, tmp_path / str(number))
    assert len(set(map(revision_of, tmp_path.iterdir()))) == 1


def test_a_full_disk_under_the_curves_is_a_message(run, data_file, monkeypatch):
    if not Path("/dev/full").exists():
        pytest.skip("Needs a device that is always full.")
    begin = Curves.__init__

    def on_a_full_disk(self, folder):
        begin(self, folder)
        self._path = Path("/dev/full")

    monkeypatch.setattr(Curves, "__init__", on_a_full_disk)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(9, 9, 0))
    with pytest.raises(hfmt.HfmtError, match="disk is full"):
        run("bilingual", data_file())
