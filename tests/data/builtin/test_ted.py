import os

import pytest

from hfmt.data.builtin import ted
from hfmt.data.builtin.ted import ted_data
from hfmt.errors import HfmtError

AWKWARD_ROWS = [
    {"en": "It &apos;s here , is it ?", "gl": "Está aquí , si ?", "tr": "Ankara &apos; da mı ?"},
    {"en": '"An open quote', "gl": "007"},
    {"en": "None", "gl": "NA"},
    {"en": "Only English ."},
    {"en": "Half done .", "gl": "Metade __NULL__"},
    {"en": "_ _ NULL _ _ and more .", "gl": "E máis ."},
    {"en": " ", "gl": "En branco ."},
    {"gl": "Sen inglés ."},
    {"en": "Read &amp;notes\u2028now .", "gl": "Le\ragora ."},
]


def write_folder(folder, splits):
    folder.mkdir(exist_ok=True)
    columns = ["en", "tr", "gl", "pt", "pt-br", "az"]
    for split, rows in splits.items():
        cells = [["talk_name", *columns]] + [["talk", *(row.get(c, "__NULL__") for c in columns)] for row in rows]
        (folder / f"all_talks_{split}.tsv").write_bytes("".join("\t".join(row) + "\n" for row in cells).encode())
    return folder


@pytest.fixture
def folder(talks, tmp_path):
    return write_folder(tmp_path / "talks@home", talks)


@pytest.fixture(params=["hub", "folder"])
def load(request, hub, talks, tmp_path):
    """Loads the same rows from either kind of source."""

    def load(spec, **splits):
        hub.add_talks(**splits)
        suffix = f"@{write_folder(tmp_path / 'talks', talks | splits)}" if request.param == "folder" else ""
        return ted_data(spec + suffix, None, with_mono=False)

    return load


def test_a_pair_with_related_languages(load):
    corpora = load("ted:gl+pt+pt-br")
    assert corpora.pair == ("gl", "en")
    assert corpora.train["source"][:] == [f"Line {n} of train, in gl." for n in range(8)]
    assert (len(corpora.dev), len(corpora.test), corpora.mono) == (2, 4, {})
    assert list(corpora.related) == ["pt", "pt-br"]
    assert corpora.related["pt"][7] == {
        "source": "Line 7 of train, in pt.",
        "target": "Line 7 of train, in en.",
        "source_lang": "pt",
        "target_lang": "en",
        "origin": "pt-en",
    }


def test_null_cells_are_dropped_and_the_rest_stay_aligned_as_plain_text(load):
    corpora = load("ted:gl+tr", train=AWKWARD_ROWS)
    assert list(zip(corpora.train["source"], corpora.train["target"], strict=True)) == [
        ("Está aquí, si?", "It's here, is it?"),
        ("007", '"An open quote'),
        ("NA", "None"),
        ("Le agora.", "Read &notes now."),
    ]
    assert corpora.related["tr"]["source"][:] == ["Ankara'da mı?"]


def test_a_split_without_pairs_is_an_error(load):
    with pytest.raises(HfmtError, match="no gl-en pairs in its dev split"):
        load("ted:gl", dev=[{"en": "One ."}, {"en": "Two ."}])


def test_a_related_language_needs_only_training_pairs(load):
    assert len(load("ted:gl+pt", dev=[{"en": "One .", "gl": "Un ."}] * 2).related["pt"]) == 8


def test_an_unknown_language_lists_the_known_ones_before_any_download(load, hub):
    with pytest.raises(HfmtError, match=r"no language aze\. It has .*az, .*pt-br"):
        load("ted:aze")
    assert hub.requests == 0


def test_ted_alone_is_the_papers_languages(load, monkeypatch, caplog):
    monkeypatch.setitem(ted.PAPER_COUNTS, "az", (8, 2, 4))
    corpora = load("ted")
    assert (corpora.pair, list(corpora.related), caplog.text) == (("az", "en"), ["tr"], "")


def test_the_papers_counts_are_checked(folder, caplog):
    with pytest.raises(HfmtError, match=r"gives 8 / 2 / 4 az-en pairs .* 5,946 / 671 / 903"):
        ted_data("ted", None, with_mono=False)
    assert len(ted_data(f"ted@{folder}", None, with_mono=False).train) == 8
    assert "5,946 / 671 / 903. Scores will not compare" in caplog.text


def test_each_language_that_has_a_wikipedia_gets_monolingual_text(talks):
    mono = ted_data("ted:gl+pt-br+tr", 25, with_mono=True).mono
    first_words = {lang: (len(text), text[0]["text"].split()[0]) for lang, text in mono.items()}
    assert first_words == {"gl": (25, "Textgl"), "pt-br": (25, "Textpt"), "en": (25, "Texten")}


def test_a_second_load_needs_no_network(talks, unplug):
    first = ted_data("ted:gl+tr", 25, with_mono=True)
    unplug()
    second = ted_data("ted:gl+tr", 25, with_mono=True)
    assert (second.test[:], second.mono["en"][:]) == (first.test[:], first.mono["en"][:])


def test_an_unreachable_hub_is_asked_once_and_the_error_names_local_copies(hub, unplug):
    unplug()
    with pytest.raises(HfmtError, match=r"(?s)neulab/ted_multi .*No route.*hfmt fetch ted DIR.*ted@FOLDER"):
        ted_data("ted", None, with_mono=True)
    assert hub.requests == 1


def test_a_hub_that_lacks_the_files_is_an_error(hub):
    with pytest.raises(HfmtError, match=r"(?s)Cannot read davidstap/ted_talks.*ted@FOLDER"):
        ted_data("ted", None, with_mono=False)


@pytest.fixture
def archive(hub, tmp_path):
    rows = [{"en": "Only English."}, {"en": "Say 'yes' now.", "gl": "Di\u2028'si' ؟"}, {"en": "", "gl": "Sen inglés."}]
    rows += [{"en": "Half.", "gl": "Metade _ _ NULL _ _"}, {"en": "Last.", "gl": "Último."}, {"en": "Blank."}]
    path = tmp_path / "TED.tar"
    path.write_bytes(hub.add_archive(train=rows, dev=rows[:2], test=rows[4:]))
    return path


@pytest.mark.parametrize("source", ["file", "folder", "hub without the files", "hub without the commit"])
def test_the_archive_gives_aligned_pairs(hub, archive, source, caplog):
    if source == "hub without the commit":
        del hub.files[ted.TED]
    place = {"file": f"@{archive}", "folder": f"@{archive.parent}"}.get(source, "")
    corpora = ted_data(f"ted:gl{place}", None, with_mono=False)
    assert corpora.train["source"][:] == ["Di 'si'؟", "Último."]
    assert corpora.train["target"][:] == ["Say 'yes' now.", "Last."]
    assert (corpora.dev["target"][:], corpora.test["target"][:]) == (["Say 'yes' now."], ["Last."])
    assert ("come from davidstap/ted_talks" in caplog.text) == (not place)


@pytest.mark.parametrize("size", [0, 520, 7000])
def test_a_cut_archive_is_named(archive, size):
    archive.write_bytes(archive.read_bytes()[:size])
    with pytest.raises(HfmtError, match=r"TED\.tar (is cut short|has no file)"):
        ted_data(f"ted:gl@{archive}", None, with_mono=False)


def test_an_edit_that_keeps_size_and_date_is_seen(folder):
    ted_data(f"ted:gl@{folder}", None, with_mono=False)
    path = folder / "all_talks_dev.tsv"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"Line", b"Page"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ted_data(f"ted:gl@{folder}", None, with_mono=False).dev[0]["source"] == "Page 0 of dev, in gl."


def test_a_byte_order_mark_and_crlf_change_nothing(folder):
    path = folder / "all_talks_dev.tsv"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    dev = ted_data(f"ted:az@{folder}", None, with_mono=False).dev
    assert dev["source"][:] == ["Line 0 of dev, in az.", "Line 1 of dev, in az."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "all_talks_test.tsv does not exist"),
        (b"", "not a TED file"),
        (b"<html>Moved</html>\n", "not a TED file"),
        (b"talk_name\ten\ntalk\tOne .\n", "no column gl"),
        (b"talk_name\ten\tgl\ntalk\tOne .\tUn .\ntalk\tTw", "line 3 has 2 cells where the header has 3"),
    ],
)
def test_a_bad_local_file_is_named(folder, content, message):
    path = folder / "all_talks_test.tsv"
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(HfmtError, match=message):
        ted_data(f"ted:gl@{folder}", None, with_mono=False)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        *((spec, "Write ted, ted:gl") for spec in ("ted:", "ted:gl+", "ted@", "teddy")),
        ("ted:en", "leave out en"),
        ("ted:gl+gl", "each language once"),
        ("ted:../gl", "cannot be a language label"),
    ],
)
def test_a_malformed_name_is_an_error(spec, message):
    with pytest.raises(HfmtError, match=message):
        ted_data(spec, None, with_mono=False)
