"""Putting each hypothesis beside its references, refusing what sacreBLEU would silently cut short or misread."""

from collections.abc import Iterable, Iterator, Sized
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from hfmt.errors import HfmtError
from hfmt.evaluation.normalisation import visible_nfc

CHUNK_LINES = 256
_MISSING: Any = object()

# The lines of one reference translation, or several whole translations, as sacreBLEU takes them.
References = Iterable[str] | Iterable[Iterable[str]]


class Lines(NamedTuple):
    """Normalised text. `references` holds one list, as long as `hypotheses`, for each reference translation."""

    hypotheses: list[str]
    references: list[list[str]]


def aligned_chunks(hypotheses: Iterable[str], references: References) -> Iterator[Lines]:
    """Walk all sides together. There is at least one chunk."""
    if isinstance(hypotheses, str) or isinstance(references, str):
        raise HfmtError("Hypotheses and references must each be a list of lines, not one string.")
    sides = [hypotheses, *_translations(references)]
    sizes = [len(side) for side in sides if isinstance(side, Sized)]
    if len(sizes) == len(sides):
        check_counts(sizes)
    rows, counts = zip_longest(*sides, fillvalue=_MISSING), [0] * len(sides)
    while chunk := list(islice(rows, CHUNK_LINES)):
        columns = [[_normalised(line) for line in side if line is not _MISSING] for side in zip(*chunk, strict=True)]
        counts = [count + len(column) for count, column in zip(counts, columns, strict=True)]
        if len(set(counts)) == 1:
            yield Lines(columns[0], columns[1:])
    check_counts(counts)


def aligned_lists(hypotheses: Iterable[str], references: References) -> Lines:
    whole, *rest = aligned_chunks(hypotheses, references)
    for chunk in rest:
        whole.hypotheses.extend(chunk.hypotheses)
        for lines, more in zip(whole.references, chunk.references, strict=True):
            lines.extend(more)
    return whole


def check_counts(counts: list[int]) -> None:
    """`counts` are the lines of the hypotheses, and then of each reference translation."""
    hypotheses, *translations = counts
    for references in translations:
        if references != hypotheses:
            shape = " Give several references as [all lines of one, all lines of another]." if translations[1:] else ""
            raise HfmtError(
                f"There are {hypotheses:,} hypotheses but {references:,} references. Line N of one must answer "
                f"line N of the other.{shape}"
            )
    if not hypotheses:
        raise HfmtError("There is nothing to score: the hypotheses and references have no lines.")


def _translations(references: Iterable[Any]) -> list[Iterable[Any]]:
    remaining = iter(references)
    first = list(islice(remaining, 1))
    if not (first and _is_translation(first[0])):
        return [references if isinstance(references, Sized) else chain(first, remaining)]
    translations = [*first, *remaining]
    if not all(map(_is_translation, translations)):
        raise HfmtError("References must be all lines or all lists of lines, not some of each.")
    return translations


def _is_translation(item: Any) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes | dict)


def _normalised(line: Any) -> str:
    if not isinstance(line, str):
        raise HfmtError(f"Each hypothesis and reference must be one string, not a {type(line).__name__}.")
    return visible_nfc(line)
