import pyarrow as pa
import pytest
from datasets import Dataset

import hfmt
from hfmt.augment import shards
from hfmt.augment.filters import faults
from hfmt.augment.selection import most_similar
from hfmt.data.arrays import as_strings
from hfmt.data.schema import mono_dataset

CASES = [
    ("We walked home in the rain.", "Yağışda evə piyada getdik.", False, None),
    ("No, no, no, no, no, never!", "Yox, yox, yox, yox, yox, heç!", False, None),
    ("The door is open.", "Qapı açıqdır.", False, None),
    ("Good morning to you.", "", False, "empty"),
    ("She reads a long book today.", "O bu gün uzun kitab oxuyur və", True, "hit the length cap"),
    ("They sing in the old garden all day.", "Onlar bir bağ bir bağ bir bağ bir bağ.", False, "loops"),
    ("New York Times", "new york  times", False, "copies its input"),
    ("This is a rather long sentence about many different things.", "Bəli.", False, "odd length"),
]


def test_each_fault_is_found_and_only_empty_output_without_filtering():
    text, translation, capped, expected = zip(*CASES, strict=True)
    table = pa.table({"text": text, "translation": translation, "capped": capped})
    found = faults(table, strict=True)
    assert (
        tuple(next((name for name, mask in found.items() if mask[row]), None) for row in range(len(CASES))) == expected
    )
    assert {name: mask.sum() for name, mask in faults(table, strict=False).items()} == {"empty": 1}


def test_shards_resume_keep_the_order_and_open_as_datasets(translator, bare, demo, tmp_path, monkeypatch):
    monkeypatch.setitem(shards._SHARD_ROWS, "cpu", 10)
    lines = [*demo.dev[:34]["target"], "far too long " * 40]

    def write():
        shards.write_shards(translator, as_strings(lines), "en", "az", tmp_path, lambda *_: None)
        return {path.name: path.stat().st_ino for path in tmp_path.glob("*.arrow")}

    first, whole = write(), shards.read_shards(tmp_path)
    (tmp_path / "shard-00002.arrow").rename(tmp_path / "lost")
    assert [name for name, inode in write().items() if first[name] != inode] == ["shard-00002.arrow"]
    assert shards.read_shards(tmp_path).equals(whole)
    assert whole["text"].to_pylist() == lines
    assert whole["translation"].to_pylist() == [*bare.translate(lines[:-1], "en", "az"), ""]
    assert len(Dataset.from_file(str(tmp_path / "shard-00003.arrow"))) == 5


def test_back_translation_and_self_training_share_one_translation(translator, demo, tmp_path):
    text = demo.mono["en"].select(range(20))
    backward = hfmt.back_translate(translator, text, source="az", out=tmp_path, filter=False)
    forward = hfmt.self_train(translator, text, target="az", out=tmp_path, filter=False)
    assert len(list(tmp_path.glob("stages/translate-*"))) == 1
    assert backward[:]["target"] == forward[:]["source"] == text[:]["text"]
    assert backward[:]["source"] == forward[:]["target"]
    assert (backward[0]["source_lang"], backward[0]["origin"]) == ("az", "back-translated mono.en")
    assert (forward[0]["source_lang"], forward[0]["origin"]) == ("en", "self-trained mono.en")
    with pytest.raises(hfmt.HfmtError, match="Its directions"):
        hfmt.back_translate(translator, text, source="fr", out=tmp_path)


def test_selection_keeps_the_sentences_that_resemble_the_examples():
    talk = [f"I think that you {verb} this {thing}." for verb in ("like", "see", "need") for thing in ("idea", "story")]
    news = [
        f"The {body} approved article {number} of the statute." for body in ("court", "senate") for number in range(9)
    ]
    pool = [*news[:9], "I think you like the story.", *news[9:], "You see this, I think."]
    chosen = most_similar(mono_dataset(pool, "en", "mono"), mono_dataset(talk, "en", "train"), rows=2)
    assert chosen[:]["text"] == ["I think you like the story.", "You see this, I think."]
