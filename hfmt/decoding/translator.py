"""Text in, text out: line N of the result answers line N of the input."""

import itertools
import operator
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from hfmt.data.direction import Direction
from hfmt.data.languages import parse
from hfmt.data.text import normalize
from hfmt.decoding import segments
from hfmt.decoding.segments import Part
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

    def direction(self, source: str | None = None, target: str | None = None) -> Direction:
        """The first of the model's directions that fits what is given."""
        if self.info is None:
            return Direction(*self.engine.direction(source, target))  # type: ignore[attr-defined]
        for is_same in (operator.eq, _is_same_language):
            for known in self.info.directions:
                if all(
                    label is None or is_same(label, own) for label, own in zip((source, target), known, strict=True)
                ):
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
        parts = self._split(lines, search)
        remaining = iter(self._search_parts(parts, search, seed))
        return [_join(line, list(itertools.islice(remaining, len(line))), search.n_best) for line in parts]

    def candidates_by_part(
        self, lines: Iterable[str], search: "Search", seed: int = 0
    ) -> tuple[list[list[Part]], list[list[Candidate]]]:
        """Each line's parts, and the candidates of every part."""
        parts = self._split(lines, search)
        return parts, self._search_parts(parts, search, seed)

    def _search_parts(self, parts: list[list[Part]], search: "Search", seed: int) -> list[list[Candidate]]:
        import torch

        check_seed(seed)
        texts = [part.text for line in parts for part in line]
        # Sampling must draw anew for a repeated sentence; beam search would only find the same again.
        inputs = list(dict.fromkeys(texts)) if search.temperature is None else texts
        with torch.random.fork_rng(enabled=search.temperature is not None):
            if search.temperature is not None:
                torch.manual_seed(seed)
            found = self.engine.search(self.engine.encode(pa.array(inputs, pa.string()), search), search)
        tokens = (sequences.lengths(found.ids) + 1).tolist()
        flat = list(map(Candidate, self.engine.decode(found.ids), found.scores.tolist(), tokens))
        candidates = [flat[start : start + search.n_best] for start in range(0, len(flat), search.n_best)]
        if search.temperature is None:
            by_text = dict(zip(inputs, candidates, strict=True))
            candidates = [by_text[text] for text in texts]
        return candidates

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

    def _split(self, lines: Iterable[str], search: "Search") -> list[list[Part]]:
        if isinstance(lines, str):
            raise HfmtError("Give a list of lines, not one string.")
        longest = self.info.longest_source if self.info else self.engine.max_source // 2
        by_sentence = self.info.settings["split_sentences"] if self.info else True
        no_break_spaces = self.engine.vocabulary.no_break_spaces if self.info else ""  # type: ignore[attr-defined]

        def too_long(texts: list[str]) -> list[bool]:
            return (sequences.lengths(self.engine.encode(pa.array(texts, pa.string()), search)) > longest).tolist()

        cleaned = [_clean(line, no_break_spaces) for line in lines]
        return segments.split_lines(cleaned, search.source, by_sentence, too_long)


def _is_same_language(label: str, other: str) -> bool:
    """`aze` and `azj_Latn` are `az`, but `pt-pt` is not `pt`."""
    return len({(found.code, found.script, found.region, found.variant) for found in map(parse, (label, other))}) == 1


def _clean(line: str, no_break_spaces: str) -> str:
    if not isinstance(line, str):
        raise HfmtError(f"Each line must be a string, not a {type(line).__name__}.")
    try:
        line.encode()
    except UnicodeEncodeError:
        raise HfmtError(f"A line holds a lone surrogate, which is not text: {line[:60]!a}") from None
    return normalize(line, keep=no_break_spaces)


def _join(parts: Sequence[Part], by_part: Sequence[Sequence[Candidate]], n: int) -> list[Candidate]:
    if len(by_part) == 1:
        return list(by_part[0])
    joined = []
    for rank in range(n):
        same = [candidates[rank] for candidates in by_part]
        score = sum(candidate.score for candidate in same) / max(1, len(same))
        text = segments.join(parts, [candidate.text for candidate in same])
        joined.append(Candidate(text, score, sum(candidate.tokens for candidate in same)))
    return joined
