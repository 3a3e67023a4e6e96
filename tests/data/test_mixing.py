from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt.data.mixing import mix
from hfmt.data.schema import column, mono_dataset, pair_dataset
from hfmt.errors import HfmtError


def corpus(lang, size):
    lines = [f"{lang} {number}" for number in range(size)]
    return pair_dataset(lines, lines, lang, "en", lang)


def counts(dataset, name="origin"):
    return Counter(column(dataset, name).to_pylist())


def test_a_plain_mix_is_a_seeded_shuffle_of_every_row():
    parts = [corpus("az", 5), corpus("tr", 150)]
    mixed = mix(parts, seed=1)[:]["source"]
    assert sorted(mixed) == sorted(line for part in parts for line in part[:]["source"])
    assert mixed == mix(parts, seed=1)[:]["source"] != mix(parts, seed=2)[:]["source"]


@pytest.mark.parametrize(
    ("options", "az", "tr"),
    [
        ({"weights": [1, 1]}, 320, 320),
        ({"weights": [1, 64]}, 10, 640),
        ({"repeat": [2.5, 0.5]}, 25, 160),
        ({"temperature": 1}, 10, 320),
        ({"temperature": 5}, 160, 320),
        ({"temperature": 0.5}, 10, 10240),
        ({"temperature": float("inf")}, 320, 320),
    ],
)
def test_proportions(options, az, tr):
    assert counts(mix([corpus("az", 10), corpus("tr", 320)], **options)) == {"az": az, "tr": tr}


@given(st.lists(st.tuples(st.integers(1, 30), st.floats(0.1, 3)), min_size=1, max_size=3), st.booleans())
def test_no_row_is_lost_and_repeats_are_even(parts, by_weight):
    sizes, weights = zip(*parts, strict=True)
    options = {"weights": weights} if by_weight else {"temperature": 1 + weights[0]}
    seen = counts(mix([corpus(f"l{n}", size) for n, size in enumerate(sizes)], **options), "source")
    for n, size in enumerate(sizes):
        repeats = [seen[f"l{n} {row}"] for row in range(size)]
        assert 1 <= min(repeats) >= max(repeats) - 1


def test_selections_and_empty_parts_mix_without_a_copy():
    az = corpus("az", 9)
    mixed = mix([az.select([7, 1]), corpus("tk", 0), corpus("tr", 2)], temperature=5)
    assert sorted(mixed[:]["source"]) == ["az 1", "az 7", "tr 0", "tr 1"]
    assert mixed.data["source"].chunk(0).buffers()[2].address == az.data["source"].chunk(0).buffers()[2].address


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 1], "temperature": 2}, "only one of"),
        ({"weights": [1]}, "each of the 2"),
        ({"weights": [1, 0]}, "above 0"),
        ({"repeat": [1, -1]}, "0 or more"),
        ({"repeat": [1, float("nan")]}, "0 or more"),
        ({"repeat": 3}, "each of the 2"),
        ({"temperature": 0}, "above 0"),
        ({"temperature": 1e-6}, "limit"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(HfmtError, match=message):
        mix([corpus("az", 2), corpus("tr", 9)], **options)


def test_bad_datasets():
    az = corpus("az", 2)
    for datasets, message in [
        ([], "list of one or more"),
        (az, "list of one or more"),
        ([az, mono_dataset(["a"], "az", "m")], "monolingual"),
        ([az, az.remove_columns("target")], "load_parallel"),
    ]:
        with pytest.raises(HfmtError, match=message):
            mix(datasets)
    with pytest.raises(HfmtError, match="Dataset 2 of the mix is empty"):
        mix([az, corpus("tr", 0)], weights=[1, 1])
