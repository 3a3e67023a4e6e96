import pytest
import torch

import hfmt
from hfmt.decoding.cache import BeamCache
from hfmt.model import stock
from hfmt.model.layers import Layers
from hfmt.model.vocabulary import EOS
from hfmt.settings import Settings
from hfmt.training.packed_model import PackedModel

SETTINGS = Settings(width=16, layers=1, heads=2, ffn=32, max_length=16, dropout=0)
SOURCE = torch.tensor([[20, 21, 22, EOS]])


@pytest.fixture
def model_with(vocabulary):
    def build(**options):
        plain = stock.build(vocabulary, SETTINGS)
        plain.config.update(options)
        model = type(plain)(plain.config)
        model.generation_config = plain.generation_config
        return model.eval()

    return build


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("activation_function", "gelu"),
        ("encoder_attention_heads", 4),
        ("tie_word_embeddings", False),
        ("share_encoder_decoder_embeddings", False),
    ],
)
def test_a_config_that_they_would_compute_wrongly_is_refused(model_with, option, value):
    model = model_with(**{option: value})
    for use in (Layers.of, lambda model: model.generate(SOURCE, custom_generate=hfmt.beam_search)):
        with pytest.raises(hfmt.HfmtError, match=f"{option} is {value}"):
            use(model)


@pytest.mark.parametrize("rate", ["attention_dropout", "activation_dropout", "encoder_layerdrop", "decoder_layerdrop"])
def test_a_dropout_that_they_lack_is_refused_in_training_only(model_with, rate):
    model = model_with(**{rate: 0.1})
    assert model.generate(SOURCE, custom_generate=hfmt.beam_search).equal(model.generate(SOURCE))
    with pytest.raises(hfmt.HfmtError, match=rate):
        PackedModel(model, SETTINGS, torch.device("cpu"))


def test_weights_that_they_would_ignore_are_refused(model_with):
    biased, untied, adapted = model_with(), model_with(), model_with()
    biased.final_logits_bias[0, 30] = 2
    untied.lm_head.weight = torch.nn.Parameter(torch.randn_like(untied.lm_head.weight))
    adapted.model.decoder.layers[0].fc1.adapter = torch.nn.Linear(16, 2)
    for model, name in ((biased, "final_logits_bias"), (untied, "lm_head.weight"), (adapted, "fc1.adapter")):
        with pytest.raises(hfmt.HfmtError, match=name):
            Layers.of(model)


def test_the_search_refuses_a_vocabulary_that_its_blocks_do_not_divide(model_with):
    with pytest.raises(hfmt.HfmtError, match="multiple of 128"):
        model_with(vocab_size=1000, decoder_vocab_size=1000).generate(SOURCE, custom_generate=hfmt.beam_search)


def test_a_search_in_bfloat16_takes_its_log_softmax_in_float32(model_with, vocabulary, monkeypatch):
    model, word = model_with().bfloat16(), vocabulary.ids["a"]
    logits = torch.zeros(model.config.vocab_size, dtype=torch.bfloat16)
    logits[word] = 0.5
    monkeypatch.setattr(BeamCache, "logits", lambda _, tokens: logits.repeat(len(tokens), 1))
    monkeypatch.setattr(BeamCache, "follow", lambda *_: None)
    found = model.generate(SOURCE, max_length=3, return_dict_in_generate=True, custom_generate=hfmt.beam_search)
    assert found.sequences.tolist() == [[EOS, word, EOS]]
    assert found.sequences_scores.item() == pytest.approx(logits.double().log_softmax(0)[word].item() / 2, abs=1e-5)
