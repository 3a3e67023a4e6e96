import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from safetensors.torch import load_file

import hfmt
from hfmt.evaluation.results import read_results
from hfmt.files import read_json
from hfmt.pipeline.budget import Budget
from hfmt.pipeline.graph import disk
from hfmt.pipeline.stages.scoring import Score
from hfmt.presets import CAPS


def test_the_demo_model_translates_sentences_that_it_never_saw(trained, translator, demo):
    assert not set(demo.test[:]["target"]) & set(demo.train[:]["target"] + demo.related["tr"][:]["target"])
    tests = [row for row in trained if row["split"] == "test"]
    assert [row["direction"] for row in tests if row["bleu"] > 30] == ["az-en", "en-az"]
    again = translator.translate(demo.test[:]["source"], source="az", target="en")
    assert hfmt.score(again, demo.test[:]["target"], lang="en")["bleu"] == pytest.approx(tests[0]["bleu"])


def test_a_made_up_language_works_from_end_to_end(run, data_file, tmp_path, capsys):
    data = data_file(labels={"az": "qaa-x-foo", "en": "Other_1", "tr": "zzz"})
    rows, _ = run("st_mono", data, direction="Other_1-qaa-x-foo", quiet=False)
    assert [(row["direction"], row["split"]) for row in rows] == [
        ("Other_1-qaa-x-foo", "dev"),
        ("Other_1-qaa-x-foo", "test"),
    ]
    assert {"recipe", "bleu", "chrf", "signature", "preset", "seed", "model"} <= set(read_results(tmp_path / "runs")[0])
    assert "hfmt translate data-st_mono --from Other_1 --to qaa-x-foo" in capsys.readouterr().out
    assert (
        len(hfmt.Translator("data-st_mono", tmp_path / "runs/hub").translate(["We read."], "Other_1", "qaa-x-foo")) == 1
    )
    assert "st_mono" in (tmp_path / "runs/report.html").read_text(encoding="utf-8")


def test_only_the_stages_behind_a_change_run_again(run, data_file, tmp_path):
    data = data_file(related=False, mono=("az", "en"))
    first, _ = run("bt_mono", data)
    assert run("bt_mono", data) == (first, [])

    text = tmp_path / "mono-en.txt"
    before = text.stat()
    text.write_bytes(text.read_bytes().replace(b"e", b"a", 1))
    os.utime(text, ns=(before.st_atime_ns, before.st_mtime_ns))
    scores = ["score bt_mono, az to en", "score bt_mono, en to az"]
    assert run("bt_mono", data)[1] == [
        "confidence for bt_mono",
        *scores,
        "train bt_mono",
        "translate mono.en into az with bt_train",
    ]
    assert run("st_mono", data)[1] == [
        "confidence for st_mono",
        "score st_mono, az to en",
        "score st_mono, en to az",
        "train st_mono",
    ]
    assert run("bilingual", data, seed=2, direction="az-en")[1] == [
        "confidence for bilingual",
        "score bilingual, az to en",
        "train bilingual",
    ]
    assert len(read_results(tmp_path / "runs")) == 2 * 4 + 4 + 2


def test_a_dry_run_prints_the_plan_and_writes_nothing(run, tmp_path, capsys):
    assert run("st_mono", "demo", dry_run=True, quiet=False) == ([], [])
    printed = capsys.readouterr().out
    assert "toy" in printed.splitlines()[0]
    assert "train st_mono" in printed
    assert not (tmp_path / "runs").exists()


def test_the_paper_preset_publishes_a_model_for_each_direction_after_denoising(run, data_file):
    rows, built = run("mbart", data_file(), preset="paper")
    assert [label for label in built if "train" in label] == [
        "train denoising",
        "train mbart az-en",
        "train mbart en-az",
    ]
    models = {row["direction"]: hfmt.Translator(row["model"]) for row in rows}
    assert models["az-en"].info.directions == [("az", "en"), ("tr", "en")]
    assert models["en-az"].info.directions == [("en", "az"), ("en", "tr")]
    assert {row["origin"] for row in models["az-en"].info.earlier_mixes[0]} == {
        f"denoised mono.{x}" for x in ("az", "en", "tr")
    }


def test_a_users_own_stage_runs_again_when_its_file_is_edited(run, data_file, tmp_path, request):
    file, data = tmp_path / "mine.py", data_file(related=False, mono=("en",))
    shutil.copy(request.config.rootpath / "recipes/own_recipe.py", file)
    recipe = f"{file}:short_back_translation"
    assert "keep_short mono.en" in run(recipe, data)[1]
    assert run(recipe, data)[1] == []
    file.write_text(file.read_text().replace("<= words", ">= words"))
    built = run(recipe, data)[1]
    assert {"keep_short mono.en", "train short_back_translation"} <= set(built)
    assert "train multilingual" not in built


def test_dev_lines_that_a_users_stage_adds_are_kept_out(run, data_file, demo):
    def leaky(study):
        def add_dev(pairs):
            return hfmt.mix([pairs, demo.dev.select(range(6))])

        return study.train([study.transform(add_dev, study.pairs()[0])])

    rows, _ = run(leaky, data_file(), direction="az-en")
    assert [entry["rows"] for entry in rows[0]["mix"]] == [60]


def test_init_goes_on_from_a_published_model_with_its_vocabulary(data_file, trained, tmp_path):
    def go_on(data, **settings):
        return hfmt.run(
            "bilingual", data, init=trained[0]["model"], settings={"steps": 4} | settings, out=tmp_path / "runs"
        )

    assert min(row["chrf"] for row in go_on(data_file())) > 50
    assert not list(tmp_path.glob("runs/stages/vocabulary-*"))
    with pytest.raises(hfmt.HfmtError, match="has width=64"):
        go_on(data_file(), width=32)
    with pytest.raises(hfmt.HfmtError, match="no language 'gl'"):
        go_on(data_file(labels={"az": "gl"}))


def test_other_decoding_settings_train_nothing_again(run, data_file):
    data = data_file()
    run("bilingual", data, direction="az-en")
    rows, built = run("bilingual", data, {"beam": 3, "length_penalty": 0.5}, direction="az-en")
    assert built == ["confidence for bilingual", "score bilingual, az to en"]
    search = hfmt.Translator(rows[0]["model"]).search("az", "en")
    assert (search.beam, search.length_penalty) == (3, 0.5)
    assert read_json(Path(rows[0]["model"], "generation_config.json"))["num_beams"] == 3


def test_minutes_records_its_step_counts_and_repeats_them(run, data_file, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("hfmt.pipeline.budget._TRIAL_SECONDS", 1e-6)
    monkeypatch.setattr("hfmt.pipeline.budget._FEWEST_STEPS_FROM_RANDOM", 1)
    data = data_file(related=False, mono=("en",))
    rows, _ = run("best", data, {"steps": 50}, minutes=0.001, quiet=False)
    assert "too short for back-translation" in capsys.readouterr().out
    (record,) = (tmp_path / "runs/minutes").glob("*.json")
    sizes = read_json(record)["sizes"]
    assert list(sizes) == ["train best"]
    assert sizes["train best"].startswith("1 step")
    assert run("best", data, {"steps": 50}, minutes=0.001) == (rows, [])
    longer, _ = run("bilingual", data, {"steps": 10}, minutes=600)
    assert 35 < longer[0]["curve"][-1]["step"] <= 40


def test_a_model_is_made_smaller_where_scoring_it_would_take_most_of_the_time(data_file, tmp_path, monkeypatch):
    monkeypatch.setattr(Budget, "_trial", lambda *_: 1e-12)
    monkeypatch.setattr(Budget, "_announce", Mock(side_effect=InterruptedError))
    data = data_file(related=False, mono=())

    def chosen_cap(seconds_to_score_at_width_256):
        def seconds(stage, pace):
            return seconds_to_score_at_width_256 * stage.model.settings.width / 256

        monkeypatch.setattr(Score, "seconds_at", seconds)
        out = tmp_path / str(seconds_to_score_at_width_256)
        with pytest.raises(InterruptedError):
            hfmt.run("bilingual", data, direction="az-en", minutes=10, out=out, quiet=True)
        return CAPS[read_json(next(out.glob("minutes/*.json")))["cap"]]

    assert chosen_cap(10) == {}
    assert chosen_cap(400)["width"] == 128


def test_a_generous_limit_keeps_the_rounds_of_best_and_repeats_them(run, data_file, monkeypatch):
    monkeypatch.setattr("hfmt.pipeline.budget._TRIAL_SECONDS", 1e-6)
    data = data_file(related=False, mono=("en",))
    rows, _ = run("best", data, {"steps": 1}, minutes=10**6)
    assert sum(stage["kind"] == "translate" for stage in rows[0]["stages"]) == 3
    assert run("best", data, {"steps": 1}, minutes=10**6) == (rows, [])


def test_clean_frees_the_cache_and_keeps_models_and_report(run, data_file, tmp_path):
    from hfmt.report import write_report

    out, data = tmp_path / "runs", data_file()
    rows, built = run("bilingual", data)
    weights = load_file(Path(rows[0]["model"], "model.safetensors"))
    with disk.in_use(out), pytest.raises(hfmt.HfmtError, match="still working"):
        disk.clean(out)
    held = disk.size(out)
    assert 0 < disk.clean(out) == held - disk.size(out)
    (out / "report.html").unlink()
    assert write_report(out).is_file()
    assert len(hfmt.Translator(rows[0]["model"]).translate(["Salam."])) == 1
    rows, again = run("bilingual", data)
    assert again == built
    torch.testing.assert_close(load_file(Path(rows[0]["model"], "model.safetensors")), weights, atol=0, rtol=0)
    with pytest.raises(hfmt.HfmtError, match="not the output folder"):
        disk.clean(tmp_path)


def test_a_full_disk_is_named_and_the_same_command_then_finishes(run, data_file, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("unexpected pos 64 vs 0")

    data = data_file()
    with monkeypatch.context() as patch, pytest.raises(hfmt.HfmtError, match="disk is full"):
        patch.setattr("hfmt.model.stock.save_file", fail)
        patch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(9, 9, 0))
        run("bilingual", data)
    assert "train bilingual" in run("bilingual", data)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "en-tr"}, "az-en or en-az"),
        ({"name": "../outside"}, "cannot be a model's name"),
        ({"preset": "fast"}, "tuned and paper"),
        ({"minutes": 0}, "above 0"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_fail_before_any_work(run, tmp_path, options, message):
    with pytest.raises(hfmt.HfmtError, match=message):
        run("bilingual", "demo", **options)
    assert not (tmp_path / "runs").exists()


def test_best_tokenises_real_pairs_once_and_offers_no_respelt_language(run, data_file, monkeypatch):
    from hfmt.training.encoding import CorpusEncoder

    monkeypatch.setattr("hfmt.pipeline.corpora.has_regular_changes", lambda *_: True)
    origins, encode = [], CorpusEncoder.encode
    monkeypatch.setattr(
        CorpusEncoder, "encode", lambda self, pairs: origins.extend(pairs[:1]["origin"]) or encode(self, pairs)
    )
    rows, _ = run("best", data_file(mono=()), {"beam": 2})
    assert origins.count("respelt tr-en") == 2
    assert hfmt.Translator(rows[0]["model"]).info.directions == [("az", "en"), ("en", "az")]
