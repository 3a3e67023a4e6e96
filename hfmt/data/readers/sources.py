"""From the ways to name data to the files and Datasets that they stand for."""

import glob
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from datasets import Dataset

from hfmt.data.readers import aligned, archives, folders, repositories, usfm
from hfmt.data.readers.formats import READERS, holds_pairs
from hfmt.data.readers.request import Request
from hfmt.data.readers.scripture import Bibles, Books, Lines
from hfmt.data.text import format_suffix
from hfmt.errors import HfmtError

type PathName = str | os.PathLike[str]
type Source = PathName | Dataset | Mapping[str, Dataset] | Mapping[str, PathName]
type Content = folders.Files | Bibles | Dataset


class Part(NamedTuple):
    content: Content
    name: str  # for messages


def as_sources(source: Source | Sequence[Source], request: Request, folder: Path) -> list[Source]:
    """A list is several sources, unless it is two files that each hold one language."""
    if not isinstance(source, list | tuple):
        return [source]
    files = [aligned.in_folder(item, folder) for item in source if isinstance(item, str | os.PathLike)]
    if len(source) == len(files) == len(request.languages) == 2 and all(map(_is_one_side, files)):
        return [aligned.FILE_SEPARATOR.join(map(os.fspath, source))]
    return list(source)


def name_of(source: Source) -> str:
    if isinstance(source, Mapping) and _is_files_by_language(source):
        return aligned.FILE_SEPARATOR.join(map(str, source.values()))
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "The Dataset"


class SourceFinder:
    """Paths are relative to `folder`. Zips stay unpacked until `unpacked` closes."""

    def __init__(self, folder: Path, unpacked: ExitStack) -> None:
        self._folder = folder
        self._unpacked = unpacked
        self._zip_names: dict[Path, str] = {}  # by the folder that each was unpacked into

    def parts(self, source: Source, request: Request) -> list[Part]:
        parts = self._parts(source, request)
        return [_as_bibles(part) for part in parts] if request.books else parts

    def _parts(self, source: Source, request: Request) -> list[Part]:
        if isinstance(source, Mapping):
            if _is_files_by_language(source):
                return [self._files_by_language(source, request)]
            source = repositories.choose_split(source, request)
        if isinstance(source, Dataset):
            return [Part(source, request.name)]
        if not isinstance(source, str | os.PathLike) or not os.fspath(source):
            raise HfmtError(f"Expected a path, a Hub id or a Dataset, but got {source!r:.80}.")
        path = aligned.in_folder(source, self._folder)
        if found := self._at_path(path, request) or self._two_files(source, request) or self._glob(source, request):
            return found
        is_file_name = format_suffix(path) in (*READERS, ".txt", ".zip")
        if isinstance(source, str) and repositories.is_hub_id(source, self._folder) and not is_file_name:
            return [Part(file, f"{source}/{file.name}") for file in repositories.hub_files(source, request)]
        raise _not_found(path, request.languages)

    def _at_path(self, path: Path, request: Request) -> list[Part]:
        """A file, a prefix or a folder, which may lie inside a zip."""
        if os.path.exists(path) and not path.is_dir():
            return self._file(path, request)
        if os.path.isdir(path):
            sides = [aligned.file_of_label(path, lang) for lang in request.languages]
        else:
            sides = [aligned.file_of_language(path, lang, request.languages) for lang in request.languages]
        found = [file for file in sides if file]
        if len(found) == len(sides):
            return [Part((found[0], found[1]) if len(found) == 2 else found[0], self._shown(path))]
        if os.path.isdir(path):
            return self._whole_folder(path, request)
        archive = next((parent for parent in path.parents if os.path.isfile(parent) and archives.is_zip(parent)), None)
        if archive is None:
            return []
        inside = self._unpack(archive) / path.relative_to(archive)
        if parts := self._at_path(inside, request) or self._glob(inside, request):
            return parts
        raise _not_found(inside, request.languages)

    def _file(self, path: Path, request: Request) -> list[Part]:
        if archives.is_zip(path):
            return self._whole_folder(self._unpack(path), replace(request, name=self._shown(path)))
        return [Part(path, self._shown(path))]

    def _whole_folder(self, folder: Path, request: Request) -> list[Part]:
        if repositories.is_saved_dataset(folder):
            return [Part(repositories.saved_dataset(folder, request), self._shown(folder))]
        if repositories.is_hub_copy(folder):
            return [Part(file, self._shown(file)) for file in repositories.hub_copy_files(folder, request)]
        return self._chosen(folders.files_under(folder), folder, request, from_glob=False)

    def _glob(self, pattern: PathName, request: Request) -> list[Part]:
        if glob.escape(os.fspath(pattern)) == os.fspath(pattern):
            return []
        names = glob.glob(os.path.expanduser(pattern), root_dir=self._folder, recursive=True)
        paths = [Path(os.path.abspath(self._folder / name)) for name in names]
        files = sorted({file for path in paths for file in (folders.files_under(path) if path.is_dir() else [path])})
        if not files:
            raise HfmtError(f"No file matches {aligned.in_folder(pattern, self._folder)}.")
        return self._chosen(files, Path(os.path.commonpath([file.parent for file in files])), request, from_glob=True)

    def _chosen(self, files: list[Path], root: Path, request: Request, *, from_glob: bool) -> list[Part]:
        parts = []
        for item in folders.choose_files(files, root, request, from_glob=from_glob):
            parts += [Part(item, self._shown(item[0]))] if isinstance(item, tuple) else self._file(item, request)
        return parts

    def _two_files(self, names: PathName, request: Request) -> list[Part]:
        files = aligned.split_two_files(os.fspath(names), self._folder) if len(request.languages) == 2 else None
        if files is None:
            return []
        return [Part(self._two_sides(*aligned.in_order_of_languages(files, request)), request.name)]

    def _files_by_language(self, names: Mapping[str, PathName], request: Request) -> Part:
        if missing := [lang for lang in request.languages if lang not in names]:
            raise HfmtError(f"Files are given for {', '.join(map(str, names))}, but none for {missing[0]}.")
        paths = [aligned.in_folder(names[lang], self._folder) for lang in request.languages]
        if len(paths) == 2:
            return Part(self._two_sides(*paths), request.name)
        return Part(self._lines_file(paths[0], self._opened(paths[0])), request.name)

    def _two_sides(self, first: Path, second: Path) -> tuple[Path, Path] | Bibles:
        one, other = self._side(first), self._side(second)
        return (one.file, other.file) if isinstance(one, Lines) and isinstance(other, Lines) else Bibles(one, other)

    def _side(self, path: Path) -> Lines | Books:
        opened = self._opened(path)
        return Books(books) if (books := _usfm_files(opened)) else Lines(self._lines_file(path, opened))

    def _opened(self, path: Path) -> Path:
        return self._unpack(path) if archives.is_zip(path) else path

    def _lines_file(self, path: Path, opened: Path) -> Path:
        files = folders.files_under(opened) if opened.is_dir() else [opened]
        if len(files) != 1:
            raise HfmtError(f"{path} is given as one side of a pair, but holds {len(files)} files.")
        if format_suffix(files[0]) in READERS:
            raise HfmtError(
                f"{path} is given as one side of a pair, but is not plain lines. "
                "To read several files of pairs, give their folder, a glob, or a list in a data file."
            )
        return files[0]

    def _unpack(self, path: Path) -> Path:
        name = self._shown(path)
        if name != str(path):
            raise HfmtError(f"{name} is a zip inside a zip. Unpack the outer one first.")
        folder = self._unpacked.enter_context(archives.unpack(path, name))
        self._zip_names[folder] = name
        return folder

    def _shown(self, path: Path) -> str:
        folder = next((folder for folder in (path, *path.parents) if folder in self._zip_names), None)
        return str(path if folder is None else self._zip_names[folder] / path.relative_to(folder))


def _is_files_by_language(source: Source) -> bool:
    values = list(source.values()) if isinstance(source, Mapping) else []
    return bool(values) and all(isinstance(value, str | os.PathLike) for value in values)


def _is_one_side(path: Path) -> bool:
    if os.path.isdir(path):
        return bool(_usfm_files(path))
    return os.path.isfile(path) and not archives.is_zip(path) and (usfm.is_usfm(path) or not holds_pairs(path))


def _usfm_files(path: Path) -> list[Path]:
    return list(filter(usfm.is_usfm, folders.files_under(path) if path.is_dir() else [path]))


def _as_bibles(part: Part) -> Part:
    if isinstance(part.content, Bibles):
        return part
    if not isinstance(part.content, tuple):
        raise HfmtError(f"{part.name} is not two Bibles, so it has no books to choose from.")
    return part._replace(content=Bibles(*map(Lines, part.content)))


def _not_found(prefix: Path, languages: tuple[str, ...]) -> HfmtError:
    sides = {lang: aligned.file_of_language(prefix, lang, languages) for lang in languages}
    found = next(filter(None, sides.values()), None)
    missing = " or ".join(f"{prefix}.{lang}" for lang, file in sides.items() if not file)
    if found:
        return HfmtError(f"Found {found} but not {missing}. Two files can be named, as FIRST,SECOND.")
    return HfmtError(f"{prefix} does not exist, nor does {missing}.")
