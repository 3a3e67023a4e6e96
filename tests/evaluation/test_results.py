import subprocess
import sys

import pytest

from hfmt.errors import HfmtError
from hfmt.evaluation.results import IDENTITY, add_results, read_results

ROW = {"recipe": "bilingual", "direction": "az-en", "split": "test", "seed": 1, "overrides": {"a": 1, "b": 2}}


def test_a_repeated_experiment_replaces_its_row(tmp_path):
    assert read_results(tmp_path / "new") == []
    add_results(tmp_path / "new", [ROW | {"bleu": 1}])
    add_results(tmp_path / "new", [ROW | {"bleu": 2, "overrides": {"b": 2, "a": 1}}])
    assert read_results(tmp_path / "new") == [ROW | {"bleu": 2, "format": 1}]


def test_any_other_experiment_is_added(tmp_path):
    add_results(tmp_path, [ROW])
    add_results(tmp_path, [ROW | {key: "other"} for key in IDENTITY])
    assert len(read_results(tmp_path)) == len(IDENTITY) + 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'[{"bleu": 1', "not valid JSON"),
        (b"\xff\xfe", "not valid JSON"),
        (b"[1]", "not a list of results"),
        (b'[{"my": "own"}, {"my": "notes"}]', "not a list of results"),
        (b"{}", "not a list of results"),
        (b'[{"format": 2}]', "newer hfmt"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone(tmp_path, content, message):
    (tmp_path / "results.json").write_bytes(content)
    with pytest.raises(HfmtError, match=message):
        add_results(tmp_path, [ROW])
    assert (tmp_path / "results.json").read_bytes() == content


def test_processes_that_add_at_once_lose_nothing(tmp_path):
    program = """
import pathlib, sys
from hfmt.evaluation.results import add_results
for seed in range(15):
    add_results(pathlib.Path(sys.argv[1]), [{"recipe": sys.argv[2], "seed": seed}])
"""
    processes = [subprocess.Popen([sys.executable, "-c", program, tmp_path, name]) for name in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(read_results(tmp_path)) == 45
