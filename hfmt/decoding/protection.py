"""Hiding a line's protected spans behind stand-ins, and putting each back once and unchanged, whatever came between."""

from collections import Counter
from typing import NamedTuple

import regex

from hfmt.data.spans import SPAN, find_spans, is_markup, keeps_its_order
from hfmt.errors import HfmtError
from hfmt.model.marks import MarkKind, kind_of

_FIRST, MOST_SPANS = 0xF0000, 65_000
STAND_IN = regex.compile(r"[\U000f0000-\U000fffff]")
# Every span needs one of these, or a full stop before a letter.
_SYNTAX = regex.compile(r"[<>%{}$&`/\\@#\u20e3\[\]]|\.(?=\p{L})")
_CLOSING = ("</", "]")


class _Run(NamedTuple):
    """Spans that touch, and move as one."""

    text: str
    kind: MarkKind
    is_ordered: bool
    hugs_before: bool
    hugs_after: bool


class Protection:
    """`hidden` is the line with one private-use character for each run of spans, so that nothing can cut one."""

    def __init__(self, line: str) -> None:
        spans = find_spans(line)
        if len(spans) > MOST_SPANS:
            raise HfmtError(f"A line has over {MOST_SPANS:,} tags and placeholders. Put its parts on several lines.")
        self._spans, pieces, end = Counter(span[0] for span in spans), [], 0
        self._runs: list[_Run] = []
        for touching in _touching(spans):
            pieces += [line[end : touching[0].start()], chr(_FIRST + len(self._runs))]
            self._runs.append(_run(line, touching))
            end = touching[-1].end()
        self.hidden = "".join(pieces) + line[end:]

    def kind(self, stand_in: str) -> MarkKind:
        return self._runs[ord(stand_in) - _FIRST].kind

    def hold(self, text: str, instead_of: str = "") -> str:
        """A stand-in for text that the user supplied, which takes the place of any stand-ins in `instead_of`."""
        for stand_in in STAND_IN.findall(instead_of):
            number = ord(stand_in) - _FIRST
            self._runs[number] = self._runs[number]._replace(is_ordered=False)
        self._spans = self._spans - _counted(self.revealed(instead_of)) + _counted(text)
        self._runs.append(_Run(text, MarkKind.NAME, is_ordered=False, hugs_before=False, hugs_after=False))
        return chr(_FIRST + len(self._runs) - 1)

    def revealed(self, text: str) -> str:
        return STAND_IN.sub(lambda found: self._runs[ord(found[0]) - _FIRST].text, text)

    def restore(self, translation: str) -> tuple[str, bool]:
        """From a text with each stand-in once: the text with the spans, and whether it had to be repaired."""
        if not self._runs:
            return translation, False
        ordered = self._in_order(translation)
        restored = self.revealed(self._hugged(ordered))
        if self._is_intact(restored):
            return restored, ordered != translation
        # A neighbour has run into a span, as an ending does into an address.
        apart = _set_apart(ordered, r"[\p{L}\p{N}_]")
        if self._is_intact(restored := self.revealed(self._hugged(apart))):
            return restored, ordered != translation
        return self.revealed(_set_apart(_SYNTAX.sub(" ", ordered), r"\S")), True

    def _in_order(self, text: str) -> str:
        """The runs whose order matters take their places in the source's order."""
        ordered = [chr(_FIRST + number) for number, run in enumerate(self._runs) if run.is_ordered]
        waiting, members = iter(ordered), set(ordered)
        return STAND_IN.sub(lambda found: next(waiting) if found[0] in members else found[0], text)

    def _hugged(self, text: str) -> str:
        """A tag was set apart from its words for the model."""

        def hugged(found: regex.Match[str]) -> str:
            before, stand_in, after = found.groups()
            run = self._runs[ord(stand_in) - _FIRST]
            if run.hugs_before and run.hugs_after:
                return stand_in
            # One space stays, if the tag has words on both sides.
            has_word_after = text[found.end() : found.end() + 1].isalnum()
            if run.hugs_before:
                return stand_in + (after or (before if has_word_after else ""))
            return (before or (after if found.start() else "")) + stand_in if run.hugs_after else found[0]

        return regex.sub(rf"( ?)({STAND_IN.pattern})( ?)", hugged, text)

    def _is_intact(self, text: str) -> bool:
        return _counted(text) == self._spans


def without_spans(text: str) -> str:
    """A model's own text, less the placeholders and addresses that it made up."""
    while find_spans(text):
        text = " ".join(SPAN.sub(" ", text).split(" "))
    return text


def _counted(text: str) -> Counter[str]:
    return Counter(span[0] for span in find_spans(text))


def _touching(spans: list[regex.Match[str]]) -> list[list[regex.Match[str]]]:
    runs: list[list[regex.Match[str]]] = []
    for span in spans:
        if runs and runs[-1][-1].end() == span.start():
            runs[-1].append(span)
        else:
            runs.append([span])
    return runs


def _run(line: str, spans: list[regex.Match[str]]) -> _Run:
    start, end = spans[0].start(), spans[-1].end()
    worded = [span for span in spans if not is_markup(span)]
    touches_before, touches_after = bool(line[start - 1 : start].strip()), bool(line[end : end + 1].strip())
    is_closing, is_opening = (
        spans[0][0].startswith(_CLOSING),
        bool(spans[-1]["tag"]) and not spans[-1][0].startswith(_CLOSING),
    )
    return _Run(
        line[start:end],
        kind_of(worded[0]) if worded else MarkKind.MARKUP,
        is_ordered=any(map(keeps_its_order, spans)),
        hugs_before=not worded and touches_before and (is_closing or not is_opening or line[start - 1].isalnum()),
        hugs_after=not worded and touches_after and (not is_closing or is_opening) and line[end].isalnum(),
    )


def _set_apart(text: str, neighbour: str) -> str:
    pattern = rf"(?<={neighbour})(?={STAND_IN.pattern})|(?<={STAND_IN.pattern})(?={neighbour})"
    return regex.sub(pattern, " ", text)
