"""One sentence on its way through a model under safeguards: what the model reads, and what is made of its answer."""

import itertools
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import regex

from hfmt.data.numbers import NUMBER, digits_of, value_of
from hfmt.data.spans import find_spans
from hfmt.data.text import fold_case
from hfmt.data.words import WORD, has_capital, leads_a_sentence
from hfmt.decoding import casing, loops, names
from hfmt.decoding.flags import Flag
from hfmt.decoding.glossary import Term
from hfmt.decoding.names import Stretch
from hfmt.decoding.protection import STAND_IN, Protection, without_spans
from hfmt.model.conventions import Conventions
from hfmt.model.marks import MARKS, MarkKind, marks_for, spaced

_MARK = regex.compile(f"[{MARKS}]")
_AROUND_MARKS, _BETWEEN_MARKS = regex.compile(f"([{MARKS}])"), regex.compile(f"(?<=[{MARKS}])(?=[{MARKS}])")
# A model that has no marks gets numerals, which most models copy.
_FIRST_NUMERAL = 71
# A model may rightly write these as words.
_LARGEST_SPELT_NUMBER = 12
_NAME_LETTERS = 3
_FINAL_MARKS = regex.compile(r"(?r)[\p{P}\s]*\Z")
_DOUBLE_SPACE, _NOT_SPACE, _NUMERAL = (
    regex.compile("  +"),
    regex.compile("[^ ]+"),
    regex.compile(r"\d+(?:[.,:/–-]\d+)*"),
)


@dataclass(frozen=True)
class Languages:
    """What is known of a direction. Without `has_marks`, numbers and names go through the model and are checked."""

    source: Conventions
    target: Conventions
    has_marks: bool


class Slot(NamedTuple):
    """What the model reads, what is written in its place, and how far into the sentence it stood, from 0 to 1."""

    mark: str
    text: str
    place: float


class Sentence:
    """`text` holds `protection`'s stand-ins, and so does the translation, each exactly once."""

    def __init__(
        self,
        text: str,
        protection: Protection,
        languages: Languages,
        *,
        is_start: bool = True,
        is_end: bool = True,
        terms: Sequence[Term] = (),
    ) -> None:
        self.languages, self._protection, self._terms = languages, protection, terms
        self._rebuilt = partial(Sentence, text, protection, languages, is_start=is_start, is_end=is_end)
        self._prefix, self.body, self._suffix = _edges(text, protection)
        plain, self._manner = casing.plain(self.body, languages.source, is_start=is_start, is_end=is_end)
        self.slots, self.for_model = self._marked(plain, terms)
        self.for_model = names.with_usual_capitals(self.for_model, languages.source)

    @property
    def needs_model(self) -> bool:
        """Not if it is all names, numbers and spans."""
        return bool(WORD.search(self.for_model))

    def around(self, body: str) -> str:
        """Another text, between this sentence's outer tags."""
        return self._prefix + body + self._suffix

    def reveal(self, text: str) -> str:
        return self._protection.revealed(text)

    def with_terms(self, terms: Sequence[Term]) -> "Sentence":
        """The same sentence, with these terms' translations carried as names are."""
        return self._rebuilt(terms=terms)

    def unknown_words(self) -> list[str]:
        """A name inside the sentence is no cause for doubt, and neither is a term."""
        text = self.body
        for term in self._terms:
            text = term.pattern.sub("", text)
        return list(names.unknown_words(text, self.languages.source))

    def finish(self, output: str) -> tuple[str, set[Flag]]:
        """The translation, from the model's answer or, if none was needed, from `for_model`."""
        flags: set[Flag] = set()
        cleaned = self._cleaned(output) if self.needs_model else output
        if cleaned != output:
            flags.add(Flag.REPAIRED)
        if not self.languages.has_marks:
            cleaned = self._with_true_numbers(cleaned, flags)
            flags |= self._missing_names(cleaned)
        shaped = casing.in_manner(cleaned, self._manner, self.languages.target)
        return self.around(self._filled(shaped, flags)), flags

    def _marked(self, text: str, terms: Sequence[Term]) -> tuple[list[Slot], str]:
        stretches = [
            (Stretch(found.start(), found.end(), self._protection.kind(found[0])), found[0])
            for found in STAND_IN.finditer(text)
        ]
        for term in terms:
            for found in term.pattern.finditer(text):
                _add_if_free(stretches, Stretch(found.start(), found.end(), MarkKind.NAME), self._term(term))
        if self.languages.has_marks:
            for stretch in names.names_and_numbers(text, self.languages.source):
                _add_if_free(stretches, stretch, self._carried(text, stretch))
        stretches.sort()
        slots, pieces, end = [], [], 0
        for (stretch, written), mark in zip(stretches, self._marks([one for one, _ in stretches], text), strict=True):
            slots.append(Slot(mark, written, stretch.start / len(text)))
            before, after = text[end : stretch.start], text[stretch.end : stretch.end + 1]
            pieces += [before, spaced(mark, before, after) if self.languages.has_marks else f" {mark} "]
            end = stretch.end
        marked = "".join(pieces) + text[end:]
        return slots, marked if self.languages.has_marks else _tidy(marked)

    def _marks(self, stretches: list[Stretch], text: str) -> list[str]:
        if self.languages.has_marks:
            return marks_for(stretch.kind for stretch in stretches)
        taken = set(map(digits_of, _NUMERAL.findall(text)))
        free = (numeral for numeral in map(str, itertools.count(_FIRST_NUMERAL)) if numeral not in taken)
        return list(itertools.islice(free, len(stretches)))

    def _carried(self, text: str, stretch: Stretch) -> str:
        found, given = text[stretch.start : stretch.end], self.body[stretch.start : stretch.end]
        if stretch.kind is MarkKind.NUMBER:
            source, target = self.languages.source.numbers, self.languages.target.numbers
            return NUMBER.sub(lambda number: target.rewritten(number[0], source), found)
        spelt = WORD.sub(lambda word: self.languages.target.spelt(word[0]), found)
        # What is copied keeps the user's own case.
        return given if spelt == found and fold_case(given) == fold_case(found) else self._in_case(spelt)

    def _term(self, term: Term) -> str:
        translation = term.translations[0]
        return self._protection.hold(translation) if find_spans(translation) else self._in_case(translation)

    def _in_case(self, text: str) -> str:
        return self.languages.target.upper(text) if self._manner.is_in_capitals else text

    def _cleaned(self, output: str) -> str:
        """Without loops, and without any span: the true ones are in the slots."""
        is_looping = loops.has_loop(output) and not loops.has_loop(self.for_model)
        pieces = _AROUND_MARKS.split(loops.without_loops(output) if is_looping else output)
        cleaned = "".join(piece if _MARK.match(piece) else without_spans(piece) for piece in pieces)
        return output if cleaned == output else _tidy(cleaned)

    def _with_true_numbers(self, output: str, flags: set[Flag]) -> str:
        """Each number that the source lacks gives way to one that the output lacks. The rest of those are put in."""
        wanted, invented = self._numbers_in(self.for_model), []
        for number in self._numbers_in(output):
            if match := next((one for one in wanted if value_of(one[0]) == value_of(number[0])), None):
                wanted.remove(match)
            else:
                invented.append(number)
        if not NUMBER.search(self.for_model):
            return output
        for number, right in reversed(list(itertools.zip_longest(invented, wanted[: len(invented)]))):
            is_copy_of_a_mark = any(number[0] == slot.mark for slot in self.slots)
            if right or is_copy_of_a_mark:
                output = _tidy(output[: number.start()] + (right[0] if right else "") + output[number.end() :])
                flags.add(Flag.REPAIRED)
        for number in wanted[len(invented) :]:
            if len(number[0]) <= len(str(_LARGEST_SPELT_NUMBER)) and int(digits_of(number[0])) <= _LARGEST_SPELT_NUMBER:
                flags.add(Flag.NUMBER_MISSING)
            else:
                output = _inserted(output, number[0], number.start() / len(self.for_model))
                flags.add(Flag.REPAIRED)
        return output

    def _numbers_in(self, text: str) -> list[regex.Match[str]]:
        """A mark and a number beside it could pass for one number in groups."""
        marks = {slot.mark for slot in self.slots}
        numbers = []
        for number in NUMBER.finditer(text):
            parts = list(_NOT_SPACE.finditer(text, *number.span()))
            numbers += parts if any(part[0] in marks for part in parts) else [number]
        return numbers

    def _missing_names(self, output: str) -> set[Flag]:
        """A name may be translated or respelt, so only one with no trace among the capitals counts."""
        given, written = (_inner_capitals(text) for text in (self.for_model, output))
        starts = {fold_case(word)[:_NAME_LETTERS] for word in WORD.findall(output)}
        lost = [name for name in given if fold_case(name)[:_NAME_LETTERS] not in starts]
        return {Flag.NAME_MISSING} if lost and len(written) < len(given) and has_capital(output) else set()

    def _filled(self, output: str, flags: set[Flag]) -> str:
        """Each slot's text in place of its mark. A mark too many is dropped, and a slot with none is put in."""
        waiting: dict[str, deque[Slot]] = defaultdict(deque)
        for slot in self.slots:
            waiting[slot.mark].append(slot)

        def fill(found: regex.Match[str]) -> str:
            mark = found[0] if self.languages.has_marks else digits_of(found[0])
            if waiting.get(mark):
                return waiting[mark].popleft().text
            if self.languages.has_marks:
                flags.add(Flag.REPAIRED)
                return ""
            return found[0]

        # Neighbouring numbers must not run into one.
        output = _BETWEEN_MARKS.sub(" ", output)
        filled = (_MARK if self.languages.has_marks else _NUMERAL).sub(fill, output)
        for slot in sorted(itertools.chain(*waiting.values()), key=lambda slot: slot.place):
            filled = _inserted(filled, slot.text, slot.place)
            flags.add(Flag.REPAIRED)
        return _DOUBLE_SPACE.sub(" ", filled).strip(" ")


def _edges(text: str, protection: Protection) -> tuple[str, str, str]:
    """The markup before a sentence, the sentence, and the markup after it, which the model need not see."""

    def is_edge(character: str) -> bool:
        return character == " " or bool(STAND_IN.match(character) and protection.kind(character) is MarkKind.MARKUP)

    start = next((place for place, character in enumerate(text) if not is_edge(character)), len(text))
    end = next((place for place in range(len(text), start, -1) if not is_edge(text[place - 1])), start)
    # A tag at the edge whose partner is inside must be free to move with its words.
    if any(is_edge(character) for character in STAND_IN.findall(text[start:end])):
        return "", text, ""
    return text[:start], text[start:end], text[end:]


def _add_if_free(stretches: list[tuple[Stretch, str]], new: Stretch, written: str) -> None:
    if all(new.end <= other.start or other.end <= new.start for other, _ in stretches):
        stretches.append((new, written))


def _inner_capitals(text: str) -> list[str]:
    found = (word for word in WORD.finditer(text) if len(word[0]) >= _NAME_LETTERS and has_capital(word[0]))
    return [word[0] for word in found if not leads_a_sentence(text, word.start())]


def _inserted(text: str, insert: str, place: float) -> str:
    """At the gap between words that is nearest to that share of the text."""
    end = next(iter(_FINAL_MARKS.finditer(text))).start()
    gaps = [0, *(gap.start() for gap in regex.finditer(" ", text[:end])), end]
    at = min(gaps, key=lambda gap: abs(gap - place * end))
    return _tidy(f"{text[:at]} {insert}{'' if at == end else ' '}{text[at:]}")


def _tidy(text: str) -> str:
    return regex.sub(r"(?<=\d) (?=[.,:;?!](?: |$))", "", _DOUBLE_SPACE.sub(" ", text)).strip(" ")
