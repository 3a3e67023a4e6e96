from types import SimpleNamespace

import datasets
import huggingface_hub
import pytest
from datasets import Dataset, DatasetDict

from hfmt.data.datafile import load_data
from hfmt.data.readers import repositories
from hfmt.errors import HfmtError

CARD = """---
configs:
- config_name: az-en
  data_files: [{split: train, path: az/train.csv}, {split: validation, path: az/dev.csv}]
- config_name: tr-en
  data_files: [{split: train, path: tr/train.csv}]
---
"""


@pytest.fixture(autouse=True)
def no_hub(monkeypatch, tmp_path):
    def unreachable(repository, revision, timeout):
        assert timeout <= 5
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "dataset_info", unreachable)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


def rows(az, en):
    return Dataset.from_dict({"translation": [{"az": az, "en": en}]})


def test_saved_datasets_and_their_splits(tmp_path, read, write):
    rows("bir", "one").save_to_disk(tmp_path / "one")
    assert read(tmp_path / "one")[0] == [("bir", "one")]
    splits = DatasetDict(train=rows("bir", "one"), validation=rows("iki", "two"), test=rows("üç", "three"))
    splits.save_to_disk(tmp_path / "all")
    assert read(splits, split="test")[0] == [("üç", "three")]
    data = load_data(write("d.toml", 'pair = ["az", "en"]\ntrain = "all"\ndev = "all"\ntest = "all"'))
    assert [split[0]["target"] for split in (data.train, data.dev, data.test)] == ["one", "two", "three"]
    with pytest.raises(HfmtError, match="one of: train, validation, test"):
        read(tmp_path / "all", split="dev")
    next((tmp_path / "one").glob("*.arrow")).write_bytes(b"cut")
    with pytest.raises(HfmtError, match="not a whole saved Dataset"):
        read(tmp_path / "one")


def test_a_downloaded_hub_dataset_is_read_without_retyping(write, read):
    folder = write("copy/README.md", CARD).parent
    write("copy/az/train.csv", "az,en\n007,NA\n"), write("copy/az/dev.csv", "az,en\niki,two\n")
    write("copy/tr/train.csv", "tr,en\nbir,one\n")
    assert read(folder, config="az-en")[0] == [("007", "NA")]
    assert read(folder, config="az-en", split="validation")[0] == [("iki", "two")]
    with pytest.raises(HfmtError, match="tr-en"):
        read(folder, config="absent")


def test_a_dataset_script_is_not_run(write, read, tmp_path):
    write("scripted/scripted.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    write("scripted/README.md", "---\nconfigs: []\n---\n")
    with pytest.raises(HfmtError, match="cannot be read as a dataset"):
        read(tmp_path / "scripted")
    assert not (tmp_path / "ran").exists()


def test_a_hub_id_is_read_at_one_commit(write, read, monkeypatch):
    path = write("train.jsonl", '{"az": "bir", "en": "one"}\n')
    commits, files = {"v1": "abc"}, {("team/pairs", "data/train.jsonl", "abc"): path}

    def builder(repository, name, revision):
        urls = {"train": [f"hf://datasets/{repository}@{revision}/data/train.jsonl"]}
        return SimpleNamespace(config=SimpleNamespace(data_files=urls))

    def download(repository, name, repo_type, revision):
        return files[repository, name, revision]

    monkeypatch.setattr(
        huggingface_hub, "dataset_info", lambda _, revision, timeout: SimpleNamespace(sha=commits[revision])
    )
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(datasets, "load_dataset_builder", builder)
    assert read("team/pairs", revision="v1")[0] == [("bir", "one")]


def test_an_unreachable_hub_says_how_to_use_a_copy(read):
    with pytest.raises(HfmtError, match=r"cannot be reached.*hf download team/pairs"):
        read("team/pairs")


def test_a_mistyped_path_is_not_sent_to_the_hub(write, read, tmp_path):
    write("az-en/train.az", "")
    assert not repositories.is_hub_id("az-en/trian", tmp_path)
    with pytest.raises(HfmtError, match="does not exist"):
        read("absent/pairs.csv")
