import datetime
import sys

import openpyxl
import pytest

from hfmt.data.readers import sheet_export, workbooks
from hfmt.errors import HfmtError


@pytest.fixture
def workbook(tmp_path):
    def save(cells):
        book = openpyxl.Workbook()
        for place, value in cells.items():
            book.active[place] = value
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


TABLE = {"A1": "az", "B1": "en", "A2": "duz", "B2": "salt"}


def test_workbook_sheets_and_typed_cells(tmp_path, read, monkeypatch):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Read me first"])
    day = datetime.date(2024, 1, 2)
    for title, rows in {
        "words": [["Glossary"], [], [None, "English", "AZ"], [None, "007", 7], [None, True, day]],
        "more": [["az", "en"], [0.1 + 0.2, 1234567890123]],
        "empty": [],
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
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_BYTES", 100)
    with pytest.raises(HfmtError, match="unpacks to over"):
        read(path)


def test_errors_are_counted_and_a_note_beside_a_row_keeps_the_row(workbook, read):
    path = workbook({**TABLE, "Z2": "check this", "A3": "#N/A", "B3": "tea"})
    assert read(path) == ([("duz", "salt")], {"with a spreadsheet error": 1})


def test_columns_are_numbered_from_a_wherever_the_table_starts(workbook, read):
    assert read(workbook({"C4": "Salt.", "D4": "Duz."}), columns=[4, 3])[0] == [("Duz.", "Salt.")]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
@pytest.mark.parametrize(
    ("stray", "named"), [({"XFC3000": "x"}, "XFC3000"), ({"WWW2": 1, "C800000": "x"}, "WWW2 and C800000")]
)
def test_a_far_stray_cell_is_named(workbook, read, stray, named):
    with pytest.raises(HfmtError, match=f"reach as far as {named}\\."):
        read(workbook({**TABLE, **stray}))


@pytest.mark.parametrize("limit", ["MAX_TEXT_BYTES", "MAX_ROWS", "MAX_ROW_CHARACTERS"])
def test_a_workbook_with_too_much_text_is_refused(workbook, tmp_path, monkeypatch, limit):
    workbook(TABLE).rename(tmp_path / sheet_export.BOOK_FILE)
    monkeypatch.setattr(sheet_export, limit, 1)
    assert "over" in sheet_export._export(tmp_path, None)["refusal"]
