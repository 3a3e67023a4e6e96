"""Recognising and undoing Moses tokenisation."""

import re

import regex

from hfmt.data.text import WIDE_PUNCTUATION

# Only these: html.unescape would also damage plain text such as `&notes`.
_ESCAPES = {
    "&apos;": "'",
    "&quot;": '"',
    "&lt;": "<",
    "&gt;": ">",
    "&#91;": "[",
    "&#93;": "]",
    "&#124;": "|",
    "&amp;": "&",
}
_ESCAPE = re.compile("|".join(_ESCAPES))
_MOSES_TOKEN = re.compile(r"(?:^| )&apos;|(?:^| )&quot;(?: |$)| @-@ ")
_SPACED_STOP = re.compile(r" [.,](?: |$)")
_ATTACHED_STOP = re.compile(r"\w[.,](?: |$)")

_HALF_JOINED_APOSTROPHE = re.compile(r"(?<=\w)(?: '|' )(?=\w)")
_LONE_APOSTROPHE = re.compile(r"(?<=\w) ' (?=\w)")
_LONE_CURLY_APOSTROPHE = re.compile(r"(?<=\w) ’ (?=\w)")
_QUOTATIONS = [re.compile(f"({left}) ([^{left}]+?) ({right})") for left, right in ("«»", "„“", "“”", "‘’")]
# sacremoses knows the ASCII marks, and which languages keep a space before them.
_SPACE_AT_A_MARK = regex.compile(
    rf" (?:(?![\x00-\x7f])(?=\p{{Terminal_Punctuation}}|{WIDE_PUNCTUATION})|(?<={WIDE_PUNCTUATION} ))"
)


def looks_tokenized(lines: list[str]) -> bool:
    def count(pattern: re.Pattern[str]) -> int:
        return sum(1 for line in lines if pattern.search(line))

    return count(_SPACED_STOP) + count(_MOSES_TOKEN) > count(_ATTACHED_STOP) + len(lines) // 20


def detokenize(lines: list[str], lang: str) -> list[str]:
    """Text as people write it. Pass a corpus in large pieces: how it splits apostrophes is learnt from `lines`."""
    from sacremoses import MosesDetokenizer

    lines = [_ESCAPE.sub(lambda match: _ESCAPES[match[0]], line) for line in lines]
    # Moses writes `Türkiye 'de` or `l' eau` under some language settings, and there a lone apostrophe is a
    # quotation mark. Under the others it writes `Türkiye ' de`.
    half_joined, lone = (
        sum(len(pattern.findall(line)) for line in lines) for pattern in (_HALF_JOINED_APOSTROPHE, _LONE_APOSTROPHE)
    )
    apostrophe = _LONE_APOSTROPHE if lone > 2 * half_joined else _HALF_JOINED_APOSTROPHE
    moses = MosesDetokenizer(lang)
    tokens = (_join_curly_marks(apostrophe.sub("'", line)).split() for line in lines)
    return [attach_marks(moses.detokenize(line, unescape=False)) for line in tokens]


def attach_marks(line: str) -> str:
    """Close the spaces that Moses' own detokeniser leaves at the punctuation of other scripts."""
    return line if line.isascii() else _SPACE_AT_A_MARK.sub("", line)


def _join_curly_marks(line: str) -> str:
    """sacremoses leaves these spaced."""
    for quotation in _QUOTATIONS:
        line = quotation.sub(r"\1\2\3", line)
    return _LONE_CURLY_APOSTROPHE.sub("’", line)
