import shutil

import bert_score
import pytest
import torch
from transformers import AutoTokenizer

from hfmt.errors import HfmtError
from hfmt.evaluation import bertscore
from hfmt.evaluation.bertscore import bert_scores, default_model, load_scorer
from hfmt.evaluation.scoring import score


def package_scores(folder, hypotheses, references, *, idf=True, **tokenizer_options):
    scorer = bert_score.BERTScorer(model_type=str(folder), num_layers=2, idf=idf, nthreads=0, device="cpu")
    scorer._tokenizer = AutoTokenizer.from_pretrained(folder, **tokenizer_options)
    if idf:
        scorer.compute_idf(references)
    return 100 * torch.stack(scorer.score(hypotheses, references))


def our_scores(folder, hypotheses, references):
    scores = bert_scores(hypotheses, references, lang="en", model=folder, num_layers=2)
    return torch.tensor([scores["precision"], scores["recall"], scores["f1"]])


@pytest.fixture(autouse=True)
def relative_paths(encoders, monkeypatch):
    """The package loads any path with "t5" in it as T5, and a temporary folder's name may have that."""
    monkeypatch.chdir(encoders["bert"].parent)


def test_it_equals_the_package_with_idf_from_the_whole_test_set(encoders, corpus, monkeypatch):
    monkeypatch.setattr(bertscore, "CHUNK_LINES", 7)
    arguments = encoders["bert"].name, corpus(30, noise=0.4), corpus(30)
    torch.testing.assert_close(our_scores(*arguments), package_scores(*arguments))


def test_several_references_equal_the_package(encoders, corpus):
    folder, hypotheses = encoders["bert"].name, corpus(12, noise=0.4)
    references = [corpus(12, noise=0.4, seed=seed) for seed in (1, 2)]
    scorer = bert_score.BERTScorer(model_type=folder, num_layers=2, idf=True, nthreads=0, device="cpu")
    scorer.compute_idf(references[0] + references[1])
    expected = 100 * torch.stack(scorer.score(hypotheses, list(zip(*references, strict=True))))
    torch.testing.assert_close(our_scores(folder, hypotheses, references), expected)


def test_it_stays_on_the_cpu_when_asked_to(encoders, monkeypatch):
    load_scorer("en", model=encoders["bert"], num_layers=2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    assert our_scores(encoders["bert"], ["a cat"], ["a cat"])[2].item() == pytest.approx(100, abs=1e-3)


def test_no_kernel_is_fetched_from_the_hub(encoders):
    assert not load_scorer("en", model=encoders["bert"], num_layers=2).model.use_kernels


def test_roberta_keeps_its_leading_space(encoders, corpus):
    arguments = encoders["roberta"].name, corpus(30, noise=0.4), corpus(30)
    torch.testing.assert_close(our_scores(*arguments), package_scores(*arguments, add_prefix_space=True))
    assert not torch.allclose(our_scores(*arguments), package_scores(*arguments, add_prefix_space=False))


@pytest.mark.parametrize("name", ["bert", "roberta"])
def test_empty_lines_score_zero_in_silence(encoders, name, capfd):
    f1 = our_scores(encoders[name], ["", "  ", "a cat", "red door"], ["the dog", "a mat", "", "red door"])[2]
    assert f1.tolist() == pytest.approx([0, 0, 0, 100], abs=1e-3)
    assert our_scores(encoders[name], [""], [""]).sum() == 0
    assert capfd.readouterr() == ("", "")


def test_one_reference_is_scored_without_idf(encoders):
    arguments = encoders["bert"].name, ["the cat ran"], ["the cat sat"]
    torch.testing.assert_close(our_scores(*arguments), package_scores(*arguments, idf=False))


def test_a_line_longer_than_the_model_is_cut(encoders, tmp_path):
    folder = shutil.copytree(encoders["roberta"], tmp_path / "unlimited")
    AutoTokenizer.from_pretrained(folder, model_max_length=10**30).save_pretrained(folder)
    lines = ["the cat " * 500, "a dog"]
    assert our_scores(folder, lines, lines)[2].tolist() == pytest.approx([100, 100], abs=1e-3)


def test_the_language_picks_the_model(monkeypatch):
    monkeypatch.delenv(bertscore.MODEL_VARIABLE, raising=False)
    assert default_model("eng_Latn") == "FacebookAI/roberta-large"
    assert default_model("tr") == "google-bert/bert-base-multilingual-cased"


def test_the_best_layer_is_found_under_an_owner_even_with_t5_in_the_path(encoders, tmp_path, monkeypatch):
    monkeypatch.setitem(bertscore.model2layers, "tiny-bert", 2)
    scorer = load_scorer("en", model=shutil.copytree(encoders["bert"], tmp_path / "t5-owner" / "tiny-bert"))
    assert len(scorer.model.encoder.layer) == 2
    assert "|layer:2|idf:yes" in scorer.signature(1)


def test_score_adds_the_mean_and_reuses_the_model(encoders, corpus, monkeypatch):
    monkeypatch.setenv(bertscore.MODEL_VARIABLE, str(encoders["bert"]))
    hypotheses, references = corpus(9, noise=0.4), corpus(9)
    scores = score(iter(hypotheses), iter(references), lang="az", bertscore=True)
    assert scores["bertscore"] == pytest.approx(sum(bert_scores(hypotheses, references, lang="az")["f1"]) / 9)
    assert scores["bertscore_signature"] == load_scorer("az").signature(1)
    assert load_scorer("az") is load_scorer("az")


def test_an_unreachable_model_says_how_to_bring_it(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", refuse)
    with pytest.raises(HfmtError, match=r"(?s)nobody/nothing.*no route.*hf download"):
        load_scorer("en", model="nobody/nothing")


def test_an_unusable_model_is_refused(encoders, tmp_path):
    with pytest.raises(HfmtError, match="has 3 layers"):
        load_scorer("en", model=encoders["bert"], num_layers=4)
    bare = shutil.copytree(encoders["bert"], tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*", "vocab*"))
    with pytest.raises(HfmtError, match="no tokenizer files"):
        load_scorer("en", model=bare)
