"""TMX translation memories."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from hfmt.data.readers.languages import best_matches
from hfmt.data.readers.localisation.codes import usable_texts
from hfmt.data.readers.localisation.inline import read_content
from hfmt.data.readers.localisation.units import UNTRANSLATED
from hfmt.data.readers.localisation.xml_stream import XML_LANG, Element, iter_elements
from hfmt.data.readers.regions import Regional
from hfmt.data.readers.request import Batch, NothingWantedError, Request, batches_of_rows


def read_tmx(path: Path, request: Request) -> Iterator[Batch]:
    wanted = [str(name) for name in request.columns or request.languages]
    for batch in batches_of_rows(_rows(path, wanted, request)):
        texts, labels = batch[: len(wanted)], batch[len(wanted) :]
        yield Regional(texts, labels, wanted) if len(wanted) == 2 else texts


def _rows(path: Path, wanted: list[str], request: Request) -> Iterator[list[str]]:
    """The wanted texts of each unit, and then their labels."""

    @cache
    def wanted_positions(labels: tuple[str, ...]) -> list[int] | None:
        positions = [found[0] for lang in wanted if (found := best_matches(labels, lang))]
        return positions if len(set(positions)) == len(wanted) else None

    seen: set[str] = set()
    any_in_wanted_languages = False
    for unit in iter_elements(path, "{*}tu"):
        variants = list(unit.iterchildren("{*}tuv"))
        labels = tuple([variant.get(XML_LANG) or variant.get("lang", "") for variant in variants])
        seen.update(labels)
        if positions := wanted_positions(labels):
            any_in_wanted_languages = True
            if texts := _texts(variants, positions, path, request):
                yield texts + [labels[position] for position in positions]
        else:
            example = (variant.findtext("{*}seg", "") for variant in variants)
            request.report.count(UNTRANSLATED, 1, [example])
    if seen and not any_in_wanted_languages:
        raise NothingWantedError(
            f"{path} has no unit in {' and '.join(wanted)}. Its languages are: {', '.join(sorted(seen))}. "
            'To read two of them under your own labels, name them in the data file: { path = "...", columns = [...] }.'
        )


def _texts(variants: list[Element], positions: list[int], path: Path, request: Request) -> list[str] | None:
    # Codes are numbered in the file's order, so that a pair reads the same whichever language is named first.
    segments = [next(variants[position].iterchildren("{*}seg"), None) for position in sorted(positions)]
    texts = usable_texts([read_content(segment, path, {}) for segment in segments], request.report)
    return texts[::-1] if texts and positions[0] > positions[-1] else texts
