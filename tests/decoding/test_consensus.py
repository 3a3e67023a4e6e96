import pytest
from hypothesis import given
from hypothesis import strategies as st

import hfmt
from hfmt.decoding.consensus import most_agreed


def test_the_samples_overrule_a_search_that_they_do_not_support():
    samples = ["the red dog ran far", "the red cat sat down", "the red cat ran down", "a blue cat ran down"]
    assert most_agreed("quite other words here", samples) == 3


def test_a_padded_sample_does_not_win_by_covering_the_others():
    samples = ["the red dog", "the red cat", "the red hen", "the red dog the red cat the red hen"]
    assert most_agreed("the red cow", samples) in (1, 2, 3)


@given(st.text(max_size=20), st.integers(1, 5))
def test_the_searched_text_wins_if_all_samples_equal_it(text, count):
    assert most_agreed(text, [text] * count) == 0


def test_a_line_does_not_depend_on_its_neighbours_and_keeps_its_numbers(translator, lines):
    with_mbr, lines = hfmt.Translator(translator.folder, mbr=8), [*lines, "", f"{lines[0]} 4711"]
    together = with_mbr.translate(lines)
    assert together == [with_mbr.translate([line])[0] for line in lines]
    assert together == [line.text for line in with_mbr.assess(lines)]
    assert (together[-2], "4711" in together[-1]) == ("", True)


def test_it_changes_what_an_unsure_model_writes(half_trained, lines):
    assert hfmt.Translator(half_trained.folder, mbr=8).translate(lines) != half_trained.translate(lines)


def test_a_request_that_it_cannot_serve_is_refused(translator):
    with pytest.raises(hfmt.HfmtError, match="from 2 to 64 samples"):
        hfmt.Translator(translator.folder, mbr=1)
    with pytest.raises(hfmt.HfmtError, match="Leave out sampling"):
        hfmt.Translator(translator.folder, mbr=4).translate(["a"], temperature=1)
