import gzip
import io
import tempfile
import zipfile

import pytest

from hfmt.data.datafile import load_data
from hfmt.data.loading import load_monolingual
from hfmt.data.manifest import read_manifest
from hfmt.data.readers import archives
from hfmt.errors import HfmtError

SALT = [("duz", "salt")]


def catalogue(lang, english, translation):
    return f'msgid ""\nmsgstr "Language: {lang}\\n"\n\nmsgid "{english}"\nmsgstr "{translation}"\n'


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize(
    ("first", "second"),
    [("t.aze", "t.eng"), ("t.azj_Latn", "t.en-US.txt"), ("t_Azerbaijani.txt", "t_English.txt"), ("t-AZ", "t.en")],
)
def test_a_prefix_finds_any_code_or_name(write, read, tmp_path, first, second):
    write(first, "duz\n"), write(second, "salt\n"), write("t.tr", "tuz\n"), write("t.en-az", "x ||| y\n")
    assert read(tmp_path / "t")[0] == SALT


def test_a_prefix_with_two_files_for_a_language_is_refused(write, read, tmp_path):
    write("t.az", "duz\n"), write("t.eng", "salt\n"), write("t.English", "pepper\n")
    with pytest.raises(HfmtError, match=r"Both .* may hold en"):
        read(tmp_path / "t")


def test_two_files_can_be_named(write, read):
    first, second = write("ours, v2.txt", "duz\n"), write("theirs.gz", gzip.compress(b"salt\n"))
    for source in (f"{first},{second}", f"{first}, {second}", (first, second), {"en": second, "az": str(first)}):
        assert read(source)[0] == SALT
    assert read(f"{second},{first}", columns=[2, 1])[0] == SALT
    assert read(f"{write('side.zip', zipped({'x': 'duz'}))},{second}")[0] == SALT
    for source, message in [
        (f"{second},absent.txt", r"no file absent\.txt"),
        (f"{first},{write('a.csv', 'az,en')}", "not plain lines"),
        ({"az": first, "tr": second}, "none for en"),
    ]:
        with pytest.raises(HfmtError, match=message):
            read(source)


def test_two_files_in_the_wrong_order_follow_their_names(write, read, caplog):
    source = f"{write('English.txt', 'salt')},{write('Azerbaijani.txt', 'duz')}"
    assert read(source)[0] == SALT
    assert "--columns 1 2" in caplog.text
    assert read(source, columns=[1, 2])[0] == [("salt", "duz")]


def test_a_data_file_names_two_files(write):
    write("a.txt", "duz\n"), write("b.txt", "salt\n"), write("c.tsv", "bal\thoney\n"), write("d.tsv", "çay\ttea\n")
    start = 'pair = ["az", "en"]\ndev = "c.tsv"\ntest = "d.tsv"\ntrain = '
    assert load_data(write("d.toml", start + '{ files = ["a.txt", "b.txt"] }')).train[0]["target"] == "salt"
    for entry, message in [
        ('{ files = ["a.txt"] }', "one file for each"),
        ('{ files = ["a", "b"], path = "c" }', "both"),
    ]:
        with pytest.raises(HfmtError, match=message):
            read_manifest(write("d.toml", start + entry))


def test_a_folder_or_glob_of_catalogues(write, read, tmp_path, caplog):
    write("po/az/dev-tools.po", catalogue("az", "salt", "duz")), write("po/az/dev-tools.mo", "compiled")
    write("po/az/main.po", catalogue("az", "tea", "çay")), write("po/tr/main.po", catalogue("tr", "milk", "süt"))
    write("po/README.md", "Read me"), write("po/.git/x.po", "broken")
    assert read(tmp_path / "po") == ([*SALT, ("çay", "tea")], {"in other languages": 1})
    assert read(tmp_path / "po/**/m*.po")[0] == [("çay", "tea")]
    assert not caplog.text
    with pytest.raises(HfmtError, match="No file matches"):
        read(tmp_path / "po/*.tmx")


@pytest.mark.parametrize(
    "names",
    [
        ("Azerbaijani.txt", "English.txt"),
        ("az/book.txt", "en/book.txt"),
        ("Books.az-en.az", "Books.az-en.en"),
        ("azj_Latn.dev", "eng_Latn.dev"),
        ("news_az.txt", "news_en-GB.txt"),
    ],
    ids=range(5),
)
def test_aligned_files_are_found_in_a_folder_and_in_a_zip(write, read, tmp_path, names):
    files = {names[0]: "duz\n", names[1]: "salt\n", "Books.az-en.ids": "a.xml\tb.xml\n", "LICENSE": "Free"}
    for name, text in files.items():
        write(f"corpus/{name}", text)
    assert read(tmp_path / "corpus")[0] == read(write("c.zip", zipped(files)))[0] == SALT


def test_a_folder_says_what_it_left_out(write, read, tmp_path, caplog):
    write("f/a.tsv", "duz\tsalt\n"), write("f/b.en-tr.tsv", "milk\tsüt\n"), write("f/c.csv", "en,tr\ntea,çay\n")
    write("f/test.tsv", "bal\thoney\n"), write("f/notes.pdf", b"\0")
    assert read(tmp_path / "f")[0] == SALT
    assert "without b.en-tr.tsv, notes.pdf, test.tsv" in caplog.text
    assert "c.csv was left out" in caplog.text
    assert read(tmp_path / "f", split="test")[0] == [("bal", "honey")]
    assert read(tmp_path / "f/*.tsv")[0] == [*SALT, ("bal", "honey")]
    write("f/d.jsonl", '{"az": ')
    with pytest.raises(HfmtError, match=r"d\.jsonl, line 1"):
        read(tmp_path / "f")


def test_monolingual_shards_of_a_glob_may_have_any_suffix(write, tmp_path):
    write("part.001", "Bir."), write("part.002", "İki.")
    assert load_monolingual(tmp_path / "part.*", "az")[:]["text"] == ["Bir.", "İki."]


def test_a_folder_with_nothing_to_read_lists_its_files(write, read, tmp_path):
    write("f/one.txt", "duz\n"), write("f/two.txt", "salt\n")
    with pytest.raises(HfmtError, match=r"among one\.txt, two\.txt"):
        read(tmp_path / "f")


def test_a_folder_of_monolingual_text(write, tmp_path):
    for name, text in {"books.txt": "Bir.", "news.az": "İki.", "news.en": "Two.", "en/more.txt": "Three."}.items():
        write(f"f/{name}", text)
    assert load_monolingual(tmp_path / "f", "az")[:]["text"] == ["Bir.", "İki."]


def test_a_zip_of_any_format_and_a_path_inside_it(write, read, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    assert read(write("a.zip", zipped({"a.csv": "en,az\nsalt,duz\n", "__MACOSX/._a.csv": "\0"})))[0] == SALT
    path = write("b.zip", zipped({"d/t.az": "duz", "d/t.en": "salt", "../../../out.tsv": "x\ty", "bad.jsonl": "{"}))
    assert read(path / "d/t")[0] == read(path / "d/*")[0] == SALT
    with pytest.raises(HfmtError, match=r"b\.zip/bad\.jsonl, line 1"):
        read(path)
    assert not any((tmp_path / "temporary").iterdir())
    assert not any(tmp_path.rglob("out.tsv"))


def test_a_zip_past_a_limit_or_damaged_is_refused(write, read, monkeypatch):
    whole = zipped({"a.tsv": "duz\tsalt\n" * 100_000, "b.tsv": "bal\thoney\n"})
    for content, message in [(whole[:-30], "cannot be unpacked"), (zipped({"in.zip": whole}), "zip inside a zip")]:
        with pytest.raises(HfmtError, match=message):
            read(write("a.zip", content))
    for limit, message in [("SMALL_UNPACKED_BYTES", "unpacks to"), ("MAX_MEMBERS", "holds 2 files")]:
        monkeypatch.setattr(archives, limit, 1)
        with pytest.raises(HfmtError, match=message):
            read(write("a.zip", whole))
