"""Export to CTranslate2, and decoding with it."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from hfmt.decoding.engine import Outputs, Search, concatenate
from hfmt.decoding.own_model import TorchEngine
from hfmt.errors import HfmtError
from hfmt.files import atomic
from hfmt.model import hardware, sequences, stock
from hfmt.model.folder import ModelInfo
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import BOS, EOS, SPECIALS, UNK, Vocabulary

_BATCH_TOKENS = {"cpu": 1000, "cuda": 20_000}


def export(model_folder: Path, folder: Path, *, int8: bool = False) -> None:
    """Write a CTranslate2 model, with a tokenizer for each direction, to a new or empty folder."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise HfmtError(f"{folder} already exists. Export to a new or empty folder.")
    info, (model, vocabulary) = ModelInfo.load(model_folder), stock.load(model_folder)
    with atomic(folder.absolute()) as temporary:
        temporary.mkdir()
        _convert(model, vocabulary, temporary, "int8" if int8 else None)
        for source, target in info.directions:
            vocabulary.save_tokenizer(temporary / f"{source}-{target}", source, target)


class CTranslate2Engine(TorchEngine):
    """CTranslate2 searches, on the CPU or a GPU. It has one length limit for a whole batch, so the few sentences
    that reach their own go through the torch engine again, which also does any sampling."""

    def __init__(self, folder: Path, info: ModelInfo, precision: str, *, int8: bool) -> None:
        super().__init__(folder, info, precision)
        device = hardware.device()
        with tempfile.TemporaryDirectory() as converted:
            _convert(*stock.load(folder), Path(converted), None)
            self._translator = library().Translator(
                converted,
                device.type,
                device_index=device.index or 0,
                compute_type="int8" if int8 else hardware.precision(precision),
                inter_threads=4 if device.type == "cuda" else torch.get_num_threads(),
                intra_threads=1,
            )

    def search(self, ids: Sequences, search: Search, advance: Callable[[int], None] = lambda _: None) -> Outputs:
        if search.temperature is not None or not len(ids):
            return super().search(ids, search, advance)
        found = self._search_all(ids, search, advance)
        longest = sequences.lengths(found.ids).reshape(-1, search.n_best).max(axis=1)
        capped = np.flatnonzero(longest + 1 >= self.limits(ids))
        chosen = np.arange(len(ids))
        chosen[capped] = len(ids) + np.arange(len(capped))
        return concatenate([found, super().search(ids.take(capped), search)]).take(chosen, search.n_best)

    def _search_all(self, ids: Sequences, search: Search, advance: Callable[[int], None]) -> Outputs:
        pieces, index, lengths = self.vocabulary.pieces, self.vocabulary.ids, sequences.lengths(ids)
        order = np.argsort(-lengths, kind="stable")
        batch_of = np.cumsum(lengths[order]) // _BATCH_TOKENS[hardware.device().type]
        batches = [ids.take(rows) for rows in np.split(order, np.flatnonzero(np.diff(batch_of)) + 1)]
        jobs = [
            self._translator.translate_batch(
                [[pieces[token] for token in line] for line in batch.to_pylist()],
                beam_size=search.beam,
                num_hypotheses=search.n_best,
                length_penalty=search.length_penalty,
                max_input_length=0,
                max_decoding_length=int(self.limits(batch).max()),
                return_scores=True,
                asynchronous=True,
            )
            for batch in batches
        ]
        results = []
        for job in jobs:
            results += [line.result() for line in job]
            advance(len(job))
        banned = set(self.vocabulary.never_generated)
        texts = [[index[p] for p in text if index[p] not in banned] for result in results for text in result.hypotheses]
        scores = np.array([score for result in results for score in result.scores])
        return Outputs(sequences.from_lists(texts), scores).take(np.argsort(order), search.n_best)


def _convert(model: stock.Model, vocabulary: Vocabulary, folder: Path, quantization: str | None) -> None:
    """Always through the BART loader: the Marian one assumes an OPUS-MT model, and silently changes any other."""
    loader = library().converters.transformers.BartLoader()
    model.config.normalize_before = model.config.model_type == "mbart"
    model.config.normalize_embedding = model.config.model_type != "marian"
    tokenizer = SimpleNamespace(
        bos_token=SPECIALS[BOS],
        eos_token=SPECIALS[EOS],
        unk_token=SPECIALS[UNK],
        get_vocab=lambda: vocabulary.ids,
        convert_ids_to_tokens=vocabulary.pieces.__getitem__,
    )
    with torch.no_grad():
        specification = loader(model, tokenizer)
    specification.validate()
    specification.optimize(quantization=quantization)
    specification.save(str(folder))


def library() -> Any:
    try:
        import ctranslate2
    except ImportError as error:
        raise HfmtError("This needs CTranslate2. Install it with: pip install ctranslate2") from error
    return ctranslate2
