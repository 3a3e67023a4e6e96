"""Writing inline codes as plain text, alike on both sides of a pair: `<g1>…</g1>` around words and `<x1/>` alone."""

import html
import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from hfmt.data.cleaning import GARBLED, Report
from hfmt.data.readers.localisation.units import ONLY_CODES, SUB_FLOW, UNTRANSLATED
from hfmt.data.readers.localisation.xml_stream import FORBIDDEN_MARK

OPENING = "<g{}>"
CLOSING = "</g{}>"
STANDALONE = "<x{}/>"

VARIABLE = re.compile(
    r"""
      %(?:\d+\$|\(\w+\))?[-+0\#]*\d*(?:\.\d+)?(?:hh|ll|[hlzjtL])?[diouxXeEfFgGcsp@] | %\d+
    | \$?\{[\w.]+\} | \{\{[\w.]+\}\} | \$\(\w+\)
    """,
    re.VERBOSE,
)
_ENTITIES = re.compile(r"(?:&(?:\w+|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});)+")
_SPACE_OR_SIGN = re.compile(r"\s+|[^\w\s]")


@dataclass(eq=False)
class Code:
    """Markup or a variable of the original document. A paired one has an opening and a closing tag."""

    paired: bool
    identifier: str = ""  # what the file ties it to the other side's code with
    original: str = ""
    sub_flows: list[str] = field(default_factory=list)
    number: int = 0


class Tag(NamedTuple):
    form: str  # OPENING, CLOSING or STANDALONE
    code: Code


type Content = list[str | Tag]


def usable_texts(sides: Sequence[Content], report: Report) -> list[str] | None:
    """The sides as plain text. None, and counted, if they are nothing to learn from."""
    # Most segments are one run of words, and a memory may hold millions.
    texts = [side[0] for side in sides if len(side) == 1 and isinstance(side[0], str) and side[0].strip()]
    is_plain = len(texts) == len(sides)
    if not is_plain:
        texts = plain_texts(sides)
    if FORBIDDEN_MARK in "".join(texts):
        report.count(GARBLED, 1, [texts])
        return None
    if is_plain:
        return texts
    if not all(map(has_words, sides)):
        only_codes = not any(map(has_words, sides)) and all(map(str.strip, texts))
        report.count(ONLY_CODES if only_codes else UNTRANSLATED, 1, [texts])
        return None
    for piece in sides[0]:
        if isinstance(piece, Tag) and piece.form != CLOSING:
            report.count(SUB_FLOW, len(piece.code.sub_flows), ([text] for text in piece.code.sub_flows))
    return texts


def has_words(content: Content) -> bool:
    return any(isinstance(piece, str) and piece.strip() for piece in content)


def plain_texts(sides: Sequence[Content]) -> list[str]:
    """Codes are numbered in the order of the first side, and their counterparts take the same numbers."""
    codes = [_codes(side) for side in sides]
    if any(codes):
        _number(codes[0], [code for side in codes[1:] for code in side])
    return ["".join([piece if isinstance(piece, str) else _spell(piece) for piece in side]) for side in sides]


def _codes(content: Content) -> list[Code]:
    return list({piece.code: None for piece in content if isinstance(piece, Tag)})


def _number(sources: list[Code], targets: list[Code]) -> None:
    counterparts = _counterparts(sources, targets)
    for target, source in counterparts.items():
        source.original, target.original = source.original or target.original, target.original or source.original
    numbers = count(1)
    for code in (*sources, *targets):
        if _literal(code) is None:
            inherited = counterparts[code].number if code in counterparts else 0
            code.number = inherited or next(numbers)


def _counterparts(sources: list[Code], targets: list[Code]) -> dict[Code, Code]:
    """For each target code, the source code that it repeats. The surest likeness is tried first."""
    likenesses: list[Callable[[Code], Hashable]] = [
        lambda code: (code.identifier, code.original),
        # Some tools number each side from the left, so equal markup says more than an equal identifier.
        lambda code: code.original or None,
        lambda code: code.identifier or None,
        lambda code: code.original,
    ]
    found: dict[Code, Code] = {}
    for likeness in likenesses:
        taken = set(found.values())
        waiting: dict[Hashable, deque[Code]] = defaultdict(deque)
        for source in sources:
            if source not in taken and (key := likeness(source)) is not None:
                waiting[source.paired, key].append(source)
        for target in targets:
            if target not in found and (alike := waiting.get((target.paired, likeness(target)))):
                found[target] = alike.popleft()
        if len(found) == len(targets):
            break
    return found


def _spell(tag: Tag) -> str:
    return _literal(tag.code) or tag.form.format(tag.code.number)


def _literal(code: Code) -> str | None:
    """The text of a code that only protects a variable or a character, such as `%d` or `&#39;`."""
    if code.paired:
        return None
    if VARIABLE.fullmatch(code.original) or _SPACE_OR_SIGN.fullmatch(code.original):
        return code.original
    if _ENTITIES.fullmatch(code.original) and not _ENTITIES.search(characters := html.unescape(code.original)):
        return characters or None
    return None
