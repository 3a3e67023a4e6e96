import pytest
from transformers import AutoTokenizer, DataCollatorForSeq2Seq, Seq2SeqTrainer, Seq2SeqTrainingArguments

import hfmt


def rows_by_direction(model):
    return {(row["origin"], row["source_lang"], row["target_lang"]): row["rows"] for row in model.info.mix}


def test_a_mix_trains_less_its_dev_lines_and_is_published(demo, translator, tiny, tmp_path):
    text = demo.mono["en"].select(range(20))
    synthetic = hfmt.back_translate(translator, text, source="az", out=tmp_path, filter=False)
    mixed = hfmt.mix([demo.train.select(range(50)), demo.dev, synthetic])
    model = hfmt.train(mixed, dev=demo.dev, settings=tiny, out=tmp_path)
    assert rows_by_direction(model) == {
        ("az-en", "az", "en"): 50,
        ("az-en", "en", "az"): 50,
        ("back-translated mono.en", "az", "en"): 20,
    }
    assert hfmt.train(mixed, dev=demo.dev, settings=tiny, out=tmp_path).folder == model.folder
    folder = hfmt.publish(model, tmp_path / "hub", "az-en")
    assert hfmt.Translator(tmp_path / "hub/az-en").folder == folder
    assert "back-translated mono.en" in (folder / "README.md").read_text(encoding="utf-8")


def test_the_paper_preset_trains_the_given_direction_only_and_needs_no_dev(demo, tiny, tmp_path):
    model = hfmt.train(demo.train.select(range(50)), preset="paper", settings=tiny, out=tmp_path)
    assert model.info.directions == [("az", "en")]


def test_nothing_to_train_on_is_an_error(demo, tiny, tmp_path):
    with pytest.raises(hfmt.HfmtError, match="no pairs to train on"):
        hfmt.train(demo.dev, dev=demo.dev, settings=tiny, out=tmp_path)
    with pytest.raises(hfmt.HfmtError, match="needs pairs"):
        hfmt.train(demo.mono["en"], settings=tiny, out=tmp_path)


def test_a_mix_trains_in_a_stock_trainer(demo, tmp_path):
    mixed = hfmt.mix([demo.train.select(range(100)), demo.related["tr"].select(range(200))], temperature=5)
    vocabulary = hfmt.learn_vocabulary(mixed, 150)
    vocabulary.save_tokenizer(str(tmp_path), "az", "en")
    tokenizer, model = AutoTokenizer.from_pretrained(tmp_path), hfmt.build_model(vocabulary, width=32, layers=1, ffn=32)
    tokenized = hfmt.tokenize(mixed, vocabulary)
    assert tokenized[:]["input_ids"] == tokenizer(mixed[:]["source"])["input_ids"]
    assert tokenizer.batch_decode(tokenized[:]["labels"], skip_special_tokens=True) == mixed[:]["target"]
    arguments = Seq2SeqTrainingArguments(
        tmp_path,
        max_steps=40,
        learning_rate=0.01,
        logging_steps=10,
        label_smoothing_factor=0.1,
        use_cpu=True,
        report_to=[],
    )
    trainer = Seq2SeqTrainer(model, arguments, DataCollatorForSeq2Seq(tokenizer, model), tokenized)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert losses[-1] < losses[0] - 0.5


def test_an_origin_is_only_a_label(demo, tiny, tmp_path):
    for origin in ("respelt by hand", "back-translated by Ali"):
        pairs = hfmt.load_parallel(demo.train.select(range(50)), "az", "en", origin=origin)
        model = hfmt.train(pairs, settings=tiny, out=tmp_path, quiet=True)
        assert model.info.directions == [("az", "en"), ("en", "az")]
        assert {row["kind"] for row in model.info.mix} == {"real"}


def test_upsample_repeats_the_low_resource_pair_only_when_it_is_given(demo, tiny, tmp_path):
    mixed = hfmt.mix([demo.train.select(range(20)), demo.related["tr"].select(range(300))])
    for dev, given, expected in [(demo.dev, {}, 1), (demo.dev, {"upsample": 3}, 3), (None, {"upsample": 3}, 3)]:
        model = hfmt.train(mixed, dev, settings=tiny | given, out=tmp_path, quiet=True)
        assert {row["origin"]: row["repeat"] for row in model.info.mix} == {"az-en": expected, "tr-en": 1}


def test_back_translation_that_keeps_nothing_is_an_error(demo, tiny, tmp_path):
    untrained = hfmt.train(demo.train, settings=tiny | {"steps": 1}, out=tmp_path, quiet=True)
    with pytest.raises(hfmt.HfmtError, match=r"Every translation was rejected.*filter=False"):
        hfmt.back_translate(untrained, demo.mono["en"].select(range(5)), "az", out=tmp_path)
