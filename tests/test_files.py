import pytest

from hfmt.files import open_output


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_a_replaced_file_keeps_its_mode_throughout(tmp_path, mode):
    path = tmp_path / "out.txt"
    path.write_text("old")
    path.chmod(mode)
    with open_output(path, tmp_path / "in.txt") as stream:
        assert {file.stat().st_mode & 0o077 for file in tmp_path.iterdir()} == {mode & 0o077}
        stream.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)
