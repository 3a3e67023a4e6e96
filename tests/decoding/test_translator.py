import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

import hfmt
from hfmt import HfmtError
from hfmt.data.text import normalize
from hfmt.decoding.engine import Outputs
from hfmt.model import sequences


@pytest.fixture(scope="module")
def echo(translator):
    """A translator whose search returns its input, which shows what splitting and joining do."""
    copy = hfmt.Translator(translator.folder, safeguards=False)

    def search_batch(ids, search):
        assert sequences.lengths(ids).max() <= copy.info.longest_source
        return Outputs(sequences.from_lists([line[1:-1] for line in ids.to_pylist()]), np.zeros(len(ids)))

    copy.engine.search_batch = search_batch
    return copy


def test_it_translates_both_ways(translator, demo):
    az, en = demo.test[:30]["source"], demo.test[:30]["target"]
    assert hfmt.score(translator.translate(az), en, lang="en")["chrf"] > 50
    assert hfmt.score(translator.translate(en, target="az"), az, lang="az")["chrf"] > 40


def test_blank_lines_stay_blank(translator, lines):
    first, second = translator.translate(lines[:2])
    assert translator.translate([lines[0], "", "   ", lines[1]]) == [first, "", "", second]
    assert translator.translate([]) == []
    assert translator.translate([""], temperature=1) == [""]


def test_sentences_are_translated_apart_and_joined(translator, lines):
    assert translator.translate([" ".join(lines[:3])]) == [" ".join(translator.translate(lines[:3]))]


@pytest.mark.parametrize("after", ["", ",", "."])
def test_nothing_of_3000_words_is_lost(echo, after):
    line = " ".join(f"Ev{number}{after * (number % 7 == 0)}" for number in range(3000))
    assert echo.translate([line, "ev"]) == [line, "ev"]


@given(
    line=st.lists(st.sampled_from([*'aə中😀.?!。"«»()\u200c\n ', " Ev ", "...", "Dr. ", "कि"]), max_size=80).map(
        "".join
    )
)
@example(line="中" * 500)
def test_no_character_is_lost_in_any_text(echo, line):
    assert echo.translate([line])[0].replace(" ", "") == normalize(line).replace(" ", "")


def test_text_without_spaces_is_cut_at_punctuation_and_never_inside_a_letter(echo):
    chinese = "我们很好，你们呢？" * 20
    assert echo.translate([chinese]) == [chinese]
    assert echo.translate(["कि" * 101, "ស្ត្រី" * 40]) == ["कि" * 101, "ស្ត្រី" * 40]


def test_any_code_of_a_language_names_its_direction(translator):
    assert translator.direction("eng_Latn", "Azerbaijani") == ("en", "az")
    with pytest.raises(HfmtError, match="from az-Cyrl"):
        translator.direction("az-Cyrl")


def test_a_no_break_space_that_the_model_never_saw_is_a_space(echo):
    assert echo.translate(["Ev.\u00a0Su\u202fvar."]) == ["Ev. Su var."]


def test_the_batch_size_changes_nothing(translator, lines, monkeypatch):
    together = translator.translate(lines)
    assert translator.translate(lines[::-1] + lines[:2]) == together[::-1] + together[:2]
    monkeypatch.setattr(translator.engine, "batch_bytes", lambda: 1)
    assert translator.translate(lines) == together


def test_a_batch_that_does_not_fit_the_memory_is_split(translator, lines, monkeypatch):
    expected, real, most = translator.translate(lines), translator.engine.search_batch, 2

    def search_batch(ids, search):
        if len(ids) > most:
            raise torch.OutOfMemoryError
        return real(ids, search)

    monkeypatch.setattr(translator.engine, "search_batch", search_batch)
    assert translator.translate(lines) == expected
    most = 0
    with pytest.raises(HfmtError, match="One sentence alone"):
        translator.translate(lines)


def test_n_best_is_ranked_and_starts_with_the_translation(translator, lines):
    given = [lines[0], "", " ".join(lines[1:3])]
    found = translator.n_best(given, 3)
    assert [candidates[0].text for candidates in found] == translator.translate(given)
    assert len({candidate.text for candidate in found[0]}) > 1
    for candidates in found:
        assert 0 >= candidates[0].score >= candidates[1].score >= candidates[2].score
    assert len(translator.n_best(lines[:1], 8)[0]) == 8


def test_sampling_follows_its_seed_and_leaves_the_caller_s_alone(translator, lines):
    state, repeated = torch.get_rng_state(), lines[:1] * 6
    first = translator.translate(repeated, temperature=2, seed=1)
    assert first == translator.translate(repeated, temperature=2, seed=1)
    assert first != translator.translate(repeated, temperature=2, seed=2)
    assert len(set(first)) > 1
    assert torch.equal(state, torch.get_rng_state())
    coldest, greedy = translator.translate(lines, temperature=0.01), translator.translate(lines, beam=1)
    # Two words that are almost equally likely can still change places.
    assert sum(one != other for one, other in zip(coldest, greedy, strict=True)) <= 2
    assert [len(found) for found in translator.n_best(lines[:2], 7, temperature=1)] == [7, 7]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "de"}, "from de. Its directions: az to en, en to az"),
        ({"source": "az", "target": "tr"}, "from az to tr"),
        ({"lines": "ev"}, "list of lines"),
        ({"lines": [None]}, "must be a string"),
        ({"lines": ["\ud800"]}, "surrogate"),
        ({"beam": 0}, "beam"),
        ({"n": 0}, "from 1 to 64"),
        ({"n": 3, "beam": 2}, "cannot give 3"),
        ({"temperature": 0}, "temperature"),
        ({"temperature": float("nan")}, "temperature"),
        ({"temperature": 1, "beam": 3}, "no beam"),
        ({"temperature": 1, "seed": 2**70}, "seed"),
    ],
)
def test_a_bad_request_is_refused(translator, options, message):
    with pytest.raises(HfmtError, match=message):
        translator.n_best(**{"lines": ["ev"], "n": 1} | options)
