import re

import pytest
import usfmtc
from hypothesis import given
from hypothesis import strategies as st

from hfmt import HfmtError

DRAFT = "\\rem hfmt: machine translation draft. Delete this line once the book is checked.\n"
# Words in small letters are translated, and all else must stay.
PARTS = st.sampled_from(
    [
        " we went",
        " home.",
        "\n\\q1 slowly",
        "\n\\s1 a heading\n\\r (MAT 1:2)\n\\p again",
        "\\f + \\fr 1:1 \\fk key: \\ft or \\fq town \\ft here\\f*",
        "\\x - \\xo 1:1 \\xt Gen 2:3\\x*",
        " \\wj come \\+nd lord\\+nd* now\\wj*",
        " \\w grace|Gracious\\w*",
        ' \\fig a boat|src="Boat.png" size="COL" ref="1:1"\\fig*',
        ' \\qt-s |who="Paul"\\*yes\\qt-e\\*',
        " \\rq Isa 4:1\\rq*",
        "\n\\tr \\tc1 tribe \\tc2 leader\n\\p so",
    ]
)
BODIES = st.lists(st.lists(PARTS, max_size=4).map("".join), min_size=1, max_size=3).map(
    lambda verses: "\\h title\n\\c 1\n\\p\n" + "".join(f"\\v {at} and{verse}\n" for at, verse in enumerate(verses, 1))
)


def book(body, mark=""):
    return f"\\id RUT Some Bible\n{mark}{body}"


def structure(text):
    """By another parser."""
    root = usfmtc.USX.fromUsfm(text).getroot()
    return [(node.tag, dict(node.attrib)) for node in root.iter() if node.get("style") != "rem"]


@given(BODIES, st.sampled_from(["\n", "\r\n"]))
def test_only_the_words_change(through, shout, body, newline):
    before = book(body).replace("\n", newline)
    assert through("a.usfm", before) == before
    shouted = re.sub(r"(?<![\\\w+-])[a-z]+\b(?!=)", lambda word: word[0].upper(), body).replace(".PNG", ".png")
    assert through("a.usfm", before, shout) == book(shouted, DRAFT).replace("\n", newline)


@given(BODIES, st.lists(st.text("ab \\|/~\n*"), min_size=1))
def test_any_wording_keeps_every_marker(through, rewording, body, words):
    assert structure(through("a.sfm", book(body), rewording([f"a{word}" for word in words]))) == structure(book(body))


def test_a_verse_is_read_whole_and_apart_from_its_notes_and_headings(through):
    before = "\\c 1\n\\q1\n\\v 1 The man\\f + \\fr 1:1 \\ft Or boy.\\f* went\n"
    before += "\\s Heading\n\\q2 to the\ncity.\n\\p He slept.\n"
    translations = {
        "The man went to the city.": "Bu kişi getdi o şəhərə.",
        "Or boy.": "Ya oğlan.",
        "Heading": "Başlıq",
        "He slept.": "Yatdı.",
    }
    after = (
        "\\c 1\n\\q1\n\\v 1 Bu kişi\\f + \\fr 1:1 \\ft Ya oğlan.\\f* getdi\n\\s Başlıq\n\\q2 o şəhərə.\n\\p Yatdı.\n"
    )
    assert through("a.usfm", book(before), translations) == book(after, DRAFT)


def test_what_an_interlinear_says_of_each_word_goes(through):
    verse = '\\w In|strong="H1"\\w* \\zaln-s |x-lemma="a"\\*\\w peace|x-occurrence="1"\\w*\\zaln-e\\*.'
    result = through("a.usfm", book(f"\\c 1\n\\p\n\\v 1 {verse}\n"), {"In peace.": "Sülh ilə."})
    assert result == book("\\c 1\n\\p\n\\v 1 Sülh ilə.\n", DRAFT)


def test_flags_are_remarks_that_end_no_paragraph(through):
    result = through("a.usfm", book("\\c 1\n\\v 1 Go\n\\c 2\n\\p\n\\v 1 Go\n\\v 2 Stay\n"), {"Go": "", "Stay": "Qal"})
    body = "\\c 1\n\\v 1 Go\n\\c 2\n\\rem hfmt: RUT 2:1: copied\n\\p\n\\v 1 Go\n\\v 2 Qal\n"
    assert result == book(body, f"{DRAFT}\\rem hfmt: RUT 1:1: copied\n")


def test_a_note_that_is_never_closed_ends_with_its_verse(through):
    through("a.usfm", book("\\c 1\n\\p\n\\v 1 One\\f + \\ft Note\n\\v 2 Two\n"))
    assert through.seen == ["One", "Note", "Two"]


@pytest.mark.parametrize(
    ("content", "message"), [("Words.", "does not start with"), (book("\\c 1\n\\v one"), "line 3")]
)
def test_bad_books_are_refused(through, content, message):
    with pytest.raises(HfmtError, match=message):
        through("a.usfm", content)
