import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hfmt
from hfmt.data.datafile import load_data
from hfmt.data.readers.usfm import DRAFT_REMARK
from hfmt.data.readers.versification import ebible_references


def usfm(code, chapters):
    """Each chapter is its verses' texts, by their numbers."""
    return f"\\id {code}\n\\h Title\n" + "".join(
        f"\\c {chapter}\n\\s Heading\n\\p\n" + "".join(f"\\v {verse} {text}\n" for verse, text in verses.items())
        for chapter, verses in chapters.items()
    )


def ebible(verses):
    lines = [verses.get("{} {}:{}".format(*reference), "") for reference in ebible_references()]
    return "\n".join(lines) + "\n" * (41_899 - len(lines) + 1)


def numbered(word, last):
    return {verse: f"{word}{verse}" for verse in range(1, last + 1)}


@pytest.fixture
def two(write, read):
    return lambda first, second: read(f"{write('az/a.SFM', first).parent},{write('en/a.usfm', second).parent}")


def test_verses_pair_without_their_notes_and_headings(two):
    marked = "Bir\\f + \\fr 1:1 \\ft Qeyd\\f* \\nd iki\\nd*.\n\\s Başlıq\n\\q1 Üç\\x - \\xt Gen 1:1\\x*"
    first = usfm("RUT", {1: {1: marked, "2-3": "b c", "4a": "d", "4b": "e", 6: "g"}})
    pairs, dropped = two(first, usfm("RUT", {1: {1: "One", 2: "B", 3: "C", 4: "D E", 5: "F"}}))
    assert pairs == [("Bir iki. Üç", "One"), ("b c", "B C"), ("d e", "D E")]
    assert dropped == {"joined to the verse above": 1, "blank": 2}


@given(st.lists(st.sets(st.integers(2, 12)), min_size=2, max_size=2))
def test_both_sides_of_a_pair_hold_the_same_verses(tmp_path_factory, read, cuts):
    folder = tmp_path_factory.mktemp("bibles")
    for name, own in zip("ab", cuts, strict=True):
        runs = [range(*run) for run in zip([1, *sorted(own)], [*sorted(own), 13], strict=True)]
        verses = {f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0]: " ".join(map(str, run)) for run in runs}
        (folder / f"{name}.usfm").write_text(usfm("RUT", {1: verses}))
    pairs, _ = read(f"{folder / 'a.usfm'},{folder / 'b.usfm'}")
    assert all(first == second for first, second in pairs) and len(pairs) == len(cuts[0] & cuts[1]) + 1
    assert " ".join(first for first, _ in pairs) == " ".join(map(str, range(1, 13)))


def test_usfm_pairs_with_lines_in_either_order_and_numbering(write, read, tmp_path):
    write("az/psa.usfm", usfm("PSA", {3: numbered("p", 8)}))
    write("az/mal.usfm", usfm("MAL", {3: numbered("m", 24)}))
    lines = write("en.txt", ebible({"PSA 3:2": "P", "MAL 3:19": "M N", "MAL 3:20": "<range>", "GEN 1:1": "G"}))
    expected = [("p1", "P"), ("m19 m20", "M N")]
    assert read(f"{tmp_path / 'az'},{lines}")[0] == expected
    zipped = shutil.make_archive(tmp_path / "books", "zip", tmp_path / "az")
    assert read({"en": lines, "az": zipped}, ("en", "az"))[0] == [pair[::-1] for pair in expected]


def test_other_lines_need_their_references(write, read):
    source = f"{write('a.usfm', usfm('RUT', {1: {2: 'iki'}}))},{write('b.txt', 'one' + chr(10) + 'two')}"
    with pytest.raises(hfmt.HfmtError, match=r"vref\.txt"):
        read(source)
    write("vref.txt", "RUT 1:1\nRUT 1:2\n")
    assert read(source)[0] == [("iki", "two")]


@pytest.mark.parametrize(
    ("code", "first", "second", "last"),
    [
        ("3JN", {1: numbered("a", 15)}, {1: numbered("b", 14)}, [("a13", "b13"), ("a14 a15", "b14")]),
        ("2CO", {13: numbered("a", 14)}, {13: numbered("b", 13)}, [("a12 a13", "b12"), ("a14", "b13")]),
        ("REV", {12: {17: "a", 18: "b"}, 13: {1: "c"}}, {12: {17: "A"}, 13: {1: "B C"}}, [("a b c", "A B C")]),
        ("RUT", {1: {1: "a"}, 2: numbered("a", 24)}, {1: {1: "A"}, 2: numbered("b", 23)}, [("a", "A")]),
    ],
)
def test_verses_that_bibles_number_differently(two, code, first, second, last):
    assert two(usfm(code, first), usfm(code, second))[0][-2:] == last


def test_a_draft_is_not_trained_on(write, two):
    for lang, remark in (("az", f"{DRAFT_REMARK}\n"), ("en", "")):
        write(f"{lang}/b.usfm", usfm("JON", {1: {1: lang}}) + remark)
    pairs, dropped = two(usfm("RUT", {1: {1: "a"}}), usfm("RUT", {1: {1: "A"}}))
    assert pairs == [("a", "A")] and dropped["in a machine translation draft"] == 1


def test_whole_books_are_held_out(write):
    for lang in ("az", "en"):
        for code in ("RUT", "JON", "EST"):
            write(f"{lang}/{code}.usfm", usfm(code, {1: numbered(f"{lang} {code} ", 10)}))
    top = 'pair = ["az", "en"]\ntrain = "az,en"\ndev = { books = "est" }\n'
    data = load_data(write("data.toml", top + 'test = { books = ["JON"] }'))
    books = [{line.split()[1] for line in rows["source"]} for rows in (data.train, data.dev, data.test)]
    assert books == [{"RUT"}, {"EST"}, {"JON"}]
    with pytest.raises(hfmt.HfmtError, match=r"no book MRK in both languages\. It has: RUT EST JON"):
        load_data(write("data.toml", top + 'test = { books = ["MRK"] }'))


def test_mistakes_are_named(write, read, tmp_path):
    book = write("az/a.usfm", usfm("RUT", {1: {1: "Bir."}}))
    assert hfmt.load_monolingual(book.parent, "az")[:]["text"] == ["Bir."]
    with pytest.raises(hfmt.HfmtError, match="Name both Bibles"):
        read(book.parent)
    with pytest.raises(hfmt.HfmtError, match="not two Bibles"):
        hfmt.load_parallel(write("a.tsv", "az\ten\na\tb\n"), "az", "en", books=["RUT"])
    write("az/b.usfm", book.read_text())
    with pytest.raises(hfmt.HfmtError, match="hold RUT"):
        read(f"{book.parent},{book}")
