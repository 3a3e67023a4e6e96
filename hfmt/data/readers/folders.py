"""Choosing, among the files of a folder, a glob or a zip, those that hold the wanted text."""

import re
from collections import defaultdict
from pathlib import Path

from hfmt.data.languages import from_code, from_name
from hfmt.data.readers.aligned import pair_up, sides_named
from hfmt.data.readers.archives import is_zip
from hfmt.data.readers.columns import is_language_code
from hfmt.data.readers.formats import READERS, holds_pairs, is_catalogue
from hfmt.data.readers.languages import which_language
from hfmt.data.readers.listing import listed, visible_files
from hfmt.data.readers.repositories import choose_split
from hfmt.data.readers.request import Request
from hfmt.data.readers.review_files import is_review_sheet
from hfmt.data.text import format_suffix, without_compression
from hfmt.errors import HfmtError

# One file, or two of aligned lines.
type Files = Path | tuple[Path, Path]

_SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "devtest", "eval", "evaluation"), "test"),
}
_PAPERWORK = re.compile(r"(readme|licen[cs]e|copying|citation)\b", re.IGNORECASE)
_WIKIEXTRACTOR_NAME = re.compile(r"wiki_\d\d")
_TWO_CODES = re.compile(r"(?<![^\W_])([a-z]{2,3})(?=(?:[-_2]|_to_)([a-z]{2,3})(?![^\W_]))")


def files_under(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if not _PAPERWORK.match(path.name)]


def choose_files(files: list[Path], root: Path, request: Request, *, from_glob: bool) -> list[Files]:
    """The files to read, in the order of their paths. A warning names the others.

    A glob is the user's own choice, so its files may have any suffix and be of any split.
    """
    if len(files) == 1:
        return [files[0]]
    present = set(files)
    files = [file for file in files if file.suffix != ".mo" or file.with_suffix(".po") not in present]
    choose = _files_of_pairs if len(request.languages) == 2 else _text_files
    chosen = choose(files, root, request, from_glob)
    if not chosen:
        raise HfmtError(
            f"{request.name} has no file of {'-'.join(request.languages)} text that hfmt knows by its name"
            f"{f' among {listed(files, root)}' if files else ''}. Name the file, or two files as FIRST,SECOND."
        )
    if request.split or not from_glob:
        chosen = _of_wanted_split(chosen, root, request)
    used = {file for item in chosen for file in _each_file(item)}
    if unused := [file for file in files if file not in used]:
        request.warn(f"was read without {listed(unused, root)}. To read another file, give it as its own entry.")
    return sorted(chosen, key=_each_file)


def _files_of_pairs(files: list[Path], root: Path, request: Request, any_suffix: bool) -> list[Files]:
    aligned = pair_up([file for file in files if not _has_format(file)], root, request.languages)
    taken = {file for pair in aligned for file in pair}

    def is_table(file: Path) -> bool:
        if not is_catalogue(file) and _names_another_pair(str(file.relative_to(root)), request):
            return False
        # Tabs alone prove nothing: OPUS's `.ids` files have them too.
        may_be_pairs = any_suffix or format_suffix(file) == ".txt" or _names_the_pair(format_suffix(file), request)
        return _has_format(file) or (may_be_pairs and holds_pairs(file))

    return [*aligned, *(file for file in files if file not in taken and is_table(file))]


def _names_the_pair(name: str, request: Request) -> bool:
    return len(sides_named(name, request.languages)) == len(request.languages)


def _names_another_pair(name: str, request: Request) -> bool:
    """As `news.en-tr.tsv` does, when nothing inside it need say so."""
    return not _names_the_pair(name, request) and any(
        all(map(is_language_code, codes)) or (all(map(from_code, codes)) and sides_named(name, request.languages))
        for codes in _TWO_CODES.findall(name)
    )


def _text_files(files: list[Path], root: Path, request: Request, any_suffix: bool) -> list[Files]:
    def is_wanted(file: Path) -> bool:
        if sides_named(format_suffix(file), request.languages):
            return True
        # A label is a whole part of the path, as in `en/news.txt` and `news.en`.
        name = str(without_compression(file.relative_to(root)))
        labels = re.split(r"[./\\]", name.removesuffix(".txt"))
        if not _has_format(file) and any(is_language_code(label) or from_name(label) for label in labels):
            return any(which_language(label, request.languages) == 0 for label in labels)
        return any_suffix or _has_format(file) or format_suffix(file) in (".txt", "")

    extracted = [file for file in files if _WIKIEXTRACTOR_NAME.match(file.name)]
    return list(extracted or (file for file in files if is_wanted(file)))


def _of_wanted_split(chosen: list[Files], root: Path, request: Request) -> list[Files]:
    """Keep `test.tsv` out of training. Files that name no split are for training, unless others say that they are."""
    splits: dict[str, list[Files]] = defaultdict(list)
    unnamed: list[Files] = []
    for item in chosen:
        file = _each_file(item)[0]
        words = reversed(re.findall(r"[a-z]+", str(file.relative_to(root)).lower()))
        split = next((_SPLIT_OF_WORD[word] for word in words if word in _SPLIT_OF_WORD), None)
        # A catalogue is named for its program, which may well be `dev-tools`.
        (splits[split] if split and not is_catalogue(file) else unnamed).append(item)
    if "train" in splits:
        splits["train"] += [item for item in unnamed if isinstance(item, Path) and is_review_sheet(item)]
    elif unnamed:
        splits["train"] = unnamed
    if _SPLIT_OF_WORD.get(request.split or "") in splits:
        return splits[_SPLIT_OF_WORD[str(request.split)]]
    return choose_split(splits, request)


def _has_format(file: Path) -> bool:
    return format_suffix(file) in READERS or is_zip(file)


def _each_file(item: Files) -> tuple[Path, ...]:
    return item if isinstance(item, tuple) else (item,)
