import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt.augment.denoising import Denoising
from hfmt.data.schema import mono_dataset
from hfmt.model.vocabulary import EOS, MASK, Vocabulary
from hfmt.training.encoding import CorpusEncoder

WORDS = [chr(0x4E00 + index) for index in range(120)]
# Each word is two pieces, the mark of its start and its own letter.
VOCABULARY = Vocabulary({"xx": ["▁", *WORDS]})
LETTER = {VOCABULARY.ids[word]: index for index, word in enumerate(WORDS)}


def denoising(sentences, documents=None, max_length=256, lead_with_tag=True, joiner=" "):
    text = mono_dataset([joiner.join(WORDS[index] for index in words) for words in sentences], "xx", "mono", documents)
    encoded = CorpusEncoder(VOCABULARY).encode_text(text, "xx")
    return Denoising(encoded, "mono", VOCABULARY, max_length, lead_with_tag=lead_with_tag)


def draw(examples, times, seed=0, longest=256):
    rows = np.tile(np.arange(len(examples.sizes)), times)
    return [side.to_pylist() for side in examples.draw(rows, longest, np.random.default_rng(seed))]


def words_of(ids):
    return [LETTER[token] for token in ids if token in LETTER]


@pytest.mark.parametrize("length", [2, 7, 100])
def test_35_percent_of_words_are_masked_whole(length):
    sources, _ = draw(denoising([range(length)]), 4000)
    assert np.mean([len(words_of(source)) for source in sources]) / length == pytest.approx(0.65, abs=0.012)
    assert all(source.count(VOCABULARY.ids["▁"]) == len(words_of(source)) for source in sources)


def test_spans_have_poisson_lengths_and_fall_anywhere():
    sources, _ = draw(denoising([range(120)]), 2000)
    masked = sum(120 - len(words_of(source)) for source in sources)
    # The last span of an example is cut to the budget, which lowers the mean a little.
    assert 3.3 < masked / sum(source.count(MASK) for source in sources) < 3.5
    spans = Counter()
    for source in sources:
        marks = [LETTER.get(token, "mask") for token in source if token in LETTER or token == MASK]
        for before, middle, after in zip(marks, marks[1:], marks[2:], strict=False):
            if middle == "mask" and "mask" not in (before, after):
                spans[after - before - 1] += 1
    for size, chance in enumerate([0.030, 0.106, 0.185, 0.216, 0.189, 0.132]):
        assert spans[size] / spans.total() == pytest.approx(chance, abs=0.025)
    seen = Counter(word for source in sources for word in words_of(source))
    assert all(0.58 < seen[word] / 2000 < 0.72 for word in range(10, 110))


def test_neighbours_are_joined_and_shuffled_and_the_target_is_the_original():
    examples = denoising([range(10), range(10, 20), range(20, 30), range(30, 40)], documents=[0, 0, 0, 1])
    sources, targets = draw(examples, 600)
    assert [words_of(target) for target in targets[:2]] == [list(range(30)), list(range(30, 40))]
    orders = Counter(tuple(dict.fromkeys(word // 10 for word in words_of(source))) for source in sources[::2])
    assert all(orders[order] / 600 == pytest.approx(1 / 6, abs=0.05) for order in itertools.permutations(range(3)))


def test_the_language_id_comes_first_and_noise_is_fresh_but_seeded():
    examples, tag = denoising([range(40)]), VOCABULARY.tag("xx")
    (first, second), targets = draw(examples, 2)
    assert (first[0], targets[0][0], first[-1], targets[0][-1]) == (tag, tag, EOS, EOS)
    assert first != second
    assert draw(examples, 2)[0] == [first, second]
    assert draw(denoising([range(40)], lead_with_tag=False), 1)[1][0][0] == EOS


def test_text_without_spaces_is_masked_by_piece():
    kept = [len(words_of(source)) for source in draw(denoising([range(100)], joiner=""), 50)[0]]
    assert 60 <= min(kept) <= max(kept) <= 70


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=20), st.integers(0, 99))
def test_no_example_outgrows_its_row_and_no_sentence_is_lost(shapes, seed):
    sentences, documents = [range(size) for size, _ in shapes], np.cumsum([new for _, new in shapes])
    examples = denoising(sentences, documents, max_length=16)
    sources, targets = draw(examples, 1, seed, longest=16)
    assert all(len(source) <= 16 for source in sources)
    assert [word for target in targets for word in words_of(target)] == [w for s in sentences if len(s) <= 7 for w in s]
    assert examples.describe()["too_long"] == sum(len(sentence) > 7 for sentence in sentences)
