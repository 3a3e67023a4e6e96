"""Cutting the loops out of a translation, for the searches that cannot forbid them."""

import regex

# Some letters, alone or with their words, three times in a row. A number may repeat its digits, and a word a letter.
_LOOP = regex.compile(r"(\p{L}\p{M}*)\1{3,}|((?=[^\p{L}]{0,8}\p{L})\D{2,80}?)\2{2,}")


def has_loop(text: str) -> bool:
    return bool(_LOOP.search(f"{text} "))


def without_loops(text: str) -> str:
    text += " "
    while (cut := _LOOP.sub(lambda loop: loop[1] or loop[2], text)) != text:
        text = cut
    return text.rstrip(" ")
