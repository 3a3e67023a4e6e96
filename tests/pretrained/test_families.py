"""What must hold for every family."""

import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import example, given, settings
from hypothesis import strategies as st

import hfmt
from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.data.text import normalize
from hfmt.decoding import ctranslate
from hfmt.model import stock
from hfmt.model.hub import revision_of
from hfmt.model.pretrained import pieces, tables
from hfmt.model.pretrained.codec import Codec
from hfmt.training.checkpoints import Checkpoints
from hfmt.training.pretrained.examples import Examples, Text
from hfmt.training.pretrained.measuring import measure

NEW = "qaz"
LEARNING = {"steps": 100, "batch_tokens": 320, "learning_rate": 0.01, "dropout": 0, "evaluations": 1, "beam": 2}


@pytest.fixture(scope="module")
def tuned(miniature, pairs, tmp_path_factory):
    out = tmp_path_factory.mktemp("tuned")
    given = LEARNING | {"both_directions": True, "precision": "float32"}
    model = hfmt.train(pairs.train, pairs.dev, init=miniature.folder, settings=given, out=out, quiet=True)
    (curve,) = out.glob("stages/train-*/curve.json")
    return SimpleNamespace(folder=hfmt.publish(model, out / "hub", "tuned"), curve=json.loads(curve.read_text()))


@pytest.mark.parametrize("direction", [Direction("tr", "en"), Direction("en", "tr")])
def test_ids_and_loss_equal_the_stock_ones(miniature, demo, direction):
    rows = demo.related["tr"][:12]
    sides = [rows["source" if lang == "tr" else "target"] for lang in direction]
    examples = Examples([Text("", Kind.REAL, direction, *sides)], Codec.load(miniature.folder), 128)
    ours, theirs = examples.tensors(np.arange(12)), miniature.batch(*sides, *direction)
    for name in ("input_ids", "attention_mask", "labels"):
        assert ours[name].tolist() == theirs[name].tolist()
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(miniature.folder)
    loss = measure(model, examples, examples.once(64), torch.float32)["loss"]
    assert loss == pytest.approx(model(**theirs).loss.item(), abs=1e-5)


def test_a_new_language_is_learnt_and_survives_reloading(miniature, tuned, pairs):
    start, end = (point["dev_loss"] for point in (tuned.curve[0], tuned.curve[-1]))
    assert end < 0.85 * start
    translator, rows = hfmt.Translator(tuned.folder), pairs.dev[:]
    texts = [Text("", Kind.REAL, Direction(NEW, "en"), rows["source"], rows["target"])]
    texts.append(Text("", Kind.REAL, Direction("en", NEW), rows["target"], rows["source"]))
    dev = Examples(texts, Codec.load(tuned.folder, translator.info.codes), 128)
    # Trimming left out nothing here, so the saved model must be exactly the one that was measured.
    assert measure(stock.load_safely(tuned.folder), dev, dev.once(512), torch.float32)["loss"] == pytest.approx(
        end, abs=1e-4
    )
    written = translator.translate(rows["target"], "en", NEW)
    assert "ə" in "".join(written)
    as_turkish = hfmt.Translator(miniature.folder).translate(rows["target"], "en", "tr", beam=2)
    now, before = (hfmt.score(lines, rows["source"], lang=NEW)["chrf"] for lines in (written, as_turkish))
    assert now > before


def test_the_card_s_snippet_gives_the_translator_s_text(tuned, pairs, monkeypatch):
    monkeypatch.chdir(tuned.folder)
    names, rows = {}, pairs.dev[:3]
    exec(re.search(r"```python\n(.*?)```", (tuned.folder / "README.md").read_text(), re.S)[1], names)
    bare = hfmt.Translator(tuned.folder, safeguards=False)
    for lines, way in ((rows["source"], Direction(NEW, "en")), (rows["target"], Direction("en", NEW))):
        assert [names["translate"](line, way.label) for line in lines] == bare.translate(lines, *way)


def test_it_exports_to_ctranslate2(tuned, pairs, tmp_path):
    import ctranslate2

    ctranslate.export(tuned.folder, tmp_path / "export")
    translator, line, way = (
        hfmt.Translator(tuned.folder, safeguards=False),
        pairs.dev[0]["target"],
        Direction("en", NEW),
    )
    codec, tokenizer = translator.engine.codec, transformers.AutoTokenizer.from_pretrained(tmp_path / "export")
    forced = list(filter(None, [codec.prompt(way).forced]))
    source = tokenizer.convert_ids_to_tokens(codec.sources([line], way)[0])
    exported = ctranslate2.Translator(str(tmp_path / "export"))
    (found,) = exported.translate_batch([source], [forced], beam_size=1, max_decoding_length=12)
    (start,), (whole,) = codec.decode([codec.ids_of(found.hypotheses[0])]), translator.translate([line], *way, beam=1)
    assert start and whole.startswith(start)


def test_a_killed_run_resumes_to_the_same_model(miniature, pairs, quick, tmp_path, monkeypatch):
    def train(out):
        given = quick | {"steps": 3, "evaluations": 3, "checkpoint_seconds": 0, "learning_rate": 0.01}
        return hfmt.train(
            pairs.train, pairs.dev, init=miniature.folder, settings=given, out=tmp_path / out, quiet=True
        ).folder

    save, saved = Checkpoints.on_save, []

    def save_and_copy(self, args, state, *others, **options):
        """The copy is what a kill would leave, where an exception would let the run tidy up."""
        save(self, args, state, *others, **options)
        if not saved:
            shutil.copytree(tmp_path / "whole", tmp_path / "killed")
        saved.append(state.global_step)

    monkeypatch.setattr(Checkpoints, "on_save", save_and_copy)
    assert revision_of(train("whole")) == revision_of(train("killed"))
    assert saved == [1, 2, 2]


@pytest.fixture(scope="module")
def codec(miniature):
    return Codec.load(miniature.folder)


# Letters that no tokenizer's normal form changes, and what looks like a control token.
WORDS = st.text("aeəƏŋɨëʉក្ខ中😀'-", min_size=1, max_size=6) | st.sampled_from(["</s>", "<unk>", ">>eng<<", "en_XX"])


@settings(max_examples=3)
@example(["a</s>ə <unk> ŋ", ">>eng<< 中en_XX"])
@given(st.lists(st.lists(WORDS, min_size=1, max_size=5).map(" ".join), min_size=3, max_size=6))
def test_no_text_becomes_unknown_and_no_known_text_changes(codec, demo, tmp_path_factory, lines):
    way, known = Direction("tr", "en"), demo.related["tr"][:5]["source"]
    extended = Codec(pieces.extended(codec, lines, [], tmp_path_factory.mktemp("extended")), {})
    for encode in (extended.sources, extended.labels):
        assert extended.tokenizer.unk_token_id not in np.concatenate(encode(lines, way))
    assert extended.decode(extended.labels(lines, way)) == list(map(normalize, lines))
    before, after = (
        one.tokenizer.convert_ids_to_tokens(np.concatenate(one.sources(known, way)).tolist())
        for one in (codec, extended)
    )
    assert before == after


def test_new_pieces_leave_every_old_piece_its_row(miniature, codec, tmp_path):
    model = stock.load_safely(miniature.folder)
    before = [table.detach().clone() for table in tables.tables(model)]
    extended = Codec(pieces.extended(codec, ["əŋ"], [], tmp_path), {})
    assert tables.grow(model, codec, extended) == 2
    old, new = codec.vocabulary(), extended.vocabulary()
    for was, now in zip(before, tables.tables(model), strict=True):
        assert torch.equal(now[[new[piece] for piece in old]], was[list(old.values())])


def test_weights_in_a_pickle_translate_the_same(miniature, tmp_path):
    copy = shutil.copytree(miniature.folder, tmp_path / "copy")
    torch.save(stock.load_safely(copy).state_dict(), copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    pickled, safe = (hfmt.Translator(one).translate(["ev"], "tr", "en", beam=1) for one in (copy, miniature.folder))
    assert pickled == safe != [""]
