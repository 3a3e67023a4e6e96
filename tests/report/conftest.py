import itertools

import pytest
from lxml import html

from hfmt.evaluation.results import add_results
from hfmt.evaluation.scoring import score
from hfmt.report import write_report


@pytest.fixture
def row(tmp_path, corpus):
    """Make a row of results, with its text files, between two made-up languages."""
    numbers = itertools.count()

    def save(lines):
        name = f"{next(numbers)}.txt"
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return name

    def make(recipe, noise=0.4, *, source="qaa-x-lo", target="qab", seed=0, lines=None, **fields):
        references, hypotheses = lines or corpus(40), lines or corpus(40, noise, seed)
        return {
            "recipe": recipe,
            "direction": f"{source}-{target}",
            "source_lang": source,
            "target_lang": target,
            "split": "test",
            "preset": "tuned",
            "seed": seed,
            "caveats": [],
            "data": "mine",
            "data_key": "abc",
            "pair": ["qaa-x-lo", "qab"],
            "sources": save(references),
            "references": save(references),
            "hypotheses": save(hypotheses),
            **score(hypotheses, references, lang=target),
            **fields,
        }

    return make


@pytest.fixture
def report(tmp_path):
    def write(*rows):
        add_results(tmp_path, list(rows))
        return html.fromstring(write_report(tmp_path).read_text(encoding="utf-8"))

    return write
