import numpy as np
import pyarrow as pa
import pytest
from datasets import concatenate_datasets, load_from_disk
from hypothesis import given
from hypothesis import strategies as st

from hfmt.data import arrays
from hfmt.data.schema import (
    MONO_FEATURES,
    PAIR_FEATURES,
    check_language,
    column,
    fingerprint,
    mono_dataset,
    pair_dataset,
    reverse,
    select,
)
from hfmt.errors import HfmtError


def pairs(source=("a", "bc", "d"), origin="az-en", lang="az"):
    return pair_dataset(source, ["x", "y", "z"], lang, "en", origin)


def test_shapes_and_silence(capfd):
    mono = mono_dataset(pa.array(["a", "b"], pa.large_string()), "az", "mono.az")
    assert (pairs().features, mono.features) == (PAIR_FEATURES, MONO_FEATURES)
    assert mono[1] == {"text": "b", "lang": "az", "origin": "mono.az", "document": 1}
    assert capfd.readouterr() == ("", "")


def test_other_languages_concatenate_and_save_without_gaps(tmp_path):
    concatenate_datasets([pairs(), select(pairs(lang="tr"), np.array([2]))]).save_to_disk(tmp_path / "saved")
    assert load_from_disk(tmp_path / "saved")[:]["source_lang"] == ["az", "az", "az", "tr"]


def test_column_and_reverse_follow_a_shuffle():
    shuffled = pairs().select([2, 0, 2])
    assert column(shuffled, "source").to_pylist() == ["d", "a", "d"]
    assert reverse(shuffled)[1] == {
        "source": "x",
        "target": "a",
        "source_lang": "en",
        "target_lang": "az",
        "origin": "az-en",
    }


def test_an_empty_selection_can_be_read():
    assert select(pairs(), np.zeros(3, bool))[:]["source"] == []


@given(st.lists(st.lists(st.text("ab", max_size=3), max_size=4), min_size=1).filter(any), st.data())
def test_take_equals_indexing(chunks, data):
    flat = [text for chunk in chunks for text in chunk]
    rows = data.draw(st.lists(st.integers(0, len(flat) - 1)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "CHUNK_ROWS", 3)
        taken = arrays.take(pa.chunked_array(chunks, pa.string()), np.array(rows, np.uint64))
    assert taken.to_pylist() == [flat[row] for row in rows]


def test_fingerprint_follows_content_alone():
    chunked = pairs(pa.chunked_array([pa.array(["-", "a"])[1:], [], ["bc", "d"]]), origin="elsewhere")
    assert fingerprint(pairs()) == fingerprint(chunked) == fingerprint(pairs().select([2, 1, 0]).select([2, 1, 0]))
    others = [pairs(), pairs(["ab", "c", "d"]), pairs(lang="tr"), reverse(pairs()), pairs().select([1, 0, 2])]
    others += [mono_dataset(["a", "b"], "az", "o", documents) for documents in ([0, 0], [0, 1])]
    assert len(set(map(fingerprint, others))) == len(others)


def test_unequal_sides_are_refused():
    with pytest.raises(HfmtError, match="2 az with 3 en"):
        pairs(["a", "b"])


@pytest.mark.parametrize("label", ["az", "azj_Latn", "qaa-x-foo", "sr@latin", "yorùbá"])
def test_any_safe_label_is_a_language(label):
    assert check_language(label) == label


@pytest.mark.parametrize("label", ["", "..", "a/b", "a\\b", "a b", "-a", "az\n", "a" * 300, None])
def test_unsafe_labels_are_refused(label):
    with pytest.raises(HfmtError, match="language label"):
        check_language(label)
