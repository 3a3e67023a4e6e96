import datetime
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hfmt.data.readers import grids
from hfmt.errors import HfmtError

PAIRS = [("Bəli, olar", "Yes, fine"), ("007", "007")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.CSV", "\ufeffEN;AZ\r\nYes, fine;Bəli, olar\r\n;\r\n007;007\r\n;\r\n"),
        ("a.csv", 'My glossary\n\nid,English,note,Azerbaijani\n1,"Yes, fine",,"Bəli,\nolar"\n2,007,x,007\n'),
        ("a.csv", 'sep=,\naz-Latn-AZ, en-US\n"Bəli, olar", "Yes, fine"\n007, 007\n'),
        ("a.csv", "Azərbaycan\tSource (EN)\nBəli, olar\tYes, fine\n007\t007\n"),
        ("a.csv", "text_en;en_notes;eng;azj_Latn\nx;y;Yes, fine;Bəli, olar\nx;y;007;007\n"),
        ("a.en-az.csv", "Yes, fine;Bəli, olar\n007;007\n"),
        ("a.tsv", "Bəli, olar\tYes, fine\t\n007\t007\t\n"),
        ("a.tsv", '"az"\t"en"\n"Bəli, olar"\t"Yes, fine"\n"007"\t"007"\n'),
        ("a.tsv", "src\ttgt\nBəli, olar\tYes, fine\n007\t007\n"),
        ("a.eng-aze", "Yes, fine ||| Bəli, olar\n007|||007\n"),
        ("a.jsonl", '{"EN": "Yes, fine", "az": "Bəli, olar", "id": [1]}\n\n{"az": "007", "EN": "007"}\n'),
    ],
    ids=range(11),
)
def test_tables_as_people_save_them(write, read, name, content):
    assert read(write(name, content))[0] == PAIRS


def test_a_quote_in_tsv_is_text(write, read):
    path = write("a.tsv", '"Come in\tGir\nSit down"\tOtur\nGo\tGit\n')
    assert read(path, ("en", "tr")) == ([('"Come in', "Gir"), ('Sit down"', "Otur"), ("Go", "Git")], {})


def test_ids_and_credits_are_not_taken_for_text(write, read):
    path = write("a.en-az.tsv", "1\tGo.\tGet.\tCC-BY 2.0 (France) #1\n2\tRun.\tQaç.\tCC-BY 2.0 (France) #2\n")
    assert read(path)[0] == [("Get.", "Go."), ("Qaç.", "Run.")]


def test_words_that_are_also_codes_make_no_header(write, read):
    path = write("a.tsv", "Já\tYes\nEn það\tBut it is\n")
    assert read(path, ("is", "en"))[0] == [("Já", "Yes"), ("En það", "But it is")]


def test_regional_variants_and_private_labels_are_told_apart(write, read):
    path = write("a.csv", "pt_PT,pt_BR,qaa-x-foo\ncomboio,trem,tu\n")
    assert read(path, ("pt-BR", "pt-PT"))[0] == [("trem", "comboio")]
    assert read(path, ("qaa-x-foo", "pt-BR"))[0] == [("tu", "trem")]


def test_shifted_and_short_rows_are_counted(write, read):
    path = write("a.csv", "Title\naz,en\nBəli, olar,Yes\nyarım\nbir,one\n")
    assert read(path) == ([("bir", "one")], {"above the header": 1, "with too many cells": 1, "blank": 1})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Mətn,Tərcümə\nbir,one\n"),
        ("a.csv", "Mətn,en-US,en-GB,az\nbir,one,one,bir\n"),
        ("a.tsv", "Mətn\ten\nbir\tone\n"),
        ("a.tsv", "Mətn\tTərcümə\tQeyd\nbir\tone\tnote\n"),
        ("a.jsonl", '{"Mətn": "bir", "Tərcümə": "one"}\n'),
    ],
)
def test_unclear_columns_are_listed_with_the_way_to_name_them(write, read, name, content):
    path = write(name, content)
    with pytest.raises(HfmtError, match=r"columns are: 1 'Mətn', 2 .*columns = \[1, 2\]"):
        read(path)
    assert read(path, columns=[1, 2])[0][-1] == ("bir", "one")


def test_named_columns(write, read):
    path = write("a.csv", "Tərcümə;Mətn\none;bir\n")
    assert read(path, columns=["mətn", "Tərcümə"]) == ([("bir", "one")], {})
    for columns in (["Mətn", "Text"], [1, 3]):
        with pytest.raises(HfmtError, match="has no columns"):
            read(path, columns=columns)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'az,en\nbir,one\n"iki,two\nüç,three\n', "line 3 is not valid CSV"),
        ("a.csv", "az,en\nçox,very\n".encode("cp1254"), "Save the file as UTF-8"),
        ("a.jsonl", '{"az": "a", "en": "b"}\n{"az": \n', "line 2 is not valid JSON"),
        ("a.jsonl", '{"az": "a", "en": ["b"]}\n', "line 1: 'en' must be text"),
        ("a.jsonl", '{"az": "a", "en": "b"}\n"text"\n', "line 2 is not a JSON object"),
        ("a.jsonl", '{"az": "a", "en": "\\ud83d"}\n', "half of an escaped character"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.xlsx", "az,en\n", "cannot be read as a workbook"),
        ("a.parquet", "az,en\n", "not a Parquet file"),
    ],
    ids=range(9),
)
def test_broken_tables_name_the_place(write, read, name, content, message):
    with pytest.raises(HfmtError, match=message):
        read(write(name, content))


def test_json_numbers_stay_as_typed(write, read):
    assert read(write("a.jsonl", '{"az": 1.50, "en": 1e3}\n'))[0] == [("1.50", "1e3")]


def test_large_tables_keep_their_order_across_batches(write, read):
    rows = [(f"a{number}", f"e{number}") for number in range(40_000)]
    assert read(write("a.csv", "az,en\n" + "".join(f"{az},{en}\n" for az, en in rows)))[0] == rows
    assert read(write("a.jsonl", "".join(json.dumps({"az": az, "en": en}) + "\n" for az, en in rows)))[0] == rows


def test_parquet_column_types(tmp_path, read):
    columns = {"az": pa.array(["bir", None]).dictionary_encode(), "en": [1, 2], "tr": [["x"], []]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == ([("bir", "1")], {"blank": 1})
    with pytest.raises(HfmtError, match=r"'tr' .* not UTF-8 text"):
        read(tmp_path / "a.parquet", ("tr", "en"))


def test_workbook_sheets_and_typed_cells(tmp_path, read, monkeypatch):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Read me first"])
    day = datetime.date(2024, 1, 2)
    for title, rows in {
        "words": [["Glossary"], [], [None, "English", "AZ"], [None, "007", 7], [None, True, day]],
        "more": [["az", "en"], [0.1 + 0.2, 1234567890123]],
        "hidden": [["az", "en"], ["köhnə", "old"]],
    }.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book["hidden"].sheet_state = "hidden"
    book.save(path)
    assert read(path) == (
        [("7", "007"), ("2024-01-02", "TRUE"), ("0.3", "1234567890123")],
        {"on a sheet without the columns": 1, "above the header": 1},
    )
    assert read(path, config="hidden")[0] == [("köhnə", "old")]
    with pytest.raises(HfmtError, match="Its sheets are: Sheet, words"):
        read(path, config="absent")
    monkeypatch.setattr(grids, "MAX_WORKBOOK_BYTES", 100)
    with pytest.raises(HfmtError, match="unpacks to over"):
        read(path)
