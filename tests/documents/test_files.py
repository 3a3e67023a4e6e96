import csv
import gzip

import pytest

import hfmt
from hfmt.documents import text_file
from hfmt.documents.formats import LINES, format_of

BOOK = "\\id RUT\n\\c 1\n\\p\n\\v 1 Go.\\f + \\ft Or stay.\\f*\n"


def catalogue(lang):
    return f'msgid ""\nmsgstr "Language: {lang}\\n"\n\nmsgid "Go"\nmsgstr ""\n'


def upper(texts):
    return [text.upper() for text in texts]


@pytest.fixture
def folder(tmp_path):
    files = {
        "a/az.po": catalogue("az"),
        "a/km.po": catalogue("km"),
        "b.SFM": BOOK,
        "c.txt": "go\n\n on \n",
        "d.json": "{}",
    }
    for name, content in {**files, "Makefile": "all:", ".git/e.txt": "no", "c.az": "get"}.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(content)
    return tmp_path / "in"


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_folder_gives_a_folder_and_a_sheet_of_places(folder, tmp_path, caplog):
    out = tmp_path / "out"
    assert hfmt.translate_file(upper, folder, out, "en", "az", review=out / "review.csv") == (("en", "az"), 3, 5, 0)
    assert names(out) == ["a/az.po", "b.SFM", "c.txt", "review.csv"]
    assert (out / "c.txt").read_text() == "GO\n\n ON \n"
    assert all(name in caplog.text for name in ("a/km.po", "d.json", "Makefile", "c.az"))
    assert [row[:3] for row in csv.reader((out / "review.csv").read_text("utf-8-sig").splitlines())][1:] == [
        ["a/az.po: line 4", "Go", "GO"],
        ["b.SFM: RUT 1:1", "Go.", "GO."],
        ["b.SFM: RUT 1:1 \\f", "Or stay.", "OR STAY."],
        ["c.txt: 1", "go", "GO"],
        ["c.txt: 3", "on", "ON"],
    ]


@pytest.mark.parametrize(("name", "output"), [("", "out"), ("b.SFM", "out.usfm")])
def test_a_failure_writes_nothing(folder, tmp_path, name, output):
    def interrupted(texts):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hfmt.translate_file(interrupted, folder / name, tmp_path / output, "en", "az", review=tmp_path / "review.xlsx")
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("name", "output", "review", "message"),
    [
        ("", "", None, "not an empty folder"),
        ("", None, None, "with -o"),
        ("", "../out", "c.txt", "among the documents"),
        ("b.SFM", "b.SFM", None, "is the input"),
        ("b.SFM", "b.docx", None, "comes back as USFM"),
        ("b.SFM", "a", None, "is a folder"),
        ("d.json", "e.json", None, "is JSON.*--lines"),
        ("absent.po", "e.po", None, "does not exist"),
    ],
)
def test_nothing_is_overwritten_or_misnamed(folder, name, output, review, message):
    before = names(folder.parent)
    with pytest.raises(hfmt.HfmtError, match=message):
        hfmt.translate_file(
            upper,
            folder / name,
            None if output is None else folder / output,
            "en",
            "az",
            review=review and folder / review,
        )
    assert names(folder.parent) == before


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.odt", b"PK", "ODT"),
        ("a.html", b"Hello", "HTML"),
        ("a.ts", b'<?xml version="1.0"?><TS/>', "XML"),
        ("a.txt", b"%PDF-1.4", "PDF"),
        ("a", b'{\n "key": "value"}', "JSON"),
    ],
)
def test_other_formats_are_refused_by_name(through, name, content, kind):
    with pytest.raises(hfmt.HfmtError, match=f"{name} is {kind}, which hfmt cannot write back"):
        through(name, content)


def test_a_name_that_does_not_tell_leaves_it_to_the_content(tmp_path):
    for name, content in {
        "book.txt": BOOK,
        "messages": catalogue("az"),
        "text.pot": "Bozho.\n",
        "text.ts": "1\n",
    }.items():
        (tmp_path / name).write_text(content)
    assert [format_of(tmp_path / name).name for name in ("book.txt", "messages")] == ["USFM", "PO"]
    assert format_of(tmp_path / "text.pot", {"pot", "en"}) is format_of(tmp_path / "text.ts") is LINES


def test_compression_and_the_limit_on_size(through, monkeypatch):
    assert gzip.decompress(through("a.usfm.gz", gzip.compress(BOOK.encode()))).decode() == BOOK
    monkeypatch.setattr(text_file, "MAX_TEXT_BYTES", 2**20)
    with pytest.raises(hfmt.HfmtError, match="over the limit of 1 MiB"):
        through("a.usfm.gz", gzip.compress(b" " * 2**21))
