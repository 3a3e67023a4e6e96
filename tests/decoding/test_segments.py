import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from hfmt.data.text import normalize
from hfmt.decoding.segments import join, split_lines


def split(line, longest, lang="qaa"):
    return split_lines([line], lang, True, lambda texts: [len(text) > longest for text in texts])[0]


def texts(parts):
    return [part.text for part in parts]


@pytest.mark.parametrize("unit", ["ស្ត្រី", "ខ្មែ", "क्षि", "က္ကေ", "ก้ำ", "เก", "👩‍👩‍👧", "🇰🇭", "q̃", "中"])
@pytest.mark.parametrize("count", [23, 50])
def test_a_line_without_spaces_is_cut_between_clusters_and_joined_as_it_was(unit, count):
    parts = split(unit * count, 17)
    assert {text.replace(unit, "") for text in texts(parts)} == {""}
    assert max(map(len, texts(parts))) <= 17
    assert join(parts, texts(parts)) == unit * count


@pytest.mark.parametrize(
    ("line", "halves"),
    [
        ("one two, three four five", ["one two,", "three four five"]),
        ("paid 1,000 for seven eggs", ["paid 1,000", "for seven eggs"]),
        ("it weighs 20\u00a0kilograms", ["it weighs", "20\u00a0kilograms"]),
        ("一二三四五六七，八九十一二三四五六七八九十", ["一二三四五六七，", "八九十一二三四五六七八九十"]),
        ("កកកកកកកក\u200bខខខខខខខខខខខខខខ", ["កកកកកកកក\u200b", "ខខខខខខខខខខខខខខ"]),
    ],
)
def test_a_pause_or_a_word_s_end_is_the_place_to_cut(line, halves):
    assert texts(split(line, 20)) == halves


@pytest.mark.parametrize(
    ("line", "translations", "joined"),
    [
        ("下雨了。快走。", ["It rains.", "Hurry."], "It rains. Hurry."),
        ("ក" * 30, ["the cat", "sleeps"], "the cat sleeps"),
        ("ក" * 30, ["แมว", "นอน"], "แมวนอน"),
        ("It rains. Hurry.", ["下雨了。", "快走。"], "下雨了。快走。"),
        ("It rains. Hurry.", ["ฝนตก", "รีบไป"], "ฝนตก รีบไป"),
        ("It rains. Hurry.", ["", "Tələs."], "Tələs."),
    ],
)
def test_the_translation_s_script_decides_on_a_space(line, translations, joined):
    assert join(split(line, 20), translations) == joined


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.text('aB ក្រី។中。,.?"\u00a0\u200b\u200d\u0301', max_size=60).map(normalize), st.integers(1, 12))
def test_parts_fit_and_lose_nothing_but_spaces(line, longest):
    parts = split(line, longest)
    assert all(0 < len(text) <= longest for text in texts(parts))
    assert regex.sub(r"\s", "", join(parts, texts(parts))) == regex.sub(r"\s", "", line)
