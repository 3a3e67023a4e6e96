"""Languages by systems, and outside systems."""

import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from hfmt.cli.main import main
from hfmt.errors import HfmtError
from hfmt.evaluation.results import OUTSIDE, read_results
from hfmt.evaluation.scoring import score
from hfmt.evaluation.significance import compare
from hfmt.report import add_system, exports
from hfmt.report.document import Table, Text


@pytest.fixture
def results(row):
    """The dev and test rows of one run from `es`, by default on that language's data alone."""

    def make(lang, dev=0.4, test=0.4, recipe="best", **fields):
        about = {"source": "es", "target": lang, "pair": [lang, "es"], "metric": "chrf", "data_key": lang} | fields
        return [
            row(recipe, noise, split=split, **{"set": f"{lang}{split}"} | about)
            for split, noise in (("dev", dev), ("test", test))
        ]

    return make


@pytest.fixture
def output(tmp_path):
    def write(lines):
        (tmp_path / "output.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return tmp_path / "output.txt"

    return write


def exported(out, split):
    with (out / f"report-tables/languages-by-systems.{split}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def shown(out, split):
    page = html.fromstring((out / "report.html").read_text(encoding="utf-8"))
    return [list(line) for line in page.xpath("//table[caption=$title]//tr", title=f"chrF on {split}")]


def test_runs_on_each_language_alone_stand_beside_one_on_all(report, results, tmp_path):
    alone = results("aa", 0.5, 0.1) + results("bb", 0.3, 0.3)
    joint = results("aa", 0.2, 0.6, data_key="both", trained_with=["bb"])
    joint += results("bb", 0.6, 0.6, data_key="both", trained_with=["aa"])
    report(*results("aa", recipe="bilingual"), *alone, *joint)
    (ja, jb), (aa, ab) = ([row["chrf"] for row in rows[1::2]] for rows in (joint, alone))
    assert [line[:3] for line in exported(tmp_path, "test")] == [
        ["chrF on test", "best, 2 languages", "best"],
        ["es-aa", f"{ja:.2f}", f"{aa:.2f}"],
        ["es-bb", f"{jb:.2f}", f"{ab:.2f}"],
        ["Mean from es", f"{(ja + jb) / 2:.2f}", f"{(aa + ab) / 2:.2f}"],
    ]
    assert [line[3] != "" for line in exported(tmp_path, "test")[1:]] == [True, False, False]
    # Dev chose the joint model for aa, though it is the worst on test.
    assert [cell.get("class").split()[0] for cell in shown(tmp_path, "test")[1][1:]] == ["strong", "gain", "gain"]
    latex = (tmp_path / "report-tables/languages-by-systems.test.tex").read_text(encoding="utf-8")
    assert rf"es-bb & $\downarrow$ {jb:.2f} & \textbf{{{ab:.2f}}} & -- \\" in latex


def test_scores_on_other_lines_never_share_a_row_and_other_data_never_a_column(report, results, tmp_path):
    report(*results("aa"), *results("aa", data_key="more"), *results("aa", data_key="other", set="elsewhere"))
    heading, *lines = exported(tmp_path, "test")
    assert heading[1:] == ["best, study 1", "best, study 2", "best, study 3"]
    assert [[line[0], *map(bool, line[1:])] for line in lines] == [
        ["es-aa, set aatest", False, True, True],
        ["es-aa, set elsewher", True, False, False],
    ]


def test_an_outside_system_is_scored_and_tested_on_the_runs_own_lines(report, results, output, corpus, tmp_path):
    rows = results("aa", 0.4, 0.4)
    references, theirs = ["", *corpus(40)[1:]], corpus(40, 0.33, seed=5)
    (tmp_path / rows[0]["references"]).write_text("".join(f"{line}\n" for line in references), encoding="utf-8")
    report(*rows)
    add_system("=theirs", {"es-aa": output(corpus(40, 0.9))}, tmp_path, "dev")
    with pytest.raises(SystemExit, match="0"):
        main(["add", "=theirs", f"es-aa={output(theirs)}", "--split", "dev", "--out", str(tmp_path)])
    (added,) = read_results(tmp_path, OUTSIDE)
    assert added["chrf"] == score(theirs[1:], references[1:], lang="aa")["chrf"]
    assert len(read_results(tmp_path)) == 2
    assert exported(tmp_path, "dev")[0] == ["chrF on dev", "best", "'=theirs"]
    p_value = compare([theirs[1:], corpus(40, 0.4)[1:]], references[1:], lang="aa")[1]["chrf_p"]
    _, ours, best = shown(tmp_path, "dev")[1]
    assert ours.text_content().endswith(f"p = {p_value:.3f}")
    assert "strong" in best.get("class")
    (tmp_path / OUTSIDE).unlink()
    report()
    assert not list((tmp_path / "report-tables").iterdir())


def test_an_outside_file_that_fits_no_single_set_adds_nothing(report, results, output, corpus, tmp_path):
    with pytest.raises(HfmtError, match="has no results"):
        add_system("theirs", {"es-aa": output(corpus(40))}, tmp_path)
    report(*results("aa"))
    for name, direction, lines, split, message in [
        ("theirs", "es-aa", 40, None, "fits more than one set.*--split"),
        ("theirs", "es-aa", 39, "dev", "39 lines, and fits no dev set.*dev aadev has 40"),
        ("theirs", "aa-es", 40, "dev", "no results for 'aa-es'. It has es-aa"),
        ("two\nlines", "es-aa", 40, "dev", "cannot be a system's name"),
    ]:
        with pytest.raises(HfmtError, match=message):
            add_system(name, {direction: output(corpus(lines))}, tmp_path, split)
    assert not (tmp_path / OUTSIDE).exists()
    assert add_system("../theirs", {"es-aa": output(corpus(40))}, tmp_path, "aatest")[0]["split"] == "test"
    assert len(list((tmp_path / "translations").iterdir())) == 1


@given(st.text("=+-@\t\r\n;,\"' ab&%$#_{}\\~^<>|", min_size=1))
def test_a_label_is_never_a_formula_or_a_command(label):
    table = Table("chrF", ["Direction", label], [[label, Text("1", number=1)]])
    (_, heading), (first, number) = csv.reader(exports.as_csv(table).splitlines(keepends=True))
    assert heading == first
    assert first[0] not in "=+-@\t\r"
    assert number == "1.00"
    line = exports.as_latex(table).splitlines()[4].removesuffix(r" & 1.00 \\")
    assert set(re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]", "", line)).isdisjoint("&%$#_{}\\~^<>|")
