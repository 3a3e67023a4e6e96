"""Which of sacreBLEU's tokenizers suits a language and its text."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import regex

from hfmt.data.languages import parse

# sacreBLEU's own choices, which published scores use.
TOKENIZER_BY_LANGUAGE = {**dict.fromkeys(["zh", "yue", "wuu", "lzh"], "zh"), "ja": "ja-mecab", "ko": "ko-mecab"}
TOKENIZER_BY_SCRIPT = {"Hans": "zh", "Hant": "zh", "Jpan": "ja-mecab", "Kore": "ko-mecab", "Latn": "13a"}
AT_SPACES, BY_CHARACTER = "13a", "char"

# Where Unicode lets a line break inside a run of letters: at the letters of scripts without spaces, such as Thai, Han
# and Javanese, and at a mark that stands between words or syllables in place of a space, such as Tibetan's tsheg.
_BREAK_WITHOUT_SPACE = regex.compile(
    r"[\p{L}&&[\p{Line_Break=SA}\p{Line_Break=ID}\p{Line_Break=AK}\p{Line_Break=AS}]]"
    r"|[\p{Po}&&\p{Line_Break=BA}]\p{L}",
    regex.VERSION1,
)
# The first two planes hold some letters of every script.
_CODE_POINTS_SEARCHED = 0x20000


def is_english(lang: str) -> bool:
    return parse(lang).code == "en"


def bleu_tokenizer(lang: str, references: Sequence[str] = ()) -> str:
    """A script that the label states comes first: pinyin is not split as Chinese."""
    language = parse(lang)
    is_stated = language.states_script or not language.is_known
    if is_stated and language.script in TOKENIZER_BY_SCRIPT:
        return TOKENIZER_BY_SCRIPT[language.script]
    if language.code in TOKENIZER_BY_LANGUAGE:
        return TOKENIZER_BY_LANGUAGE[language.code]
    words = " ".join(references).split()
    unspaced = sum(len(word) for word in words if not word.isascii() and _BREAK_WITHOUT_SPACE.search(word))
    if 2 * unspaced > sum(map(len, words)):
        return BY_CHARACTER
    # A label only implies its usual script, and the references may be wholly in another.
    may_be_usual = is_stated or unspaced or not words
    return BY_CHARACTER if may_be_usual and _has_no_spaces(language.script) else AT_SPACES


@cache
def _has_no_spaces(script: str) -> bool:
    try:
        letters_of_script = regex.compile(rf"[\p{{L}}&&\p{{Script={script}}}]", regex.VERSION1)
    except regex.error:  # no script, or one that Unicode does not have
        return False
    everything = np.arange(_CODE_POINTS_SEARCHED, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    letters = "".join(letters_of_script.findall(everything))
    return 2 * len(_BREAK_WITHOUT_SPACE.findall(letters)) > len(letters)
