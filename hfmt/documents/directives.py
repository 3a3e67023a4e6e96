"""The directives of a message that a program formats. One too many, or one too few, can crash the program."""

import re
from collections.abc import Sequence

from hfmt.data.spans import places_in_spans

_WIDTH = r"(?:\*(?:\d+\$)?|\d*)"
_PRINTF = rf"%(?:\d+\$|\([^()]*\))?[-+ #0'I]*{_WIDTH}(?:\.{_WIDTH})?(?:hh|ll|[hlLqjzt])?(?:<\w+>|[A-Za-z@%])"
_BRACES = r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}"
_NUMBERED = r"%L?(?:\d+|n)"
_SHELL = r"\$\w+|\$\{\w+\}"
# By the first word of gettext's flag: the directives, and the signs that start one. The rest follow C.
_SYNTAX = {
    **dict.fromkeys(("python-brace", "perl-brace", "csharp", "java", "c++", "rust"), (_BRACES, "{}")),
    **dict.fromkeys(("qt", "qt-plural", "kde", "kde-kuit"), (_NUMBERED, "")),
    "boost": (rf"%\d+%|{_PRINTF}", "%"),
    "sh": (_SHELL, "$"),
    **dict.fromkeys(("lisp", "scheme"), (r"~[-\d,:@#v]*.", "~")),
}


class Directives:
    """`pieces` lie around the directives that the safeguards would not know, as in `5%i` and `% d`."""

    def __init__(self, message: str, flags: Sequence[str]) -> None:
        kinds = [flag.removesuffix("-format") for flag in flags if flag.endswith("-format") and flag[:3] != "no-"]
        syntaxes = [_SYNTAX.get(kind, (_PRINTF, "%")) for kind in kinds]
        self._pattern = re.compile("|".join(pattern for pattern, _ in syntaxes) or "(?!)")
        self._signs = "".join(signs for _, signs in syntaxes)
        found = list(self._pattern.finditer(message))
        self._own = sorted(directive[0] for directive in found)
        in_spans = places_in_spans(message) if found else set()
        self._hidden = [directive for directive in found if not in_spans.issuperset(range(*directive.span()))]
        edges = [0, *(edge for directive in self._hidden for edge in directive.span()), len(message)]
        self.pieces = [message[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        self._loose_signs = self._count_loose_signs(message)

    def joined(self, pieces: Sequence[str]) -> str:
        hidden = [*(directive[0] for directive in self._hidden), ""]
        return "".join(piece + directive for piece, directive in zip(pieces, hidden, strict=True))

    def without_strays(self, translation: str) -> str:
        if self._loose_signs or not self._signs:
            return translation
        in_spans = places_in_spans(translation)
        return "".join(sign for at, sign in enumerate(translation) if at in in_spans or sign not in self._signs)

    def are_kept_in(self, translation: str) -> bool:
        found = sorted(directive[0] for directive in self._pattern.finditer(translation))
        return found == self._own and self._count_loose_signs(translation) <= self._loose_signs

    def _count_loose_signs(self, text: str) -> int:
        return sum(map(self._pattern.sub("", text).count, self._signs))
