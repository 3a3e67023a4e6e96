"""Where sentences end, in every script. sentencex knows abbreviations and quotes, and Unicode knows the marks."""

import re
from functools import cache
from itertools import pairwise

import regex

from hfmt.data.languages import parse

# Later planes hold no punctuation.
_FIRST_TWO_PLANES = "".join(map(chr, range(0x20000)))
_MARKS = "".join(regex.findall(r"\p{Sentence_Terminal}", _FIRST_TWO_PLANES))
del _FIRST_TWO_PLANES

SENTENCE_END = f"[{_MARKS}]"
"""A character class of every mark that ends a sentence, for RE2 (and so pyarrow) and for `re`."""

# Anything but ASCII, the letters of the blocks from Latin-1 to Cyrillic, and their quotes and dashes.
_BEYOND_SENTENCEX = re.compile("[^\x00-\x7f\u00c0-\u01ba\u01c4-\u0293\u0388-\u052f«»\u2010-\u2015\u2018-\u201f…]")
# What sentencex is shown in place of a mark that it has not heard of.
_FAMILIAR_MARK = "\N{DEVANAGARI DANDA}"
# sentencex can panic at a space of several bytes.
_OTHER_SPACE = regex.compile(r"[^\S\x00-\x7f]")
# One letter between two marks abbreviates, as ។ល។ does.
_ABBREVIATION = r"(?P<mark>{marks})\p{{L}}(?P=mark)"
_QUOTED_END = regex.compile(r"(?r)\p{Sentence_Terminal}\s?\p{Quotation_Mark}\s*\Z")
_INTRODUCED_QUOTE = regex.compile(r"\p{Terminal_Punctuation}\s*\p{Quotation_Mark}\s?[^\s\p{P}]")
_CASELESS_LETTER = regex.compile(r"\p{Lo}")
# Such as the Burmese genitive and the Armenian stress mark, which sentencex takes for ends.
_INNER_MARK = regex.compile(r"(?V1)[\p{Po}--[\p{Terminal_Punctuation}\p{Quotation_Mark}\p{ASCII}…]]")
_FINAL_MARK = regex.compile(r"(?r)\p{Sentence_Terminal}[\s\p{Cf}\p{Pe}\p{Quotation_Mark}]*\Z")


def ends_a_sentence(text: str) -> bool:
    return bool(_FINAL_MARK.match(text))


def split_sentences(text: str, lang: str) -> list[str]:
    """The sentences, without the spaces between them. `lang` is any label."""
    code = parse(lang).code
    pieces = _segment(code, text) if _is_plain(text) else _mend(_segment_at_every_mark(code, text))
    return [sentence for piece in pieces if (sentence := piece.strip())]


def _is_plain(text: str) -> bool:
    """Most text in Latin, Greek or Cyrillic letters needs nothing but sentencex."""
    return text.isascii() or not _BEYOND_SENTENCEX.search(text)


def _segment(code: str, text: str) -> list[str]:
    from sentencex import segment

    return segment(code, text)


def _segment_at_every_mark(code: str, text: str) -> list[str]:
    """sentencex sees a copy of the same length, with only marks and spaces that it knows."""
    shown = _unfamiliar_marks().sub(lambda found: found[0] if found["mark"] else _FAMILIAR_MARK, text)
    shown = _OTHER_SPACE.sub(" ", shown)
    if shown == text:
        return _segment(code, text)
    pieces, start = [], 0
    for piece in _segment(code, shown):
        end = shown.index(piece, start) + len(piece)
        pieces.append(text[start:end])
        start = end
    return pieces


@cache
def _unfamiliar_marks() -> regex.Pattern[str]:
    unfamiliar = "".join(mark for mark in _MARKS if len(_segment("en", f"Rain fell{mark} Rivers rose{mark}")) < 2)
    # With none left, the pattern must still be one.
    marks = f"[{unfamiliar or _FAMILIAR_MARK}]"
    return regex.compile(f"{_ABBREVIATION.format(marks=marks)}|{marks}")


def _mend(pieces: list[str]) -> list[str]:
    sentences = pieces[:1]
    for before, piece in pairwise(pieces):
        if _runs_on(before, piece):
            sentences[-1] += piece
        else:
            sentences.append(piece)
    return sentences


def _runs_on(before: str, after: str) -> bool:
    if not after.strip():
        return False
    if _INNER_MARK.match(before.rstrip(" ")[-1:]):
        return True
    # With no capitals to go by, words after a quotation say who spoke, unless a colon or comma led into it.
    return bool(_CASELESS_LETTER.match(after) and _QUOTED_END.match(before) and not _INTRODUCED_QUOTE.search(before))
