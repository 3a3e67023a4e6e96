import csv
import io
import random

import pyarrow as pa
import pytest

from hfmt.data.loading import make_request
from hfmt.data.manifest import Entry
from hfmt.data.readers.quoting import split_at_tabs


def split(text, chunk_lines, **options):
    lines = text.split("\n")[:-1]
    chunks = (pa.array(lines[start : start + chunk_lines]) for start in range(0, len(lines), chunk_lines))
    rows = split_at_tabs(chunks, make_request(("az", "en"), None, **options))
    return [row for chunk in rows for row in chunk.to_pylist()]


def test_csv_quoting_is_undone(write, read, caplog):
    path = write("a.tsv", 'az\ten\n"""Ver"" dedi."\t"He said ""give""."\n"bir\tiki"\t"one\r\n\r\ntwo"\n"Üç"\tThree\n')
    assert read(path) == ([('"Ver" dedi.', 'He said "give".'), ("bir iki", "one two"), ("Üç", "Three")], {})
    assert not caplog.text


@pytest.mark.parametrize("seed", range(20))
def test_what_a_csv_writer_wrote_comes_back_wherever_chunks_end(seed):
    generator = random.Random(seed)

    def cell():
        # A cell with both a tab and a line break can look like whole rows, which only `quoted` settles.
        marks = generator.choice(['ab ,"', 'ab"\t', 'ab"\n', "ab"])
        return "a" + "".join(generator.choices(marks, k=generator.randrange(6)))

    rows = [["az", "en"], *([cell(), "b"][:: generator.choice([1, -1])] for _ in range(300))]
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    expected = [[cell.replace("\t", " ") for cell in row] for row in rows]
    for quoted in (None, True):
        assert split(text.getvalue(), generator.choice([7, 130, 1000]), quoted=quoted) == expected


@pytest.mark.parametrize("seed", range(20))
def test_speech_in_a_plain_file_keeps_its_quotes_and_rows(seed):
    generator = random.Random(seed)
    cells = ['"Wait.', 'Then go."', '"No."', '"Yes," he said.', 'A 5" nail', "Fine."]
    rows = [["Fine.", 'A 5" nail'], *(generator.choices(cells, k=2) for _ in range(300))]
    assert split("".join("\t".join(row) + "\n" for row in rows), generator.choice([7, 130, 1000])) == rows


def test_quotes_that_may_be_speech_are_kept_with_a_warning_and_a_choice(write, read, caplog):
    path = write("a.tsv", '"Dur."\t"Stop."\nGet.\tGo.\n')
    assert read(path, quoted=True)[0][0] == ("Dur.", "Stop.")
    assert read(path, quoted=False)[0][0] == ('"Dur."', '"Stop."')
    assert not caplog.text
    assert read(path)[0][0] == ('"Dur."', '"Stop."')
    assert "quoted = true" in caplog.text
    assert Entry(path="a.tsv", quoted=True).request_options()["quoted"]


def test_a_spreadsheet_quotes_the_cells_with_commas(write, read, caplog):
    path = write("a.tsv", "Get.\tGo.\n" + '"Yox, olmaz."\t"No, never."\n' * 3)
    assert read(path)[0][1] == ("Yox, olmaz.", "No, never.")
    assert "taken off" in caplog.text


def test_one_damaged_row_of_a_quoted_file_spoils_no_other(write, read, caplog):
    path = write("a.tsv", '"""A"""\t"""B"""\n"open\tC\nD\tE\n"""F"""\tG\n')
    assert read(path)[0] == [('"A"', '"B"'), ('"open', "C"), ("D", "E"), ('"F"', "G")]
    assert "quoted = false" in caplog.text
