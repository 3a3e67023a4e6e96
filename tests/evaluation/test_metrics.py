import evaluate
import pytest

from hfmt.errors import HfmtError
from hfmt.evaluation.bertscore import corpus_bertscore
from hfmt.evaluation.metrics import BertScore, Bleu, Chrf
from hfmt.evaluation.scoring import score


def test_batches_add_up_to_the_corpus_score(corpus):
    hypotheses, references = corpus(20, noise=0.3), corpus(20)
    metrics = evaluate.combine([Bleu("az"), Chrf("az")])
    metrics.add_batch(predictions=hypotheses[:8], references=references[:8])
    metrics.add_batch(predictions=hypotheses[8:], references=references[8:])
    assert metrics.compute() == score(hypotheses, references, lang="az")


def test_each_line_may_have_a_list_of_references(corpus):
    hypotheses, references = corpus(6, noise=0.3), [corpus(6), corpus(6, noise=0.3, seed=1)]
    by_line = list(zip(*references, strict=True))
    metrics = evaluate.combine([Bleu("az"), Chrf("az")])
    metrics.add(prediction=hypotheses[0], reference=by_line[0])
    metrics.add_batch(predictions=hypotheses[1:], references=by_line[1:])
    assert metrics.compute() == score(hypotheses, references, lang="az")
    with pytest.raises(HfmtError, match="some have 1 and some 2"):
        Bleu("az").compute(predictions=["a", "b"], references=[["a"], ["b", "c"]])


def test_bertscore_takes_a_model(corpus, encoders):
    hypotheses, references = corpus(5, noise=0.3), corpus(5)
    result = BertScore("az", model=encoders["bert"]).compute(predictions=hypotheses, references=references)
    assert result == corpus_bertscore(hypotheses, references, lang="az", model=encoders["bert"])


def test_unequal_counts_are_refused():
    with pytest.raises(HfmtError, match="2 hypotheses but 1"):
        Bleu("en").compute(predictions=["a", "b"], references=["a"])
