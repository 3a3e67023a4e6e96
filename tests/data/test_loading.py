import csv
import gzip
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import Dataset
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hfmt.data.loading import load_parallel
from hfmt.data.mixing import mix
from hfmt.data.schema import fingerprint
from hfmt.data.text import normalize
from hfmt.errors import HfmtError


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([("en", "az"), *(row[::-1] for row in rows)])
    return text.getvalue()


def as_xlsx(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [("Azerbaijani", "English"), *rows]:
        book.active.append(row)
        for cell in book.active[book.active.max_row]:
            cell.data_type = "s"
    book.save(content)
    return content.getvalue()


def as_parquet(rows):
    content = io.BytesIO()
    pq.write_table(pa.table({"translation": [{"en": en, "az": az} for az, en in rows]}), content)
    return content.getvalue()


def each(template, rows, quote=str):
    return "".join(template.format(az=quote(az), en=quote(en)) for az, en in rows)


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


TMX_UNIT = '<tu><tuv xml:lang="en"><seg>{en}</seg></tuv><tuv xml:lang="az"><seg>{az}</seg></tuv></tu>'
XLIFF_UNIT = "<trans-unit><source>{en}</source><target>{az}</target></trans-unit>"
FORMATS = {
    "a.tsv": lambda rows: "az\ten\n" + each("{az}\t{en}\n", rows),
    "a.tsv.gz": lambda rows: gzip.compress(("az\ten\n" + each("{az}\t{en}\n", rows)).encode()),
    "a.txt": lambda rows: each("{az} ||| {en}\n", rows),
    "a.csv": as_csv,
    "a.xlsx": as_xlsx,
    "a.jsonl": lambda rows: each('{{"az": {az}, "en": {en}}}\n', rows, json.dumps),
    "b.jsonl": lambda rows: each('{{"translation": {{"az": {az}, "en": {en}}}}}\n', rows, quoted),
    "a.json": lambda rows: json.dumps([{"source": az, "target": en} for az, en in rows], indent=1),
    "a.parquet": as_parquet,
    "a.tmx": lambda rows: f"<tmx><body>{each(TMX_UNIT, rows, escape)}</body></tmx>",
    "a.xliff": lambda rows: f'<xliff><file target-language="az">{each(XLIFF_UNIT, rows, escape)}</file></xliff>',
    "a.po": lambda rows: each("msgid {en}\nmsgstr {az}\n\n", rows, quoted),
}
SENTENCES = st.text(" \"',;\\<>&=#07əİıç\u0301\u00a0\u200c你🙂", min_size=1, max_size=12).map(lambda text: text + "x")


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=12)
@given(rows=st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=5))
@example(rows=[('"Gir', 'Sit"'), ("007", "1.50"), ("NA", "None"), ("null", "2024-01-02"), ("=SUM(A1)", "<script>")])
def test_the_same_pairs_read_the_same_in_every_format(read, name, rows):
    content = FORMATS[name](rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        assert read(path) == ([(normalize(az), normalize(en)) for az, en in rows], {})


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=15)
@given(cut=st.floats(0, 1), noise=st.binary(max_size=3))
def test_a_damaged_file_reads_or_is_refused_clearly(read, name, cut, noise):
    content = FORMATS[name]([("Bir, iki", "One, two"), ("Üç", "Three")])
    content = content if isinstance(content, bytes) else content.encode()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content[: int(cut * len(content))] + noise)
        try:
            assert len(read(path)[0]) <= 2
        except HfmtError as error:
            assert name in str(error)


def test_a_prefix_drops_blank_sides_and_stays_aligned(write, caplog):
    write("t.az.gz", gzip.compress("qırmızı\rqapı\n \nüç\n".encode()))
    pairs = load_parallel(write("t.en", "red  door\ntwo\nthree").with_suffix(""), "az", "en")
    assert pairs[:]["source"] == ["qırmızı qapı", "üç"]
    assert pairs[:]["target"] == ["red door", "three"]
    assert pairs[0]["origin"] == "az-en"
    assert "left out 1 blank" in caplog.text


def test_unequal_sides_give_both_paths_and_counts(write, tmp_path):
    write("t.az", "a\nb\n"), write("t.en", "a\nb\nc\n")
    with pytest.raises(HfmtError, match=r"t\.az has 2 lines but .*t\.en has 3"):
        load_parallel(tmp_path / "t", "az", "en")


def test_wrong_sources_name_the_cause(write, tmp_path):
    for source, message in [
        (write("t.az", "bir\n"), "give NAME alone"),
        (tmp_path / "t", r"Found .*t\.az but not .*t\.en"),
        (tmp_path / "absent", "does not exist"),
        (write("empty.tsv", ""), "holds no az-en text"),
        ([], "holds no az-en text"),
        (7, "Expected a path"),
    ]:
        with pytest.raises(HfmtError, match=message):
            load_parallel(source, "az", "en")
    with pytest.raises(HfmtError, match="two different languages"):
        load_parallel("t", "az", "az")
    with pytest.raises(HfmtError, match="one different column for each"):
        load_parallel("t", "az", "en", columns=["a"])


def test_an_edit_that_keeps_size_and_date_is_seen(write):
    path = write("a.tsv", "bir\tone\n")
    before, stamp = load_parallel(path, "az", "en"), path.stat()
    os.utime(write("a.tsv", "bir\tOne\n"), ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert fingerprint(before) != fingerprint(load_parallel(path, "az", "en"))


def test_lists_datasets_and_detokenizing(write):
    own = Dataset.from_dict({"q": ["yox", "bəli ,  olar", None], "a": ["no", "it &apos;s fine", "x"]}).select([1, 2])
    pairs = load_parallel([own, write("a.csv", "a,q\none,bir\n")], "az", "en", columns=["q", "a"], detokenize=True)
    assert (pairs[:]["source"], pairs[:]["target"]) == (["bəli, olar", "bir"], ["it's fine", "one"])


def test_rows_that_state_their_languages_are_turned_or_counted(write, read):
    parts = [(write("a.tsv", "bir\tone\n"), "az", "en"), (write("b.tsv", "two\tiki\n"), "en", "az")]
    mixed = mix([load_parallel(*part) for part in [*parts, (write("c.tsv", "üç\tthree\n"), "tr", "en")]])
    rows, dropped = read(mixed)
    assert (sorted(rows), dropped) == ([("bir", "one"), ("iki", "two")], {"in other languages": 1})


def test_plain_files_need_no_format_library(write):
    for name, text in {"t.az": "Bir.\n", "t.en": "One.\n", "d.az": "İki.\n", "d.en": "Two.\n"}.items():
        write(name, text)
    path = write("d.toml", 'pair = ["az", "en"]\ntrain = "t"\ndev = "d"\ntest = "d"\n[mono]\naz = "t.az"')
    program = (
        "import sys; absent = 'lxml python_calamine sacremoses sentencex translate'.split()"
        "\nsys.modules.update(dict.fromkeys(absent))"
        "\nfrom hfmt.data.datafile import load_data; print(len(load_data(sys.argv[1]).mono['az']))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True).strip() == "1"
