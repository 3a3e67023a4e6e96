import gzip
import json
import os
import subprocess
import sys
import threading

import pytest

from hfmt.decoding import streaming


def test_a_file_is_translated_block_by_block(command, translator, text_file, lines, monkeypatch):
    monkeypatch.setitem(streaming._BLOCK_LINES, "cpu", 5)
    assert command("translate", translator.folder, text_file, "--beam", 2) == translator.translate(lines, beam=2)


def test_line_n_answers_line_n(command, translator, tmp_path, monkeypatch):
    (tmp_path / "in").write_bytes("\ufeffGood day.\r\n\n   \nThanks\u2028again.".encode())
    with (tmp_path / "in").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        output = command("translate", translator.folder, "-", "--from", "en", "--to", "az", "-o", "-")
    assert [bool(line) for line in output] == [True, False, False, True]


def test_n_best_is_a_json_list_a_line(command, translator, text_file, lines):
    output = map(json.loads, command("translate", translator.folder, text_file, "--n-best", 2))
    assert list(output) == [
        [{"text": found.text, "score": round(found.score, 4)} for found in line] for line in translator.n_best(lines, 2)
    ]


def test_sampling_is_seeded(command, translator, text_file, lines):
    output = command("translate", translator.folder, text_file, "--sample", "--seed", 3)
    assert output == translator.translate(lines, temperature=1, seed=3)


@pytest.mark.parametrize(("name", "read"), [("out.en", bytes), ("out.en.gz", gzip.decompress)])
def test_the_output_file_is_whole_or_untouched(command, translator, text_file, lines, monkeypatch, name, read):
    monkeypatch.setitem(streaming._BLOCK_LINES, "cpu", 5)
    output = text_file.parent / "new" / name
    assert command("translate", translator.folder, text_file, "-o", output) == []
    text_file.write_bytes(b"ev\n" * 6 + b"\xff\n")
    with pytest.raises(SystemExit, match="line 7 is not UTF-8"):
        command("translate", translator.folder, text_file, "-o", output)
    assert read(output.read_bytes()).decode().splitlines() == translator.translate(lines)
    assert list(output.parent.iterdir()) == [output]


def test_the_output_cannot_be_the_input(command, translator, text_file, monkeypatch):
    before, link = text_file.read_bytes(), text_file.with_name("link")
    link.symlink_to(text_file)
    with text_file.open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        for arguments in ([text_file, "-o", text_file], [text_file, "-o", link], ["-o", text_file]):
            with pytest.raises(SystemExit, match="is the input"):
                command("translate", translator.folder, *arguments)
    assert text_file.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.az"], "does not exist"),
        (["."], "Name a new folder"),
        ([], "Standard input is closed"),
        (["input.az", "-o", "."], "is a folder"),
        (["input.az", "--to", "de"], "Its directions"),
        (["input.az", "--engine", "fast"], "engine"),
        (["input.az", "--sample", "--seed", -1], "seed"),
    ],
)
def test_bad_arguments_get_a_message(command, translator, text_file, monkeypatch, arguments, message):
    monkeypatch.chdir(text_file.parent)
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(SystemExit, match=message):
        command("translate", translator.folder, *arguments)


def test_lines_that_never_pause_are_answered_too(translator, monkeypatch):
    monkeypatch.setattr(streaming, "_PAUSE_SECONDS", threading.TIMEOUT_MAX)
    monkeypatch.setattr(streaming, "_LONGEST_WAIT_SECONDS", 0)
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as sink:
        blocks = streaming.translate_stream(lambda block, _: translator.translate(block), source, 0)
        sink.write(b"ev\n")
        assert len(next(blocks)) == 1
        sink.write(b"ev\n" * 3)
        sink.close()
        assert sum(map(len, blocks)) == 3


def test_a_pipe_is_answered_while_open_and_a_reader_may_leave(translator, lines):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "hfmt", "translate", translator.folder], bufsize=0, **pipes) as run:
        watchdog = threading.Timer(300, run.kill)
        watchdog.start()
        try:
            run.stdin.write(f"{lines[0]}\n".encode())
            assert run.stdout.readline().decode() == translator.translate(lines[:1])[0] + "\n"
            run.stdout.close()
            run.stdin.write(f"{lines[1]}\n".encode())
            assert (run.stderr.read(), run.wait()) == (b"", 1)
        finally:
            watchdog.cancel()
