"""What the formats share: a translated unit, and the reasons for leaving one out."""

from collections.abc import Iterator

from hfmt.data.readers.columns import LABELLED_PAIR, choose_columns
from hfmt.data.readers.request import Batch, Request, batches_of_rows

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
