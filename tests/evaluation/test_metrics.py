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


def test_bertscore_takes_a_model(corpus, encoders):
    hypotheses, references = corpus(5, noise=0.3), corpus(5)
    result = BertScore("az", model=encoders["bert"]).compute(predictions=hypotheses, references=references)
    assert result == corpus_bertscore(hypotheses, references, lang="az", model=encoders["bert"])


def test_unequal_counts_are_refused():
    with pytest.raises(HfmtError, match="2 hypotheses but 1"):
        Bleu("en").compute(predictions=["a", "b"], references=["a"])
