import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hfmt.data.sentences import SENTENCE_END, split_sentences


def test_every_mark_ends_a_sentence_and_is_found_by_arrow():
    marks = SENTENCE_END[1:-1]
    assert set(".?!។。।۔։።။꓿᱾") <= set(marks)
    for mark in marks:
        sentences = [f"Cats sleep{mark}", f"Dogs bark{mark}"]
        assert split_sentences(" ".join(sentences), "qaa") == sentences
    assert pc.match_substring_regex(pa.array([*marks, ",", "a"]), SENTENCE_END).true_count == len(marks)


@pytest.mark.parametrize("lang", ["de", "deu", "ger", "deu_Latn", "de-AT", "German"])
def test_any_label_finds_its_language_s_rules(lang):
    sentences = ["Wir fahren am 9. Juni ans Meer.", "Es wird warm."]
    assert split_sentences(" ".join(sentences), lang) == sentences


@pytest.mark.parametrize(
    ("lang", "sentences"),
    [
        ("km", ["ឆ្មាដេក។", "ឆ្កែព្រុស៕"]),
        ("km", ["មានឆ្មា ឆ្កែ ។ល។ នៅផ្ទះ។", "ខ្ញុំទៅ។"]),
        ("am", ['አባቱ "ማን መጣ?" ብሎ ጠየቀ።', "ዝናብ ጣለ።"]),
        ("am", ["«ና!» አለች።", "እሱ መጣ።"]),
        ("hi", ['उसने कहा, "मैं आऊँगा।"', "फिर बारिश हुई।"]),
        ("my", ["သူ၏ အိမ် ကြီးသည်။", "မိုးရွာသည်။"]),
        ("el", ["Πού είσαι;", "Εδώ είμαι."]),
        ("fr", ["Tu viens\u202f?", "Il reste 2\u00a0km."]),
        ("en", ['She asked "Who came?"', "Nobody knew."]),
    ],
)
def test_sentences_in_several_scripts(lang, sentences):
    assert split_sentences(" ".join(sentences), lang) == sentences


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.text('aB ក។៕ល။၏"«»?.\n\u00a0𑑋', max_size=30), st.sampled_from(["en", "km", "my", "de", "qaa"]))
def test_nothing_but_space_is_lost(text, lang):
    assert "".join("".join(split_sentences(text, lang)).split()) == "".join(text.split())
