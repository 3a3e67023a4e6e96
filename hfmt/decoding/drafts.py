"""From lines to what a model reads, and from its answers back to lines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import regex

from hfmt.data.spans import find_spans
from hfmt.data.text import normalize
from hfmt.decoding import segments
from hfmt.decoding.flags import Flag
from hfmt.decoding.glossary import Term
from hfmt.decoding.guidance import Guidance
from hfmt.decoding.protection import Protection
from hfmt.decoding.segments import Part
from hfmt.decoding.sentence import Languages, Sentence

_BLANK = regex.compile(r"[\s\p{Cf}]*")
# Outer spaces, and line breaks and tabs with the spaces around them.
_LAYOUT = regex.compile(r"(\A\s+|(?<!\s)\s++\Z|(?<!\s)[^\S\n\r\t]*+[\n\r\t]\s*)")


class Written(NamedTuple):
    text: str
    flags: frozenset[Flag] = frozenset()


class Draft(Protocol):
    """One line, waiting for the model."""

    @property
    def inputs(self) -> list[str]:
        """What the model must translate for it."""

    @property
    def has_words(self) -> bool:
        """Whether it has any that no memory translates."""

    def unknown_words(self) -> list[str]: ...

    def write(self, answers: Sequence[str]) -> Written: ...

    def insist_on_terms(self, answers: Sequence[str]) -> bool:
        """Change `inputs` so that the terms which these answers lack are sure to come. False if none need to."""


@dataclass(frozen=True)
class Splitter:
    """How lines are cut for one model and direction."""

    lang: str
    by_sentence: bool
    no_break_spaces: str
    too_long: Callable[[list[str]], Iterable[bool]]

    def split(self, lines: Iterable[str]) -> list[list[Part]]:
        normalised = [normalize(line, keep=self.no_break_spaces) for line in lines]
        return segments.split_lines(normalised, self.lang, self.by_sentence, self.too_long)


class PlainDraft(NamedTuple):
    """The model reads the line, and its answer stands."""

    parts: list[Part]

    @property
    def inputs(self) -> list[str]:
        return [part.text for part in self.parts]

    @property
    def has_words(self) -> bool:
        return bool(self.parts)

    def unknown_words(self) -> list[str]:
        return []

    def write(self, answers: Sequence[str]) -> Written:
        return Written(segments.join(self.parts, answers))

    def insist_on_terms(self, answers: Sequence[str]) -> bool:
        return False


@dataclass
class _Unit:
    """A part of a stretch: a sentence with the terms that it holds, or else its approved translation."""

    sentence: Sentence
    terms: list[Term]
    approved: str | None

    @property
    def needs_model(self) -> bool:
        return self.approved is None and self.sentence.needs_model

    def write(self, answers: Iterator[str]) -> Written:
        if self.approved is not None:
            return Written(self.approved, frozenset([Flag.MEMORY]))
        text, flags = self.sentence.finish(next(answers) if self.needs_model else self.sentence.for_model)
        if not all(term.is_used_in(self.sentence.reveal(text)) for term in self.terms):
            flags.add(Flag.TERM_MISSING)
        return Written(text, frozenset(flags))


class _Stretch:
    """The text between two line breaks."""

    def __init__(self, protection: Protection, parts: list[Part], languages: Languages, guidance: Guidance) -> None:
        self.protection, self.parts, self.units = protection, parts, []
        for part, following in zip(parts, [*parts[1:], None], strict=True):
            is_end = following is None or following.starts_sentence
            sentence = Sentence(part.text, protection, languages, is_start=part.starts_sentence, is_end=is_end)
            approved = _approved(part.text, sentence, protection, guidance)
            self.units.append(_Unit(sentence, [] if approved else guidance.glossary.terms_in(part.text), approved))

    def write(self, answers: Iterator[str]) -> Written:
        written = [unit.write(answers) for unit in self.units]
        text, is_repaired = self.protection.restore(segments.join(self.parts, [one.text for one in written]))
        return Written(text, frozenset([Flag.REPAIRED] if is_repaired else []).union(*(one.flags for one in written)))


class GuardedDraft:
    """Under safeguards. Its pieces are stretches to translate, and text that stands as it is."""

    def __init__(self, pieces: list[_Stretch | Written]) -> None:
        self._pieces = pieces
        self.units = [unit for piece in pieces if isinstance(piece, _Stretch) for unit in piece.units]

    @property
    def inputs(self) -> list[str]:
        return [unit.sentence.for_model for unit in self.units if unit.needs_model]

    @property
    def has_words(self) -> bool:
        return any(unit.approved is None and any(map(str.isalpha, unit.sentence.body)) for unit in self.units)

    def unknown_words(self) -> list[str]:
        return [word for unit in self.units if unit.approved is None for word in unit.sentence.unknown_words()]

    def write(self, answers: Sequence[str]) -> Written:
        waiting = iter(answers)
        written = [piece.write(waiting) if isinstance(piece, _Stretch) else piece for piece in self._pieces]
        return Written("".join(one.text for one in written), frozenset().union(*(one.flags for one in written)))

    def insist_on_terms(self, answers: Sequence[str]) -> bool:
        if not any(unit.terms for unit in self.units):
            return False
        waiting = iter(answers)
        lacking = [unit for unit in self.units if Flag.TERM_MISSING in unit.write(waiting).flags]
        for unit in lacking:
            unit.sentence = unit.sentence.with_terms(unit.terms)
        return bool(lacking)


def guarded_drafts(
    lines: Sequence[str], splitter: Splitter, languages: Languages, guidance: Guidance
) -> list[GuardedDraft]:
    layouts = [_layout(line, guidance) for line in lines]
    protections = [piece for layout in layouts for piece in layout if isinstance(piece, Protection)]
    parts = iter(splitter.split(protection.hidden for protection in protections))

    def finished(piece: Protection | Written) -> _Stretch | Written:
        return _Stretch(piece, next(parts), languages, guidance) if isinstance(piece, Protection) else piece

    return [GuardedDraft(list(map(finished, layout))) for layout in layouts]


def _approved(text: str, sentence: Sentence, protection: Protection, guidance: Guidance) -> str | None:
    """The memory's translation of a sentence with its outer tags or without them, held against any repair."""
    if (whole := guidance.approved(protection.revealed(text))) is not None:
        return protection.hold(whole, instead_of=text)
    if (inner := guidance.approved(protection.revealed(sentence.body))) is not None:
        return sentence.around(protection.hold(inner, instead_of=sentence.body))
    return None


def _layout(line: str, guidance: Guidance) -> list[Protection | Written]:
    if _BLANK.fullmatch(line):
        return []
    if (approved := guidance.approved(line)) is not None:
        outer = line[: len(line) - len(line.lstrip())], line[len(line.rstrip()) :]
        return [Written(approved.join(outer), frozenset([Flag.MEMORY]))]
    return [_piece(text, guidance) for text in _split_at_layout(line) if text]


def _split_at_layout(line: str) -> list[str]:
    """A tag may have a line break inside it."""
    inside = (
        {place for span in find_spans(line) for place in range(*span.span())} if "\n" in line or "\t" in line else ()
    )
    cuts = [cut for gap in _LAYOUT.finditer(line) if gap.start() not in inside for cut in gap.span()]
    return [line[start:end] for start, end in zip([0, *cuts], [*cuts, len(line)], strict=True)]


def _piece(text: str, guidance: Guidance) -> Protection | Written:
    if _BLANK.fullmatch(text):
        return Written(text)
    if (approved := guidance.approved(text)) is not None:
        return Written(approved, frozenset([Flag.MEMORY]))
    protection = Protection(text)
    # With no words there is nothing to translate, and even its numbers stay as they are.
    return protection if any(map(str.isalpha, protection.hidden)) else Written(text)
