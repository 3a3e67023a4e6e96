import shutil
from collections import Counter
from itertools import groupby

import pytest

from hfmt.data.builtin import downloads, wikipedia
from hfmt.data.builtin.wikipedia import WIKIPEDIA, sample_wikipedia
from hfmt.errors import HfmtError


@pytest.fixture
def small_hands(monkeypatch):
    monkeypatch.setattr(wikipedia, "HAND_ROW_GROUPS", 10)
    monkeypatch.setattr(wikipedia, "TURN_SENTENCES", 100)


def fresh_sample(*arguments, **options):
    shutil.rmtree(downloads.cache_folder("wikipedia", WIKIPEDIA.revision), ignore_errors=True)
    return sample_wikipedia(*arguments, **options)[:]


def places(sample):
    return [(int(text.split()[1]), int(text.split()[4])) for text in sample["text"]]


def test_the_sample_spans_the_dump_where_a_streaming_shuffle_would_stay_at_its_start(hub, articles):
    hub.add_wikipedia("az", articles(2000), shards=4, group_rows=100)
    sample = sample_wikipedia("az", 4000)[:]
    assert len(set(sample["text"])) == 4000
    assert (set(sample["lang"]), set(sample["origin"])) == ({"az"}, {"mono.az"})
    fifths = Counter(article // 400 for article, _ in places(sample))
    assert all(650 < fifths[fifth] < 950 for fifth in range(5))
    lines = Counter(line for _, line in places(sample))
    assert all(430 < lines[line] < 570 for line in range(8))


def test_a_large_dump_is_read_in_part_but_in_every_shard(hub, articles, small_hands):
    hub.add_wikipedia("en", articles(12_000), shards=3, group_rows=100)
    sample = sample_wikipedia("en", 100)[:]
    assert {article // 4000 for article, _ in places(sample)} == {0, 1, 2}
    assert hub.bytes_sent < sum(map(len, hub.files[WIKIPEDIA].values())) / 4


@pytest.mark.parametrize("empty_every", [0, 3], ids=["even hands", "a hand runs out"])
def test_a_sample_is_the_start_of_every_larger_one(hub, articles, small_hands, empty_every):
    texts = ["" if empty_every and n // 5 % empty_every == 0 else text for n, text in enumerate(articles(150))]
    hub.add_wikipedia("az", texts, shards=2, group_rows=5)
    whole = fresh_sample("az", 10_000)
    assert len(set(whole["text"])) == len(whole["text"]) == 8 * sum(map(bool, texts))
    for size in (1, 99, 100, 101, 300, 333, 800):
        assert fresh_sample("az", size) == {name: values[:size] for name, values in whole.items()}


def test_a_document_is_a_short_run_of_neighbours(hub, articles, small_hands):
    hub.add_wikipedia("az", articles(300))
    sample = sample_wikipedia("az", 1000)[:]
    rows = zip(sample["document"], places(sample), strict=True)
    runs = [[place for _, place in run] for _, run in groupby(rows, lambda row: row[0])]
    assert len(runs) == len(set(sample["document"])) < 450
    for run in runs:
        article, first = run[0]
        assert run == [(article, first + step) for step in range(len(run))]
        assert len(run) <= 4


def test_the_seed_decides_the_sample(hub, articles):
    hub.add_wikipedia("az", articles(50))
    assert fresh_sample("az", 40) == fresh_sample("az", 40) != sample_wikipedia("az", 40, seed=1)[:]


def test_only_prose_is_taken_and_each_paragraph_once(hub):
    unpunctuated = " ".join(["กขค"] * 60)
    prose = ["The  mill\u00a0turns.", 'She said "it rains."', "这条河很长也很宽阔。", unpunctuated]
    other = ["Early life", " Oak (1990)", "It has these:", '| align="left" | Oak.', "1990, 1991.", "A" * 1001 + "."]
    hub.add_wikipedia("az", ["\n".join(prose + other), "\n".join(prose), None])
    assert sorted(sample_wikipedia("az", 50)["text"]) == sorted(["The mill\u00a0turns.", *prose[1:]])


def test_a_dropped_sentence_parts_its_neighbours(hub):
    hub.add_wikipedia("az", ["The first is here. The second is \ufffd here. The third is here."])
    assert sample_wikipedia("az", 2)["document"][:] == [0, 1]


@pytest.mark.parametrize(("lang", "code"), [("pt-br", "pt"), ("zh-cn", "zh"), ("nb", "no"), ("az", "az")])
def test_ted_codes_find_their_wikipedia(hub, articles, lang, code):
    hub.add_wikipedia(code, articles(2))
    hub.add_wikipedia(code + "b", articles(2, "Other"))
    sample = sample_wikipedia(lang, 99)[:]
    assert (len(sample["text"]), set(sample["lang"])) == (16, {lang})


def test_a_small_or_missing_wikipedia_is_reported(hub, articles, caplog):
    hub.add_wikipedia("az", articles(2))
    assert (len(sample_wikipedia("az")), len(sample_wikipedia("qaa"))) == (16, 0)
    assert "gives 16 sentences, not the 300,000" in caplog.text
    assert "has no text in qaa" in caplog.text


def test_a_cached_sample_serves_its_size_and_smaller_ones_offline(hub, articles, unplug):
    hub.add_wikipedia("az", articles(50))
    first = sample_wikipedia("az", 90)[:]
    unplug()
    assert sample_wikipedia("az", 90)[:] == first
    assert sample_wikipedia("az", 30)["text"][:] == first["text"][:30]
    with pytest.raises(HfmtError, match="hfmt fetch"):
        sample_wikipedia("az", 91)


def test_a_damaged_cache_is_rebuilt(hub, articles, tmp_path):
    hub.add_wikipedia("az", articles(50))
    first = sample_wikipedia("az", 90)[:]
    (cached,) = tmp_path.rglob("90.parquet")
    cached.write_bytes(cached.read_bytes()[:200])
    assert sample_wikipedia("az", 90)[:] == first


def test_a_new_cache_format_samples_again(hub, articles, monkeypatch):
    hub.add_wikipedia("az", articles(5))
    sample_wikipedia("az", 9)
    monkeypatch.setattr(downloads, "CACHE_FORMAT", downloads.CACHE_FORMAT + 1)
    before = hub.bytes_sent
    sample_wikipedia("az", 9)
    assert hub.bytes_sent > before


def test_a_failure_half_way_caches_nothing(hub, articles, tmp_path):
    hub.add_wikipedia("az", articles(40), shards=2)
    hub.files[WIKIPEDIA][max(hub.files[WIKIPEDIA])] = b"<html>Try again later</html>"
    with pytest.raises(HfmtError, match="Cannot read wikimedia/wikipedia"):
        sample_wikipedia("az", 9)
    assert not list(tmp_path.rglob("*.parquet"))


def test_an_unusable_cache_folder_is_explained(hub, tmp_path):
    (tmp_path / "hf").write_text("a file")
    with pytest.raises(HfmtError, match="Set HF_HOME"):
        sample_wikipedia("az", 9)


def test_the_size_must_be_positive():
    with pytest.raises(HfmtError, match="1 or more"):
        sample_wikipedia("az", 0)


def test_ted_s_kurdish_is_sorani(hub, articles):
    hub.add_wikipedia("ku", articles(10, "Kurmanji"))
    hub.add_wikipedia("ckb", articles(10, "Sorani"))
    assert sample_wikipedia("ku", 5)[0]["text"].startswith("Sorani")
