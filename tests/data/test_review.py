"""Writing a review sheet, and reading it as it comes back."""

import csv
import random
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import pytest

from hfmt.data import review
from hfmt.data.direction import Direction
from hfmt.data.loading import load_monolingual, load_parallel, make_request
from hfmt.data.readers.formats import reader_of
from hfmt.data.readers.review_cells import CUT, MAX_CELL_UNITS
from hfmt.data.readers.reviews import CUT_SHORT, NO_CORRECTION, REMARK
from hfmt.data.review import review_sheet
from hfmt.errors import HfmtError

HEADER = ["line", "source (az)", "machine translation (en)", "confidence", "flags", "correction (en)"]
FILLED = [
    [1, "Sabah gəlirəm, gözlə.", "I come morning.", 31, "", "I am coming tomorrow; wait."],
    [2, "Çox sağ olun.", "Thank you very much.", 88, "", " * "],
    [3, "Qapı açıqdır.", "The door is a fish.", 12, "copied", ""],
]
APPROVED_PAIRS = [("Sabah gəlirəm, gözlə.", "I am coming tomorrow; wait."), ("Çox sağ olun.", "Thank you very much.")]
both_formats = pytest.mark.parametrize("suffix", [".xlsx", ".csv"])


def written(path, pairs):
    with review_sheet(path, Direction("az", "en"), path.with_name("input.txt")) as add:
        for line, pair in enumerate(pairs, start=1):
            add(line, *pair, 41.5 if line == 1 else None, ["copied", "odd length"] if line == 1 else [])
    return path


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def cells_of(path):
    if path.suffix == ".csv":
        return csv_rows(path)
    return [["" if cell is None else cell for cell in row] for row in openpyxl.load_workbook(path).active.values]


def saved(path, rows):
    """As a spreadsheet saves these cells."""
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=";", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    elif path.suffix == ".ods":
        save_ods(path, rows)
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell in (cell for row in book.active for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
        book.save(path)
    return path


def save_ods(path, rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    cells = ("".join(cell.format(escape(str(text))) for text in row) for row in rows)
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="one">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def all_approved(path, name):
    header, *rows = cells_of(path)
    return saved(path.with_name(name), [header, *([*row[:-1], "*"] for row in rows)])


def test_a_workbook_is_ready_to_sort_and_fill(tmp_path):
    texts = [("=SUM(A1)", "007"), ("https://example.org/a", "{=A1}")]
    sheet = openpyxl.load_workbook(written(tmp_path / "review.XLSX", texts)).active
    assert list(sheet.values) == [
        tuple(HEADER),
        (1, "=SUM(A1)", "007", 41.5, "copied, odd length", None),
        (2, "https://example.org/a", "{=A1}", None, None, None),
    ]
    assert {(cell.data_type, cell.hyperlink, cell.alignment.wrap_text) for row in sheet["B2:C3"] for cell in row} == {
        ("s", None, True)
    }
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:F3")
    assert sheet.column_dimensions["F"].number_format == "@"


def test_no_cell_of_a_csv_is_retyped(tmp_path):
    texts = [("=SUM(A1)", "007"), ("-Bəli", "5 May 9:30 PM"), ("@ad", "TRUE"), ("'Tis 5 past 3", "a;=A1")]
    path = written(tmp_path / "review.csv", texts)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert csv_rows(path) == [
        HEADER,
        ["1", "'=SUM(A1)", "'007", "42", "copied, odd length", ""],
        ["2", "'-Bəli", "'5 May 9:30 PM", "", "", ""],
        ["3", "'@ad", "'TRUE", "", "", ""],
        ["4", "'Tis 5 past 3", "a;⟦U+003D⟧A1", "", "", ""],
    ]


@both_formats
@pytest.mark.parametrize("returned", ["back.xlsx", "back.csv"])
def test_any_text_survives_the_round_trip(tmp_path, suffix, returned):
    pieces = [*"'\"=+-@;,*# \t\n\r\x00\x1b\x85\u2028\ufeff\uffff⟦⟧&<ə😀7a", "_x0041_", "_x005F", "<r>", "</r>"]
    pieces += [CUT, "⟦U+0041⟧", "#N/A", "TRUE", "007", "ok", "<range>", "=C2", "correction (en)"]
    rng = random.Random(0)
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(1000)]
    texts = [text for text in [*pieces, "<r>a</r>", *texts] if text.strip()]
    pairs = list(zip(texts, reversed(texts), strict=True))
    back = all_approved(written(tmp_path / f"review{suffix}", pairs), returned)
    (batch,) = reader_of(back)(back, make_request(("az", "en"), None))
    assert list(zip(*(side.to_pylist() for side in batch), strict=True)) == pairs


@both_formats
def test_a_cell_past_the_limit_is_cut_and_never_read_back(tmp_path, read, caplog, suffix):
    path = written(tmp_path / f"review{suffix}", [("Bir", "One"), ("😀" * 20_000, "Long"), ("a" * MAX_CELL_UNITS, "A")])
    _, _, cut, _ = cells_of(path)
    assert (cut[1], cut[4]) == ("😀" * 16_382 + CUT, "cut to fit")
    assert "1 in all, the first being line 2" in caplog.text
    assert read(all_approved(path, "back.csv")) == ([("Bir", "One"), ("a" * MAX_CELL_UNITS, "A")], {CUT_SHORT: 1})


def test_rows_past_the_limit_go_on(tmp_path, read, monkeypatch, caplog):
    monkeypatch.setattr(review, "MAX_SHEET_ROWS", 2)
    pairs = [("Bir", "One"), ("İki", "Two"), ("Üç", "Three")]
    book = openpyxl.load_workbook(written(tmp_path / "review.xlsx", pairs))
    assert [sheet.auto_filter.ref for sheet in book] == ["A1:F3", "A1:F2"]
    for sheet in book:
        sheet["F2"] = "*"
    book.save(tmp_path / "back.xlsx")
    assert read(tmp_path / "back.xlsx") == ([pairs[0], pairs[2]], {NO_CORRECTION: 1})
    assert len(csv_rows(written(tmp_path / "review.csv", pairs))) == 4
    assert "before line 3" in caplog.text


@both_formats
def test_a_failed_translation_leaves_the_old_sheet(tmp_path, suffix):
    path = written(tmp_path / f"review{suffix}", [("Bir", "One")])
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), review_sheet(path, Direction("az", "en"), tmp_path / "input.txt") as add:
        add(1, "İki", "Two", None, [])
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
    assert cells_of(written(path, [("İki", "Two")]))[1][1] == "İki"


@both_formats
@pytest.mark.parametrize("rows", [[HEADER, *FILLED], [HEADER, [*FILLED[2], "a note"]], [["az", "en"], ["Bir", "One"]]])
def test_work_is_never_overwritten(tmp_path, suffix, rows):
    path = saved(tmp_path / f"review{suffix}", rows)
    before = path.read_bytes()
    with pytest.raises(HfmtError, match="would be lost"), review_sheet(path, Direction("az", "en"), tmp_path / "in"):
        pytest.fail("It must refuse on entering.")
    assert path.read_bytes() == before


def test_work_that_arrives_during_a_translation_is_kept(tmp_path, read):
    path = tmp_path / "review.csv"
    with pytest.raises(HfmtError, match="would be lost"), review_sheet(path, Direction("az", "en"), tmp_path / "in"):
        saved(path, [HEADER, *FILLED])
    assert read(path)[0] == APPROVED_PAIRS


@pytest.mark.parametrize(("name", "message"), [("review.ods", r"end in \.xlsx or \.csv"), ("in.csv", "is the input")])
def test_a_wrong_name_is_refused(tmp_path, write, name, message):
    with (
        pytest.raises(HfmtError, match=message),
        review_sheet(tmp_path / name, Direction("az", "en"), write("in.csv", "a")),
    ):
        pytest.fail("It must refuse on entering.")


@pytest.mark.parametrize("name", ["back.xlsx", "back.ods", "back.en-az.csv"])
def test_a_rearranged_sheet_gives_only_approved_pairs(tmp_path, read, name):
    rows = [[row[5], "en", row[2], row[1], row[0]] for row in [FILLED[2], FILLED[0], HEADER, FILLED[1]]]
    path = saved(tmp_path / name, rows)
    assert read(path) == (APPROVED_PAIRS, {NO_CORRECTION: 1})
    turned = load_parallel(path, "eng", "az")[:]
    assert list(zip(turned["target"], turned["source"], strict=True)) == APPROVED_PAIRS
    assert turned["origin"] == ["corrections.az", "corrections.az"]


def test_machine_text_is_never_read_by_another_route(tmp_path, read):
    path = saved(tmp_path / "back.csv", [HEADER, *FILLED])
    assert read(path, columns=[2, 3])[0] == APPROVED_PAIRS
    assert "fish" not in " ".join(load_monolingual(path, "en")[:]["text"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row[:5] for row in [HEADER, *FILLED]], "no columns headed 'correction"),
        ([[*row, row[5]] for row in [HEADER, *FILLED]], "2 columns headed 'correction"),
        ([[cell.replace("az", "tr") for cell in HEADER], *FILLED], "from tr into en, not of az and en"),
        ([HEADER, FILLED[2]], "holds no az-en text .*1 with no correction"),
    ],
)
def test_a_sheet_without_usable_corrections_is_an_error(tmp_path, read, rows, message):
    with pytest.raises(HfmtError, match=message):
        read(saved(tmp_path / "back.az-en.csv", rows))


def test_remarks_are_not_translations(tmp_path, read):
    remarks = [[1, "Bu gün hava çox yaxşıdır.", "Nice day.", "", "", text] for text in ("OK", "?", "✓", "=C2", "#N/A")]
    texts = [[2, "Oldu", "Became", "", "", "OK"], [3, "90-cı illər", "The years", "", "", "'90s"]]
    path = saved(tmp_path / "back.csv", [HEADER, *remarks, *texts])
    assert read(path) == ([("Oldu", "OK"), ("90-cı illər", "'90s")], {REMARK: 5})


def test_a_loose_comma_does_not_shorten_a_correction(write, read):
    path = write("back.csv", ",".join(HEADER) + "\n1,Bəli əzizim,Yes,,,Yes, dear\n2,Bir,Two,,,One\n")
    assert read(path) == ([("Bir", "One")], {"with too many cells": 1})
