import importlib.metadata
import json
import subprocess
import sys

import pytest
from openpyxl import Workbook

from hfmt.cli.main import main


@pytest.fixture
def hfmt(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder and return what it printed, or its error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        printed = capsys.readouterr().out
        return ended.value.code or printed

    return call


@pytest.fixture
def texts(tmp_path, demo):
    lines = demo.test[:]["target"]
    for name, side in {
        "ref": lines,
        "worse": [line.replace("the", "a") for line in lines],
        "short": lines[:-1],
    }.items():
        (tmp_path / name).write_text("\n".join(side), encoding="utf-8")


@pytest.mark.parametrize(
    "arguments", [["--help"], ["recipes"], ["models"], ["score", "ref", "--ref", "ref", "--lang", "en"]]
)
def test_light_commands_import_nothing_heavy(arguments, texts, tmp_path):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hfmt", *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "datasets", "evaluate"}


def test_version(hfmt):
    assert hfmt("--version") == f"hfmt {importlib.metadata.version('hfmt')}\n"


def test_score_gives_signatures_and_compares_systems(hfmt, texts):
    assert "100.00" in hfmt("score", "ref", "--ref", "ref", "--lang", "en")
    assert "tok:13a" in json.loads(hfmt("score", "worse", "--ref", "ref", "--lang", "en", "--json"))["signature"]
    first, second = json.loads(hfmt("score", "ref", "worse", "--ref", "ref", "--lang", "en", "--json"))
    assert (first["bleu_p"], second["system"]) == (None, "worse")
    assert second["bleu_p"] < 0.01
    assert "short has 199 lines but ref has 200" in hfmt("score", "short", "--ref", "ref", "--lang", "en")


def test_from_a_spreadsheet_to_a_scored_model(hfmt, demo, tiny, tmp_path):
    book, pairs = Workbook(), demo.train[:200]
    for row in [
        ("English", "Azerbaijani"),
        *zip(pairs["target"], pairs["source"], strict=True),
        ("[bold]Lost[/bold]", None),
    ]:
        book.active.append(row)
    book.save(tmp_path / "pairs.xlsx")
    data = ("pairs.xlsx", "--pair", "az", "en")

    assert json.loads(hfmt("pairs", *data).splitlines()[0]) == {
        "source": pairs["source"][0],
        "target": pairs["target"][0],
    }
    checked = hfmt("check", *data)
    assert all(
        part in checked for part in ("1 blank", "[bold]Lost[/bold]", "held out as dev", "Can run: best, bilingual")
    )
    assert "hfmt translate pairs-best" in hfmt(
        "train", "--data", *data, *(f"--set={key}={value}" for key, value in tiny.items())
    )
    assert "pairs-best" in hfmt("models")
    assert [row["direction"] for row in json.loads(hfmt("evaluate", "pairs-best", *data, "--json"))] == [
        "az-en",
        "en-az",
    ]
    assert hfmt("report").strip().endswith("report.html")
    assert hfmt("clean").startswith("Freed")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--set", "dropout"], "KEY=VALUE"),
        (["train", "--set", "droput=0.1"], "Did you mean 'dropout'"),
        (["train", "--data", "missing.toml"], "missing.toml"),
        (["train", "--data", "ref"], "--pair az en"),
        (["train", "--out", "ref"], "ref"),
        (["translate", "nothing"], "no model 'nothing'"),
        (["report"], "runs"),
    ],
)
def test_bad_input_gets_a_message(hfmt, texts, arguments, message):
    printed = hfmt(*arguments)
    assert printed.startswith("hfmt: ")
    assert message in printed
