import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import hfmt
from hfmt.model.vocabulary import EOS, PAD

SENTENCES = 40


@pytest.fixture
def loaded(half_trained, demo):
    tokenizer = AutoTokenizer.from_pretrained(half_trained.folder)
    inputs = tokenizer(demo.dev[:SENTENCES]["source"], return_tensors="pt", padding=True)
    return AutoModelForSeq2SeqLM.from_pretrained(half_trained.folder), inputs


def texts(output):
    return [[token for token in row if token != PAD] for row in output.sequences.tolist()]


def assert_agree(ours, stock):
    """But for a sentence in which two hypotheses tie at the beam's edge, where either search may keep either."""
    same = torch.tensor([one == other for one, other in zip(texts(ours), texts(stock), strict=True)])
    assert same.view(SENTENCES, -1).all(1).sum() >= SENTENCES - 1
    torch.testing.assert_close(ours.sequences_scores[same], stock.sequences_scores[same], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"max_length": 60},
        {"max_length": 12, "num_return_sequences": 3},
        {"max_length": 40, "num_beams": 2, "length_penalty": 1.6},
        {"max_length": 40, "no_repeat_ngram_size": 2, "length_penalty": 0.5},
        {"max_length": 40, "repetition_penalty": 1.4},
    ],
)
def test_the_beam_search_equals_stock_generate(loaded, options):
    model, inputs = loaded
    options = options | {"return_dict_in_generate": True, "output_scores": True}
    stock, ours = (
        model.generate(**inputs, **options),
        model.generate(**inputs, **options, custom_generate=hfmt.beam_search),
    )
    assert len({tuple(text) for text in texts(stock)}) > 5
    assert_agree(ours, stock)


@pytest.mark.parametrize("bias", [-4.0, 3.0])
def test_the_end_bias_is_the_stock_sequence_bias(loaded, bias):
    model, inputs = loaded
    options = {"max_length": 60, "repetition_penalty": 1.4, "return_dict_in_generate": True, "output_scores": True}
    ours = model.generate(**inputs, **options, custom_generate=hfmt.beam_search, end_bias=bias)
    assert_agree(ours, model.generate(**inputs, **options, sequence_bias=[[[EOS], bias]]))
    unbiased = texts(model.generate(**inputs, **options, custom_generate=hfmt.beam_search))
    assert (sum(map(len, texts(ours))) - sum(map(len, unbiased))) * bias < 0


def test_one_beam_is_greedy_search(loaded):
    model, inputs = loaded
    options = {"max_length": 30, "num_beams": 1, "early_stopping": False, "return_dict_in_generate": True}
    assert texts(model.generate(**inputs, **options, custom_generate=hfmt.beam_search)) == texts(
        model.generate(**inputs, **options)
    )


def test_a_search_that_it_would_get_wrong_is_refused(loaded):
    model, inputs = loaded
    with pytest.raises(hfmt.HfmtError, match="early_stopping"):
        model.generate(**inputs, early_stopping=False, custom_generate=hfmt.beam_search)
    with pytest.raises(hfmt.HfmtError, match="stops only"):
        model.generate(**inputs, max_time=1.0, custom_generate=hfmt.beam_search)
