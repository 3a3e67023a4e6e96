"""Whole runs that start from a pretrained model, or learn from one."""

import fnmatch
import hashlib
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
import transformers
from huggingface_hub import ModelCard
from safetensors.torch import load_file

import hfmt
from hfmt import HfmtError
from hfmt.cli.main import main
from hfmt.evaluation.results import read_results
from hfmt.model import hub as local_hub
from hfmt.model import stock
from hfmt.model.folder import ModelInfo
from hfmt.pipeline.stages.scoring import Score

FIRST, SECOND = "a" * 40, "b" * 40


@pytest.fixture
def repository(miniatures, tmp_path, monkeypatch):
    """A Hugging Face Hub with `maker/nllb`, whose weights are only a pickle."""
    files = shutil.copytree(miniatures("nllb").folder, tmp_path / "remote")
    torch.save(stock.load_safely(files).state_dict(), files / "pytorch_model.bin")
    (files / "model.safetensors").rename(files / "tf_model.h5")
    (files / "modeling.py").write_text("raise SystemExit")
    (files / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    state = SimpleNamespace(files=files, main=FIRST)

    def download(name, revision, allow_patterns):
        folder = tmp_path / f"models--{name.replace('/', '--')}" / "snapshots" / (revision or state.main)
        folder.mkdir(parents=True, exist_ok=True)
        for file in files.iterdir():
            if any(fnmatch.fnmatch(file.name, pattern) for pattern in allow_patterns):
                shutil.copy(file, folder)
        return str(folder)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return state


def test_a_download_takes_one_copy_of_the_weights_and_no_code(repository, tmp_path):
    def weights_and_code(model):
        folder = local_hub.resolve(model, tmp_path)
        return folder.name, [path.name for path in folder.iterdir() if path.suffix not in (".json", ".md")]

    assert weights_and_code("maker/nllb") == (FIRST, ["pytorch_model.bin"])
    (repository.files / "tf_model.h5").rename(repository.files / "model.safetensors")
    assert weights_and_code(f"maker/nllb@{SECOND}") == (SECOND, ["model.safetensors"])


def test_one_report_has_the_model_as_it_was_fine_tuned_and_from_random_weights(
    repository, data_file, tiny, tmp_path, capsys, monkeypatch
):
    hashed, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, kind: hashed.append(file.name) or digest(file, kind))
    data, out = data_file(related=False, mono=["en"], labels={"az": "tr"}), tmp_path / "runs"
    options = {"direction": "tr-en", "init": "maker/nllb", "out": out}
    options["settings"] = tiny | {"beam": 2, "filter_synthetic": False, "safeguards": False}
    rows = {row["recipe"]: row for row in hfmt.run("best,scratch", data, **options) if row["split"] == "test"}
    base = {"name": "maker/nllb", "revision": FIRST, "family": "NLLB", "licence": "cc-by-nc-4.0"}
    assert {name: row.get("base") for name, row in rows.items()} == {"untuned": base, "best": base, "scratch": None}
    assert (rows["untuned"]["name"], rows["best"]["name"]) == (f"maker/nllb@{FIRST}", "data-best-nllb-tr-en")
    assert "back-translated" in {entry["kind"] for entry in rows["best"]["mix"]}
    assert rows["scratch"]["caveats"] == rows["best"]["caveats"][:-1]

    report, card = (out / "report.md").read_text(), Path(rows["best"]["model"], "README.md").read_text()
    (side_by_side, _) = (line for line in report.splitlines() if "untuned, nllb" in line)
    assert side_by_side.index("untuned") < side_by_side.index("best, nllb") < side_by_side.index("scratch")
    for text in (report, card, capsys.readouterr().out):
        assert all(words in text for words in (FIRST, "forbids commercial use", "was pretrained on"))
    assert (ModelCard(card).data.base_model, ModelCard(card).data.license) == ("maker/nllb", "cc-by-nc-4.0")

    # A stage that only sets the search neither copies nor reads the weights.
    linked = [path for path in out.glob("stages/tune-*/model") if ModelInfo.load(path).base]
    assert min((path / "model.safetensors").stat().st_nlink for path in linked) > 1
    assert not [name for name in hashed for path in linked if path.parent.name in name and "safetensors" in name]

    repository.main, stages = SECOND, set(out.glob("stages/*"))
    again = hfmt.run("best", data, **options | {"settings": {}, "dry_run": True})
    assert (again, set(out.glob("stages/*"))) == ([], stages)
    assert FIRST in capsys.readouterr().out


def test_the_paper_s_recipes_work_and_a_fine_tuned_model_goes_on(miniatures, data_file, quick, tmp_path):
    data, settings = data_file(), quick | {"steps": 2, "filter_synthetic": False}
    options = {"direction": "az-en", "settings": settings, "out": tmp_path / "runs", "quiet": True}
    *_, row = hfmt.run("mbart", data, init=miniatures("t5").folder, **options)
    *_, later = hfmt.run("bilingual", data, init=row["model"], **options)
    info = ModelInfo.load(Path(later["model"]))
    assert [mix[0]["kind"] for mix in info.earlier_mixes] == ["monolingual", "real"]
    assert (info.base.name, info.codes["az"], later["caveats"]) == ("mini-t5", "Azerbaijani", row["caveats"])
    assert str(tmp_path.parent) not in Path(later["model"], "README.md").read_text()


def test_opus_mt_gets_a_model_for_each_way_and_a_tag_only_for_a_new_target(miniatures, data_file, quick, tmp_path):
    start = shutil.copytree(miniatures("opus").folder, tmp_path / "tr-en")
    for name in ("vocab.json", "tokenizer_config.json"):
        text = (start / name).read_text().replace('"target_lang": "mul"', '"target_lang": "en"')
        (start / name).write_text(text.replace(">>", "(("))
    rows = hfmt.run("best", data_file(), init=start, settings=quick, out=tmp_path / "runs", quiet=True)
    codes = {row["name"]: ModelInfo.load(Path(row["model"])).codes for row in rows if row["recipe"] == "best"}
    assert codes["data-best-tr-en-az-en"] == {"en": ""}
    assert codes["data-best-tr-en-en-az"]["az"] == "az"


def test_a_time_limit_scales_a_fine_tuning(miniatures, data_file, tmp_path):
    settings = {"batch_tokens": 64, "beam": 1, "steps": 6, "precision": "float32"}
    options = {"init": miniatures("nllb").folder, "settings": settings, "out": tmp_path, "quiet": True}
    rows = hfmt.run("bilingual", data_file(mono=[]), direction="az-en", minutes=10, **options)
    assert 6 < rows[0]["steps"] <= 6 * 6


@pytest.mark.parametrize(
    ("seconds_a_beam", "given", "beam"), [(1, {}, 5), (40, {}, 2), (100, {}, 1), (40, {"beam": 3}, 3)]
)
def test_the_beam_narrows_before_and_after_tuning_if_scoring_would_fill_the_time(
    miniatures, data_file, tmp_path, monkeypatch, seconds_a_beam, given, beam
):
    monkeypatch.setattr(Score, "seconds_at", lambda stage, _: seconds_a_beam * stage.model.settings.beam)
    searched, job = set(), hfmt.Translator.job
    monkeypatch.setattr(
        hfmt.Translator,
        "job",
        lambda own, lines, search, *rest: searched.add(search.beam) or job(own, lines, search, *rest),
    )
    settings = {"batch_tokens": 64, "steps": 2, "precision": "float32"} | given
    options = {"init": miniatures("nllb").folder, "settings": settings, "out": tmp_path, "quiet": True}
    rows = hfmt.run(
        "best",
        data_file(labels={"az": "tr", "tr": "xx"}, related=False, mono=[]),
        direction="tr-en",
        minutes=10,
        **options,
    )
    models = {row["recipe"]: row["model"] for row in rows}
    assert set(models) == {"untuned", "best"}
    assert searched == {beam} == {hfmt.Translator(models["best"]).search("tr", "en").beam}


def test_two_processes_train_as_one_does(two_processes, miniatures, data_file, quick, tmp_path, request):
    settings, data, start = (
        quick | {"dropout": 0, "checkpoint_seconds": 0, "evaluations": 2},
        data_file(),
        miniatures("t5"),
    )
    options = ["--recipe", "bilingual", "--direction", "az-en", "--data", data, "--init", start.folder]
    options += [f"--set={key}={value}" for key, value in settings.items()]
    two_processes(request.config.rootpath / "recipes/train.py", *options, "--out", tmp_path / "two")
    (two, _), given = read_results(tmp_path / "two"), {"init": start.folder, "settings": settings, "quiet": True}
    one, _ = hfmt.run("bilingual", data, direction="az-en", out=tmp_path / "one", **given)
    assert "2 processes" in two["hardware"]
    assert two["curve"][-1]["dev_loss"] == pytest.approx(one["curve"][-1]["dev_loss"], abs=1e-3)
    assert two["curve"][-1]["dev_loss"] < two["curve"][0]["dev_loss"] - 0.01


def test_a_student_learns_from_the_teacher_s_translations(miniatures, data_file, tiny, tmp_path, monkeypatch):
    # So weak a teacher would lose most of its translations to the filters.
    monkeypatch.setattr("hfmt.pipeline.stages.translating.faults", lambda table, strict: {})
    data, teacher = data_file(related=False, mono=["az", "en"], labels={"az": "tr"}), miniatures("madlad").folder
    settings = tiny | {"safeguards": False, "beam": 1}
    row, _ = hfmt.run("distill", data, direction="en-tr", teacher=teacher, settings=settings, out=tmp_path, quiet=True)
    taught = [entry for entry in row["mix"] if entry["made_by"] == "mini-madlad"]
    assert {(entry["source_lang"], entry["kind"]) for entry in taught} == {
        ("en", "self-trained"),
        ("en", "back-translated"),
    }
    assert ("base" in row, row["teacher"]["family"]) == (False, "MADLAD")
    assert load_file(Path(row["model"], "model.safetensors"))["model.shared.weight"].shape[1] == tiny["width"]
    assert "mini-madlad" in Path(row["model"], "README.md").read_text()
    assert "Distilled" in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("distill", {}, "needs a model to learn from"),
        ("distill", {"teacher": "t5"}, "needs a teacher that translates az → en or en → az"),
        ("best", {"teacher": "t5"}, "Add --recipe distill"),
        ("best", {"init": "t5", "settings": {"width": 64}}, "width is no setting of a fine-tuning"),
    ],
)
def test_what_cannot_work_is_refused_at_once(miniatures, data_file, tmp_path, recipe, options, message):
    given = {name: miniatures(one).folder if isinstance(one, str) else one for name, one in options.items()}
    with pytest.raises(HfmtError, match=message):
        hfmt.run(recipe, data_file(), out=tmp_path / "runs", quiet=True, **given)
    assert not (tmp_path / "runs").exists()


def test_an_unknown_family_is_refused(miniatures, tmp_path):
    copy = shutil.copytree(miniatures("t5").folder, tmp_path / "bart")
    transformers.BartConfig().save_pretrained(copy)
    with pytest.raises(HfmtError, match="bart model of no family that hfmt knows"):
        hfmt.Translator(copy).translate(["ev"], "tr", "en")
    with pytest.raises(HfmtError, match="no family"):
        hfmt.run(init=copy, out=tmp_path, quiet=True)


def test_t5_is_told_its_task_and_refuses_one_that_it_lacks(miniatures, tmp_path):
    copy = shutil.copytree(miniatures("t5").folder, tmp_path / "t5")
    tasks = {"summarization": {}, "translation_en_to_de": {}, "translation_en_to_tr": {}}
    config = json.loads((copy / "config.json").read_text()) | {"task_specific_params": tasks}
    (copy / "config.json").write_text(json.dumps(config))
    translator = hfmt.Translator(copy)
    direction = translator.direction(None, "tur")
    assert "".join(translator.engine.codec.prompt(direction).before) == "▁translate▁English▁to▁Turkish:"
    for source, target, message in (("en", "nonsense", "de, tr"), ("tr", "en", "It has en"), ("en", None, "--to")):
        with pytest.raises(HfmtError, match=message):
            translator.direction(source, target)


@pytest.mark.parametrize(
    ("labels", "said"),
    [({}, "NLLB knows az (as azj_Latn)"), ({"az": "qaz"}, "the related tr (as tur_Latn)"), ({"en": "qen"}, None)],
)
def test_check_says_when_nllb_knows_the_language(data_file, capsys, labels, said):
    data = data_file(labels=labels)
    with pytest.raises(SystemExit, match="0"):
        main(["check", str(data)])
    printed = capsys.readouterr().out
    command = f"hfmt train --data {data} --init facebook/nllb-200-distilled-600M"
    assert (said in printed and command in printed) if said else "NLLB" not in printed
