import re

import pytest

import hfmt
from hfmt.data.spans import find_spans


@pytest.fixture(scope="session")
def shout():
    """Stands in for a model: capitals, with the spans kept as the safeguards keep them."""

    def shouted(text):
        kept = {at for span in find_spans(text) for at in range(*span.span())}
        return "".join(letter if at in kept else letter.upper() for at, letter in enumerate(text))

    return shouted


@pytest.fixture(scope="session")
def through(tmp_path_factory):
    """A document after a function, or a dict, has translated each text. `through.seen` are those texts."""
    folder = tmp_path_factory.mktemp("through")

    def through(name, content, translate=str, languages=("en", "az"), **options):
        given, result = folder / name, folder / f"out-{name}"
        raw = content.encode() if isinstance(content, str) else content
        given.write_bytes(raw)
        result.unlink(missing_ok=True)
        through.seen, through.result = [], result

        def each(texts):
            through.seen = texts
            return [translate[text] if isinstance(translate, dict) else translate(text) for text in texts]

        hfmt.translate_file(each, given, result, *languages, **options)
        assert given.read_bytes() == raw
        return result.read_bytes().decode() if isinstance(content, str) else result.read_bytes()

    return through


@pytest.fixture(scope="session")
def rewording():
    """Stands in for a model that keeps the tags, and writes these words in turn between them."""

    def rewording(words):
        def translate(text):
            tags = re.findall(r"</?[gx]\d+/?>", text)
            return "".join(words[number % len(words)] + tag for number, tag in enumerate([*tags, "."]))

        return translate

    return rewording
