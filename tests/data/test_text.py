import bz2
import gzip
import io
import lzma
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt.data import text
from hfmt.data.arrays import normalize_column
from hfmt.data.text import iter_lines, normalize, read_lines
from hfmt.errors import HfmtError

CLEAN = "gözəl gün\n\nçox şey\n"
READERS = pytest.mark.parametrize("reader", [read_lines, lambda path: list(iter_lines(path))], ids=["bulk", "stream"])


@READERS
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf", CLEAN.replace("\n", "\r\n")),
        ("bom", "\ufeff" + CLEAN),
        ("joined-by-cat", CLEAN.replace("ç", "\ufeffç")),
        ("no-final-newline", CLEAN[:-1]),
        ("decomposed", unicodedata.normalize("NFD", CLEAN)),
        ("[brackets].txt", CLEAN),
        ("a.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("a.XZ", lzma.compress(CLEAN.encode())),
        ("a.bz2", bz2.compress(CLEAN.encode())),
    ],
    ids=lambda value: str(value)[:16],
)
def test_ways_of_saving_read_the_same(write, reader, name, content):
    assert reader(write(name, content)) == ["gözəl gün", "", "çox şey"]


@READERS
@pytest.mark.parametrize("separator", ["\r", "\u2028", "\u2029", "\x85", "\f", "\v", "\x1e"])
def test_only_lf_ends_a_line(write, reader, separator):
    assert reader(write("a", f"red{separator}door\nblue cup\n")) == ["red door", "blue cup"]


@READERS
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", "ok\nçox\n".encode("cp1254"), "line 2 is not UTF-8.*Save the file as UTF-8"),
        ("a", "door\n".encode("utf-16"), "Save the file as UTF-8"),
        ("a", "door\n".encode("utf-16-le"), "Save the file as UTF-8"),
        ("a", b"one\rtwo\rthree\r", "CR alone"),
        ("a.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        ("a.xz", lzma.compress(CLEAN.encode())[:-20], "cut short"),
        ("a.bz2", b"plain text", "not a .bz2 archive"),
    ],
    ids=range(7),
)
def test_bad_bytes_name_the_file_and_the_cause(write, reader, name, content, message):
    path = write(name, content)
    with pytest.raises(HfmtError, match=message) as error:
        reader(path)
    assert str(path) in str(error.value)


@READERS
def test_missing_file_folder_and_empty_file(write, reader, tmp_path):
    with pytest.raises(HfmtError, match="does not exist"):
        reader(tmp_path / "absent")
    with pytest.raises(HfmtError, match="Cannot read"):
        reader(tmp_path)
    assert reader(write("empty", "")) == reader(write("mark", "\ufeff")) == []


@READERS
def test_line_limit(write, reader):
    assert reader(write("long", "word " * 30_000)) == ["word " * 30_000]
    with pytest.raises(HfmtError, match="line 2 is longer than the limit of 4 MiB"):
        reader(write("huge", "a\n" + "ə" * text.MAX_LINE_BYTES + "\nb\n"))


def test_lines_and_their_numbers_survive_block_boundaries(write, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 16)
    lines = ["ə" * (number % 7) for number in range(100)]
    content = "".join(line + "\r\n" for line in lines).encode()
    assert read_lines(write("a", content)) == lines
    with pytest.raises(HfmtError, match="line 101 "):
        read_lines(write("b", content + b"\xff"))


def test_a_line_is_yielded_before_the_next_is_read():
    stream = io.BytesIO(b"one\ntwo\n")
    assert next(iter_lines(stream)) == "one"
    assert stream.tell() == 4


def test_normalize_keeps_what_is_text():
    assert normalize(" a\u00a0\t b\u200cc  e\u0301 m² 👨\u200d🔧\n") == "a b\u200cc é m² 👨\u200d🔧"


@given(st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from(" \te\u0301\u1100\u1161\u212b"))))
def test_columns_normalise_as_lines_do(lines):
    assert normalize_column(lines).to_pylist() == list(map(normalize, lines))


def test_columns_compose_every_letter_that_decomposes():
    letters = [chr(code) for code in range(0x20000) if not 0xD800 <= code <= 0xDFFF]
    lines = [f"a{form}a" for letter in letters for form in {letter, unicodedata.normalize("NFD", letter)}]
    assert normalize_column(lines).to_pylist() == list(map(normalize, lines))


def test_importing_text_loads_no_heavy_library():
    program = "import sys, hfmt.data.text; print(sorted({'datasets', 'pyarrow', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("Tu viens\u202f? 5\u00a0kg", "Tu viens\u202f? 5\u00a0kg"),
        ("\u00a0a \u00a0b\u202f\u202fc\u2003d\u202f", "a b c d"),
        ("\u00a0", ""),
    ],
)
def test_a_lone_no_break_space_between_words_is_kept(text, normal):
    assert normalize(text) == normal
    assert normalize_column([text]).to_pylist() == [normal]
