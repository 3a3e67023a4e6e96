"""Finding two files of aligned lines, one for each language, by their names."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from hfmt.data.languages import from_code, from_name
from hfmt.data.readers.languages import best_matches, named_in_reverse, which_language
from hfmt.data.readers.request import Request
from hfmt.data.text import DECOMPRESSORS, without_compression
from hfmt.errors import HfmtError

FILE_SEPARATOR = ","

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
# As many as `az-Latn-AZ` has.
_MAX_LABEL_WORDS = 3


def file_of_label(prefix: Path, lang: str) -> Path | None:
    """`train.az` for `train` and `az`."""
    names = (f"{prefix}.{lang}{text}{archive}" for text in ("", ".txt") for archive in ("", *DECOMPRESSORS))
    return next((Path(name) for name in names if os.path.isfile(name)), None)


def file_of_language(prefix: Path, lang: str, languages: Sequence[str]) -> Path | None:
    """As `file_of_label`, but by any code or name of the language, as in `train.aze` or `train_Azerbaijani.txt`."""
    if exact := file_of_label(prefix, lang):
        return exact
    labels = {}
    for file in map(Path, sorted(glob.glob(f"{glob.escape(str(prefix))}[._-]*"))):
        label = without_compression(file).name[len(prefix.name) + 1 :].removesuffix(".txt")
        if file.is_file() and "." not in label and _side_of(label, languages) == languages.index(lang):
            labels[file] = label
    return _best_file(labels, lang)


def split_two_files(names: str, folder: Path) -> tuple[Path, Path] | None:
    """The files or folders of `first,second`. Either name may hold a comma itself."""
    cuts = (match.start() for match in regex.finditer(FILE_SEPARATOR, names))
    splits = [(in_folder(names[:cut].rstrip(), folder), in_folder(names[cut + 1 :].lstrip(), folder)) for cut in cuts]
    best = max(splits, key=lambda files: sum(map(os.path.exists, files)), default=None)
    if best is None or not any(map(os.path.exists, best)):
        return None
    for file in best:
        if not os.path.exists(file):
            raise HfmtError(f"{names} names two files, but there is no file {file}.")
    return best


def in_folder(name: str | os.PathLike[str], folder: Path) -> Path:
    return folder / os.path.expanduser(name)


def in_order_of_languages(files: tuple[Path, Path], request: Request) -> tuple[Path, Path]:
    """Two named files follow the order of the pair, unless their names say otherwise."""
    if request.columns:
        numbers = list(map(str, request.columns))
        if sorted(numbers) != ["1", "2"]:
            raise HfmtError(f"{request.name} is two files, so its only columns are 1 and 2.")
        return files if numbers[0] == "1" else (files[1], files[0])
    if pair_up(files, Path(), request.languages) != [files[::-1]]:
        return files
    request.warn(
        f"has its {request.languages[0]} file second, going by the names, and was read so. "
        "To keep the order given, add --columns 1 2, or columns = [1, 2] in the data file's entry."
    )
    return files[1], files[0]


def pair_up(files: Sequence[Path], root: Path, languages: Sequence[str]) -> list[tuple[Path, Path]]:
    """The files whose paths under `root` differ only in the language that they name."""
    alike: dict[tuple[str, str], tuple[dict[Path, str], ...]] = defaultdict(lambda: ({}, {}))
    for file in files:
        name = str(without_compression(file)).removeprefix(f"{root}{os.sep}").removesuffix(".txt")
        for before, label, after in _possible_labels(name):
            if (side := _side_of(label, languages)) is not None:
                alike[before, after][side][file] = label
    pairs: list[tuple[Path, Path]] = []
    taken: set[Path] = set()
    for sides in filter(all, alike.values()):
        if taken.isdisjoint(file for side in sides for file in side):
            first, second = map(_best_file, sides, languages)
            if first and second:
                pairs.append((first, second))
                taken.update((first, second))
    return pairs


def sides_named(name: str, languages: Sequence[str]) -> set[int]:
    """Which of the languages a path names."""
    return {side for _, label, _ in _possible_labels(name) if (side := _side_of(label, languages)) is not None}


def _possible_labels(name: str) -> Iterator[tuple[str, str, str]]:
    """Each short run of words within one part of a path, with what stands before and after it."""
    words = list(_WORD.finditer(name))
    for number, first in enumerate(words):
        for last in words[number : number + _MAX_LABEL_WORDS]:
            label = name[first.start() : last.end()]
            if "." not in label and os.sep not in label:
                yield name[: first.start()], label, name[last.end() :]


def _side_of(label: str, languages: Sequence[str]) -> int | None:
    """The language that the whole label stands for. `old_en` only mentions one, and `en-az` names both."""
    if label in languages:
        return languages.index(label)
    coded = from_code(label)
    is_whole = _WORD.fullmatch(label) or (coded and not coded.variant) or from_name(label)
    return which_language(label, languages) if is_whole and named_in_reverse(label, languages) is None else None


def _best_file(labels: dict[Path, str], lang: str) -> Path | None:
    files = list(labels)
    best = [files[position] for position in best_matches(list(labels.values()), lang)]
    if len(best) > 1:
        raise HfmtError(
            f"Both {best[0]} and {best[1]} may hold {lang}. Use the label of the one that you mean as the language, "
            f"or name the two files of the pair, as FIRST{FILE_SEPARATOR}SECOND."
        )
    return best[0] if best else None
