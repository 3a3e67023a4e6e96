"""Nothing is lost or invented, whatever the model does."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
import regex
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import hfmt
from hfmt.data.numbers import NumberStyle
from hfmt.data.schema import pair_dataset
from hfmt.data.spans import find_spans
from hfmt.decoding.chrf import sentence_chrf
from hfmt.decoding.engine import Outputs
from hfmt.decoding.loops import has_loop, without_loops
from hfmt.model import sequences, stock
from hfmt.model.folder import ModelInfo
from hfmt.model.marks import MARKS
from hfmt.model.vocabulary import Vocabulary
from hfmt.settings import Settings

SPANS = [
    *(
        "%s",
        "%d",
        "%1$d",
        "%-5.2f",
        "%(name)s",
        "%@",
        "%1",
        "%%",
        "%NAME",
        "%PRODUCT%",
        "{0}",
        "{}",
        "{count}",
        "{{ x }}",
    ),
    *(
        "{n, plural, one {# file} other {# files}}",
        "$(ARG1)",
        "${HOME}",
        "$name$",
        "&amp;",
        "<br/>",
        "<x1/>",
        "`ls -l`",
    ),
    *("https://example.org/a_(b)?id=42#c", "www.example.az/ə", "maria.o+x@example.org", "@maria", "example.com"),
    *(
        "/usr/local/bin",
        "~/notes.txt",
        r"C:\Users\me\a.txt",
        "docs/report.pdf",
        "*.odt",
        r"\n",
        "😀",
        "👩🏽‍💻",
        "🇦🇿",
        "1️⃣",
    ),
    *(
        "%dx",
        "$1$",
        "#1",
        "#Azərbaycan",
        "@İlham",
        "photo.JPG",
        "şəkil.png",
        "main.c",
        "a.txt",
        "app.config",
        "{ $count }",
    ),
    *("john.o'neil@example.org", "192.168.100.200", "123e4567-e89b-12d3-a456-426614174000", '<img alt="a > b"/>'),
]
WORDS = ["We", "read", "the", "book", "Okafor", "42", "1,250", "SAVE", "(", ")", ".", "!", ",", "\n", "ស្ត្រី", MARKS[0]]
SENTENCE = "We are reading a book."


def spans(text):
    return [span[0] for span in find_spans(text)]


def inside_tags(children):
    tags = st.sampled_from(
        [("<b>", "</b>"), ('<a href="x?y=1">', "</a>"), ("<g1>", "</g1>"), ("[", "](https://x.az/a)")]
    )
    return st.tuples(tags, st.lists(children, min_size=1, max_size=3)).map(lambda one: " ".join(one[1]).join(one[0]))


LINES = st.lists(st.recursive(st.sampled_from(SPANS + 3 * WORDS), inside_tags, max_leaves=5), max_size=9).map(" ".join)


@pytest.fixture(scope="module", params=["marks", "no marks"])
def untrained(request, demo, tmp_path_factory):
    """A random model whose vocabulary can write placeholders of its own."""
    text = {
        lang: [pa.array([*demo.train[:100][side], *SPANS * 5])] for lang, side in (("az", "source"), ("en", "target"))
    }
    vocabulary = Vocabulary.learn(text, 300, joint=True, with_marks=request.param == "marks")
    shape = Settings(width=16, layers=1, heads=2, ffn=32, max_length=32, split_sentences=True, safeguards=True)
    folder = tmp_path_factory.mktemp("untrained")
    torch.manual_seed(0)
    stock.save(
        stock.build(vocabulary, shape), vocabulary, ModelInfo([("en", "az")], shape.model_dump(), 1.5, 32), folder
    )
    return hfmt.Translator(folder)


@pytest.fixture
def scripted(translator):
    """A translator whose model answers as it is told, and keeps what it was asked."""

    def make(answer, **options):
        made, asked = hfmt.Translator(translator.folder, **options), []

        def search_batch(ids, search):
            texts = made.engine.decode(sequences.from_lists([line[1:-1] for line in ids.to_pylist()]))
            asked.extend(texts)
            answers = [answer(text) for text in texts for _ in range(search.n_best)]
            return Outputs(made.engine.vocabulary.encode(pa.array(answers), search.target), np.zeros(len(answers)))

        made.engine.search_batch, made.asked = search_batch, asked
        return made

    return make


@pytest.mark.parametrize("span", SPANS)
def test_each_kind_of_span_is_found_whole(span):
    assert spans(f"See {span}, or ({span}).") == [span, span]


def test_prose_has_no_spans():
    assert spans("It's 50% off, e.g. 5%-dən %20 and/or $5.50 in the U.S. if a < b > c &apos;s.") == []


@settings(max_examples=15)
@given(st.lists(LINES, min_size=6, max_size=6), st.sampled_from([None, 3.0]))
def test_spans_survive_a_random_model_once_unchanged_and_nested(untrained, lines, temperature):
    for line, output in zip(lines, untrained.translate(lines, temperature=temperature), strict=True):
        assert Counter(spans(output)) == Counter(spans(line))
        assert output.count("\n") == (line.count("\n") if line.strip() else 0)
        in_order = [
            [one for one in spans(text) if one[0] == "<" or one in ("%s", "%d", "{}")] for text in (line, output)
        ]
        assert in_order[0] == in_order[1]
        etree.fromstring("<all>" + "".join(one for one in in_order[1] if one[0] == "<") + "</all>")


def test_a_random_model_keeps_numbers_and_never_loops(untrained, demo):
    lines = [f"{line[:-1]} {1000 + 37 * number}." for number, line in enumerate(demo.dev[:12]["target"])]
    assert any(map(has_loop, hfmt.Translator(untrained.folder, safeguards=False).translate(lines)))
    for line, output in zip(lines, untrained.translate(lines), strict=True):
        assert line.split()[-1][:-1] in output
        assert not has_loop(output)


@pytest.mark.parametrize(
    ("text", "cut"),
    [("küncüçüçüçüçü", "küncüç" + "ü"), ("a very very very very big one", "a very big one"), ("Buuuuuur.", "Bur."),
     ("1000000 baa, no no", "1000000 baa, no no")],
)  # fmt: skip
def test_loops_are_cut(text, cut):
    assert without_loops(text) == cut


def test_lines_without_words_are_copied_and_layout_is_kept(translator):
    wordless = ["2024", "----------", "😀", " %s: 1,250 ", "https://example.org/a.b"]
    assert translator.translate([*wordless, "\u200b"], "en") == [*wordless, ""]
    (one,) = translator.translate([SENTENCE], "en")
    assert translator.translate([f"  {SENTENCE}\r\n\n\t{SENTENCE} \n", f"<p>{SENTENCE}</p> 😀"], "en") == [
        f"  {one}\r\n\n\t{one} \n",
        f"<p>{one}</p> 😀",
    ]


def test_capitals_title_case_and_a_missing_stop_change_only_the_manner(translator):
    sentence = "The teacher is reading a new book."
    (usual,) = translator.translate([sentence], "en")
    variants = [sentence.upper(), "The Teacher Is Reading a New Book.", sentence[:-1], sentence.lower()]
    small = {"İ": "i"}.get(usual[0], usual[0].lower()) + usual[1:]
    assert translator.translate(variants, "en") == [usual.replace("i", "İ").upper(), usual, usual[:-1], small]


def test_the_model_reads_marks_and_the_user_gets_names_numbers_and_tags_back(scripted):
    echo = scripted(lambda text: text)
    line = "We sent <b>42 books</b> to Maria Okafor in maria@example.org."
    assert echo.translate([line], "en") == [line]
    assert regex.sub(f"[{MARKS}]", "_", echo.asked[0]) == "We sent _ _ books _ to _ in _."


@pytest.mark.parametrize(
    "item",
    ["$375,000", "80%", "5 €", ".5 mg", "-$5", "<18", "1½", "½", "10³", "1.5e-3", "30°C", "2.5ml", "1920x1080",
     "0x80070005", "3fa9c2e", "COVID-19", "U.S.", "iPhone", "AT&T", "C++", "你好", "да", "%dx%d", "%dh%dm"],
)  # fmt: skip
def test_a_quantity_a_code_or_a_foreign_word_is_carried_whole(scripted, item):
    only_marks = scripted(lambda text: " və ".join(filter(MARKS.__contains__, text)))
    assert only_marks.translate([f"We sold {item} in the garden."], "en") == [item]


def test_what_a_model_drops_doubles_or_invents_is_repaired_and_flagged(scripted):
    careless = scripted(lambda text: f"Biz {MARKS[0]}dan {MARKS[0]} $(ARG1) oxuduq.")
    (line,) = careless.assess(["We read https://example.org/a in 1999."], "en")
    assert (line.text, line.flags) == ("Biz https://example.org/a dan 1999 oxuduq.", ["repaired"])


def test_a_model_without_marks_has_its_numbers_and_names_checked(scripted):
    answers = {"We read 42 books.": "Biz 52 kitab oxuduq.", "We read 2 books in Baku.": "Biz kitab oxuduq."}
    old = scripted(lambda text: answers.get(text, "Ev."))
    old.engine.has_marks = False
    assert [(line.text, line.flags) for line in old.assess(answers, "en")] == [
        ("Biz 42 kitab oxuduq.", ["repaired"]),
        ("Biz kitab oxuduq.", ["number missing", "name missing"]),
    ]


def test_flags_for_length_copies_and_unknown_words(scripted):
    long = "The teacher is reading a new book in our big garden."
    answers = scripted(lambda text: "Ev." if text == long else text)
    flags = [line.flags for line in answers.assess([long, SENTENCE, "We are reading a xylophone.", "", "42"], "en")]
    assert flags == [["odd length"], ["copied"], ["copied", "unknown words"], [], []]


@pytest.mark.parametrize(
    ("number", "expected"),
    [("1,250", "1.250"), ("1,250,000.75", "1.250.000,75"), ("-3.5", "-3,5"), ("2024", "2024"), ("1.2.3", "1.2.3"),
     ("2024-03-17", "2024-03-17"), ("1,25", "1,25")],
)  # fmt: skip
def test_a_number_is_written_as_the_language_was_seen_to_write_it(number, expected):
    english, german = NumberStyle.learn(["1,000", "2.5"] * 4), NumberStyle.learn(["1.000", "2,5"] * 4)
    assert german.rewritten(number, english) == expected
    assert NumberStyle.learn(["1.000"]).rewritten(number, english) == number


def test_digits_follow_the_script_and_no_mark_changes_a_value():
    english = NumberStyle(",", ".", "0")
    assert NumberStyle.learn(["១២"] * 4).rewritten("42", english) == "៤២"
    assert NumberStyle(decimal=",").rewritten("1,250", english) == "1250"


def test_a_memory_wins_for_a_line_or_a_sentence_and_its_later_entry_counts(translator, tmp_path):
    (tmp_path / "approved.tsv").write_text(f"Köhnə.\t{SENTENCE}\nOxuyuruq!\t{SENTENCE}\n", encoding="utf-8")
    guided, other = hfmt.Translator(translator.folder, memory=tmp_path / "approved.tsv"), "He is sending a letter."
    whole, part = guided.assess([f" {SENTENCE}", f"{SENTENCE} {other}"], "en")
    assert whole[1:] == (" Oxuyuruq!", 100, ["from memory"])
    assert part.text == f"Oxuyuruq! {translator.translate([other], 'en')[0]}"
    assert guided.translate(["Köhnə."], "az") == [SENTENCE]


def test_a_memory_wins_for_a_sentence_with_spans_or_between_tags(translator):
    approved = pair_dataset(["%s açılmır, bax x.az/a.", "Saxla"], ["Cannot open %s.", "Save"], "az", "en", "memory")
    guided, (first,) = hfmt.Translator(translator.folder, memory=approved), translator.translate([SENTENCE], "en")
    lines = guided.assess([f"{SENTENCE} Cannot open %s.", "<b>Save</b> 😀"], "en")
    assert [line.text for line in lines] == [f"{first} %s açılmır, bax x.az/a.", "<b>Saxla</b> 😀"]
    assert lines[1].confidence == 100


def test_a_term_may_hold_a_span_and_an_acronym_needs_its_capitals(scripted):
    terms = pair_dataset(["Node.js mühiti", "ABŞ"], ["garden", "WE"], "az", "en", "terms")
    (line,) = scripted(lambda text: text, glossary=terms).translate(["We see 50% of %s in a garden."], "en")
    assert line == "We see 50% of %s in a Node.js mühiti."


def test_a_numeral_that_stands_in_never_joins_a_number_and_a_minus_stays(scripted):
    old = scripted(lambda text: text.replace("-", ""))
    old.engine.has_marks = False
    lines = ["We read %s 100 books.", "We read -5 books."]
    assert old.translate(lines, "en") == lines


def test_a_term_is_used_or_the_line_is_flagged(translator):
    terms = pair_dataset(["cüzvə", "namə", "kitabxana"], ["book", "letter", "library"], "az", "en", "terms")
    guided = hfmt.Translator(translator.folder, glossary=terms)
    used, inflected, untouched = guided.assess(["We read a Book.", "We read letters.", "We see a garden."], "en")
    assert "cüzvə" in used.text
    assert ("term missing" in used.flags, "term missing" in inflected.flags) == (False, True)
    assert [untouched.text] == translator.translate([untouched.source], "en")


def test_sentence_chrf_is_sacrebleus(corpus):
    from sacrebleu import sentence_chrf as theirs

    hypotheses, references = [*corpus(20, 0.5), "", "ab"], [*corpus(20), "a", "abc d"]
    expected = [theirs(one, [other]).score for one, other in zip(hypotheses, references, strict=True)]
    assert sentence_chrf(hypotheses, [references])[0] == pytest.approx(expected)


def test_confidence_foretells_chrf_and_ignores_the_batch(trained, translator, demo):
    for row in (row for row in trained if row["split"] == "test"):
        check = row["confidence"]
        assert check["spearman"] > 0.3
        assert abs(check["mean_confidence"] - check["mean_chrf"]) < 6
    lines = demo.test[:10]["source"]
    together = translator.assess(lines)
    assert [line.text for line in together] == translator.translate(lines)
    assert translator.assess(lines[3:4])[0].confidence == pytest.approx(together[3].confidence, abs=0.11)
    assert hfmt.Translator(translator.folder, safeguards=False).assess(lines)[0].confidence is None


def test_the_command_prints_json_and_a_sheet_whose_corrections_serve_as_a_memory(command, translator, tmp_path):
    from openpyxl import load_workbook

    text, sheet = tmp_path / "in.en", tmp_path / "review.xlsx"
    text.write_text(f"{SENTENCE}\n\n=SUM(A1)\n", encoding="utf-8")
    translate = ("translate", translator.folder, text, "--from", "en")
    printed = [json.loads(line) for line in command(*translate, "--json", "--review", sheet)]
    assert [list(line) for line in printed] == [["source", "text", "confidence", "flags"]] * 3
    assert 0 < printed[0]["confidence"] <= 100
    book = load_workbook(sheet)
    assert [row[:2] for row in book.active.values][1:] == [(1, SENTENCE), (3, "=SUM(A1)")]
    book.active.cell(2, book.active.max_column, "Düzəliş.")
    book.save(sheet)
    assert command(*translate, "--memory", sheet) == ["Düzəliş.", "", printed[2]["text"]]
    for memory in (sheet, tmp_path, tmp_path / "*.xlsx", tmp_path / "review"):
        with pytest.raises(SystemExit, match="would be overwritten"):
            command(*translate, "--memory", memory, "-o", sheet)
