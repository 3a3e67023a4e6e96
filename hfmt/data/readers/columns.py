"""Finding the columns of a table that hold the wanted languages."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.readers.languages import best_matches, named_in_reverse, simplify, which_language
from hfmt.data.readers.request import Batch, Request
from hfmt.errors import HfmtError

OTHER_LANGUAGES = "in other languages"
LABELLED_PAIR = ("source", "target", "source_lang", "target_lang")

_SIDE_NAMES = [("source", "target"), ("src", "tgt"), ("src", "trg"), ("source-text", "target-text")]
_TEXT_NAMES = ["text", "sentence", "content"]
_MAX_LISTED = 20


class UnknownColumnsError(HfmtError):
    def __init__(self, names: Sequence[str], request: Request) -> None:
        listed = ", ".join(f"{number} {name[:40]!r}" for number, name in enumerate(names[:_MAX_LISTED], start=1))
        languages = " and ".join(request.languages)
        problem = f"has no columns {list(request.columns)}" if request.columns else f"has no clear {languages} column"
        numbers = list(range(1, len(request.languages) + 1))
        super().__init__(
            f"{request.name} {problem}. Its columns are: {listed or 'none'}. Head the columns {languages}, or name "
            f'them in that order in the data file, by heading or number: {{ path = "...", columns = {numbers} }}.'
        )


def choose_columns(names: Sequence[str], request: Request) -> list[int]:
    """One column for each language.

    A table that labels its rows adds the labels' columns: both languages of a pair, or the document of a sentence.
    """
    chosen = find_columns(names, request) or numbered_columns(len(names), request)
    if not chosen and not request.columns and len(names) == len(request.languages) == 1:
        chosen = [0]
    if not chosen:
        raise UnknownColumnsError(names, request)
    return chosen


def find_columns(names: Sequence[str], request: Request) -> list[int] | None:
    """As `choose_columns`, going by the names alone."""
    if request.columns:
        return _by_name(names, [str(name) for name in request.columns if isinstance(name, str)], len(request.columns))
    if len(request.languages) == 1:
        usual = [["text", "document"], request.languages, *([name] for name in _TEXT_NAMES)]
        return next(filter(None, (_by_name(names, wanted) for wanted in usual)), None) or _by_language(names, request)
    chosen = _by_name(names, request.languages) or _by_name(names, LABELLED_PAIR) or _by_language(names, request)
    if chosen:
        return chosen
    sides = next(filter(None, (_by_name(names, wanted) for wanted in _SIDE_NAMES)), None)
    return sides and in_order_of_file_name(sides, request)


def numbered_columns(width: int, request: Request) -> list[int] | None:
    numbers = [int(name) for name in request.columns or () if str(name).isdecimal()]
    if len(numbers) == len(request.languages) and all(1 <= number <= width for number in numbers):
        return [number - 1 for number in numbers]
    return None


def in_order_of_file_name(sides: list[int], request: Request) -> list[int]:
    return sides[::-1] if named_in_reverse(request.name, request.languages) else sides


def orient(batch: Batch, request: Request) -> Batch:
    """The two sides of the wanted pairs, from rows that state their own languages. An empty label fits any."""
    if len(batch) == 2:
        return batch
    source, target, source_lang, target_lang = batch

    def may_be(labels: pa.Array, side: int) -> pa.Array:
        found = pc.unique(labels).to_pylist()
        fitting = [label for label in found if not label or which_language(label, request.languages) == side]
        return pc.is_in(labels, pa.array(fitting, pa.string()))

    forward = pc.and_(may_be(source_lang, 0), may_be(target_lang, 1))
    if forward.true_count == len(forward):
        return [source, target]
    wanted = pc.or_(forward, pc.and_(may_be(source_lang, 1), may_be(target_lang, 0)))
    if wanted.true_count < len(wanted):
        first = pc.index(wanted, False).as_py()
        example = (f"{source_lang[first]}: {source[first]}", f"{target_lang[first]}: {target[first]}")
        request.report.count(OTHER_LANGUAGES, len(wanted) - wanted.true_count, [example])
    return [pc.if_else(forward, source, target).filter(wanted), pc.if_else(forward, target, source).filter(wanted)]


def _by_name(names: Sequence[str], wanted: Sequence[str], count: int | None = None) -> list[int] | None:
    """A nested column such as `translation.az` also answers to `az`."""
    whole = [simplify(name) for name in names]
    last = [name.rpartition(".")[2] if " " not in name else name for name in whole]
    matches = [
        [position for position, name in enumerate(whole if key in whole else last) if name == key]
        for key in map(simplify, wanted)
    ]
    return _one_each(matches) if count in (None, len(wanted)) else None


def _by_language(names: Sequence[str], request: Request) -> list[int] | None:
    return _one_each([best_matches(names, lang) for lang in request.languages])


def _one_each(matches: list[list[int]]) -> list[int] | None:
    chosen = [positions[0] for positions in matches if len(positions) == 1]
    return chosen if chosen and len(set(chosen)) == len(matches) else None
