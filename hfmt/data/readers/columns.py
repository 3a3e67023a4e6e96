"""Finding the columns of a table that hold the wanted languages."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.languages import fold, from_code, from_name, parse
from hfmt.data.readers.languages import best_matches, locale_of, named_in_reverse, which_language
from hfmt.data.readers.regions import Regional
from hfmt.data.readers.request import Batch, NothingWantedError, Request

OTHER_LANGUAGES = "in other languages"
LABELLED_PAIR = ("source", "target", "source_lang", "target_lang")

_TEXT_NAMES = ["text", "sentence", "content"]
# Headings such as `sourceString` and `tgt_lang` are made of these words.
_SIDE_WORDS = (("source", "src"), ("target", "tgt", "trg"))
_NUMBERED_SIDES = (("1",), ("2",))
_TEXT_WORDS = {*_TEXT_NAMES, "string", "segment", "term", "translation"}
_LABEL_WORDS = {"lang", "language", "locale"}
# Also the codes of Indonesian and Norwegian, for which any other heading of the language goes first.
_ROW_NUMBER_HEADINGS = {"id", "no"}
_MAX_LISTED = 20


class UnknownColumnsError(NothingWantedError):
    def __init__(self, names: Sequence[str], request: Request) -> None:
        listed = ", ".join(f"{number} {name[:40]!r}" for number, name in enumerate(names[:_MAX_LISTED], start=1))
        languages = " and ".join(request.languages)
        problem = f"has no columns {list(request.columns)}" if request.columns else f"has no clear {languages} column"
        super().__init__(
            f"{request.name} {problem}. Its columns are: {listed or 'none'}. Head the columns {languages}, "
            f"or {how_to_name_columns(request)}"
        )


def how_to_name_columns(request: Request) -> str:
    """With stand-ins, since any real order would be wrong for half of all files."""
    stand_ins = [f"{lang.upper()}_COLUMN" for lang in request.languages]
    option = f"--columns {' '.join(stand_ins)}, or " if len(stand_ins) == 2 else ""
    return f"name them by heading or number: {option}columns = [{', '.join(stand_ins)}] in the data file's entry."


def choose_columns(names: Sequence[str], request: Request) -> list[int]:
    """One column for each language.

    A table that labels its rows adds the labels' columns: the languages of both sides or of the second alone, or the
    document of a sentence.
    """
    chosen = find_columns(names, request) or numbered_columns(len(names), request)
    if not chosen and not request.columns:
        others = [position for position, name in enumerate(names) if "id" not in _words(name)]
        chosen = [0] if len(names) == len(request.languages) == 1 else follow_known_column(names, others, request)
    if not chosen:
        raise UnknownColumnsError(names, request)
    warn_of_unused_labels(names, chosen, request)
    return chosen


def find_columns(names: Sequence[str], request: Request) -> list[int] | None:
    """As `choose_columns`, going by the names alone."""
    if request.columns:
        return _by_name(names, [str(name) for name in request.columns if isinstance(name, str)], len(request.columns))
    if len(request.languages) == 1:
        usual = [["text", "document"], request.languages, *([name] for name in _TEXT_NAMES)]
        return next(filter(None, (_by_name(names, wanted) for wanted in usual)), None) or _by_language(names, request)
    if not _ROW_NUMBER_HEADINGS.isdisjoint(map(fold, request.languages)):
        others = ["" if fold(name) in _ROW_NUMBER_HEADINGS else name for name in names]
        if chosen := _by_name(others, request.languages) or _labelled_sides(others) or _by_language(others, request):
            return chosen
    chosen = _by_name(names, request.languages) or _by_name(names, LABELLED_PAIR) or _labelled_sides(names)
    if chosen := chosen or _by_language(names, request):
        return chosen
    sides = _one_each([_side_columns(names, words, _TEXT_WORDS, bare=True) for words in _SIDE_WORDS])
    if not sides:
        return None
    for words, order in zip(_SIDE_WORDS, (sides[::-1], sides), strict=True):
        if len(labels := _side_columns(names, words, _LABEL_WORDS)) == 1:
            return order + labels
    return in_order_of_file_name(sides, request)


def follow_known_column(names: Sequence[str], texts: Sequence[int], request: Request) -> list[int] | None:
    """Of two columns of text, one is headed by its language. Then the other holds the other language."""
    labels = [position for position, name in enumerate(names) if _is_label_heading(name)]
    texts = [position for position in texts if position not in labels]
    if len(request.languages) != 2 or len(texts) != 2 or len(labels) > 1:
        return None
    sides = [which_language(names[position], request.languages) for position in texts]
    if sides.count(None) != 1:
        return None
    other = texts.pop(sides.index(None))
    known, known_side = texts[0], 0 if 0 in sides else 1
    if labels:
        return [known, other, *labels]
    if parse(request.languages[1 - known_side]).is_known and _names_any_language(names[other]):
        return None
    request.warn(
        f"has {request.languages[known_side]} under {names[known]!r}, so {names[other]!r} was read as "
        f"{request.languages[1 - known_side]}. To choose the columns, {how_to_name_columns(request)}"
    )
    return [other, known] if known_side else [known, other]


def warn_of_unused_labels(names: Sequence[str], chosen: Sequence[int], request: Request) -> None:
    labels = [name for name in names if _is_label_heading(name)]
    if labels and len(chosen) == len(request.languages) == 2 and not request.columns:
        request.warn(
            f"has a column {labels[0]!r} that does not say which side it labels, so every row was read. "
            "To leave out other languages, head it source_lang or target_lang."
        )


def is_language_code(text: str) -> bool:
    """Of any language that the Unicode CLDR has data for."""
    coded = from_code(text.strip())
    return coded is not None and not coded.variant and locale_of(coded.code) is not None


def numbered_columns(width: int, request: Request) -> list[int] | None:
    numbers = [int(name) for name in request.columns or () if str(name).isdecimal()]
    if len(numbers) == len(request.languages) and all(1 <= number <= width for number in numbers):
        return [number - 1 for number in numbers]
    return None


def in_order_of_file_name(sides: list[int], request: Request) -> list[int]:
    reverse = named_in_reverse(request.name, request.languages)
    folder = PurePath(request.name).parent.name
    if reverse is None and named_in_reverse(folder, request.languages):
        request.warn(
            f"does not state its languages. It was read as {' then '.join(request.languages)}, though it lies in "
            f"{folder}. To choose the columns, {how_to_name_columns(request)}"
        )
    return sides[::-1] if reverse else sides


def orient(batch: Batch, request: Request) -> Batch:
    """The two sides of the wanted pairs, from rows that state their own languages. An empty label fits any."""
    if len(batch) == 2:
        return batch
    source, target, *_, target_lang = batch
    source_lang = batch[2] if len(batch) == len(LABELLED_PAIR) else pa.repeat("", len(source))

    def may_be(labels: pa.Array, side: int) -> pa.Array:
        found = pc.unique(labels).to_pylist()
        fitting = [label for label in found if not label or which_language(label, request.languages) == side]
        return pc.is_in(labels, pa.array(fitting, pa.string()))

    def turned(first: pa.Array, second: pa.Array) -> list[pa.Array]:
        if forward.true_count == len(forward):
            return [first, second]
        return [pc.if_else(forward, first, second).filter(wanted), pc.if_else(forward, second, first).filter(wanted)]

    forward = pc.and_(may_be(source_lang, 0), may_be(target_lang, 1))
    wanted = pc.or_(forward, pc.and_(may_be(source_lang, 1), may_be(target_lang, 0)))
    if wanted.true_count < len(wanted):
        first = pc.index(wanted, False).as_py()
        example = (f"{source_lang[first]}: {source[first]}", f"{target_lang[first]}: {target[first]}")
        request.report.count(OTHER_LANGUAGES, len(wanted) - wanted.true_count, [example])
    return Regional(turned(source, target), turned(source_lang, target_lang), request.languages)


def _by_name(names: Sequence[str], wanted: Sequence[str], count: int | None = None) -> list[int] | None:
    """A nested column such as `translation.az` also answers to `az`."""
    whole = [fold(name) for name in names]
    last = [name.rpartition(".")[2] if " " not in name else name for name in whole]
    matches = [
        [position for position, name in enumerate(whole if key in whole else last) if name == key]
        for key in map(fold, wanted)
    ]
    return _one_each(matches) if count in (None, len(wanted)) else None


def _by_language(names: Sequence[str], request: Request) -> list[int] | None:
    matches = [best_matches(names, lang) for lang in request.languages]
    # Where each language has several columns, as in `text.en` and `audio.en`, the heading tells which is text.
    texts = [[position for position in found if _TEXT_WORDS & _words(names[position])] for found in matches]
    chosen = _one_each([found if len(found) == 1 else text for found, text in zip(matches, texts, strict=True)])
    groups = {names[position].rpartition(".")[0] for position in chosen or ()}
    return _one_each(matches) or (chosen if len(groups) == 1 else None)


def _labelled_sides(names: Sequence[str]) -> list[int] | None:
    for sides in (_SIDE_WORDS, _NUMBERED_SIDES):
        texts = [_side_columns(names, words, _TEXT_WORDS, bare=True) for words in sides]
        if chosen := _one_each(texts + [_side_columns(names, words, _LABEL_WORDS) for words in sides]):
            return chosen
    return None


def _side_columns(names: Sequence[str], side: Sequence[str], kind: set[str], *, bare: bool = False) -> list[int]:
    """The headings made of a word for the side and one for the kind. With `bare`, the side alone will do too."""

    def fits(words: set[str]) -> bool:
        rest = words - {*side, "code"}
        return not words.isdisjoint(side) and rest <= kind and (bool(rest) or (bare and len(words) == 1))

    # A nested column such as `translation.source` also answers to `source`.
    found = [at for at, name in enumerate(names) if fits(_words(name)) or fits(_words(name.rpartition(".")[2]))]
    # Beside `source_text`, a plain `source` is where the text came from.
    return [position for position in found if _words(names[position]) & kind] or found


def _names_any_language(heading: str) -> bool:
    """`src` and `tgt` are ISO codes too, but nobody means them so."""
    name = heading.strip().rpartition(".")[2]
    words = _words(name).difference(_TEXT_WORDS, *_SIDE_WORDS)
    return bool(words) and (bool(from_name(name)) or any(from_code(word) or from_name(word) for word in words))


def _is_label_heading(name: str) -> bool:
    words = _words(name) - {"code"}
    return bool(words) and words <= _LABEL_WORDS


def _words(heading: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


def _one_each(matches: list[list[int]]) -> list[int] | None:
    chosen = [positions[0] for positions in matches if len(positions) == 1]
    return chosen if chosen and len(set(chosen)) == len(matches) else None
