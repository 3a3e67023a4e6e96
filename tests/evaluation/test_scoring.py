import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from hfmt.errors import HfmtError
from hfmt.evaluation import scoring
from hfmt.evaluation.languages import bleu_tokenizer, is_english
from hfmt.evaluation.scoring import corpus_scorer, score

PIECES = [*"ab1ə.,-'²好😀\t\n\u00a0\u2028", " ", " ", " a ", " the ", "&amp;", "&quot;", "<skipped>", "3.5", "\ud800"]
LINES = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize("lang", ["en", "zh"])
@given(pairs=st.lists(st.tuples(LINES, LINES), min_size=1, max_size=30))
@example(pairs=[("", "")])
def test_every_line_has_sacrebleus_statistics(lang, pairs):
    hypotheses, references = map(list, zip(*pairs, strict=True))
    bleu, chrf = BLEU(trg_lang=lang), CHRF()
    expected = zip(
        *(metric._extract_corpus_statistics(hypotheses, [references]) for metric in (bleu, chrf)), strict=True
    )
    (statistics,) = corpus_scorer(lang).statistics(hypotheses, references)
    assert statistics.tolist() == [words + characters for words, characters in expected]


def test_scores_and_signatures_are_sacrebleus(corpus):
    references, hypotheses = corpus(600), corpus(600, noise=0.3)
    hypotheses[7] = ""
    bleu, chrf = BLEU(), CHRF()
    expected = bleu.corpus_score(hypotheses, [references])
    assert score(iter(hypotheses), iter(references), lang="qaa-x-foo") == {
        "bleu": expected.score,
        "chrf": chrf.corpus_score(hypotheses, [references]).score,
        "signature": str(bleu.get_signature()),
        "chrf_signature": str(chrf.get_signature()),
        "length_ratio": expected.ratio,
    }


@pytest.mark.parametrize("wrap", [list, iter])
@pytest.mark.parametrize(("hypotheses", "references"), [(2, 1), (1, 2), (256, 900), (0, 3)])
def test_unequal_counts_are_an_error_with_both_counts(wrap, hypotheses, references):
    with pytest.raises(HfmtError, match=f"{hypotheses} hypotheses but {references} references"):
        score(wrap(["a b c d"] * hypotheses), wrap(["a b c d"] * references), lang="en")


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [([], [], "nothing to score"), ("ab", "ab", "not one string"), (["a"], [["a"]], "list"), ([None], ["a"], "None")],
)
def test_input_of_the_wrong_shape_is_refused(hypotheses, references, message):
    with pytest.raises(HfmtError, match=message):
        score(hypotheses, references, lang="en")


@pytest.mark.parametrize(
    ("lang", "tokenizer"),
    [
        *[(lang, "zh") for lang in ("zh", "zh-CN", "ZH_tw", "zho_Hans", "hak-Hant")],
        *[(lang, "13a") for lang in ("az", "azj_Latn", "zh-Latn", "jav", "kok", "qaa-x-hans", "")],
        ("jpn_Jpan", "ja-mecab"),
        ("kor_Hang", "ko-mecab"),
    ],
)
def test_the_label_picks_the_tokenizer(lang, tokenizer):
    assert bleu_tokenizer(lang) == tokenizer


def test_english_is_known_under_any_label():
    assert [is_english(lang) for lang in ("en", "en-US", "eng_Latn", "enm", "az")] == [True] * 3 + [False] * 2


def test_a_missing_tokenizer_names_what_to_install(monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    with pytest.raises(HfmtError, match=r"pip install 'sacrebleu\[ja\]'"):
        score(["猫"], ["猫"], lang="ja-JP")


def test_memory_does_not_grow_with_the_lines(monkeypatch):
    monkeypatch.setattr(scoring, "CHUNK_LINES", 50)

    def peak(lines):
        tracemalloc.start()
        score(*((f"line {number} of many" for number in range(lines)) for _ in range(2)), lang="en")
        _, size = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return size

    assert peak(4000) < 2 * peak(200)


def test_scoring_is_silent_and_imports_nothing_heavy():
    program = """
import sys
from hfmt.evaluation.significance import compare
compare([["tokenised text ."] * 200] * 2, ["tokenised text ."] * 200, lang="en")
print(*{"torch", "evaluate", "datasets", "transformers"} & set(sys.modules), end="")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("", "")
