import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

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
        ("a.tsv", "Mətn\tTərcümə\tQeyd\nbir\tone\tnote\n"),
        ("a.jsonl", '{"Mətn": "bir", "Tərcümə": "one"}\n'),
    ],
)
def test_unclear_columns_are_listed_with_the_way_to_name_them(write, read, name, content):
    path = write(name, content)
    with pytest.raises(HfmtError, match=r"columns are: 1 'Mətn', 2 .*--columns AZ_COLUMN EN_COLUMN"):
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


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "n,srcLang,tgtLang,pos,srcText,tgtText\n1,en,az_AZ,n,salt,duz\n2,az,en,n,bal,honey\n3,en,tr,n,a,b\n"),
        ("a.csv", "Dil,Mətn,Dil 2,Tərcümə\nen,salt,az,duz\naz,bal,en,honey\nen,milk,tr,süt\n"),
        ("a.tsv", "eng\taze\tsalt\tduz\naze\teng\tbal\thoney\neng\ttur\tmilk\tsüt\n"),
        ("a.tsv", "lang1\tlang2\ttext1\ttext2\nEnglish\taz\tsalt\tduz\naz\ten\tbal\thoney\nen\ttr\tmilk\tsüt\n"),
        ("a.csv", "source,target,target_language\nsalt,duz,az\nbal,honey,en\nmilk,süt,tr\n"),
        ("a.csv", "English,translation,locale\nsalt,duz,az\nhoney,bal,az\nmilk,süt,tr\n"),
    ],
    ids=range(6),
)
def test_columns_of_language_codes_turn_rows_and_leave_out_others(write, read, name, content):
    assert read(write(name, content)) == ([("duz", "salt"), ("bal", "honey")], {"in other languages": 1})


def test_a_language_column_of_no_clear_side_is_pointed_out(write, read, caplog):
    assert read(write("a.csv", "source,target,lang\nduz,salt,az\n"))[0] == [("duz", "salt")]
    assert "source_lang or target_lang" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Inglés,Mətn\nsalt,duz\n"),
        ("a.csv", "Lüğət\nNo.;Mətn;English\n1;duz;salt\n"),
        ("a.tsv", "en\tMətn\nsalt\tduz\n"),
        ("a.jsonl", '{"id": 4, "en": "salt", "Mətn": "duz"}\n'),
    ],
    ids=range(4),
)
def test_with_one_column_known_the_other_follows_and_is_named(write, read, caplog, name, content):
    assert read(write(name, content))[0] == [("duz", "salt")]
    assert "'Mətn' was read as az" in caplog.text


@pytest.mark.parametrize("heading", ["tr", "Turkish", "Türkçe", "text_tur"])
def test_a_column_of_a_third_language_does_not_follow(write, read, heading):
    with pytest.raises(HfmtError, match="no clear az and en column"):
        read(write("a.tsv", f"en\t{heading}\nsalt\ttuz\n"))


@pytest.mark.parametrize("header", ["English,Turkish", "source,target", "Mətn,az"])
def test_a_known_header_is_no_pair_under_numbered_columns(write, read, header):
    assert read(write("a.csv", f"{header}\nsalt,duz\n"), columns=[2, 1]) == ([("duz", "salt")], {})


def test_a_first_row_that_may_be_a_header_is_pointed_out(write, read, caplog):
    rows = "Bu gün evə çox gec qayıtdım.\tI came home very late today.\n" * 3
    read(write("a.tsv", rows))
    assert not caplog.text
    assert len(read(write("a.tsv", f"Mətn\tTərcümə\n{rows}"))[0]) == 4
    assert "starts with 'Mətn' and 'Tərcümə'" in caplog.text


def test_a_folder_name_against_the_order_read_is_pointed_out(write, read, caplog):
    assert read(write("en-az/train.tsv", "Duz.\tSalt.\n"))[0] == [("Duz.", "Salt.")]
    assert "though it lies in en-az" in caplog.text


def test_nested_keys_of_text_win_over_other_keys_of_the_language(write, read):
    record = {"clip": {"aze": "1.wav", "eng": "2.wav"}, "data": {"sentence": {"eng": "salt", "aze": "duz"}}}
    assert read(write("a.jsonl", json.dumps(record)))[0] == [("duz", "salt")]
    with pytest.raises(HfmtError, match="no clear"):
        read(write("a.jsonl", json.dumps({"old": record["clip"], "new": record["clip"]})))


@pytest.mark.parametrize("wrap", [lambda items: items, lambda items: {"version": 2, "data": items}])
def test_a_json_array_on_one_line_may_pass_the_limit_of_a_line(write, read, wrap):
    rows = [(f"{number}{'a' * 2000}", f"e{number}") for number in range(2200)]
    assert read(write("a.json", "\ufeff" + json.dumps(wrap([{"az": az, "en": en} for az, en in rows]))))[0] == rows


def test_json_lines_may_be_named_json(write, read):
    assert len(read(write("a.json", '{"az": "a", "en": "b"}\n{"az": "c", "en": "d"}\n'))[0]) == 2


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.tsv", "\t")])
def test_spreadsheet_errors_in_any_language_are_counted(write, read, name, separator):
    errors = ["#N/A", "#DIV/0!", "#REF!", "#NAME?", "#ЗНАЧ!", "#Н/Д", "#¿NOMBRE?", "Err:502"]
    texts = ["#1", "#Bakı!", "#TBT", "nan", "N/A"]
    rows = [("az", "en", "note"), *((cell, "x", "#N/A") for cell in errors + texts)]
    path = write(name, "".join(separator.join(row) + "\n" for row in rows))
    assert read(path) == ([(text, "x") for text in texts], {"with a spreadsheet error": len(errors)})


def test_a_row_shifted_into_a_column_of_notes_is_counted(write, read):
    path = write("a.csv", 'en,az,note\nNo, thanks,Yox\nSalt,Duz,\n"Well, go",Get,rude\nMilk, Süd,\nTea,Çay\nI,Mən,\n')
    pairs = [("Duz", "Salt"), ("Get", "Well, go"), ("Süd", "Milk"), ("Çay", "Tea"), ("Mən", "I")]
    assert read(path) == (pairs, {"with shifted cells": 1})
    assert read(write("a.csv", "en, az, note\nSalt, Duz, noun\nTea, Çay,\n")) == ([("Duz", "Salt"), ("Çay", "Tea")], {})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "n,from,to,text\n1,en,az,duz\n2,en,az,çay\n"),
        ("a.csv", "Sıra,English\n1,salt\n2,tea\n"),
        ("a.jsonl", '{"text": {"az": "duz"}, "clip": {"az": "1.wav", "en": "2.wav"}}'),
    ],
    ids=range(3),
)
def test_another_column_does_not_stand_in_for_a_missing_side(write, read, name, content):
    with pytest.raises(HfmtError, match="no clear"):
        read(write(name, content))


@pytest.mark.parametrize("name", ["a.tsv", "a.txt"])
@pytest.mark.parametrize("rows", ["az,en\nduz,salt\nçay,hot\ttea\n", 'duz;salt\n"isti\tçay";tea\n'])
def test_csv_with_a_stray_tab_is_not_taken_for_tsv(write, read, name, rows):
    with pytest.raises(HfmtError, match=r"end its name in \.csv"):
        read(write(name, rows))


def test_a_tsv_file_may_be_mostly_untranslated(write, read):
    path = write("a.tsv", "Hə, olar.\tYes, fine.\nYox, olmaz.\nGəl, otur.\nGet.\n")
    assert read(path) == ([("Hə, olar.", "Yes, fine.")], {"blank": 3})


@pytest.mark.parametrize(
    ("name", "content", "lang"),
    [
        ("a.csv", "id,English,Indonesian\n1,salt,word\n", "id"),
        ("a.csv", "No,en,Norsk\n1,salt,word\n", "no"),
        ("a.csv", "en,id\nsalt,word\n", "id"),
        ("a.jsonl", '{"id": "1", "translation": {"en": "salt", "id": "word"}}\n', "id"),
    ],
    ids=range(4),
)
def test_row_numbers_are_not_taken_for_a_language(write, read, name, content, lang):
    assert read(write(name, content), (lang, "en"))[0] == [("word", "salt")]


def test_files_joined_end_to_end_give_no_pair_of_headings(write, read):
    path = write("a.csv", "az,en\nduz,salt\n\ufeffaz,en\naz,little\n")
    assert read(path) == ([("duz", "salt"), ("az", "little")], {"repeating the header": 1})
