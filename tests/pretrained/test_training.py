"""Batches, new tags, trimming, and fitting the memory."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import hfmt
from hfmt import HfmtError
from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.model import stock
from hfmt.model.pretrained import tables
from hfmt.model.pretrained.codec import Codec
from hfmt.model.pretrained.families import T5, Nllb
from hfmt.training.pretrained import languages, memory, trimming
from hfmt.training.pretrained.examples import Examples, Text

# One id for each character.
PLAIN = SimpleNamespace(
    tokenizer=SimpleNamespace(pad_token_id=0),
    config=SimpleNamespace(decoder_start_token_id=0),
    **dict.fromkeys(["sources", "labels"], lambda lines, _: [list(line.encode()) for line in lines]),
)
SIZES = st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=60)


@given(SIZES, st.integers(32, 200), st.integers(1, 3))
def test_an_epoch_has_each_pair_that_fits_in_batches_that_fit(sizes, tokens, repeat):
    sides = (["a" * size for size in side] for side in zip(*sizes, strict=True))
    examples = Examples([Text("", Kind.REAL, Direction("a", "b"), *sides, repeat)], PLAIN, 32)
    batches = examples.epoch(tokens, seed=1, number=0)
    assert examples.mix[0]["too_long"] == sum(max(size) > 32 for size in sizes) == len(sizes) - len(examples)
    assert sorted(row for rows in batches for row in rows) == sorted([*range(len(examples))] * repeat)
    assert all(tensor.numel() <= tokens for rows in batches for tensor in examples.tensors(rows).values())


@given(st.integers(64, 4096), st.integers(4, 256), st.integers(0, 8192))
def test_no_pass_exceeds_what_fits(tokens, longest, fitting):
    passes = memory.passes_for(memory.Need(100, 10), 100 + 10 * fitting, tokens, longest)
    assert (passes is None) == (fitting < longest)
    for length in (1, longest // 2, longest) if passes else ():
        assert math.ceil(max(1, tokens // length) / passes) * length <= fitting


def test_two_labels_of_one_language_get_two_codes(miniatures):
    codec = Codec.load(miniatures("nllb").folder)
    codes = languages.codes_for(codec, [Direction("fr-CA", "fr"), Direction("az", "fr")])
    assert codes == {"fr": "fra_Latn", "fr-CA": "fr-CA_Latn", "az": "az_Latn"}


@given(SIZES, st.integers(8, 200))
def test_filled_batches_have_few_shapes_and_the_same_labels(sizes, tokens):
    sides = (["a" * size for size in side] for side in zip(*sizes, strict=True))
    examples, shapes = Examples([Text("", Kind.REAL, Direction("a", "b"), *sides)], PLAIN, 40), set()
    examples.round_lengths()
    for rows in examples.once(tokens):
        filled = examples.filled(rows, tokens)
        (shape,) = {tensor.shape for tensor in filled.values()}
        assert shape.numel() <= tokens or len(rows) == 1
        assert (filled["labels"] > 0).sum(1).tolist() == [sizes[row][1] for row in rows] + [0] * (shape[0] - len(rows))
        assert filled["attention_mask"].sum(1).tolist()[: len(rows)] == [sizes[row][0] for row in rows]
        shapes.add(shape)
    assert len(shapes) <= 13


@pytest.fixture
def tune(miniatures, pairs, quick, tmp_path_factory):
    """Without dev, which might keep the starting weights."""

    def call(family="nllb", is_quiet=True, **settings):
        start, out = miniatures(family).folder, tmp_path_factory.mktemp("tune")
        given = quick | {"learning_rate": 0.01} | settings
        tuned = hfmt.train(pairs.train, init=start, settings=given, out=out, quiet=is_quiet)
        return stock.load_safely(start), stock.load_safely(tuned.folder), tuned

    return call


def test_a_new_tag_starts_from_the_nearest_language_s(tune, capsys):
    _, model, tuned = tune(is_quiet=False, learning_rate=1e-9)
    assert "new tag qaz_Zzzz started from tur_Latn" in capsys.readouterr().out
    new, old = tables.tables(model)[0][tuned.engine.codec.ids_of(["qaz_Zzzz", "tur_Latn"])]
    torch.testing.assert_close(new, old)


@pytest.mark.parametrize("family", ["nllb", "opus", "madlad"])
def test_trimming_changes_only_the_pieces_of_the_training_text(tune, pairs, monkeypatch, family):
    monkeypatch.setattr(trimming, "RIVALS", 3)
    before, after, tuned = tune(family, both_directions=True, weight_decay=0.5)
    rows, codec, way = pairs.train[:], tuned.engine.codec, Direction("qaz", "en")
    texts = [Text("", Kind.REAL, way, rows["source"], rows["target"])]
    texts.append(Text("", Kind.REAL, way.reversed(), rows["target"], rows["source"]))
    seen, old_rows = Examples(texts, codec, 128).pieces(), before.config.vocab_size - 4
    for was, now in zip(tables.tables(before), tables.tables(after), strict=True):
        changed = np.flatnonzero((was[:old_rows] != now[:old_rows]).any(1).numpy())
        assert set(changed) <= set(seen)
        assert len(seen) / 2 < len(changed) < old_rows - 10


def test_the_rivals_are_what_the_model_would_write_instead(miniatures, demo, monkeypatch):
    monkeypatch.setattr(trimming, "RIVALS", 5)
    folder, rows = miniatures("nllb").folder, demo.related["tr"][:50]
    codec = Codec.load(folder)
    examples = Examples([Text("", Kind.REAL, Direction("tr", "en"), rows["source"], rows["target"])], codec, 128)
    (usual,) = codec.ids_of(["▁The"])
    needed = np.setdiff1d(examples.pieces(), [usual])
    found = trimming.rivals(stock.load_safely(folder), examples, needed, torch.float32)
    assert (found[0], np.isin(found, needed).any()) == (usual, False)


def test_several_passes_give_the_update_of_one(tune, monkeypatch):
    _, whole, _ = tune(dropout=0, clip=0.1, steps=2)
    # More passes than some batches have rows.
    monkeypatch.setattr(memory, "passes_for", lambda *_: 16)
    _, split, _ = tune(dropout=0, clip=0.1, steps=2)
    torch.testing.assert_close(split.lm_head.weight, whole.lm_head.weight, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("family", "precision"), [("nllb", "bfloat16"), ("madlad", "float32")])
def test_lora_is_merged_into_a_plain_checkpoint(tune, monkeypatch, family, precision):
    need = memory.need
    monkeypatch.setattr(memory, "LORA_RANK", 2)
    monkeypatch.setattr(memory, "need", lambda *given, lora: need(*given, lora=True) if lora else memory.Need(2**60, 1))
    before, after, tuned = tune(family, precision=precision)
    assert tuned.info.settings["lora_rank"] == 2
    assert list(after.state_dict()) == list(before.state_dict())
    for (name, was), now in zip(before.named_parameters(), after.parameters(), strict=True):
        if "norm" in name:
            assert torch.equal(was, now)
        elif name.endswith(("q_proj.weight", "q.weight")):
            # Rounding the frozen weights would have added a change of full rank.
            assert torch.linalg.matrix_rank(now - was, atol=1e-5) == 2


def test_a_model_that_cannot_fit_is_refused(tune, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 1000)
    with pytest.raises(HfmtError, match="even by LoRA"):
        tune()


@pytest.mark.parametrize(
    ("family", "precision", "has_bfloat16", "dtype"),
    [
        (Nllb, "auto", False, torch.float16),
        (Nllb, "auto", True, torch.bfloat16),
        (Nllb, "float32", False, torch.float32),
        (T5, "auto", False, torch.float32),
    ],
)
def test_a_card_without_bfloat16_takes_float16_but_not_for_t5(monkeypatch, family, precision, has_bfloat16, dtype):
    monkeypatch.setattr("hfmt.model.hardware.uses_gpu", lambda: True)
    monkeypatch.setattr("hfmt.model.hardware._has_bfloat16", lambda: has_bfloat16)
    assert memory.compute_dtype(family(None, SimpleNamespace(d_model=8)), precision) == dtype
