"""Text in, text out: line N of the result answers line N of the input."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from hfmt.data.direction import Direction
from hfmt.data.languages import parse
from hfmt.decoding.assessment import Translation
from hfmt.decoding.confidence import Calibration, load_calibration
from hfmt.decoding.drafts import Draft, PlainDraft, Splitter, guarded_drafts
from hfmt.decoding.guidance import Guidance, Pairs, read_guidance
from hfmt.decoding.job import Candidate, Job
from hfmt.decoding.protection import STAND_IN
from hfmt.decoding.sentence import Languages
from hfmt.errors import HfmtError
from hfmt.model import hub as local_hub
from hfmt.model import sequences
from hfmt.model.conventions import Conventions, load_conventions
from hfmt.model.folder import INFO, ModelInfo
from hfmt.model.vocabulary import FILE as VOCABULARY
from hfmt.settings import check_seed, validate

if TYPE_CHECKING:
    from hfmt.decoding.engine import Engine, Search

_MOST_CANDIDATES = 64
# Far outside these, dividing the logits overflows.
_COLDEST, _HOTTEST = 0.01, 100


class Translator:
    """A model by folder, by name in a local hub, or by its `owner/name` on the Hugging Face Hub.

    The weights load at the first translation. `memory` and `glossary` are pairs, as `load_parallel` takes them.
    `safeguards` is as the model's setting, unless it is given. With `mbr`, each sentence is also sampled that many
    times, and the translation that agrees best with the samples is taken.
    """

    def __init__(
        self,
        model: str | Path,
        hub: str | Path = local_hub.DEFAULT,
        *,
        precision: str = "auto",
        engine: str = "torch",
        safeguards: bool | None = None,
        memory: Pairs = None,
        glossary: Pairs = None,
        mbr: int | None = None,
    ) -> None:
        validate({"precision": precision, "engine": engine})
        if mbr is not None and not 2 <= mbr <= _MOST_CANDIDATES:
            raise HfmtError(f"MBR takes from 2 to {_MOST_CANDIDATES} samples, not {mbr}.")
        self.mbr = mbr or 0
        self.folder, self.precision, self.engine_name = local_hub.resolve(model, Path(hub)), precision, engine
        # Taken for another's model, one of ours would translate in its first direction whatever was asked.
        is_own = any((self.folder / name).is_file() for name in (INFO, VOCABULARY))
        self.info = ModelInfo.load(self.folder) if is_own else None
        if self.info is None and (self.folder / "model.bin").is_file():
            raise HfmtError(f"{model} is a CTranslate2 export. Name the model that it was made from.")
        if (self.info is None or self.info.base) and engine != "torch":
            raise HfmtError(f"Only a model that hfmt trained from random weights runs on the {engine} engine.")
        self._memory, self._glossary = memory, glossary
        self._guidance: dict[Direction, Guidance] = {}
        is_guided = memory is not None or glossary is not None
        if is_guided and safeguards is False:
            raise HfmtError("A memory or a glossary needs the safeguards on.")
        by_default = is_guided or self.info is None or self.info.has_safeguards
        self.safeguards = by_default if safeguards is None else safeguards

    @cached_property
    def engine(self) -> "Engine":
        if self.info is None or self.info.base:
            from hfmt.decoding.other_model import OtherEngine

            return OtherEngine(self.folder, self.info, self.precision)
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

    def assess(
        self, lines: Iterable[str], source: str | None = None, target: str | None = None, *, beam: int | None = None
    ) -> list[Translation]:
        """Each line's translation, with its confidence and flags."""
        return self.assessments(lines, self.search(source, target, beam))

    def candidates(self, lines: Iterable[str], search: "Search", seed: int = 0) -> list[list[Candidate]]:
        return self.job(lines, search, seed).candidates()

    def assessments(self, lines: Iterable[str], search: "Search", seed: int = 0) -> list[Translation]:
        return self.job(lines, search, seed).assessments(self.calibration(search.direction))

    def calibration(self, direction: Direction) -> Calibration | None:
        """What confidence goes by. It was fitted under safeguards, and holds only there."""
        return load_calibration(self.folder, direction) if self.info and self.safeguards else None

    def job(self, lines: Iterable[str], search: "Search", seed: int = 0) -> Job:
        """The lines with the model's answers, from which candidates, flags and confidence all follow."""
        check_seed(seed)
        if isinstance(lines, str):
            raise HfmtError("Give a list of lines, not one string.")
        lines = list(map(_checked, lines))
        return self._job(lines, search, seed, self.guidance(search.direction))

    def guidance(self, direction: Direction) -> Guidance:
        """The memory and the glossary, read once for each direction."""
        if direction not in self._guidance:
            # A file that does not state its languages has them in the order that the model was trained with.
            first = self.info.directions[0] if self.info else direction
            order = first if set(first) == set(direction) else direction
            self._guidance[direction] = read_guidance(self._memory, self._glossary, direction, order)
        return self._guidance[direction]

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
        if self.mbr and (temperature is not None or n_best > 1):
            raise HfmtError("MBR chooses one translation from samples of its own. Leave out sampling and n-best.")
        if temperature is not None and not _COLDEST <= temperature <= _HOTTEST:
            raise HfmtError(f"The sampling temperature must be from {_COLDEST} to {_HOTTEST}, not {temperature}.")
        if beam is None:
            beam = max(n_best, self.info.settings["beam"] if self.info else 5)
        validate({"beam": beam})
        if n_best > beam:
            raise HfmtError(f"A beam of {beam} cannot give {n_best} candidates.")
        penalty = self.info.length_penalty(source, target) if self.info else 1.0
        # transformers refuses a temperature that is an int.
        temperature = None if temperature is None else float(temperature)
        search = Search(source, target, beam, penalty, n_best, temperature, self.safeguards, mbr=self.mbr)
        # It was chosen for a beam, and CTranslate2 has nothing like it.
        if self.info and beam > 1 and self.engine_name == "torch":
            return replace(search, steering=self.info.steering_for(source, target))
        return search

    def _job(self, lines: list[str], search: "Search", seed: int, guidance: Guidance) -> Job:
        def translate_back(texts: Sequence[str]) -> list[str]:
            back = search.direction.reversed()
            if not (self.info and back in self.info.directions):
                return [""] * len(texts)
            greedy = replace(self.search(*back, beam=1), mbr=0)
            return [line.text for line in self._job(list(texts), greedy, seed, Guidance()).written()]

        return Job(self.engine, search, lines, self._drafts(lines, search, guidance), seed, translate_back)

    def _drafts(self, lines: list[str], search: "Search", guidance: Guidance) -> Sequence[Draft]:
        engine = self.engine
        longest = self.info.longest_source if self.info else engine.max_source // 2

        def too_long(texts: list[str]) -> list[bool]:
            read = pa.array(list(map(_about_as_read, texts)) if search.safeguards else texts, pa.string())
            return (sequences.lengths(engine.encode(read, search)) > longest).tolist()

        by_sentence = self.info.settings["split_sentences"] if self.info else True
        splitter = Splitter(search.source, by_sentence, engine.no_break_spaces, too_long)
        if not search.safeguards:
            return list(map(PlainDraft, splitter.split(lines)))
        source, target = (self._conventions.get(lang) or Conventions.of_label(lang) for lang in search.direction)
        return guarded_drafts(lines, splitter, Languages(source, target, engine.has_marks), guidance)

    @cached_property
    def _conventions(self) -> dict[str, Conventions]:
        return load_conventions(self.folder) if self.info else {}


def _about_as_read(text: str) -> str:
    """For measuring a text's length: under safeguards a stand-in becomes one mark, and capitals their usual letters."""
    return STAND_IN.sub("1", text.lower() if text.isupper() or text.istitle() else text)


def _is_same_language(label: str, other: str) -> bool:
    """`aze` and `azj_Latn` are `az`, but `pt-pt` is not `pt`."""
    return len({(found.code, found.script, found.region, found.variant) for found in map(parse, (label, other))}) == 1


def _checked(line: str) -> str:
    if not isinstance(line, str):
        raise HfmtError(f"Each line must be a string, not a {type(line).__name__}.")
    try:
        line.encode()
    except UnicodeEncodeError:
        raise HfmtError(f"A line holds a lone surrogate, which is not text: {line[:60]!a}") from None
    return line
