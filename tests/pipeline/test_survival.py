import json
import subprocess
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file

import hfmt
from hfmt.evaluation.results import read_results
from hfmt.files import read_json


def weights(row):
    return load_file(Path(row["model"], "model.safetensors"))


def options(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def test_a_recipe_killed_at_20_random_moments_ends_with_the_same_weights_and_scores(data_file, tiny, tmp_path):
    settings = tiny | {"steps": 60, "evaluations": 3, "checkpoint_seconds": 0, "filter_synthetic": False}
    command = [sys.executable, Path(__file__).with_name("killed_runs.py"), data_file(), tmp_path, json.dumps(settings)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stdout.strip()) == (0, "20"), done.stderr[-3000:]
    alone, killed = (read_results(tmp_path / name) for name in ("alone", "killed"))
    torch.testing.assert_close(weights(killed[0]), weights(alone[0]), atol=0, rtol=0)
    outcomes = [[(row["bleu"], row["chrf"], row["hypotheses"]) for row in rows] for rows in (alone, killed)]
    assert outcomes[0] == outcomes[1]


def test_a_whole_recipe_on_two_processes(two_processes, data_file, tiny, tmp_path, request):
    # Without dropout, whose draws differ by process, the result is that of one process.
    settings, data = tiny | {"dropout": 0, "steps": 12, "checkpoint_seconds": 0, "filter_synthetic": False}, data_file()
    script = request.config.rootpath / "recipes/train.py"
    printed = two_processes(
        script, "--recipe", "st_mono", "--data", data, "--out", tmp_path / "two", *options(settings)
    )
    assert printed.count("Plan:") == printed.count("Report:") == 1
    two = read_results(tmp_path / "two")
    assert len(two) == 4
    assert "2 processes" in two[0]["hardware"]
    assert len(read_json(tmp_path / "two/hub/data-st_mono/revisions.json")["revisions"]) == 1
    assert {len(list(stage.glob("*.arrow"))) for stage in (tmp_path / "two/stages").glob("translate-*")} == {2}
    one = hfmt.run("st_mono", data, settings=settings, out=tmp_path / "one", quiet=True)
    assert two[0]["mix"] == one[0]["mix"]
    assert abs(two[0]["curve"][-1]["dev_loss"] - one[0]["curve"][-1]["dev_loss"]) < 0.01


def test_two_runs_share_one_folder(data_file, tiny, tmp_path):
    command = [sys.executable, "-m", "hfmt", "train", "--data", data_file(), "--out", tmp_path / "runs", *options(tiny)]
    runs = [
        subprocess.Popen([*command, "--recipe", recipe], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        for recipe in ("bt_mono", "st_mono")
    ]
    printed, noise = zip(*(run.communicate(timeout=300) for run in runs), strict=True)
    assert ([run.returncode for run in runs], noise) == ([0, 0], ("", ""))
    assert "".join(printed).count("✓ train bt_train") == 1
    assert sorted(row["recipe"] for row in read_results(tmp_path / "runs")) == ["bt_mono"] * 4 + ["st_mono"] * 4


def test_five_lines_on_two_processes_come_back_once_and_in_order(two_processes, translator, demo, tmp_path):
    lines = demo.test[:5]["source"]
    (tmp_path / "five").write_text("\n".join(lines), encoding="utf-8")
    two_processes("-m", "hfmt", "translate", translator.folder, tmp_path / "five", "-o", tmp_path / "out")
    assert (tmp_path / "out").read_text(encoding="utf-8").splitlines() == translator.translate(lines)
