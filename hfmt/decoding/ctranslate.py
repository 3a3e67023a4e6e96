"""Export to CTranslate2, and decoding with it."""

import ctypes
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch

from hfmt.decoding.constraints import Constraints
from hfmt.decoding.engine import Outputs, Search, concatenate, padded_inputs
from hfmt.decoding.own_model import TorchEngine
from hfmt.errors import HfmtError
from hfmt.files import atomic
from hfmt.model import hardware, sequences, stock
from hfmt.model.folder import ModelInfo
from hfmt.model.pretrained.codec import Codec
from hfmt.model.sequences import Sequences
from hfmt.model.vocabulary import BOS, EOS, PAD, SPECIALS, UNK, Vocabulary

_BATCH_TOKENS = {"cpu": 1000, "cuda": 20_000}
_CHECKED_AT_ONCE = 2000
_LOADERS = {"m2m_100": "M2M100Loader", "t5": "T5Loader"}
_NEVER = -1e4
# In a token's log-probability. Rounding gives about 1e-5, and a misread layer gives whole units.
_TOLERANCE = 0.01
# CTranslate2's wheels open this at their first product on a GPU. A torch built for another CUDA does not bring it.
_CUBLAS = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"
_CUBLAS_IN_WHEEL = Path("nvidia", "cublas", "bin" if sys.platform == "win32" else "lib", _CUBLAS)


class _Convertible(NamedTuple):
    """A model, its pieces by id, those of them that are text, and its begin, end and unknown marks."""

    model: stock.Model
    pieces: Sequence[str]
    text_ids: np.ndarray
    marks: Sequence[str]


def export(model_folder: Path, folder: Path, *, int8: bool = False) -> None:
    """Write a CTranslate2 model, with its tokenizers, to a new or empty folder."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise HfmtError(f"{folder} already exists. Export to a new or empty folder.")
    info = ModelInfo.load(model_folder)
    with atomic(folder.resolve()) as temporary:
        temporary.mkdir()
        if info.base:
            codec = Codec.load(model_folder, info.codes)
            codec.tokenizer.save_pretrained(temporary)
            convertible = _of_fine_tuned(stock.load_safely(model_folder), codec)
        else:
            model, vocabulary = stock.load(model_folder)
            for direction in info.directions:
                vocabulary.save_tokenizer(temporary / direction.label, *direction)
            convertible = _of_own(model, vocabulary)
        _convert_and_check(convertible, temporary)
        if int8:
            _convert(convertible, temporary, "int8")


def _of_own(model: stock.Model, vocabulary: Vocabulary) -> _Convertible:
    text_ids = np.setdiff1d(np.arange(len(vocabulary)), [EOS, *vocabulary.never_generated])
    return _Convertible(model, vocabulary.pieces, text_ids, [SPECIALS[mark] for mark in (BOS, EOS, UNK)])


def _of_fine_tuned(model: stock.Model, codec: Codec) -> _Convertible:
    tokenizer, by_id = codec.tokenizer, {index: piece for piece, index in codec.vocabulary().items()}
    pieces = [by_id.get(index, f"<spare {index}>") for index in range(model.config.vocab_size)]
    if model.config.model_type == "marian":
        # OPUS-MT was never taught not to write its padding, which transformers' settings forbid instead.
        model.final_logits_bias[0, tokenizer.pad_token_id] = _NEVER
    marks = [tokenizer.bos_token or tokenizer.pad_token, tokenizer.eos_token, tokenizer.unk_token]
    return _Convertible(model, pieces, np.setdiff1d(list(by_id), tokenizer.all_special_ids), marks)


class CTranslate2Engine(TorchEngine):
    """CTranslate2 searches, on the CPU or a GPU. It has one length limit for a whole batch, so the few sentences
    that reach their own go through the torch engine again, as does any in which it wrote a control token or broke a
    constraint. That engine also does any sampling."""

    def __init__(self, folder: Path, info: ModelInfo, precision: str, *, int8: bool) -> None:
        ctranslate2 = library()
        super().__init__(folder, info, precision)
        device, compute_type = hardware.device(), "int8" if int8 else hardware.precision(precision)
        if compute_type == "bfloat16" and compute_type not in ctranslate2.get_supported_compute_types(device.type):
            raise HfmtError("CTranslate2 has no bfloat16 on this device. Use the precision float32.")
        with tempfile.TemporaryDirectory() as converted:
            _convert_and_check(_of_own(*stock.load(folder)), Path(converted))
            self._translator = ctranslate2.Translator(
                converted,
                device.type,
                device_index=device.index or 0,
                compute_type=compute_type,
                inter_threads=4 if device.type == "cuda" else torch.get_num_threads(),
                intra_threads=1,
            )

    def search(self, ids: Sequences, search: Search, advance: Callable[[int], None] = lambda _: None) -> Outputs:
        if search.temperature is not None or not len(ids):
            return super().search(ids, search, advance)
        found = self._search_all(ids, search, advance)
        longest = sequences.lengths(found.ids).reshape(-1, search.n_best).max(axis=1)
        tokens, offsets = sequences.parts(found.ids)
        controls = np.concatenate([[0], np.isin(tokens, self.vocabulary.never_generated).cumsum()])
        has_control = np.diff(controls[offsets[:: search.n_best]]) > 0
        is_unfit = (longest + 1 >= self.limits(ids)) | has_control
        if search.safeguards:
            is_unfit |= self._break_constraints(ids, found, search)
        again = np.flatnonzero(is_unfit)
        chosen = np.arange(len(ids))
        chosen[again] = len(ids) + np.arange(len(again))
        return concatenate([found, super().search(ids.take(again), search)]).take(chosen, search.n_best)

    def _break_constraints(self, ids: Sequences, found: Outputs, search: Search) -> np.ndarray:
        """For each sentence, whether the constrained search would not have let its outputs be written."""
        broken = []
        for start in range(0, len(ids), _CHECKED_AT_ONCE):
            rows = np.arange(start, min(len(ids), start + _CHECKED_AT_ONCE))
            constraints = Constraints(self._piece_tables, *padded_inputs(self.model, ids.take(rows)), search.n_best)
            outputs = sequences.padded(sequences.wrap(found.take(rows, search.n_best).ids, [], EOS), PAD)
            tokens = torch.from_numpy(outputs).to(self.model.device).view(len(rows), search.n_best, -1)
            broken.append(constraints.forbid(tokens).cpu().numpy())
        return np.concatenate(broken)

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
        texts = [[index[piece] for piece in text] for result in results for text in result.hypotheses]
        scores = np.array([score for result in results for score in result.scores])
        return Outputs(sequences.from_lists(texts), scores).take(np.argsort(order), search.n_best)


def _convert_and_check(convertible: _Convertible, folder: Path) -> None:
    """Convert to float32 and compare the two models' scores: the conversion relies on the library's internals."""
    problem = f"CTranslate2 {_imported().__version__} does not convert this model faithfully"
    advice = "Use the torch engine, or another version of CTranslate2."
    model, pieces, text_ids, _ = convertible
    start, end = model.config.decoder_start_token_id, model.config.eos_token_id
    source, target = np.random.default_rng(0).choice(text_ids, (2, 12)).tolist()
    with torch.no_grad():
        logits = model.float()(
            input_ids=torch.tensor([[*source, end]]), decoder_input_ids=torch.tensor([[start, *target]])
        ).logits[0]
    expected = logits.log_softmax(-1)[range(len(logits)), [*target, end]].numpy()
    try:
        _convert(convertible, folder, None)
        (scored,) = (
            _imported()
            .Translator(str(folder), compute_type="float32")
            .score_batch(*([[pieces[token] for token in side]] for side in ([*source, end], target)))
        )
        gap = np.abs(expected - scored.log_probs).max()
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise HfmtError(f"{problem}: {error!r}. {advice}") from error
    if not gap < _TOLERANCE:
        raise HfmtError(f"{problem}: a token's log-probability differs by {gap:.2f}. {advice}")


def _convert(convertible: _Convertible, folder: Path, quantization: str | None) -> None:
    """Marian goes through the BART loader: its own assumes an untouched OPUS-MT model, and silently changes others."""
    model, pieces, _, (begin, end, unknown) = convertible
    loader = getattr(_imported().converters.transformers, _LOADERS.get(model.config.model_type, "BartLoader"))()
    model.config.normalize_before = model.config.model_type == "mbart"
    model.config.normalize_embedding = model.config.model_type != "marian"
    tokenizer = SimpleNamespace(
        bos_token=begin,
        pad_token=pieces[model.config.pad_token_id],
        eos_token=end,
        unk_token=unknown,
        special_tokens_map={},
        get_vocab=lambda: {piece: index for index, piece in enumerate(pieces)},
        convert_ids_to_tokens=pieces.__getitem__,
    )
    with torch.no_grad():
        specification = loader(model, tokenizer)
    specification.validate()
    specification.optimize(quantization=quantization)
    specification.save(str(folder))


def library() -> Any:
    """CTranslate2, able to decode on this run's device. Call it before long work to learn early that it is not."""
    ctranslate2 = _imported()
    if not hardware.uses_gpu():
        return ctranslate2
    other_ways = "use the torch engine, or set ACCELERATE_USE_CPU=1 to run on the CPU"
    if not ctranslate2.get_cuda_device_count():
        raise HfmtError(f"This build of CTranslate2 cannot use the GPU. Install one that can, {other_ways}.")
    if not torch.version.hip and not _load_cublas():
        raise HfmtError(
            f"CTranslate2 needs {_CUBLAS} on a GPU, and it is not found. "
            f"Run `pip install nvidia-cublas-cu12`, {other_ways}."
        )
    return ctranslate2


def _load_cublas() -> bool:
    """pip's copy is outside the system's search path. Once it is loaded, CTranslate2 finds it by name."""
    for place in (_CUBLAS, *(str(Path(folder) / _CUBLAS_IN_WHEEL) for folder in sys.path if folder)):
        try:
            ctypes.CDLL(place)
        except OSError:
            continue
        return True
    return False


def _imported() -> Any:
    try:
        import ctranslate2
    except ImportError as error:
        raise HfmtError("This needs CTranslate2. Install it with: pip install ctranslate2") from error
    return ctranslate2
