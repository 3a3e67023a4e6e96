import pytest

from hfmt.data.datafile import load_data
from hfmt.errors import HfmtError

PAIR = ("az", "en")
HEAD = 'pair = ["az", "en"]\ntrain = "train.tsv"\n'
SPLITS = HEAD + 'dev = "dev.tsv"\ntest = "test.tsv"\n'
SENTENCES = [
    ("Uşaqlar bağçada oynayırdılar.", "The children were playing in the garden."),
    ("Sabah şəhərə qayıdacağıq.", "We will return to the city tomorrow."),
    ("Bu kitabı çox bəyənirəm.", "I like this book very much."),
    ("Qonşumuz səhər tezdən işə gedir.", "Our neighbour goes to work early in the morning."),
]


def tsv(rows):
    return "".join(f"{source}\t{target}\n" for source, target in rows)


def numbered(start, stop):
    return tsv((f"cümlə {number}", f"sentence {number}") for number in range(start, stop))


def sources(data):
    return {split: set(getattr(data, split)[:]["source"]) for split in ("train", "dev", "test")}


@pytest.fixture
def splits(write):
    write("train.tsv", tsv([*SENTENCES, ("SAĞ  OL", "Cheers"), ("", "blank")]))
    write("dev.tsv", tsv([("Sağ ol", 'Say ""thanks"" \ufffd')]))
    write("test.tsv", tsv([("Gecən xeyrə", "Good night")]))


def test_a_whole_data_file(write, splits):
    write("tr.csv", "A,B\ngood night,İyi geceler\nOne,Bir\n")
    write("mono/a.txt", "sağol\nYeni söz\n"), write("mono/b.txt", "Başqa söz\n")
    tables = """[related]\ntr = { path = "tr.csv", columns = ["B", "A"] }
        [mono]\naz = ["mono/a.txt", "mono/b.txt"]\n[settings]\nmodel.layers = 2"""
    path = write("study.toml", "\ufeff" + SPLITS + tables)
    data = load_data(path)
    assert (data.name, data.pair, data.builtin, data.settings) == ("study", PAIR, None, {"model": {"layers": 2}})
    assert data.train[:]["source"] == [source for source, _ in SENTENCES]
    assert data.dev[0]["target"] == 'Say ""thanks"" \ufffd'
    assert (data.related["tr"][:]["source"], data.related["tr"][0]["origin"]) == (["Bir"], "tr-en")
    assert (data.mono["az"][:]["text"], data.mono["az"][:]["document"]) == (["Yeni söz", "Başqa söz"], [0, 1])
    assert [(report.name, report.read, report.kept, report.dropped) for report in data.reports] == [
        ("train az-en (train.tsv)", 6, 4, {"blank": 1, "in dev or test": 1}),
        ("dev az-en (dev.tsv)", 1, 1, {}),
        ("test az-en (test.tsv)", 1, 1, {}),
        ("related tr-en (tr.csv)", 2, 1, {"in dev or test": 1}),
        ("mono az (mono/a.txt)", 2, 1, {"in dev or test": 1}),
        ("mono az (mono/b.txt)", 1, 1, {}),
    ]
    (path.parent / "mono/a.txt").unlink()
    assert load_data(path, with_mono=False).mono == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + 'tset = "a"', "Unknown key 'tset'. Did you mean 'test'"),
        (HEAD + 'dev = { path = "a", colums = [1, 2] }', "'dev.colums'. Did you mean 'columns'"),
        (HEAD + "dev = 3", "dev must be a path"),
        (HEAD + '[mono]\ntr = "a"', "'tr', which is none of the languages az, en"),
        (HEAD + '[related]\naz = "a"', "each language once"),
        (HEAD + '[mono]\naz = "a"\ndetokenize = true', r"detokenize stands under \[mono\]"),
        ('pair = "az-en"\ntrain = "a"', r'pair = \["az", "en"\]'),
        ('pair = ["../az", "en"]\ntrain = "a"', "language label"),
        ('pair = ["az", "en"]', "'train' is missing"),
        ("pair = [az, en]", "not valid TOML.*line 1"),
    ],
)
def test_faults_in_a_data_file_are_named(write, content, message):
    with pytest.raises(HfmtError, match=f"d.toml.*{message}"):
        load_data(write("d.toml", content))


def test_wrong_arguments(write, splits):
    with pytest.raises(HfmtError, match="--pair az en"):
        load_data("pairs.xlsx")
    with pytest.raises(HfmtError, match="has the pair az en, not tr en"):
        load_data(write("d.toml", SPLITS), pair=("tr", "en"))
    with pytest.raises(HfmtError, match="1 sentence or more"):
        load_data("demo", mono_size=0)
    with pytest.raises(HfmtError, match="too few different pairs"):
        load_data(write("few.tsv", "bir\tone\n" * 200), pair=PAIR)
    with pytest.raises(HfmtError, match=r"Nothing is left of train.*1 in dev or test"):
        load_data(write("d.toml", SPLITS.replace("train.tsv", "test.tsv")))


def test_new_rows_move_no_old_ones(write):
    before = sources(load_data(write("a.tsv", numbered(0, 1000)), pair=PAIR))
    after = sources(load_data(write("a.tsv", numbered(1000, 1300) + numbered(0, 1000)), pair=PAIR))
    assert all(before[split] < after[split] for split in before)
    assert sum(map(len, before.values())) == 1000
    assert 30 < len(before["dev"]) < 70 > len(before["test"]) > 30


def test_mono_samples_are_exact_nested_whole_and_spread(write, splits):
    write("az.txt", "\n".join(f"sənəd {n} a\nsənəd {n} b\nsənəd {n} c\n" for n in range(300)))
    path = write("d.toml", SPLITS + '[mono]\naz = "az.txt"')
    small, large, whole = (load_data(path, mono_size=size) for size in (31, 90, 5000))
    assert [len(data.mono["az"]) for data in (small, large, whole)] == [31, 90, 900]
    assert set(small.mono["az"][:]["text"]) < set(large.mono["az"][:]["text"])
    documents = set(large.mono["az"][:]["document"])
    assert len(documents) == 30
    assert max(documents) - min(documents) > 200
    assert (small.reports[-1].read, small.reports[-1].kept) == (900, 31)


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        (SENTENCES, None),
        ([row[::-1] for row in SENTENCES], "seem swapped"),
        ([(target, target) for _, target in SENTENCES], "equal in 100%"),
        ([(str(number), target) for number, (_, target) in enumerate(SENTENCES)], "az text has no letters"),
        ([(source, target.replace(".", " .")) for source, target in SENTENCES], "`detokenize = true`"),
    ],
)
def test_warnings(write, splits, rows, warning):
    write("train.tsv", tsv(rows))
    found = [text for text in load_data(write("d.toml", SPLITS)).warnings if "train.tsv" in text]
    assert [warning in text for text in found] == ([True] if warning else [])


def test_a_swap_in_unknown_languages_shows_against_monolingual_text(write, splits):
    write("train.tsv", tsv(row[::-1] for row in SENTENCES))
    write("mono.txt", "Şəhərdə çoxlu bağça və kitabxana var.\nUşaqlar səhər məktəbə gedirlər.\n")
    path = write("d.toml", SPLITS.replace('"az", "en"', '"qaa", "qab"') + '[mono]\nqaa = "mono.txt"')
    assert any("train.tsv" in text and "swapped" in text for text in load_data(path).warnings)


def test_monolingual_text_in_the_wrong_language_is_blamed_and_the_pairs_are_not(write, demo):
    for name, rows in {"train": demo.train[:300], "dev": demo.dev[:30], "test": demo.test[:]}.items():
        write(f"{name}.tsv", tsv(zip(rows["source"], rows["target"], strict=True)))
    write("mono.txt", "\n".join(demo.mono["en"][:200]["text"]))
    for labels in ('"az", "en"', '"qaa", "qab"'):
        path = write(
            "d.toml", SPLITS.replace('"az", "en"', labels) + f'[mono]\n{labels[: labels.index(",")]} = "mono.txt"'
        )
        assert [text.partition(":")[0].split()[-1] for text in load_data(path).warnings] == ["(mono.txt)"]


def test_columns_are_for_a_file_of_pairs(write, splits):
    path = write("a.csv", "one,two\n" + numbered(0, 300).replace("\t", ","))
    assert load_data(path, pair=PAIR, columns=("two", "one")).train[0]["source"].startswith("sentence")
    with pytest.raises(HfmtError, match="in each entry"):
        load_data(write("d.toml", SPLITS), columns=("two", "one"))


def test_an_entry_overrides_the_files_detokenize(write, splits):
    write("train.tsv", "Bəli , olar .\tIt &apos;s fine .\n"), write("dev.tsv", "Yox .\tNo .\n")
    content = HEAD + 'detokenize = true\ndev = { path = "dev.tsv", detokenize = false }\ntest = "test.tsv"'
    data = load_data(write("d.toml", content))
    assert (data.train[0]["target"], data.dev[0]["target"]) == ("It's fine.", "No .")
    assert [text.partition(":")[0] for text in data.warnings if "Moses" in text] == ["dev az-en (dev.tsv)"]


def test_the_demo_is_built_in():
    data = load_data("demo", mono_size=50)
    assert (data.name, data.builtin, data.pair, list(data.related)) == ("demo", "demo", PAIR, ["tr"])
    assert {len(text) for text in data.mono.values()} == {50}
