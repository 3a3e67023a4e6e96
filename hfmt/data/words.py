"""Words, for telling names from the rest."""

import regex

WORD_PATTERN = r"\p{L}[\p{L}\p{M}]*+"
_CASED = r"[\p{Lu}\p{Ll}\d]"
# What no language translates. Small letters after a number are its ending, as in 5th, unless a digit follows them.
CODE_PATTERN = "|".join(
    [
        r"(?!\d++[eE]\d++(?!\p{L}))"  # Not 1e5
        rf"(?=\d*+[\p{{Lu}}\p{{Ll}}]++\d|\d++\p{{Lu}}){_CASED}++(?:[-_.]\d{_CASED}*+)*+",  # MP3, 5G, 0x8f1
        rf"\p{{Lu}}{{2,}}+-\d{_CASED}*+",  # COVID-19
        r"(?:\p{Lu}\.){2,}+(?=[ ,])|(?:\p{Lu}\.)+\p{Lu}(?!\p{L})",  # U.S.
        r"\p{Ll}{1,2}+\p{Lu}\p{Ll}++",  # iPhone
        r"\p{Lu}++&\p{Lu}++|\p{Lu}(?:\+\+|#)",  # AT&T, C++
    ]
)
WORD = regex.compile(WORD_PATTERN)
_ENDS_A_SENTENCE = regex.compile(r"(?r)(?:\A|[\p{Sentence_Terminal}:…]|\s[\"“«„(]|\p{Pd}\s)[^\p{L}\p{N},]*\Z")


def has_capital(word: str) -> bool:
    return word != word.lower()


def leads_a_sentence(text: str, start: int) -> bool:
    """Whether a word at this place would have a capital in any case."""
    return bool(_ENDS_A_SENTENCE.match(text, 0, start))
