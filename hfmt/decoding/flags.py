"""The reasons to look at a line."""

from enum import StrEnum


class Flag(StrEnum):
    NUMBER_MISSING = "number missing"
    NAME_MISSING = "name missing"
    TERM_MISSING = "term missing"
    REPAIRED = "repaired"
    ODD_LENGTH = "odd length"
    COPIED = "copied"
    UNKNOWN_WORDS = "unknown words"
    MEMORY = "from memory"
