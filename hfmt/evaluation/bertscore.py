"""BERTScore with idf weights. The matching is the bert-score package's; loading and edge cases are handled here."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

import huggingface_hub
import torch
from bert_score.utils import bert_cos_score_idf, model2layers, sent_encode
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel

from hfmt.errors import HfmtError
from hfmt.evaluation.languages import is_english
from hfmt.evaluation.normalisation import NORMALISATION
from hfmt.evaluation.pairing import References, aligned_lists
from hfmt.model import hardware
from hfmt.model.quiet import quiet_transformers

ENGLISH_MODEL = "FacebookAI/roberta-large"
MULTILINGUAL_MODEL = "google-bert/bert-base-multilingual-cased"
MODEL_VARIABLE = "HFMT_BERTSCORE_MODEL"
# bert-score keeps the embeddings of every line that it is given.
CHUNK_LINES = 1024
HUB_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class BertScorer:
    name: str
    num_layers: int
    model: PreTrainedModel
    tokenizer: Any

    def signature(self, reference_count: int) -> str:
        return (
            f"nrefs:{reference_count}|model:{self.name}|layer:{self.num_layers}|idf:yes|rescale:no"
            f"|norm:{NORMALISATION}|version:{version('bert-score')}"
        )

    def score_lines(self, hypotheses: list[str], references: list[list[str]]) -> torch.Tensor:
        """Precision, recall and F1 for each line, from 0 to 1. Each is the highest that any reference gives."""
        idf = self._idf([line for lines in references for line in lines])
        return torch.stack([self._against(hypotheses, lines, idf) for lines in references]).amax(0)

    def _against(self, hypotheses: list[str], references: list[str], idf: dict[int, float]) -> torch.Tensor:
        uniform = defaultdict(lambda: 1.0, dict.fromkeys(self._token_ids(""), 0.0))
        scores = torch.zeros(len(references), 3)
        rows = [
            row for row, pair in enumerate(zip(hypotheses, references, strict=True)) if all(map(self._has_text, pair))
        ]
        device = "cuda" if hardware.uses_gpu() else "cpu"

        def match(chunk: list[int], weights: dict[int, float]) -> None:
            sides = [references[row] for row in chunk], [hypotheses[row] for row in chunk]
            scores[chunk] = bert_cos_score_idf(self.model, *sides, self.tokenizer, weights, device=device)

        self.model.to(device)
        try:
            for start in range(0, len(rows), CHUNK_LINES):
                chunk = rows[start : start + CHUNK_LINES]
                match(chunk, idf)
                # A line has no weight at all if each of its tokens is in every reference, as with one reference.
                if weightless := [row for row in chunk if scores[row].isnan().any()]:
                    match(weightless, uniform)
        finally:
            self.model.to("cpu")  # training needs the GPU's memory between calls
        return scores

    def _idf(self, references: list[str]) -> dict[int, float]:
        documents = len(references) + 1
        frequencies = Counter(token for line in references for token in set(self._token_ids(line)))
        seen = {token: math.log(documents / (frequency + 1)) for token, frequency in frequencies.items()}
        return defaultdict(lambda: math.log(documents), seen)

    def _token_ids(self, line: str) -> list[int]:
        # For a blank line, bert-score calls a method that tokenizers no longer have.
        return sent_encode(self.tokenizer, line) if line.strip() else self.tokenizer.encode("")

    def _has_text(self, line: str) -> bool:
        return len(self._token_ids(line)) > self.tokenizer.num_special_tokens_to_add()


def bert_scores(
    hypotheses: Iterable[str],
    references: References,
    *,
    lang: str,
    model: str | Path | None = None,
    num_layers: int | None = None,
) -> dict[str, Any]:
    """Return `precision`, `recall` and `f1`, each a list from 0 to 100 with one entry a line, and `signature`.

    Each reference is one document for idf, so pass the whole test set at once. A line with an empty side scores 0.
    """
    lines = aligned_lists(hypotheses, references)
    scorer = load_scorer(lang, model=model, num_layers=num_layers)
    precision, recall, f1 = (100 * scorer.score_lines(*lines)).T.tolist()
    return {"precision": precision, "recall": recall, "f1": f1, "signature": scorer.signature(len(lines.references))}


def corpus_bertscore(hypotheses: Iterable[str], references: References, *, lang: str, **model: Any) -> dict[str, Any]:
    """The mean F1 and its signature, under the keys that `score` uses."""
    scores = bert_scores(hypotheses, references, lang=lang, **model)
    return {"bertscore": fmean(scores["f1"]), "bertscore_signature": scores["signature"]}


def load_scorer(lang: str, *, model: str | Path | None = None, num_layers: int | None = None) -> BertScorer:
    """Load the model for a language, once. Call it before long work to learn early that it cannot be had."""
    return _load(str(model or default_model(lang)), num_layers)


def default_model(lang: str) -> str:
    return os.environ.get(MODEL_VARIABLE) or (ENGLISH_MODEL if is_english(lang) else MULTILINGUAL_MODEL)


@lru_cache(maxsize=2)  # one for each direction of a run
def _load(name: str, num_layers: int | None) -> BertScorer:
    try:
        with quiet_transformers():
            try:
                return _read(name, num_layers, local_files_only=True)
            except (OSError, ValueError, TypeError):  # not in the cache, or only in part
                if Path(name).exists():
                    raise
            # One request that is not retried: loading would keep trying for minutes.
            config_url = huggingface_hub.hf_hub_url(name, "config.json")
            huggingface_hub.get_hf_file_metadata(config_url, timeout=HUB_TIMEOUT_SECONDS)
            return _read(name, num_layers, local_files_only=False)
    except HfmtError:
        raise
    except Exception as error:  # the Hub, its HTTP client and the weight readers share no base class
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise HfmtError(
            f"BERTScore needs the model {name}, which could not be loaded: {reason}\n"
            f"On a machine with a network, run `hf download {name}` and copy its Hugging Face cache here, "
            f"or set {MODEL_VARIABLE} to a model's folder."
        ) from error


def _read(name: str, num_layers: int | None, *, local_files_only: bool) -> BertScorer:
    config = AutoConfig.from_pretrained(name, local_files_only=local_files_only)
    depth = config.num_hidden_layers
    if num_layers is None:
        # bert-score's table of best layers mostly has names without their owner.
        num_layers = model2layers.get(name) or model2layers.get(Path(name).name, depth)
    if not 1 <= num_layers <= depth:
        raise HfmtError(f"BERTScore cannot read layer {num_layers} of {name}, which has {depth} layers.")
    config.num_hidden_layers = num_layers
    # bert-score asks for RoBERTa's leading space on each call, which transformers 5 ignores.
    options = {"add_prefix_space": True} if config.model_type == "roberta" else {}
    tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=local_files_only, **options)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OSError("it has no tokenizer files")  # transformers makes up an empty tokenizer instead
    if tokenizer.model_max_length > config.max_position_embeddings:
        tokenizer.model_max_length = config.max_position_embeddings - 2  # RoBERTa reserves two positions
    model = AutoModel.from_pretrained(
        name, config=config, dtype=torch.float32, use_kernels=False, local_files_only=local_files_only
    )
    return BertScorer(name, num_layers, model.eval(), tokenizer)
