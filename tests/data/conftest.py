import pytest

from hfmt.data.loading import make_request, read_corpus


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def read():
    """A source's pairs as tuples, and the counts of what was left out."""

    def read(source, languages=("az", "en"), columns=None, **options):
        request = make_request(languages, columns, **options)
        rows = read_corpus(source, request)[:]
        return list(zip(rows["source"], rows["target"], strict=True)), request.report.dropped

    return read
