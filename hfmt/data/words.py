"""Words, for telling names from the rest."""

import regex

# A word starts with a letter, and may go on with digits, as `MP3` does.
WORD_PATTERN = r"\p{L}[\p{L}\p{M}\d]*+"
WORD = regex.compile(WORD_PATTERN)
_ENDS_A_SENTENCE = regex.compile(r"(?r)(?:\A|[\p{Sentence_Terminal}:…]|\s[\"“«„(]|\p{Pd}\s)[^\p{L}\p{N},]*\Z")


def has_capital(word: str) -> bool:
    return word != word.lower()


def leads_a_sentence(text: str, start: int) -> bool:
    """Whether a word at this place would have a capital in any case."""
    return bool(_ENDS_A_SENTENCE.match(text, 0, start))
