"""Cutting the loops out of a translation, for the searches that cannot forbid them."""

import re

_LONGEST_SHORT_UNIT, _LONGEST_UNIT = 6, 80


def _loops_of_up_to(characters: int) -> re.Pattern[str]:
    """A letter or mark four times in a row, or a run with a letter three times. A number may repeat its digits."""
    return re.compile(rf"([^\d\s])\1{{3,}}|((?=[\W_]{{0,8}}[^\W\d_])\D{{2,{characters}}}?)\2{{2,}}")


_SHORT_LOOP, _LOOP = _loops_of_up_to(_LONGEST_SHORT_UNIT), _loops_of_up_to(_LONGEST_UNIT)


def has_loop(text: str) -> bool:
    text += " "
    # Looking for long loops is slow, and one would show as a run of twice its unit that comes again.
    size = 2 * _LONGEST_SHORT_UNIT
    runs = [text[start : start + size] for start in range(len(text) - size + 1)]
    return bool((_LOOP if len(set(runs)) < len(runs) else _SHORT_LOOP).search(text))


def without_loops(text: str) -> str:
    text += " "
    while (cut := _LOOP.sub(lambda loop: loop[1] or loop[2], text)) != text:
        text = cut
    return text.rstrip(" ")
