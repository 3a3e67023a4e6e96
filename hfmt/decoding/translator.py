"""Text in, text out: line N of the result answers line N of the input."""

import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from hfmt.data.sentences import split_sentences
from hfmt.data.text import normalize
from hfmt.errors import HfmtError
from hfmt.model import hub as local_hub
from hfmt.model import sequences
from hfmt.model.folder import INFO, ModelInfo
from hfmt.model.vocabulary import FILE as VOCABULARY
from hfmt.settings import check_seed, validate

if TYPE_CHECKING:
    from hfmt.decoding.engine import Engine, Search

_MOST_CANDIDATES = 64
# Far outside these, dividing the logits overflows.
_COLDEST, _HOTTEST = 0.01, 100
# Chinese and Japanese put no space after these.
_WIDE_STOPS = tuple("。！？，、；：")


class Candidate(NamedTuple):
    """`score` is the log-probability over `tokens` to the power of the length penalty."""

    text: str
    score: float
    tokens: int


class Translator:
    """A model by folder, by name in a local hub, or by its `owner/name` on the Hugging Face Hub.

    The weights load at the first translation.
    """

    def __init__(
        self, model: str | Path, hub: str | Path = local_hub.DEFAULT, *, precision: str = "auto", engine: str = "torch"
    ) -> None:
        validate({"precision": precision, "engine": engine})
        self.folder, self.precision, self.engine_name = local_hub.resolve(model, Path(hub)), precision, engine
        # Taken for another's model, one of ours would translate in its first direction whatever was asked.
        is_own = any((self.folder / name).is_file() for name in (INFO, VOCABULARY))
        self.info = ModelInfo.load(self.folder) if is_own else None
        if self.info is None and (self.folder / "model.bin").is_file():
            raise HfmtError(f"{model} is a CTranslate2 export. Name the model that it was made from.")
        if self.info is None and engine != "torch":
            raise HfmtError(f"Only a model that hfmt trained runs on the {engine} engine.")

    @cached_property
    def engine(self) -> "Engine":
        if self.info is None:
            from hfmt.decoding.other_model import OtherEngine

            return OtherEngine(self.folder, self.precision)
        if self.engine_name == "torch":
            from hfmt.decoding.own_model import TorchEngine

            return TorchEngine(self.folder, self.info, self.precision)
        from hfmt.decoding.ctranslate import CTranslate2Engine

        return CTranslate2Engine(self.folder, self.info, self.precision, int8=self.engine_name.endswith("int8"))

    def direction(self, source: str | None = None, target: str | None = None) -> tuple[str, str]:
        """The first of the model's directions that fits what is given."""
        if self.info is None:
            return self.engine.direction(source, target)  # type: ignore[attr-defined]
        for known in self.info.directions:
            if source in (None, known[0]) and target in (None, known[1]):
                return known
        wanted = " ".join(f"{word} {lang}" for word, lang in (("from", source), ("to", target)) if lang)
        listed = ", ".join(f"{source} to {target}" for source, target in self.info.directions) or "none"
        raise HfmtError(f"This model does not translate {wanted}. Its directions: {listed}.")

    def translate(
        self,
        lines: Iterable[str],
        source: str | None = None,
        target: str | None = None,
        *,
        beam: int | None = None,
        temperature: float | None = None,
        seed: int = 0,
    ) -> list[str]:
        """One translation a line, by beam search or, with a `temperature`, by seeded sampling."""
        return [
            best.text
            for (best,) in self.n_best(lines, 1, source, target, beam=beam, temperature=temperature, seed=seed)
        ]

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        source: str | None = None,
        target: str | None = None,
        *,
        beam: int | None = None,
        temperature: float | None = None,
        seed: int = 0,
    ) -> list[list[Candidate]]:
        """`n` candidates a line. Where a line is split, candidate k joins the kth candidates of its parts."""
        return self.candidates(lines, self.search(source, target, beam, n, temperature), seed)

    def candidates(self, lines: Iterable[str], search: "Search", seed: int = 0) -> list[list[Candidate]]:
        parts, by_part = self.candidates_by_part(lines, search, seed)
        remaining = iter(by_part)
        return [_join(list(itertools.islice(remaining, count)), search.n_best) for count in parts]

    def candidates_by_part(
        self, lines: Iterable[str], search: "Search", seed: int = 0
    ) -> tuple[list[int], list[list[Candidate]]]:
        """How many parts each line has, and the candidates of every part."""
        import torch

        if isinstance(lines, str):
            raise HfmtError("Give a list of lines, not one string.")
        check_seed(seed)
        parts = self._split([_clean(line) for line in lines], search)
        distinct = list(dict.fromkeys(itertools.chain.from_iterable(parts)))
        # Sampling must draw anew for a repeated sentence; beam search would only find the same again.
        inputs = distinct if search.temperature is None else list(itertools.chain.from_iterable(parts))
        with torch.random.fork_rng(enabled=search.temperature is not None):
            if search.temperature is not None:
                torch.manual_seed(seed)
            found = self.engine.search(self.engine.encode(pa.array(inputs, pa.string()), search), search)
        tokens = (sequences.lengths(found.ids) + 1).tolist()
        flat = list(map(Candidate, self.engine.decode(found.ids), found.scores.tolist(), tokens))
        candidates = [flat[start : start + search.n_best] for start in range(0, len(flat), search.n_best)]
        if search.temperature is None:
            by_text = dict(zip(distinct, candidates, strict=True))
            candidates = [by_text[part] for line in parts for part in line]
        return [len(line) for line in parts], candidates

    def search(
        self,
        source: str | None,
        target: str | None,
        beam: int | None = None,
        n_best: int = 1,
        temperature: float | None = None,
    ) -> "Search":
        """A checked request, with the model's own settings for what is not given."""
        source, target = self.direction(source, target)
        from hfmt.decoding.engine import Search

        if not 1 <= n_best <= _MOST_CANDIDATES:
            raise HfmtError(f"The number of candidates must be from 1 to {_MOST_CANDIDATES}, not {n_best}.")
        if temperature is not None and beam is not None:
            raise HfmtError("Sampling uses no beam. Give a beam size or sample, not both.")
        if temperature is not None and not _COLDEST <= temperature <= _HOTTEST:
            raise HfmtError(f"The sampling temperature must be from {_COLDEST} to {_HOTTEST}, not {temperature}.")
        if beam is None:
            beam = max(n_best, self.info.settings["beam"] if self.info else 5)
        validate({"beam": beam})
        if n_best > beam:
            raise HfmtError(f"A beam of {beam} cannot give {n_best} candidates.")
        penalty = self.info.length_penalty(source, target) if self.info else 1.0
        # transformers refuses a temperature that is an int.
        return Search(source, target, beam, penalty, n_best, None if temperature is None else float(temperature))

    def _split(self, lines: list[str], search: "Search") -> list[list[str]]:
        """Each line as parts that the model can take whole. A blank line has none."""
        longest = self.info.longest_source if self.info else self.engine.max_source // 2
        always = self.info.settings["split_sentences"] if self.info else True
        parts = [split_sentences(line, search.source) if always else [line] * bool(line) for line in lines]
        pending = range(len(parts))
        while pending:
            flat = pa.array([part for index in pending for part in parts[index]], pa.string())
            too_long = iter((sequences.lengths(self.engine.encode(flat, search)) > longest).tolist())
            before = {index: len(parts[index]) for index in pending}
            for index in pending:
                parts[index] = [
                    piece
                    for part in parts[index]
                    for piece in (_cut(part, search.source) if next(too_long) else [part])
                ]
            pending = [index for index in pending if len(parts[index]) > before[index]]  # type: ignore[assignment]
        return parts


def _clean(line: str) -> str:
    if not isinstance(line, str):
        raise HfmtError(f"Each line must be a string, not a {type(line).__name__}.")
    try:
        line.encode()
    except UnicodeEncodeError:
        raise HfmtError(f"A line holds a lone surrogate, which is not text: {line[:60]!a}") from None
    return normalize(line)


def _cut(text: str, lang: str) -> list[str]:
    """Into sentences, or else in two near the middle: after punctuation, at a space, or between any two letters."""
    if len(sentences := split_sentences(text, lang)) > 1:
        return sentences
    middle = len(text) // 2
    near = range(max(1, middle // 2), middle * 3 // 2 + 1)
    spaces = [index for index in near if text[index] == " "]
    pauses = [index for index in spaces if unicodedata.category(text[index - 1]).startswith("P")]
    pauses += [index for index in near if text[index - 1] in _WIDE_STOPS]
    # An accent or a vowel sign stays with its letter.
    letters = (index for index in near if not unicodedata.category(text[index]).startswith("M"))
    cut = min(pauses or spaces or letters, key=lambda index: abs(index - middle), default=middle)
    return [half for half in (text[:cut].strip(), text[cut:].strip()) if half]


def _join(parts: Sequence[Sequence[Candidate]], n: int) -> list[Candidate]:
    if len(parts) == 1:
        return list(parts[0])
    joined = []
    for rank in range(n):
        same = [part[rank] for part in parts]
        score = sum(part.score for part in same) / max(1, len(same))
        text = "".join(part.text + " " * (not part.text.endswith(_WIDE_STOPS)) for part in same if part.text)
        joined.append(Candidate(text.rstrip(" "), score, sum(part.tokens for part in same)))
    return joined
