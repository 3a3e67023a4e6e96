import pytest
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from hfmt.errors import HfmtError
from hfmt.evaluation import significance
from hfmt.evaluation.scoring import score
from hfmt.evaluation.significance import compare


@pytest.mark.parametrize(("weights_at_once", "count"), [(500, 1), (4_000_000, 2)])
def test_it_equals_sacrebleus_paired_bootstrap(corpus, monkeypatch, weights_at_once, count):
    monkeypatch.delenv("SACREBLEU_SEED", raising=False)
    monkeypatch.setattr(significance, "WEIGHTS_AT_ONCE", weights_at_once)
    references = [corpus(61), corpus(61, noise=0.5, seed=7)][:count]
    systems = [corpus(61, noise=0.4), corpus(61, noise=0.38, seed=1), corpus(61, noise=0.1)]
    metrics = {"b": BLEU(), "c": CHRF(), "p": CHRF(word_order=2)}
    _, expected = PairedTest(list(enumerate(systems)), metrics, references, test_type="bs")()
    results = compare(systems, map(iter, references), lang="en")
    for ours, theirs in {"bleu": "BLEU", "chrf": "chrF2", "chrfpp": "chrF2++"}.items():
        assert [row[f"{ours}_ci"] for row in results] == pytest.approx([row.ci for row in expected[theirs]], abs=1e-4)
        assert [row[f"{ours}_p"] for row in results] == [row.p_value for row in expected[theirs]]
    assert results[0]["bleu_p"] is None
    assert results[2]["bleu_p"] < 0.01 < results[1]["bleu_p"]
    assert results[1].items() >= score(systems[1], references, lang="en").items()


def test_the_environment_does_not_change_the_seed(corpus, monkeypatch):
    monkeypatch.setenv("SACREBLEU_SEED", "none")
    arguments = [corpus(20, noise=0.3)], corpus(20)
    assert compare(*arguments, lang="en") == compare(*arguments, lang="en")


def test_a_system_does_not_differ_from_itself(corpus):
    _, same = compare([corpus(20, noise=0.3)] * 2, corpus(20), lang="en")
    assert (same["bleu_p"], same["chrf_p"]) == (1, 1)


def test_one_line_proves_nothing():
    assert compare([["a b c d"], ["a b c e"]], ["a b c d"], lang="en")[1]["bleu_p"] == 1


def test_every_system_must_have_a_line_for_each_reference(corpus):
    with pytest.raises(HfmtError, match="4 hypotheses but 5"):
        compare([corpus(5), corpus(4)], corpus(5), lang="en")


def test_a_gap_that_no_resample_changes_is_significant(corpus):
    assert compare([[""] * 20, corpus(20)], corpus(20), lang="en")[1]["bleu_p"] < 0.001
