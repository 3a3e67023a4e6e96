"""The one form in which text is scored, so that lines which read the same score the same."""

import unicodedata

import regex

# Its name in signatures. A change to what `visible_nfc` does needs a new one.
NORMALISATION = "nfc+visible"

# Marks of direction, and the invisible hints on layout that belong to no script: zero-width space, soft hyphen, word
# joiner. What changes the shape of letters or emoji stays: joiners, variation selectors, tags, a script's own controls.
_INVISIBLE = regex.compile(
    r"[\p{Bidi_Control}"
    r"[\p{Default_Ignorable_Code_Point}&&\p{Format}&&\p{Script_Extensions=Common}--\p{Emoji_Component}]]",
    regex.VERSION1,
)


def visible_nfc(line: str) -> str:
    if line.isascii():
        return line
    # Format characters are not printable, and this test is many times faster than the search.
    return unicodedata.normalize("NFC", line if line.isprintable() else _INVISIBLE.sub("", line))
