import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt.augment.alignment import align
from hfmt.augment.fragments import fragments
from hfmt.data.schema import pair_dataset


@pytest.fixture(scope="module")
def sentences():
    """Word n translates word n, and the second language has them in the opposite order."""
    rng = np.random.default_rng(0)
    numbers = [rng.choice(60, rng.integers(3, 9), replace=False) for _ in range(400)]
    return [[f"s{n}" for n in line] for line in numbers], [[f"t{n}" for n in line[::-1]] for line in numbers]


def test_words_are_linked_to_their_translations_whatever_their_order(sentences):
    for source, links in zip(sentences[0], align(*sentences), strict=True):
        assert links.tolist() == [[place, len(source) - 1 - place] for place in range(len(source))]


def test_fragments_translate_each_other_and_are_distinct_and_repeatable(sentences):
    pairs = pair_dataset(*(list(map(" ".join, side)) for side in sentences), "a", "b", "a-b")
    made = fragments(pairs, rows=1000)[:]
    assert len(set(made["source"])) == 1000
    assert [" ".join(source.replace("s", "t").split()[::-1]) for source in made["source"]] == made["target"]
    assert {len(source.split()) for source in made["source"]} == set(range(1, 7))
    assert fragments(pairs, rows=1000)[:] == made


LINE = st.text("aé́ कि字.,\u200c", min_size=1, max_size=200).filter(str.strip)


@given(st.lists(st.tuples(LINE, LINE), min_size=1, max_size=8))
def test_a_fragment_is_cut_from_one_pair_as_it_was_written(lines):
    made = fragments(pair_dataset(*map(list, zip(*lines, strict=True)), "a", "b", "a-b"), rows=50)[:]
    for source, target in zip(made["source"], made["target"], strict=True):
        assert any(source in whole and target in translation for whole, translation in lines)
