import base64
import subprocess
import sys

import pytest
from lxml import etree, html
from markdown_it import MarkdownIt

from hfmt.errors import HfmtError
from hfmt.evaluation.significance import compare
from hfmt.report import paper, write_report
from hfmt.report.run_blocks import duration

TED = {"builtin": "ted", "pair": ["az", "en"], "related": ["tr"], "source": "az", "target": "en"}


def tables(page, title):
    """Each table whose caption starts so, as {first cell: {column: text}}."""
    found = []
    for table in page.xpath("//table[starts-with(caption, $title)]", title=title):
        columns, *rows = [[cell.text_content().strip() for cell in line] for line in table.iter("tr")]
        found.append({cells[0].split()[0]: dict(zip(columns, cells, strict=True)) for cells in rows})
    return found


def figure_texts(page):
    drawings = [base64.b64decode(source.partition(",")[2]) for source in page.xpath("//img/@src")]
    return [set(etree.fromstring(drawing).xpath("//*[local-name()='text']/text()")) for drawing in drawings]


def pairs(rows, source="az", target="en", **fields):
    return {"origin": "train", "source_lang": source, "target_lang": target, "rows": rows, "repeat": 1, **fields}


def test_one_row_makes_a_self_contained_page_and_its_twin(report, row, tmp_path):
    only = row("bilingual")
    page = report(only)
    assert tables(page, "qaa-x-lo → qab, test")[0]["bilingual"]["BLEU"] == f"{only['bleu']:.2f}"
    assert all(address.startswith(("data:", "#")) for address in page.xpath("//@src | //@href"))
    assert "az" not in page.body.text_content().split()
    twin = html.fromstring(MarkdownIt("js-default").render((tmp_path / "report.md").read_text(encoding="utf-8")))
    assert twin.xpath("//h3/text()") == page.xpath("//h3/text()")
    assert len(twin.xpath("//table")) == len(page.xpath("//table"))
    assert [(tmp_path / source).is_file() for source in twin.xpath("//img/@src")] == [True]


def test_the_whole_paper_fills_six_tables_and_two_figures(report, row):
    page = report(
        *(
            row(recipe, 0.5 - place / 40, bertscore=80 + place, **TED | {"source": source, "target": target})
            for place, recipe in enumerate([*paper.BLEU, "best", "mine.py:copy"])
            for source, target in (("en", "az"), ("az", "en"))
        )
    )
    six = tables(page, "Table ")
    assert [len(table) for table in six] == [2, 2, 5, 5, 2, 4]
    assert {recipe for table in six for recipe in table} == set(paper.BLEU)
    assert "not run" not in page.text_content()
    (forward,), (backward,) = tables(page, "az → en, test"), tables(page, "en → az, test")
    assert [forward[name]["Paper"] for name in ("bt_mono", "best", "mine.py:copy")] == ["14.55", "–", "–"]
    assert backward["st_mono_hrl"]["Paper"] == "5.67"
    assert {"Figure 1. az → en", "Figure 2. en → az"} <= figure_texts(page)[1]
    assert "training data is the paper's too" in page.text_content()


def test_900k_runs_stand_beside_the_papers_900k_figures(report, row):
    page = report(*(row(recipe, mono_size=900_000, **TED) for recipe in ("bt_train", "st_mono", "mbart")))
    (table,) = tables(page, "az → en, test")
    assert [cells["Paper"] for cells in table.values()] == ["13.44", "–", "14.23"]


@pytest.mark.parametrize(
    ("tokens", "training_pairs", "split", "word"),
    [
        (17_942, 5_930, "test", "training data is the paper's"),
        (17_942, 3_000, "test", "training data is not the paper's"),
        (17_941, 5_946, "test", None),
        (17_942, 5_946, "dev", None),
    ],
)
def test_the_paper_is_shown_only_beside_its_references(report, row, tokens, training_pairs, split, word):
    lines = ["word " * (tokens - 902), *["word"] * 902]
    mix = [pairs(training_pairs), pairs(training_pairs, "en", "az")]
    page = report(row("bilingual", source="az", target="en", lines=lines, mix=mix, split=split))
    assert tables(page, f"az → en, {split}")[0]["bilingual"].get("Paper") == ("2.67" if word else None)
    assert [word in note for note in page.xpath("//p[@class='notice']/text()")] == ([True] if word else [])


def test_ted_with_another_related_language_is_not_the_papers_training_data(report, row):
    assert "is not the paper's" in report(row("multilingual", **TED | {"related": ["ru"]})).text_content()


def test_seeds_are_averaged_and_tested_against_the_baseline_of_the_same_seed(report, row, corpus):
    noises = {"bilingual": 0.8, "multilingual": 0.4, "bt_train": 0.39}
    rows = [row(recipe, noise, seed=seed) for recipe, noise in noises.items() for seed in (0, 1)]
    (table,) = tables(report(*rows), "qaa-x-lo → qab, test")
    one, two = (result["bleu"] for result in rows[-2:])
    tests = [compare([corpus(40, 0.4, seed), corpus(40, 0.39, seed)], corpus(40), lang="qab")[1] for seed in (0, 1)]
    assert table["bt_train"]["BLEU"] == f"{(one + two) / 2:.2f} sd {abs(one - two) / 2**0.5:.2f}"
    assert table["bt_train"]["95% CI"] == f"±{sum(test['bleu_ci'] for test in tests) / 2:.2f}"
    assert table["bt_train"]["BLEU gain"].endswith(f"p = {max(test['bleu_p'] for test in tests):.3f}")
    assert table["multilingual"]["BLEU gain"] == "baseline"


def test_seeds_that_disagree_are_not_marked_as_a_gain(report, row):
    noises = {"multilingual": (0.5, 0.5), "bt_train": (0.05, 0.95), "bt_mono": (0.1, 0.1)}
    page = report(*(row(recipe, both[seed], seed=seed) for recipe, both in noises.items() for seed in (0, 1)))
    (table,) = tables(page, "Table 3")
    assert [recipe for recipe, cells in table.items() if "▲" in cells["qaa-x-lo → qab"]] == ["bt_mono"]


def test_different_setups_and_splits_are_never_averaged(report, row):
    setups = [{}, {"data_key": "other"}, {"preset": "paper"}, {"overrides": {"lr": 1}}, {"mono_size": 9}]
    rows = [row("bilingual", seed=seed, bleu=seed, **setup) for seed, setup in enumerate(setups)]
    page = report(*rows, row("bilingual", split="dev", bleu=50))
    scores = [table["bilingual"]["BLEU"] for table in tables(page, "qaa-x-lo → qab, test")]
    assert scores == ["4.00", "3.00", "2.00", "1.00", "0.00"]
    assert tables(page, "qaa-x-lo → qab, dev")[0]["bilingual"]["BLEU"] == "50.00"


def test_shared_models_and_stages_count_once(report, row):
    shared = {
        "mix": [pairs(10, "qab", "qaa-x-lo", repeat=3), pairs(20), pairs(50, made_by="teacher")],
        "curve": [{"step": 1, "train_loss": 4.0, "dev_loss": None}, {"step": 2, "train_loss": 3.0, "dev_loss": 3.5}],
        "stages": [{"key": "k", "kind": "train", "label": "train it", "seconds": 90}],
    }
    page = report(row("bt_train", **shared), row("bt_train", source="qab", target="qaa-x-lo", **shared))
    assert tables(page, "1 min 30 s in all")[0]["Training"]["Stages"] == "1"
    mix = tables(page, "Examples in one pass")[0]["bt_train"]
    assert list(mix.values()) == ["bt_train", "qaa-x-lo ↔ qab", "", "30", "20", "50", "100"]
    assert "qaa-x-lo ↔ qab, dev loss" in figure_texts(page)[1]


def test_durations_round_into_the_next_unit():
    assert list(map(duration, (0, 59.99, 3599.9, 90000))) == ["0.0 s", "1 min 00 s", "1 h 00 min", "25 h 00 min"]


def test_users_text_stays_text(report, row, tmp_path):
    sentence = r"<script>alert(1)</script> a|b \| =SUM(A1) $x$ *y* _z_ `c` [l](u) ![i](u) &amp; {{ 7 }} ~~s~~ 猫"
    name = r"_$\bad$<b>|猫"
    curve = [{"step": 1, "train_loss": float("nan"), "dev_loss": 2.0}]
    page = report(row(name, lines=[sentence], data=sentence, hardware=sentence, bertscore=1, curve=curve, target="$\1"))
    markdown = (tmp_path / "report.md").read_text(encoding="utf-8")
    twin = html.fromstring(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))
    for document in (page, twin):
        assert not document.xpath("//script | //a | //em | //code | //s | //td//b")
        assert sentence in [cell.text_content().strip() for cell in document.iter("td")]
        assert document.xpath("//h2")[0].text_content() == f"{sentence}, tuned preset"
    assert "$x$" not in markdown
    assert [name in texts for texts in figure_texts(page)] == [True] * 3


def test_a_lost_file_costs_only_its_details_until_it_is_back(report, row, tmp_path):
    rows = [row("bilingual"), row("best", 0.1)]
    lost = (tmp_path / rows[0]["hypotheses"]).rename(tmp_path / "away")
    page = report(*rows)
    (table,) = tables(page, "qaa-x-lo → qab, test")
    assert table["bilingual"]["95% CI"] == "–" != table["best"]["95% CI"]
    assert "p " not in table["best"]["BLEU gain"]
    assert rows[0]["hypotheses"] in page.get_element_by_id("problems").text_content()
    lost.rename(tmp_path / rows[0]["hypotheses"])
    assert "p < 0.001" in tables(report(), "qaa-x-lo → qab, test")[0]["best"]["BLEU gain"]


def test_only_what_changed_is_computed_again(report, row, tmp_path, monkeypatch):
    compared = []

    def recording(systems, references, lang):
        compared.append(len(systems))
        return compare(systems, references, lang=lang)

    report(row("multilingual"), row("bt_train", 0.3))
    monkeypatch.setattr("hfmt.report.translations.compare", recording)
    written = (tmp_path / "report.html").stat().st_ino
    report()
    assert (tmp_path / "report.html").stat().st_ino == written
    report(row("best", 0.2))
    assert compared == [2]
    (figure,) = (tmp_path / "report-figures").iterdir()
    figure.unlink()
    (tmp_path / ".report-cache.json").write_text("{")
    report()
    assert figure.is_file()


def test_runs_that_report_at_once_end_with_every_row(row, tmp_path):
    program = f"""
import pathlib, sys
from hfmt.report import write_report
from hfmt.evaluation.results import add_results
out = pathlib.Path(sys.argv[1])
add_results(out, [{row("")!r} | {{"recipe": sys.argv[2]}}])
write_report(out)
"""
    processes = [subprocess.Popen([sys.executable, "-c", program, tmp_path, name]) for name in ("one", "two")]
    assert [process.wait() for process in processes] == [0, 0]
    page = html.fromstring((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert list(tables(page, "qaa-x-lo → qab, test")[0]) == ["one", "two"]


def test_missing_or_damaged_results_are_an_error(report, row, tmp_path):
    with pytest.raises(HfmtError, match=r"no results\.json"):
        write_report(tmp_path / "nowhere")
    assert not (tmp_path / "nowhere").exists()
    with pytest.raises(HfmtError, match="no results yet"):
        report()
    with pytest.raises(HfmtError, match="result 1, has no usable `bleu`"):
        report(row("bilingual", bleu="high"))


def test_the_winner_is_chosen_on_dev_everywhere(report, row):
    noises = {"test": {"bt_train": 0.6, "best": 0.1}, "dev": {"bt_train": 0.1, "best": 0.6}}
    rows = [row(recipe, noise, split=split, set="f00d") for split in noises for recipe, noise in noises[split].items()]
    page = report(*rows, row("bilingual", data_key="other", set="beef"))
    assert f"{rows[0]['bleu']:.2f}from bt_train (the best on dev)" in page.text_content()
    assert [cell.text_content() for cell in page.xpath("//td[contains(@class, 'strong')]")] == [
        f"{rows[index]['bleu']:.2f}" for index in (0, 2)
    ]
    index = page.get_element_by_id("studies").text_content()
    assert all(word in index for word in ("bt_train", "test f00d", "test beef"))


def test_steps_are_shown_and_fragments_are_not_the_pair(report, row):
    mix = [pairs(20, kind="real", origin="fragments of a diary"), pairs(70, kind="fragments")]
    page = report(*(row("best", seed=seed, mix=mix, steps=1000 + seed, epochs=2.5) for seed in (0, 1)))
    cells = tables(page, "qaa-x-lo → qab, test")[0]["best"]
    assert (cells["Steps"], cells["Epochs"]) == ("1,000–1,001", "2.5")
    assert list(tables(page, "Examples in one pass")[0]["best"].values())[3:] == ["20", "0", "70", "90"]


@pytest.mark.parametrize(
    ("stated", "title", "winner"),
    [({}, "BLEU", "bilingual"), ({"metric": "chrf"}, "chrF", "bt_train"), ({"metric": "chrf++"}, "chrF++", "best")],
)
def test_the_metric_chooses_the_winner_and_leads_the_tables(report, row, stated, title, winner):
    strengths = {"bilingual": "bleu", "bt_train": "chrf", "best": "chrfpp"}
    page = report(*(row(recipe, split="dev", **stated, **{key: 99}) for recipe, key in strengths.items()))
    (table,) = tables(page, "qaa-x-lo → qab, dev")
    assert f"dev {title}99.00from {winner}" in page.text_content()
    assert list(table[winner])[:3] == ["Recipe", title, "95% CI"]
    assert "p = " in table["best"][f"{title} gain"]
