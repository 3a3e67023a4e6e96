"""Giving a verse one reference, whether its Bible numbers it as English ones do or as the originals do."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

# eBible's lines follow the originals' numbering from Genesis to this book.
_LAST_LISTED_BOOK = "JDT"


class Reference(NamedTuple):
    book: str
    chapter: int
    verse: int


# English Bibles with a verse more here split the one before last.
_SPLIT_GREETING = {
    Reference("2CO", 13, 13): Reference("2CO", 13, 12),
    Reference("2CO", 13, 14): Reference("2CO", 13, 13),
}
# Many Bibles give these no number, and have their text in one of the neighbours.
OPTIONAL_VERSES = {
    Reference("3JN", 1, 15): [Reference("3JN", 1, 14), Reference("3JN", 1, 15)],
    Reference("REV", 12, 18): [Reference("REV", 12, 17), Reference("REV", 12, 18), Reference("REV", 13, 1)],
}


def book_order(book: str) -> tuple[int, str]:
    books = list(_scheme("org").vnums)
    return books.index(book) if book in books else len(books), book


@cache
def usual_lengths(book: str, scheme: str = "org") -> dict[int, int]:
    """The number of each chapter's last verse."""
    return {chapter: end - start for chapter, (start, end) in enumerate(pairwise(_scheme(scheme)[book] or []), 1)}


def lengths_of(references: Iterable[Reference]) -> dict[int, int]:
    """As `usual_lengths`, for the verses of one book."""
    return {reference.chapter: reference.verse for reference in sorted(references)}


def to_original(references: set[Reference]) -> dict[Reference, Reference]:
    """For the verses of one book. The lengths of its chapters show which numbering it has."""
    lengths = lengths_of(references)
    book = min(references).book

    def fit(scheme: str) -> int:
        return len(lengths.items() & usual_lengths(book, scheme).items())

    mapping = _english_to_original() if fit("eng") >= fit("org") else {}
    if references >= _SPLIT_GREETING.keys():
        mapping = mapping | _SPLIT_GREETING
    return {reference: mapping.get(reference, reference) for reference in references}


@cache
def ebible_references() -> list[Reference]:
    """Those of the first lines of eBible's files: the 66 books, Tobit and Judith."""
    books = list(_scheme("org").vnums)
    return [
        Reference(book, chapter, verse)
        for book in books[: books.index(_LAST_LISTED_BOOK) + 1]
        for chapter, length in usual_lengths(book).items()
        for verse in range(1, length + 1)
    ]


@cache
def _english_to_original() -> dict[Reference, Reference]:
    def reference(written: str) -> Reference | None:
        book, _, numbers = written.partition(" ")
        chapter, _, verse = numbers.partition(":")
        return Reference(book, int(chapter), int(verse)) if verse.isdecimal() else None

    both = ((reference(english), reference(str(original.first))) for english, original in _scheme("eng").toorg.items())
    return {english: original for english, original in both if english and original}


def _scheme(name: str) -> Any:
    from usfmtc.versification import cached_versification

    return cached_versification(name)
