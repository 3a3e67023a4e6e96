"""What every way of decoding shares: sorted batches that fit the memory, and results in the input's order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from hfmt.data.direction import Direction
from hfmt.errors import HfmtError
from hfmt.model import hardware, sequences
from hfmt.model.folder import LENGTH_SLACK, Steering
from hfmt.model.layers import without_cudnn
from hfmt.model.sequences import Sequences
from hfmt.model.stock import Model

_CPU_BATCH_BYTES = 300 * 2**20
# The fewest hypotheses worth a batch of their own, and the most that gain from sharing one.
_HYPOTHESES = {"cpu": (80, 1280), "cuda": (20_480, 81_920)}


@dataclass(frozen=True)
class Search:
    """One request. With a `temperature`, outputs are sampled and `beam` and `steering` are ignored."""

    source: str
    target: str
    beam: int
    length_penalty: float
    n_best: int = 1
    temperature: float | None = None
    safeguards: bool = False
    # Whether every sentence is sampled by the same draws, so that its samples depend on it alone.
    common_draws: bool = False
    steering: Steering = field(default_factory=Steering)
    # Samples for each sentence, whose consensus chooses among them and the beam's best. A `Job` does that.
    mbr: int = 0

    @property
    def direction(self) -> Direction:
        return Direction(self.source, self.target)


@dataclass(frozen=True)
class Outputs:
    """`n_best` rows for each input, best first, without start or end marks."""

    ids: Sequences
    scores: np.ndarray

    @classmethod
    def of(cls, tokens: torch.Tensor, is_text: torch.Tensor, scores: torch.Tensor) -> "Outputs":
        ids = sequences.from_lengths(tokens[is_text].cpu().numpy(), is_text.sum(1).cpu().numpy())
        return cls(ids, scores.float().cpu().numpy())

    def take(self, inputs: np.ndarray, n_best: int) -> "Outputs":
        rows = (inputs[:, None] * n_best + np.arange(n_best)).ravel()
        return Outputs(self.ids.take(rows), self.scores[rows])


class Engine(ABC):
    config: Any
    length_ratio: float
    max_source: int
    max_output: int
    bytes_a_value = 4
    # Batches searched at once.
    workers = 1
    # What its text can hold: no-break spaces that it knows, and the marks that carry names and numbers.
    no_break_spaces = ""
    has_marks = False

    @abstractmethod
    def encode(self, text: pa.Array, search: Search) -> Sequences:
        """The ids that the encoder reads."""

    @abstractmethod
    def decode(self, ids: Sequences) -> list[str]: ...

    @abstractmethod
    def search_batch(self, ids: Sequences, search: Search) -> Outputs: ...

    def limits(self, ids: Sequences) -> np.ndarray:
        """The most tokens that each input may produce, its end mark included."""
        return np.minimum((self.length_ratio * sequences.lengths(ids)).astype(np.int64) + LENGTH_SLACK, self.max_output)

    def search(self, ids: Sequences, search: Search, advance: Callable[[int], None] = lambda _: None) -> Outputs:
        order = np.argsort(-sequences.lengths(ids), kind="stable")
        # Greedy steps are so short on a GPU that launching them is the limit, so it takes one large batch at a time.
        workers = 1 if search.beam == 1 and hardware.device().type == "cuda" else self.workers
        batches = [ids.take(rows) for rows in self._batches(order, sequences.lengths(ids), search, workers)]
        parts = []
        for part in self._search_batches(batches, search, workers):
            parts.append(part)
            advance(len(part.scores) // search.n_best)
        return concatenate(parts).take(np.argsort(order), search.n_best)

    def _search_batches(self, batches: list[Sequences], search: Search, workers: int) -> Iterator[Outputs]:
        with without_cudnn():
            if workers == 1 or len(batches) == 1 or (search.temperature is not None and not search.common_draws):
                yield from (self._search_or_split(batch, search) for batch in batches)
            else:
                yield from _pool(workers, hardware.device()).map(partial(self._search_or_split, search=search), batches)

    def batch_bytes(self) -> int:
        """For all the batches that are searched at once."""
        on_gpu = hardware.device().type == "cuda"
        return int(0.5 * hardware.free_gpu_memory()) if on_gpu else _CPU_BATCH_BYTES * self.workers

    def _batches(self, order: np.ndarray, lengths: np.ndarray, search: Search, workers: int) -> Iterator[np.ndarray]:
        """As many sentences as the memory holds: their keys and values, and a step's logits."""
        budget, beams, config = self.batch_bytes() // workers, max(search.beam, search.n_best), self.config
        a_slot = 2 * config.num_hidden_layers * config.hidden_size * self.bytes_a_value
        fewest, most = (count // beams for count in _HYPOTHESES[hardware.device().type])
        # Several batches a worker, so that the one with the longest sentences does not finish alone.
        even_share = int(lengths.sum()) // (3 * workers if workers > 1 else 1)
        while len(order):
            length = int(lengths[order[0]])
            a_sentence = a_slot * (2 * length + beams * (1.25 * length + 16)) + 12 * beams * config.vocab_size
            count = min(most, max(fewest, even_share // length), max(1, int(budget / a_sentence)))
            yield order[:count]
            order = order[count:]

    def _search_or_split(self, ids: Sequences, search: Search) -> Outputs:
        try:
            return self.search_batch(ids, search)
        except torch.OutOfMemoryError:
            if len(ids) == 1:
                raise HfmtError("One sentence alone does not fit the GPU's free memory.") from None
        # Outside the handler, whose traceback keeps the failed batch's tensors alive.
        half = len(ids) // 2
        return concatenate([self._search_or_split(part, search) for part in (ids[:half], ids[half:])])


@cache
def _pool(workers: int, device: torch.device) -> ThreadPoolExecutor:
    """A stream each on a GPU, so that one batch's bulk fills the gaps in another's tail; their own cores on a CPU."""
    threads = max(1, torch.get_num_threads() // workers)

    def prepare() -> None:
        if device.type == "cuda":
            torch.cuda.set_stream(torch.cuda.Stream(device))
        else:
            torch.set_num_threads(threads)

    return ThreadPoolExecutor(workers, initializer=prepare)


def padded_inputs(model: Model, ids: Sequences) -> tuple[torch.Tensor, torch.Tensor]:
    """The ids as a table on the model's device, and which of its cells are no padding."""
    inputs = torch.from_numpy(sequences.padded(ids, model.config.pad_token_id))
    is_source = torch.arange(inputs.shape[1]) < torch.from_numpy(sequences.lengths(ids))[:, None]
    return inputs.to(model.device), is_source.to(model.device)


def generate(model: Model, ids: Sequences, search: Search, **options: Any) -> Outputs:
    """One batch through `model.generate`."""
    inputs, is_source = padded_inputs(model, ids)
    if search.temperature is not None:
        options |= {"do_sample": True, "temperature": search.temperature, "top_k": 0, "num_beams": 1}
    else:
        options |= {"do_sample": False, "num_beams": search.beam}
    has_beams = options["num_beams"] > 1
    result = model.generate(
        input_ids=inputs,
        attention_mask=is_source.long(),
        num_return_sequences=search.n_best,
        early_stopping=has_beams,
        length_penalty=search.length_penalty if has_beams else 1.0,
        use_cache=True,
        return_dict_in_generate=True,
        output_scores=True,
        **options,
    )
    tokens = result.sequences[:, 1:]
    end = torch.as_tensor(model.generation_config.eos_token_id, device=tokens.device)
    is_text = torch.isin(tokens, end).cumsum(1) == 0
    scores = getattr(result, "sequences_scores", None)
    if scores is None:
        by_token = model.compute_transition_scores(result.sequences, result.scores, normalize_logits=True)
        with_end = torch.nn.functional.pad(is_text[:, :-1], (1, 0), value=True)
        scores = by_token.where(with_end, 0).sum(1) / with_end.sum(1) ** search.length_penalty
    return Outputs.of(tokens, is_text, scores)


def concatenate(parts: list[Outputs]) -> Outputs:
    ids = pa.concat_arrays([sequences.from_lists([]), *(part.ids for part in parts)])
    return Outputs(ids, np.concatenate([np.zeros(0), *(part.scores for part in parts)]))
