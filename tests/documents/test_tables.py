import csv
import io
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from hfmt import HfmtError

TEXT = st.text('ab ,;"\n', max_size=8).map("word{}".format)
ROWS = st.lists(st.tuples(TEXT, TEXT, st.just("") | TEXT), max_size=5)


def separated(rows, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows([("note", "en", "az"), *rows])
    return output.getvalue()


def workbook(build):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        build(book, book.add_worksheet("Words"))
    return output.getvalue()


def of_rows(rows):
    return workbook(
        lambda _, sheet: [sheet.write_row(at, 0, row) for at, row in enumerate([("note", "en", "az"), *rows])]
    )


@given(
    ROWS,
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_the_same_text_fills_the_gaps_of_a_csv_file(through, rows, delimiter, newline, quoting):
    dialect = {"delimiter": delimiter, "lineterminator": newline, "quoting": quoting}
    filled = [[note, source, target or source] for note, source, target in rows]
    assert through("a.csv", separated(filled, **dialect)) == separated(filled, **dialect)
    result = through("a.csv", separated(rows, **dialect)).replace("\r", "")
    assert list(csv.reader(io.StringIO(result), delimiter=delimiter))[1:] == filled


@given(st.lists(st.tuples(*[st.text('ab ,"').map("word{}".format)] * 2, st.sampled_from(["", "done"]))))
def test_the_same_text_fills_the_gaps_of_a_tsv_file(through, rows):
    def tsv(rows):
        return "".join("\t".join(row) + "\n" for row in [("note", "en", "az"), *rows])

    assert through("a.tsv", tsv(rows)) == tsv((note, source, target or source) for note, source, target in rows)


@given(ROWS)
def test_the_same_text_fills_the_gaps_of_a_workbook(through, rows):
    filled = [(note, source, target or source) for note, source, target in rows]
    whole = of_rows(filled)
    assert through("a.xlsx", whole) == whole
    assert list(openpyxl.load_workbook(io.BytesIO(through("a.xlsx", of_rows(rows)))).active.values)[1:] == filled


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "a.csv",
            "\ufeffTitle;;\r\n\r\nAZ;id;English\r\n;007;go\r\n",
            "\ufeffTitle;;\r\n\r\nAZ;id;English\r\nGO;007;go\r\n",
        ),
        ("a.csv", "en,note,az\ngo\n#N/A,,\nx,y,,z\nstay", "en,note,az\ngo,,GO\n#N/A,,\nx,y,,z\nstay,,STAY"),
        ("a.tsv", 'en\taz\n"say ""hi""\nnow"\t\ngo\t\n', 'en\taz\n"say ""hi""\nnow"\t"SAY ""HI""\nNOW"\ngo\tGO\n'),
        ("a.tsv", 'en\taz\n"come in\t\nsit"\t\n', 'en\taz\n"come in\t"COME IN\nsit"\tSIT"\n'),
        (
            "a.csv",
            "source,target,source_lang,target_lang\ngo,,en,az\ngo,,en,de\n,go,az,en\n",
            "source,target,source_lang,target_lang\ngo,GO,en,az\ngo,,en,de\nGO,go,az,en\n",
        ),
    ],
)
def test_tables_as_they_are_saved(through, shout, name, before, after):
    assert through(name, before, shout) == after


@pytest.mark.parametrize(
    ("written", "cell"), [("=1+1", "'=1+1"), ("@a", "'@a"), ("-a", "'-a"), ("-5", "-5"), ("a;=b", '"a;=b"')]
)
def test_a_translation_is_never_a_formula(through, written, cell):
    assert through("a.csv", "en,az\ngo,\n", lambda _: written) == f"en,az\ngo,{cell}\n"
    filled = openpyxl.load_workbook(io.BytesIO(through("a.xlsx", of_rows([("", "go")]), lambda _: written))).active[
        "C2"
    ]
    assert (filled.value, filled.data_type) == (written, "s")


def test_columns_can_be_named(through, shout):
    with pytest.raises(HfmtError, match=r"1 'Text', 2 'Mətn'.*--columns"):
        through("a.csv", "Text,Mətn\ngo,\n")
    assert through("a.csv", "Text,Mətn\ngo,\n", shout, columns=["Text", "Mətn"]) == "Text,Mətn\ngo,GO\n"
    assert through("a.tsv", "go\nstay\n", shout, columns=[1, 2]) == "go\tGO\nstay\tSTAY\n"


def test_a_workbook_keeps_all_else(through, shout):
    def build(book, sheet):
        sheet.set_column("B:B", 30, book.add_format({"italic": True}))
        sheet.write_row(0, 0, ["en", "az", "length"])
        sheet.write_column(1, 0, ["new", "styled", "formula", "number", 7])
        sheet.write_blank("B3", None, book.add_format({"bold": True}))
        sheet.write_formula("B4", '=""', value="")
        sheet.write("B5", 0)
        sheet.write_formula("C2", "=LEN(B2)")
        sheet.merge_range("A7:B7", "merged")
        sheet.write_comment("A1", "Mine")
        sheet.write("A8", "lost")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Words!$C$2:$C$3"})
        sheet.insert_chart("E1", chart)
        book.add_worksheet("Other").write("A1", "Left alone")

    before = workbook(build)
    after = through("a.xlsx", before, lambda text: "" if text == "lost" else shout(text))
    sheet = openpyxl.load_workbook(io.BytesIO(after))["Words"]
    assert [cell.value for cell in sheet["B"]] == ["az", "NEW", "STYLED", '=""', 0, None, None, "lost"]
    assert sheet["B2"].font.italic and sheet["B3"].font.bold and sheet["C2"].value == "=LEN(B2)"
    assert (sheet["A1"].comment.text, sheet["B8"].comment.text) == ("Mine", "hfmt: copied")
    old, new = (zipfile.ZipFile(io.BytesIO(raw)) for raw in (before, after))
    changed = {name.rpartition("/")[2] for name in new.namelist() if old.read(name) != new.read(name)}
    assert changed <= {"sheet1.xml", "workbook.xml", "comments1.xml", "vmlDrawing1.vml"}


def test_a_workbook_with_no_notes_gets_them(through):
    sheet = openpyxl.load_workbook(io.BytesIO(through("a.xlsx", of_rows([("", "go")]), lambda _: ""))).active
    assert sheet["C2"].comment.text == "hfmt: copied"
