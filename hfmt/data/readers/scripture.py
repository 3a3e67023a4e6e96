"""Pairing two Bibles by verse reference. Each is USFM, or a verse a line as eBible has them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from hfmt.data.arrays import as_strings, normalize_column
from hfmt.data.passages import joined
from hfmt.data.readers import usfm, versification
from hfmt.data.readers.request import Batch, NothingWantedError, Request
from hfmt.data.readers.verses import RANGE
from hfmt.data.readers.versification import Reference
from hfmt.data.text import DECOMPRESSORS, iter_blocks, read_lines
from hfmt.errors import HfmtError

ONE_SIDED = "in a book that one Bible lacks"
NUMBERED_APART = "in a chapter that the Bibles number differently"
DRAFT = "in a machine translation draft"

# With the deuterocanon and without.
_EBIBLE_LINES = (41_899, 31_170)
_REFERENCE_LINE = re.compile(r"(\w{3}) (\d{1,3}):(\d{1,3})")
# From this many chapters, and this share of a book's, it follows another numbering throughout.
_FEWEST_ODD_CHAPTERS, _ODD_CHAPTER_SHARE = 3, 0.2


class Lines(NamedTuple):
    """One side that is a verse a line."""

    file: Path


class Books(NamedTuple):
    """One side in USFM."""

    files: list[Path]


class Bibles(NamedTuple):
    first: Lines | Books
    second: Lines | Books


# A verse that was translated within the one before it is `RANGE`.
Verses = dict[Reference, str]


def read_bibles(bibles: Bibles, request: Request) -> list[pa.ChunkedArray]:
    return paired_columns(_read(bibles.first, request), _read(bibles.second, request), request)


def paired_columns(one: Verses, other: Verses, request: Request) -> list[pa.ChunkedArray]:
    """Two columns with a row for each verse, as `verses.join_ranges` takes them."""
    first, second = sides = _by_book(one), _by_book(other)
    shared = sorted(first.keys() & second.keys(), key=versification.book_order)
    wanted = [book.upper() for book in request.books] if request.books else shared
    if lacking := [book for book in wanted if book not in shared]:
        raise HfmtError(
            f"{request.name} has no book {lacking[0]} in both languages. It has: {' '.join(shared) or 'none'}."
        )
    for side in () if request.books else sides:
        for book in sorted(side.keys() - shared, key=versification.book_order):
            request.report.count(ONE_SIDED, len(side[book]), [[book]])
    rows = [row for book in shared if book in wanted for row in _paired(first[book], second[book], request)]
    return [normalize_column(as_strings([row[side] for row in rows])) for side in range(len(sides))]


def read_usfm(path: Path, request: Request) -> Iterator[Batch]:
    """One book by itself is monolingual text."""
    if len(request.languages) == 2:
        raise NothingWantedError(
            f"{request.name} is USFM, which holds one language. Name both Bibles, each a folder or a file, "
            'as FIRST,SECOND, or as { files = ["FIRST", "SECOND"] } in a data file.'
        )
    yield [pa.array(_read(Books([path]), request).values(), pa.string())]


def usfm_verses(book: usfm.Book) -> Verses:
    """Without headings and notes, and in the originals' numbering."""
    written = [
        ([Reference(book.code, text.chapter, verse) for verse in usfm.verse_numbers(text.verse)], text)
        for text in book.texts
        if text.kind == "verse"
    ]
    references = {reference for run, _ in written for reference in run}
    original = versification.to_original(references) if references else {}
    verses: Verses = {}
    for run, text in written:
        words = joined(text.pieces, text.passage.joints)
        head = original[run[0]]
        verses[head] = f"{verses[head]} {words}" if head in verses else words
    _merge(verses, ([original[reference] for reference in run] for run, _ in written if len(run) > 1))
    return verses


def _merge(verses: Verses, runs: Iterable[list[Reference]]) -> None:
    """Move the text of each run of neighbours into its first verse. Runs may overlap."""
    previous = {later: earlier for run in runs for earlier, later in pairwise(sorted(set(run)))}
    for later in sorted(previous, reverse=True):
        texts = (verses.get(previous[later], ""), verses.get(later, ""))
        verses[previous[later]] = " ".join(text for text in texts if text and text != RANGE) or texts[0]
        verses[later] = RANGE


def _read(side: Lines | Books, request: Request) -> Verses:
    if isinstance(side, Lines):
        lines = read_lines(side.file)
        references = _references_of_lines(side.file, len(lines))
        return {reference: line.strip() for reference, line in zip(references, lines, strict=False) if line.strip()}
    verses: Verses = {}
    file_of: dict[Reference, Path] = {}
    for file in side.files:
        text = "".join(iter_blocks(file))
        own = usfm_verses(usfm.parse_book(text, str(file)))
        if usfm.DRAFT_REMARK in text:
            request.report.count(DRAFT, len(own), [[file.name]])
            continue
        if twice := min(own.keys() & verses.keys(), default=None):
            raise HfmtError(f"Both {file_of[twice]} and {file} hold {twice.book}. Keep one Bible in each folder.")
        verses |= own
        file_of |= dict.fromkeys(own, file)
    return verses


def _references_of_lines(file: Path, lines: int) -> list[Reference]:
    listings = (file.with_name(f"vref.txt{suffix}") for suffix in ("", *DECOMPRESSORS))
    listing = next((path for path in listings if path.is_file()), None)
    found = [_REFERENCE_LINE.fullmatch(line.strip()) for line in read_lines(listing)] if listing else []
    references = [Reference(match[1], int(match[2]), int(match[3])) for match in found if match]
    if len(references) == len(found) == lines:
        return references
    if lines not in _EBIBLE_LINES:
        raise HfmtError(
            f"{file} has {lines:,} lines, not the {_EBIBLE_LINES[0]:,} of an eBible file, so its verses are unknown. "
            "Put a vref.txt beside it, with a reference such as GEN 1:1 for each line."
        )
    return versification.ebible_references()


def _by_book(verses: Verses) -> dict[str, Verses]:
    books: dict[str, Verses] = defaultdict(dict)
    for reference, text in verses.items():
        books[reference.book][reference] = text
    return dict(books)


def _paired(first: Verses, second: Verses, request: Request) -> Iterator[tuple[str, str]]:
    for optional, neighbours in versification.OPTIONAL_VERSES.items():
        if (optional in first) != (optional in second):
            lacking, run = second if optional in first else first, list(neighbours)
            while lacking.get(run[0]) == RANGE:
                run.insert(0, run[0]._replace(verse=run[0].verse - 1))
            _merge(lacking, [run])
    odd_chapters = _numbered_apart(first, second)
    for reference in sorted(first.keys() | second.keys()):
        if reference.chapter in odd_chapters:
            request.report.count(NUMBERED_APART, 1, [[f"{reference.book} {reference.chapter}:{reference.verse}"]])
        else:
            yield first.get(reference, ""), second.get(reference, "")


def _numbered_apart(first: Verses, second: Verses) -> set[int]:
    """The chapters in which one side goes on past the other's last verse and past the usual one."""
    usual = versification.usual_lengths(min(first).book)
    ours, theirs = map(versification.lengths_of, (first, second))
    shared = ours.keys() & theirs.keys()
    odd = {
        chapter
        for chapter in shared
        if ours[chapter] != theirs[chapter] and max(ours[chapter], theirs[chapter]) > usual.get(chapter, 0)
    }
    is_throughout = len(odd) >= max(_FEWEST_ODD_CHAPTERS, _ODD_CHAPTER_SHARE * len(shared))
    return ours.keys() | theirs.keys() if is_throughout else odd
