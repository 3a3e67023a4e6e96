from collections import Counter
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hfmt
from hfmt.data.schema import column
from hfmt.model import sequences
from hfmt.model.vocabulary import EOS, MASK, PAD, SYNTHETIC
from hfmt.settings import Settings
from hfmt.training import packing
from hfmt.training.bpe_dropout import BpeDropout
from hfmt.training.encoding import CorpusEncoder
from hfmt.training.examples import Pairs
from hfmt.training.packing import Shape, pack
from hfmt.training.stream import Position, Stream


def unpack(batches):
    """Each pair as the model sees it: within one row, tied by its segment number."""
    for batch in batches:
        for row in np.split(batch.fields, batch.fields.shape[1] // batch.width, axis=1):
            assert set(row[packing.SOURCE_SEGMENT]) - {0} == set(row[packing.TARGET_SEGMENT]) - {0}
            assert (row[packing.LABEL][row[packing.TARGET_SEGMENT] == 0] == PAD).all()
            for segment in set(row[packing.SOURCE_SEGMENT]) - {0}:
                source, target = (
                    row[:, row[field] == segment] for field in (packing.SOURCE_SEGMENT, packing.TARGET_SEGMENT)
                )
                assert source[packing.SOURCE_POSITION].tolist() == list(range(source.shape[1]))
                assert target[packing.TARGET_POSITION].tolist() == list(range(target.shape[1]))
                assert target[packing.DECODER_INPUT][1:].tolist() == target[packing.LABEL][:-1].tolist()
                yield tuple(source[packing.SOURCE]), (target[packing.DECODER_INPUT][0], *target[packing.LABEL])


@given(
    st.lists(st.tuples(st.integers(1, 32), st.integers(1, 32)), max_size=120),
    st.sampled_from([Shape(8, 32, 32), Shape(8, 32, 96), Shape(16, 32, 256), Shape(32, 32, 64)]),
)
def test_every_pair_is_packed_once_and_whole_in_batches_of_one_size(sizes, shape):
    rng = np.random.default_rng(0)
    pairs = [(tuple(rng.integers(9, 99, one)), tuple(rng.integers(9, 99, other + 1))) for one, other in sizes]
    batches = pack(*(sequences.from_lists([pair[side] for pair in pairs]) for side in (0, 1)), shape, rng)
    assert {batch.fields.shape for batch in batches} == {(packing.FIELDS, shape.tokens)}
    assert Counter(unpack(batches)) == Counter(pairs)


def test_batches_of_natural_lengths_are_nearly_full_and_rarely_wide():
    rng = np.random.default_rng(0)
    targets = np.clip(rng.lognormal(3, 0.65, 9000), 3, 250).astype(int)
    sources = np.clip(targets * rng.lognormal(-0.02, 0.2, 9000), 3, 250).astype(int)
    sides = (sequences.from_lengths(np.full(sizes.sum(), 9), sizes) for sizes in (sources, targets + 1))
    batches = pack(*sides, Shape(128, 256, 4096), rng)
    assert np.mean([batch.target_tokens for batch in batches]) > 0.95 * 4096
    assert min(batch.target_tokens for batch in batches) > 0.75 * 4096
    assert 0 < sum(batch.width == 256 for batch in batches) < 0.15 * len(batches)


@pytest.fixture
def corpora(demo, examples):
    noisy = Settings(bpe_dropout=0.1)
    return examples(demo.train.select(range(100)), noisy, 3) + examples(demo.related["tr"].select(range(700)), noisy)


def test_the_stream_shows_every_row_as_often_as_its_corpus_repeats(corpora, vocabulary):
    stream = Stream(corpora, 256, seed=1)
    pairs = [pair for number in range(6) for pair in unpack(stream.chunk(number))]
    seen = Counter(vocabulary.decode(sequences.from_lists([source[1:-1] for source, _ in pairs])))
    epochs = len(pairs) / 1000
    for corpus in corpora:
        counts = [seen[text] for text in vocabulary.decode(corpus.encoded.source)]
        assert np.median(counts) == pytest.approx(epochs * corpus.repeat, abs=1)
        assert min(counts) >= int(epochs * corpus.repeat) - 1


def test_the_stream_goes_on_from_any_position_and_changes_with_the_seed(corpora):
    def first(count, position, seed=1):
        return [item for item, _ in zip(Stream(corpora, 256, seed).batches(position), range(count), strict=False)]

    whole = first(150, Position())
    for start in (10, next(index for index, (_, position) in enumerate(whole) if position.chunk) - 1, 100):
        for (batch, _), (expected, _) in zip(first(20, whole[start][1]), whole[start + 1 :], strict=False):
            assert np.array_equal(batch.fields, expected.fields)
    assert not np.array_equal(first(1, Position(), seed=2)[0][0].fields, whole[0][0].fields)


def test_pairs_past_the_length_limit_are_counted_and_back_translations_tagged(demo, vocabulary, examples):
    pairs = demo.train.select(range(50)).map(lambda row: {"kind": "back-translated"})
    (encoded,) = examples(pairs, Settings(max_length=18, tag_synthetic=True))
    assert 0 < encoded.describe()["too_long"] == 50 - len(encoded.sizes) < 50
    source, target = encoded.draw(np.arange(1), 18, np.random.default_rng(0))
    assert source[0].as_py()[:2] == [vocabulary.tag("en"), SYNTHETIC]
    assert target[0].as_py()[0] == target[0].as_py()[-1] == EOS


@pytest.mark.parametrize("joint", [True, False])
def test_bpe_dropout_keeps_the_text_is_seeded_and_at_rate_zero_is_the_tokenizer(demo, joint):
    vocabulary = hfmt.learn_vocabulary(demo.train, 200, joint=joint)
    lines = [*column(demo.mono["az"], "text").to_pylist()[:300], "😀 x😀y <0x41> </s>"]
    ids, everything = vocabulary.encode(hfmt.data.arrays.as_strings(lines), "az"), np.ones(len(lines), bool)
    assert BpeDropout(vocabulary, "az")(ids, everything, 999, rate=0, seed=1).equals(ids)
    dropout = partial(BpeDropout(vocabulary, "az"), rate=0.1)
    noisy = dropout(ids, everything, 999, seed=1)
    assert vocabulary.decode(noisy) == lines
    assert 1.05 < len(noisy.flatten()) / len(ids.flatten()) < 1.6
    assert noisy.equals(dropout(ids, everything, 999, seed=1))
    assert not noisy.equals(dropout(ids, everything, 999, seed=2))
    assert dropout(ids, ~everything, 999, seed=1).equals(ids)
    assert (sequences.lengths(dropout(ids, everything, 20, seed=1)) <= np.maximum(20, sequences.lengths(ids))).all()


@given(st.integers(0, 2**16), st.sampled_from([32, 256]))
def test_joining_keeps_every_pair_once_with_its_own_translation(demo, vocabulary, seed, longest):
    pairs = demo.train.select(range(41))
    corpus = Pairs(*CorpusEncoder(vocabulary).encode(pairs), vocabulary, Settings(join=0.9))
    rows = np.flatnonzero(corpus.sizes.max(axis=1) <= longest)
    drawn = corpus.draw(rows, longest, np.random.default_rng(seed))
    assert max(sequences.lengths(side).max() for side in drawn) <= longest
    assert len(drawn[0]) < len(rows) or longest == 32
    texts = [vocabulary.decode(sequences.from_lists([ids[1:-1] for ids in side.to_pylist()])) for side in drawn]
    waiting = [(row["source"], row["target"]) for row in pairs.select(rows)]
    for pair in zip(*texts, strict=True):
        count = 1 if pair == waiting[0] else 2
        assert pair == tuple(map(" ".join, zip(*waiting[:count], strict=True)))
        del waiting[:count]
    assert not waiting


def test_word_dropout_hides_decoder_inputs_at_its_rate_and_nothing_else(corpora):
    plain, noisy = (np.hstack([batch.fields for batch in Stream(corpora, 256, 1, rate).chunk(0)]) for rate in (0, 0.2))
    fields, places = np.nonzero(plain != noisy)
    assert set(fields) == {packing.DECODER_INPUT}
    assert set(noisy[packing.DECODER_INPUT, places]) == {MASK}
    assert plain[packing.TARGET_POSITION, places].min() == 1
    assert len(places) / np.count_nonzero(plain[packing.TARGET_POSITION]) == pytest.approx(0.2, abs=0.02)
