import sys

import openpyxl
import polib
import pytest

HEADER = 'msgid ""\nmsgstr "Language: az\\nContent-Type: text/plain; charset=UTF-8\\n"\n'


def test_a_catalogue_is_translated_as_its_lines_are_in_its_own_direction(command, translator, demo, tmp_path):
    lines = [*dict.fromkeys(demo.dev[:6]["target"]), "We are reading Xyzzy and zzyzx in %s."]
    (tmp_path / "a.po").write_text(HEADER + "".join(f'\nmsgid "{line}"\nmsgstr ""\n' for line in lines))
    command("translate", translator.folder, tmp_path / "a.po", "-o", tmp_path / "b.po", "--review", tmp_path / "r.xlsx")
    expected, entries = translator.assess(lines, "en", "az"), polib.pofile(tmp_path / "b.po")
    assert [entry.msgstr for entry in entries] == [line.text for line in expected]
    assert entries[-1].tcomment == f"hfmt: {', '.join(expected[-1].flags)}"
    assert command("translate", translator.folder, tmp_path / "a.po") == (tmp_path / "b.po").read_text().splitlines()
    rows = list(openpyxl.load_workbook(tmp_path / "r.xlsx").active.values)
    assert rows[1][:4] == ("line 4", lines[0], expected[0].text, expected[0].confidence)


def test_a_memory_knows_a_message_with_its_accelerator_or_without(command, translator, tmp_path):
    (tmp_path / "a.po").write_text(f'{HEADER}\nmsgid "_Open"\nmsgstr ""\n\nmsgid "_Close"\nmsgstr ""\n')
    (tmp_path / "m.tsv").write_text("en\taz\n_Open\tA_ç\nClose\tBağla\n")
    output = command("translate", translator.folder, tmp_path / "a.po", "--memory", tmp_path / "m.tsv")
    assert [entry.msgstr for entry in polib.pofile("\n".join(output))] == ["A_ç", "_Bağla"]


def test_a_template_is_from_english_unless_the_user_says_otherwise(command, translator, tmp_path):
    (tmp_path / "a.pot").write_text('msgid "We read."\nmsgstr ""\n')
    assert '"Language: az\\n"' in command("translate", translator.folder, tmp_path / "a.pot")
    assert '"Language: en\\n"' in command("translate", translator.folder, tmp_path / "a.pot", "--from", "az")


def test_a_table_is_filled_where_it_is_empty(command, translator, tmp_path):
    (tmp_path / "a.tsv").write_text("az\ten\n\tWe read.\n")
    expected = translator.translate(["We read."], "en", "az")[0]
    assert command("translate", translator.folder, tmp_path / "a.tsv") == ["az\ten", f"{expected}\tWe read."]


def test_markup_is_prose_only_on_request(command, translator, tmp_path, monkeypatch):
    (book := tmp_path / "a.usfm").write_text("\\id RUT\n\\c 1\n")
    with book.open() as redirected, pytest.raises(SystemExit, match="Standard input is USFM"):
        monkeypatch.setattr(sys, "stdin", redirected)
        command("translate", translator.folder)
    for option in ("--json", "--no-safeguards"):
        with pytest.raises(SystemExit, match="are for lines of text"):
            command("translate", translator.folder, book, option)
    assert command("translate", translator.folder, book, "--lines") == translator.translate(["\\id RUT", "\\c 1"])
