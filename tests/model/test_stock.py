import json
import os

import pytest
import torch

from hfmt import HfmtError, Translator
from hfmt.model import stock
from hfmt.model.vocabulary import EOS, PAD, Vocabulary


def change(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


@pytest.mark.parametrize("architecture", stock.CLASSES)
def test_a_model_loads_as_its_stock_class_with_every_id_set(save_model, architecture):
    model, _ = stock.load(save_model(architecture=architecture))
    assert type(model).__name__ == stock.CLASSES[architecture]
    assert not model.training
    assert model.lm_head.weight is model.model.shared.weight
    assert model.config.scale_embedding
    assert model.model.shared.weight.std().item() == pytest.approx(16**-0.5, rel=0.1)
    search = model.generation_config
    assert (search.decoder_start_token_id, search.forced_eos_token_id, search.pad_token_id) == (EOS, EOS, PAD)
    assert (search.num_beams, search.early_stopping) == (5, True)


def test_marian_positions_stay_frozen_after_loading(save_model):
    model, _ = stock.load(save_model())
    assert not model.model.encoder.embed_positions.weight.requires_grad
    assert not model.model.decoder.embed_positions.weight.requires_grad


def test_weights_beside_another_vocabulary_of_equal_size_are_refused(save_model, vocabulary):
    folder = save_model()
    other = Vocabulary({lang: pieces[::-1] for lang, pieces in vocabulary.ranked.items()})
    assert len(other) == len(vocabulary)
    other.save(folder)
    with pytest.raises(HfmtError, match="another vocabulary"):
        stock.load(folder)


def test_weights_that_transformers_saved_again_load_but_not_beside_another_size(save_model):
    folder = save_model()
    model, _ = stock.load(folder)
    model.save_pretrained(folder)
    assert torch.equal(stock.load(folder)[0].lm_head.weight, model.lm_head.weight)
    Vocabulary({"az": ["a"], "en": ["a"]}).save(folder)
    with pytest.raises(HfmtError, match="another vocabulary"):
        stock.load(folder)


@pytest.mark.parametrize(
    "name", ["config.json", "generation_config.json", "hfmt.json", "model.safetensors", "vocabulary.json"]
)
@pytest.mark.parametrize("content", [None, "{", "[]"])
def test_a_missing_or_damaged_file_is_an_error(save_model, name, content):
    folder = save_model()
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    with pytest.raises(HfmtError, match=None if content else f"has no {name}"):
        Translator(folder).translate(["ev"])


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("config.json", {"encoder_layers": 2}, "do not fit"),
        ("config.json", {"d_model": 32}, "Cannot load"),
        ("hfmt.json", {"format": 4, "new": 1}, "newer hfmt"),
        ("hfmt.json", {"directions": [["../az", "en"]]}, "damaged"),
    ],
)
def test_files_that_disagree_are_refused(save_model, name, values, message):
    folder = save_model()
    change(folder / name, **values)
    with pytest.raises(HfmtError, match=message):
        Translator(folder).translate(["ev"])


def test_a_config_cannot_choose_the_attention_code(save_model):
    folder = save_model()
    change(folder / "config.json", attn_implementation="eager")
    assert stock.load(folder)[0].config._attn_implementation == "sdpa"


def test_no_kernel_is_fetched_from_the_hub(save_model):
    assert not stock.load(save_model())[0].train().use_kernels


def test_every_file_has_the_mode_that_the_umask_gives(save_model):
    before = os.umask(0o022)
    try:
        folder = save_model()
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in folder.rglob("*") if path.is_file()} == {0o644}
