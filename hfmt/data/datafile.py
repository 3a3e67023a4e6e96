"""Reading the data of a run, from data files, a file of pairs or a built-in name."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from datasets import Dataset

from hfmt.data import moses
from hfmt.data.builtin.ted import is_ted, ted_data
from hfmt.data.cleaning import Report, drop_blank
from hfmt.data.data import Data
from hfmt.data.diagnosis import diagnose, take_sample
from hfmt.data.history import History
from hfmt.data.joining import agreed_settings, check_pairs, joint_name, without_repeats
from hfmt.data.joint import JointData
from hfmt.data.loading import corrections_origin, make_request, read_corpus
from hfmt.data.manifest import Entry, FileList, Manifest, read_manifest
from hfmt.data.preparation import CORRECTIONS, HELD_ROLES, TEST_SOURCES, WORDS, Part, prepare, title
from hfmt.data.schema import column, mono_dataset, pair_dataset, select
from hfmt.data.text import normalize, read_lines, without_compression
from hfmt.data.word_lists import find_word_lists
from hfmt.errors import HfmtError

USUAL_SPLITS = {"dev": ("validation", "dev", "valid"), "test": ("test", "devtest")}
Spec = str | Path


@dataclass(frozen=True)
class _Source:
    """One low-resource language's data, found but not yet read."""

    spec: str
    name: str
    pair: tuple[str, str]
    settings: dict[str, Any]
    read: Callable[[], tuple[list[Part], list[str]]]
    builtin: str | None = None
    scores_a_test: bool = True


def load_joint(
    specs: Spec | Sequence[Spec],
    *,
    pair: tuple[str, str] | None = None,
    columns: Sequence[str | int] | None = None,
    mono_size: int | None = None,
    with_mono: bool = True,
    history: History | None = None,
) -> JointData:
    """A spec is a TOML data file, `demo`, `ted`, `ted:gl+pt`, or a source of pairs with their `pair` and `columns`.

    Several, or a data file that lists others, give several low-resource languages. `mono_size` limits each monolingual
    corpus to a fixed sample. Without `with_mono` none is read. `history` is that of the model which training starts
    from.
    """
    if mono_size is not None and mono_size < 1:
        raise HfmtError(f"The monolingual sample must have 1 sentence or more, not {mono_size}.")
    listed, name, given = _listed(specs)
    if len(listed) > 1 and (pair or columns):
        raise HfmtError("--pair and --columns are for one file of pairs. For several, write a data file for each.")
    sources = [_source(spec, pair, columns, mono_size, with_mono) for spec in listed]
    check_pairs([(source.spec, source.pair) for source in sources])
    settings = agreed_settings({source.spec: source.settings for source in sources}, given)
    read = [source.read() for source in sources]
    files, notices = without_repeats([parts for parts, _ in read])
    without_test = [source.pair[0] for source in sources if not source.scores_a_test]
    prepared = prepare(files, history or History(), mono_size, without_test)
    members = [
        replace(data, name=one.name, builtin=one.builtin, settings=one.settings, warnings=told + also + data.warnings)
        for data, one, (_, told), also in zip(prepared, sources, read, notices, strict=True)
    ]
    usual_name = joint_name([source.pair[0] for source in sources]) if len(sources) > 1 else sources[0].name
    return JointData(members, name or usual_name, settings)


def load_data(spec: Spec, **options: Any) -> Data:
    """The data of one low-resource language. The options are those of `load_joint`."""
    joint = load_joint(spec, **options)
    if joint.is_several:
        raise HfmtError(f"{spec} has several low-resource languages. Name the data file of one.")
    return joint.members[0]


def _listed(specs: Spec | Sequence[Spec]) -> tuple[list[str], str | None, dict[str, Any]]:
    """One spec for each language and, if a data file listed them, its name and settings."""
    given = [specs] if isinstance(specs, str | Path) else specs
    listed = [one for spec in given for one in _split_at_commas(str(spec))]
    if not listed:
        raise HfmtError("There is no data: the list is empty.")
    path = _path_of(listed[0])
    if len(listed) == 1 and _is_data_file(path) and isinstance(files := read_manifest(path), FileList):
        found = [spec if _builtin_of(spec) else str(path.parent / _path_of(spec)) for spec in files.languages]
        return found, _name_of(path), files.settings
    return listed, None, {}


def _split_at_commas(spec: str) -> list[str]:
    """A comma may also be part of a file's name, or stand between two files of aligned lines."""
    pieces = [piece.strip() for piece in spec.split(",")]
    is_list = not os.path.isfile(_path_of(spec)) and all(_is_data_file(Path(one)) or _builtin_of(one) for one in pieces)
    return pieces if is_list else [spec]


def _source(
    spec: str, pair: tuple[str, str] | None, columns: Sequence[str | int] | None, mono_size: int | None, with_mono: bool
) -> _Source:
    path, builtin = _path_of(spec), _builtin_of(spec)
    if columns and (builtin or _is_data_file(path)):
        raise HfmtError(f"--columns is for a file of pairs, not {spec}. A data file names them in each entry.")
    if builtin:
        built = _builtin(spec, mono_size, with_mono)
        _check_pair(spec, built.pair, pair)
        return _Source(
            spec, builtin, built.pair, built.settings, lambda: (_builtin_parts(built, with_mono), []), builtin
        )
    manifest = read_manifest(path) if _is_data_file(path) else _manifest_of_pairs(spec, pair, columns)
    if isinstance(manifest, FileList):
        raise HfmtError(f"{spec} lists other data files, so it must be the only one, and cannot be listed itself.")
    _check_pair(spec, manifest.pair, pair)

    def read() -> tuple[list[Part], list[str]]:
        parts = _read_parts(manifest, path.parent if _is_data_file(path) else Path(), with_mono)
        warnings = diagnose([take_sample(part.report.name, part.rows, part.languages) for part in parts])
        parts, notices = _with_word_lists_told(parts)
        return parts, warnings + notices

    return _Source(spec, _name_of(path), manifest.pair, manifest.settings, read, scores_a_test=manifest.scores_a_test)


def _path_of(spec: str) -> Path:
    return Path(os.path.expanduser(spec))


def _is_data_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _builtin_of(spec: str) -> str | None:
    return "demo" if spec == "demo" else "ted" if is_ted(spec) else None


def _check_pair(spec: str, stated: tuple[str, str], given: tuple[str, str] | None) -> None:
    if given is not None and tuple(given) != tuple(stated):
        raise HfmtError(f"{spec} has the pair {' '.join(stated)}, not {' '.join(given)}. Leave out --pair.")


def _name_of(path: Path) -> str:
    """A pattern such as `po/*.po` is named after its folder."""
    names = (without_compression(place).stem for place in (path, *path.absolute().parents) if place.name)
    return next((name for name in names if any(map(str.isalnum, name))), "data")


def _builtin(spec: str, mono_size: int | None, with_mono: bool) -> Data:
    if spec == "demo":
        from hfmt.data.builtin.demo import demo_data

        return demo_data()
    return ted_data(spec, mono_size, with_mono)


def _builtin_parts(built: Data, with_mono: bool) -> list[Part]:
    given: list[tuple[str, tuple[str, ...], Dataset]] = [
        *((role, built.pair, getattr(built, role)) for role in ("train", *HELD_ROLES)),
        *(("related", (lang, built.pair[1]), rows) for lang, rows in built.related.items()),
        *(("mono", (lang,), rows) for lang, rows in built.mono.items() if with_mono),
    ]
    return [_part(role, languages, rows, Report(title(role, languages))) for role, languages, rows in given]


def _manifest_of_pairs(spec: str, pair: tuple[str, str] | None, columns: Sequence[str | int] | None) -> Manifest:
    if pair is None or not spec:
        raise HfmtError(
            f"{spec!r} is not a .toml data file, demo or ted. "
            "If it holds pairs, give their languages too, as in --pair az en."
        )
    return Manifest(pair=pair, train=[Entry(path=spec, columns=list(columns) if columns else None)])


def _read_parts(manifest: Manifest, folder: Path, with_mono: bool) -> list[Part]:
    groups: list[tuple[str, tuple[str, ...], list[Entry]]] = [
        *((role, manifest.pair, getattr(manifest, role) or []) for role in ("train", WORDS, *HELD_ROLES)),
        *(("related", (lang, manifest.pair[1]), entries) for lang, entries in manifest.related.items()),
        *(("mono", (lang,), entries) for lang, entries in manifest.mono.items() if with_mono),
    ]
    parts = []
    for role, languages, entries in groups:
        for entry in entries:
            options = entry.request_options()
            request = make_request(languages, entry.columns, usual_splits=USUAL_SPLITS.get(role, ("train",)), **options)
            detokenize = manifest.detokenize if entry.detokenize is None else entry.detokenize
            rows = read_corpus(entry.path, request, detokenize=detokenize, folder=folder, keep_blank=role in HELD_ROLES)
            request.report.name = f"{title(role, languages)} ({entry.path})"
            if role in HELD_ROLES:
                parts.append(_part(role, languages, rows, request.report))
            elif role in ("train", WORDS):
                parts += _with_corrections_apart(Part(role, languages, rows, request.report), entry)
            else:
                parts.append(Part(role, languages, rows, request.report))
    return parts + [
        _test_sources(lang, path, folder, manifest.detokenize) for lang, path in manifest.test_sources.items()
    ]


def _test_sources(lang: str, path: str, folder: Path, detokenize: bool) -> Part:
    """Unlike monolingual text, the lines are never split, joined or left out."""
    lines = read_lines(folder / _path_of(path))
    lines = moses.detokenize(lines, lang) if detokenize else lines
    as_given = mono_dataset(list(map(normalize, lines)), lang, f"test.{lang}")
    part = _part(TEST_SOURCES, (lang,), as_given, Report(f"{title(TEST_SOURCES, (lang,))} ({path})"))
    if not len(part.rows):
        raise HfmtError(f"{path} holds no {lang} text.")
    return part


def _with_corrections_apart(part: Part, entry: Entry) -> list[Part]:
    """An entry's ordinary rows, and its corrections of each direction. The first counts what the reader skipped."""
    first, second = part.languages
    origins = column(part.rows, "origin")
    masks = {lang: pc.equal(origins, corrections_origin(lang)).to_numpy() for lang in part.languages}
    # With one origin, they train as one corpus.
    rows = pair_dataset(column(part.rows, "source"), column(part.rows, "target"), first, second, f"{first}-{second}")
    ordinary = replace(part, rows=select(rows, ~np.logical_or(*masks.values())))
    parts = [ordinary] if len(ordinary.rows) else []
    for lang, mask in masks.items():
        if mask.any():
            report = Report("") if parts else part.report
            direction = part.languages if lang == first else (second, first)
            report.name = f"{title(CORRECTIONS, direction)} ({entry.path})"
            parts.append(Part(CORRECTIONS, part.languages, select(rows, mask), report, translated_from=lang))
    return parts


def _with_word_lists_told(parts: list[Part]) -> tuple[list[Part], list[str]]:
    """The parts, where each word list under `train` has its true role, and a notice for each."""
    parts, notices = list(parts), []
    places = [place for place, part in enumerate(parts) if part.role == "train"]
    for place in compress(places, find_word_lists([parts[place].rows for place in places])):
        parts[place] = replace(parts[place], role=WORDS)
        notices.append(
            f"{parts[place].report.name} looks like a word list, so it is trained on and none of it goes to dev or "
            f"test. To say so yourself, list it under `{WORDS}`."
        )
    return parts, notices


def _part(role: str, languages: tuple[str, ...], as_given: Dataset, report: Report) -> Part:
    return Part(role, languages, drop_blank(as_given, report), report, as_given)
