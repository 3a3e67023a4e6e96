"""Export to CTranslate2, and decoding with it."""

import copy
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from hfmt.decoding.engine import Outputs, Search
from hfmt.decoding.own_model import OwnEngine
from hfmt.errors import HfmtError
from hfmt.files import atomic
from hfmt.model import hardware, sequences, stock
from hfmt.model.folder import ModelInfo
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import BOS, EOS, SPECIALS, UNK, Vocabulary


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


class CTranslate2Engine(OwnEngine):
    def __init__(self, folder: Path, info: ModelInfo, precision: str, *, int8: bool) -> None:
        super().__init__(folder, info)
        device = hardware.device()
        self._workers = 4 if device.type == "cuda" else torch.get_num_threads()
        with tempfile.TemporaryDirectory() as converted:
            _convert(self.model, self.vocabulary, Path(converted), None)
            self._translator = library().Translator(
                converted,
                device.type,
                device_index=device.index or 0,
                compute_type="int8" if int8 else hardware.precision(precision),
                inter_threads=self._workers,
                intra_threads=1,
            )
        del self.model

    def batch_bytes(self) -> int:
        return super().batch_bytes() // (2 * self._workers if hardware.device().type == "cuda" else 2)

    def search_batch(self, ids: Sequences, search: Search) -> Outputs:
        return next(self.search_batches(iter([ids]), search))

    def search_batches(self, batches: Iterator[Sequences], search: Search) -> Iterator[Outputs]:
        if search.temperature is not None:
            raise HfmtError("Sampling needs the torch engine.")
        pieces, index = self.vocabulary.pieces, self.vocabulary.ids
        jobs = [
            self._translator.translate_batch(
                [[pieces[token] for token in line] for line in batch.to_pylist()],
                beam_size=search.beam,
                num_hypotheses=search.n_best,
                length_penalty=search.length_penalty,
                max_input_length=0,
                max_decoding_length=int(self.limits(batch).max()) - 1,
                return_scores=True,
                asynchronous=True,
            )
            for batch in batches
        ]
        banned = set(self.vocabulary.never_generated)
        for job in jobs:
            results = [line.result() for line in job]
            ids = [
                [index[p] for p in text if index[p] not in banned] for result in results for text in result.hypotheses
            ]
            yield Outputs(sequences.from_lists(ids), np.array([score for result in results for score in result.scores]))


def _convert(model: stock.Model, vocabulary: Vocabulary, folder: Path, quantization: str | None) -> None:
    """Always through the BART loader: the Marian one assumes an OPUS-MT model, and silently changes any other."""
    loader = library().converters.transformers.BartLoader()
    model = copy.copy(model)
    model.config = copy.copy(model.config)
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
