"""What the formats share: a translated unit, and the reasons for leaving one out."""

import re
from collections.abc import Iterator
from pathlib import Path

from hfmt.data.readers.columns import LABELLED_PAIR, choose_columns, is_language_code
from hfmt.data.readers.languages import named_in_reverse, which_language
from hfmt.data.readers.request import Batch, Request, batches_of_rows
from hfmt.data.text import without_compression

UNTRANSLATED = "untranslated"
FUZZY = "fuzzy"
UNCONFIRMED = "unconfirmed"
MACHINE_TRANSLATED = "machine-translated"
REJECTED = "rejected"
NOT_EQUIVALENT = "not equivalent"
OBSOLETE = "obsolete"
PLURAL = "plural"
HEADER = "catalogue header"
CREDITS = "translator credits"
ONLY_CODES = "only inline codes"
SUB_FLOW = "inside an inline code"

# GNOME and KDE ask translators to answer these with their own names and addresses.
CREDIT_MESSAGES = {
    "translator-credits",
    "translator_credits",
    "translators-credits",
    "NAME OF TRANSLATORS",
    "EMAIL OF TRANSLATORS",
    "ROLES_OF_TRANSLATORS",
    "CREDIT_FOR_TRANSLATORS",
}

# The two sides and their languages. An empty language is one that the file does not state.
Unit = tuple[str, str, str, str]


def batches_of_units(units: Iterator[Unit], request: Request) -> Iterator[Batch]:
    chosen = choose_columns(LABELLED_PAIR if len(request.languages) == 2 else LABELLED_PAIR[:2], request)
    return ([batch[position] for position in chosen] for batch in batches_of_rows(units))


def language_in_path(request: Request) -> str:
    """For a catalogue that states no target: as in `de.po`, `messages.de.xlf` or `de/LC_MESSAGES/app.mo`. Or empty."""
    path = without_compression(Path(request.name))
    if path.parent.name == "LC_MESSAGES":
        return path.parent.parent.name
    for label in (path.stem.rpartition(".")[2], path.parent.name):
        if named_in_reverse(label, request.languages) is not None:
            break
        # `src`, `app` and `new` are codes too, so a third language needs one of two letters.
        is_third_language = re.match(r"[a-z]{2}\b", label.replace("_", "-")) and is_language_code(label)
        if label and (is_third_language or which_language(label, request.languages) is not None):
            return label
    return ""
