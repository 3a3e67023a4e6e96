import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt.data.passages import Joint
from hfmt.decoding.assessment import Translation
from hfmt.decoding.flags import Flag
from hfmt.documents.segment import Segment
from hfmt.documents.spreading import spread

OPENING, CLOSING, STANDALONE, ANCHOR, BREAK = Joint
WORDS = st.lists(st.sampled_from(["go", "house", "slowly,", "end.", "ünlü"]), min_size=1, max_size=6).map(" ".join)


def accepted(segment, text):
    segment.accept(Translation(segment.text, text, None, []))
    return segment.translated_pieces, segment.translation.flags


@given(st.text("ab ,.\u200bក្", max_size=40), st.lists(st.text("ab ,", max_size=9), min_size=1, max_size=5))
def test_spreading_loses_nothing(text, originals):
    parts = spread(text, originals)
    assert "".join(parts) == text and len(parts) == len(originals)


@given(st.lists(WORDS, min_size=1, max_size=6))
def test_a_text_of_the_same_shape_is_cut_where_its_source_was(lines):
    segment = Segment(1, lines, [BREAK] * (len(lines) - 1))
    assert accepted(segment, segment.text.upper()) == ([line.upper() for line in lines], [])


def test_a_cut_follows_punctuation_if_the_source_did():
    assert spread("one two, three four five six", ["aaaa bbbb cc, ", "dddd eeee ff"]) == [
        "one two, ",
        "three four five six",
    ]


def test_a_cut_stays_with_its_sentence():
    long = "A sentence that has very many words in it, and goes on."
    assert spread(f"Short. {long}", [long, " Short."]) == ["Short.", f" {long}"]


def test_a_script_without_spaces_is_cut_between_words_or_whole_letters():
    assert spread("កាតាឡុក\u200bវត្ថុបញ្ជា", ["aaaaa ", "bbbb"]) == ["កាតាឡុក\u200b", "វត្ថុបញ្ជា"]
    assert spread("ស្ត្រីស្ត្រី", ["aa ", "bbbbbb"]) == ["ស្ត្រី", "ស្ត្រី"]


def test_a_style_around_whole_lines_is_not_shown():
    segment = Segment(1, ["", "one", "", "", "two ", "three", ""], [OPENING, CLOSING, BREAK, ANCHOR, OPENING, CLOSING])
    assert segment.text == "one two <g1>three</g1>"


def test_tags_avoid_the_numbers_of_the_text_itself():
    segment = Segment(1, ["Type <g1> ", "here", " now"], [OPENING, CLOSING])
    assert segment.text == "Type <g1> <g2>here</g2> now"
    assert accepted(segment, "<g2>Bura</g2> <g1> yaz") == (["", "Bura", " <g1> yaz"], [])


@pytest.mark.parametrize("text", ["aa bb cc", "aa <g1></g1> bb cc", "aa </g1>bb<g1> cc", "aa <g1><g1>bb</g1> cc"])
def test_lost_or_disordered_tags_are_repaired_and_flagged(text):
    assert accepted(Segment(1, ["xx ", "yy", " zz"], [OPENING, CLOSING]), text) == (["aa ", "bb", " cc"], ["repaired"])


def test_an_approved_translation_gets_its_line_breaks_back():
    segment = Segment(1, ["It failed.\n\nTry again later.\n"])
    segment.accept(Translation(segment.text, "Bu iş baş tutmadı. Sonra.", None, [Flag.MEMORY]))
    assert segment.translated_pieces == ["Bu iş baş tutmadı.\n\nSonra.\n"]


def test_no_translation_keeps_the_source():
    assert accepted(Segment(1, [" Go\n"]), " \x00") == ([" Go\n"], ["copied"])
