import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt import HfmtError

LINES = st.sampled_from(
    ["we went", "Home.", "<i>and then</i>", "- Who?", "{\\an8}up <b>here", "It is. So", "[music]", "12"]
)
CUES = st.lists(st.lists(LINES, min_size=1, max_size=3).map("\n".join), max_size=6)


def srt(*cues, step=2):
    times = (f"00:00:{at * step:02},000 --> 00:00:{at * step + 1:02},500" for at in range(len(cues)))
    return "".join(
        f"{number}\n{time}\n{cue}\n\n" for number, (time, cue) in enumerate(zip(times, cues, strict=True), 1)
    )


def vtt(*cues):
    return "WEBVTT\n\nSTYLE\n::cue { color: red }\n\nNOTE Left alone\n\n" + srt(*cues).replace(",000", ".000").replace(
        ",500", ".500 line:0"
    )


@given(
    CUES,
    st.sampled_from([("a.srt", srt), ("a.vtt", vtt)]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_only_the_words_change(through, shout, cues, kind, newline, bom):
    name, build = kind
    before, after = (bom + build(*texts).replace("\n", newline) for texts in (cues, map(shout, cues)))
    assert through(name, before) == before
    assert through(name, before, shout) == after


@given(CUES, st.lists(st.text("ab <&->\n"), min_size=1))
def test_any_wording_keeps_every_cue(through, rewording, cues, words):
    blocks = [
        block for block in through("a.vtt", vtt(*cues), rewording(words)).split("\n\n")[3:-1] if block[:4] != "NOTE"
    ]
    assert [block.split("\n")[:2] for block in blocks] == [
        block.split("\n")[:2] for block in vtt(*cues).split("\n\n")[3:-1]
    ]
    assert all(block.count("-->") == 1 and block.count("\n") > 1 for block in blocks)


def test_a_sentence_over_several_cues_is_translated_whole(through):
    before = srt("<i>When the rain\nhad stopped,</i>", "<i>we went home.</i> Then", "we slept.", "- Why\n- Because")
    translations = {
        "When the rain had stopped, we went home.": "Yağış tamam kəsəndən sonra, biz evə getdik.",
        "Then we slept.": "Sonra biz yatdıq.",
        "Why": "Niyə",
        "Because": "Çünki",
    }
    after = srt("<i>Yağış tamam\nkəsəndən sonra,</i>", "<i>biz evə getdik.</i> Sonra", "biz yatdıq.", "- Niyə\n- Çünki")
    assert through("a.srt", before, translations) == after


@pytest.mark.parametrize(
    ("document", "texts"),
    [
        (srt("I thought...", "...that it was", "Paris."), ["I thought... ...that it was Paris."]),
        (srt("I thought...", "Never mind"), ["I thought...", "Never mind"]),
        (srt("long ago", "far away", step=9), ["long ago", "far away"]),
        (srt("[music]", "we sang"), ["[music]", "we sang"]),
        (srt(*"abcdefghi"), ["a b c d e f g h", "i"]),
        (srt("one", "two").replace("\n\n", "\n"), ["one two"]),
    ],
)
def test_where_sentences_end(through, document, texts):
    through("a.srt", document)
    assert through.seen == texts


def test_too_few_words_stay_on_the_screen(through):
    assert through("a.srt", srt("we have\nall gone", "home now"), lambda _: "Getdik") == srt("Getdik", "Getdik")


def test_webvtt_has_escapes_voices_and_notes(through):
    result = through(
        "a.vtt", vtt("<v Ann>Salt &amp; pepper", "<v Bo>Yes"), {"Salt & pepper": "Duz & <istiot", "Yes": ""}
    )
    assert result == re.sub("\n2\n", "\nNOTE hfmt: copied\n\n2\n", vtt("<v Ann>Duz &amp; &lt;istiot", "<v Bo>Yes"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Just words.\n", "has no cue"),
        (srt("a", "b").replace("02,000 -->", "02,000 ->").encode(), "line 6"),
        (srt("gün").encode("cp1254"), "line 3 is not UTF-8"),
    ],
)
def test_bad_files_are_refused(through, content, message):
    with pytest.raises(HfmtError, match=message):
        through("a.srt", content)
