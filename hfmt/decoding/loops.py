"""Cutting the loops out of a translation, for the searches that cannot forbid them."""

import re

# Some letters, alone or with their words, three times in a row. A number may repeat its digits, and a word a letter.
_LOOP = re.compile(r"([^\W\d_])\1{3,}|((?=[\W_]{0,8}[^\W\d_])\D{2,80}?)\2{2,}")


def has_loop(text: str) -> bool:
    return bool(_LOOP.search(f"{text} "))


def without_loops(text: str) -> str:
    text += " "
    while (cut := _LOOP.sub(lambda loop: loop[1] or loop[2], text)) != text:
        text = cut
    return text.rstrip(" ")
