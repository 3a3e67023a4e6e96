import pytest

from hfmt.cli.main import main


@pytest.fixture
def command(capsys):
    """Run `hfmt` in this process and give its output's lines. A failure raises SystemExit with the message."""

    def run(*arguments):
        capsys.readouterr()
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            if stop.code:
                raise
        return capsys.readouterr().out.split("\n")[:-1]

    return run


@pytest.fixture
def lines(demo):
    """Single sentences that no model has to cut."""
    return sorted(demo.dev[:40]["source"], key=len)[:12]


@pytest.fixture
def text_file(tmp_path, lines):
    (tmp_path / "input.az").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return tmp_path / "input.az"
