import pytest


@pytest.fixture(params=["tmx", "csv", "folder"])
def source(request, write, tmp_path):
    """A source with one row for each label, whose text is that label."""

    def source(*labels):
        if request.param == "csv":
            rows = "".join(f"{label},en,in {label},bus\n" for label in labels)
            return write("a.csv", "source_lang,target_lang,source,target\n" + rows)
        if request.param == "tmx":
            unit = '<tu><tuv lang="en"><seg>bus</seg></tuv><tuv lang="{0}"><seg>in {0}</seg></tuv></tu>'
            return write("a.tmx", f"<tmx><body>{''.join(map(unit.format, labels))}</body></tmx>")
        for number, label in enumerate(labels):
            write(f"all/{number}.po", f'msgid ""\nmsgstr "Language: {label}\\n"\n\nmsgid "bus"\nmsgstr "in {label}"\n')
        return tmp_path / "all"

    return source


@pytest.mark.parametrize(
    ("labels", "lang", "kept"),
    [
        (["pt-PT", "pt", "pt_BR", "por-BR"], "pt-BR", ["pt_BR", "por-BR"]),
        (["pt-PT", "pt"], "pt-BR", ["pt"]),
        (["pt-PT"], "pt-BR", ["pt-PT"]),
        (["pt-PT", "pt", "pt-BR"], "pt", ["pt-PT", "pt", "pt-BR"]),
        (["ca@valencia", "ca_ES"], "ca", ["ca_ES"]),
        (["ca@valencia", "ca_ES"], "ca@valencia", ["ca@valencia"]),
        (["ET-01", "ET-EE"], "et", ["ET-01", "ET-EE"]),
    ],
)
def test_the_nearest_region_of_the_whole_source_is_read(source, read, labels, lang, kept):
    pairs, dropped = read(source(*labels), (lang, "en"))
    assert pairs == [(f"in {label}", "bus") for label in kept]
    assert dropped.get("of another region", 0) == len(labels) - len(kept)


def test_each_source_chooses_for_itself(write, read):
    header = "source_lang,target_lang,source,target\n"
    files = [write("a.csv", header + "pt-PT,en,autocarro,bus\n"), write("b.csv", header + "pt-BR,en,trem,train\n")]
    assert len(read(files, ("pt-BR", "en"))[0]) == 2


def test_two_wanted_regions_that_never_meet_leave_rows(write, read):
    path = write("a.csv", "source_lang,target_lang,source,target\npt-PT,en-US,comboio,train\npt-BR,en-GB,trem,train\n")
    assert read(path, ("pt-BR", "en-US")) == ([("trem", "train")], {"of another region": 1})
