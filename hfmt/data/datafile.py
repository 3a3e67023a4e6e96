"""Reading the data of a run, from a data file, a file of pairs or a built-in name."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from datasets import Dataset

from hfmt.data.builtin.ted import is_ted, ted_data
from hfmt.data.cleaning import Report, drop_blank
from hfmt.data.data import Data
from hfmt.data.diagnosis import diagnose, take_sample
from hfmt.data.history import History
from hfmt.data.loading import make_request, read_corpus
from hfmt.data.manifest import Entry, Manifest, read_manifest
from hfmt.data.preparation import HELD_ROLES, Part, prepare, title
from hfmt.data.text import without_compression
from hfmt.errors import HfmtError

USUAL_SPLITS = {"dev": ("validation", "dev", "valid"), "test": ("test", "devtest")}


def load_data(
    spec: str | Path,
    *,
    pair: tuple[str, str] | None = None,
    columns: Sequence[str | int] | None = None,
    mono_size: int | None = None,
    with_mono: bool = True,
    history: History | None = None,
) -> Data:
    """`spec` is a TOML data file, `demo`, `ted`, `ted:gl+pt`, or a source of pairs with their `pair` and `columns`.

    `mono_size` limits each monolingual corpus to a fixed sample. Without `with_mono` none is read. `history` is that
    of the model which training starts from.
    """
    if mono_size is not None and mono_size < 1:
        raise HfmtError(f"The monolingual sample must have 1 sentence or more, not {mono_size}.")
    path = Path(os.path.expanduser(spec))
    builtin = "demo" if str(spec) == "demo" else "ted" if is_ted(str(spec)) else None
    is_data_file = path.suffix.lower() == ".toml"
    if columns and (builtin or is_data_file):
        raise HfmtError(f"--columns is for a file of pairs, not {spec}. A data file names them in each entry.")
    if builtin:
        built = _builtin(str(spec), mono_size, with_mono)
        _check_pair(spec, built.pair, pair)
        parts, settings, warnings = _builtin_parts(built, with_mono), built.settings, []
    else:
        manifest = read_manifest(path) if is_data_file else _manifest_of_pairs(str(spec), pair, columns)
        _check_pair(spec, manifest.pair, pair)
        parts, settings = _read_parts(manifest, path.parent if is_data_file else Path(), with_mono), manifest.settings
        warnings = diagnose([take_sample(part.report.name, part.rows, part.languages) for part in parts])
    data = prepare(parts, history or History(), mono_size)
    name = builtin or _name_of(path)
    return replace(data, name=name, builtin=builtin, settings=settings, warnings=warnings + data.warnings)


def _check_pair(spec: str | Path, stated: tuple[str, str], given: tuple[str, str] | None) -> None:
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
        *((role, manifest.pair, getattr(manifest, role) or []) for role in ("train", *HELD_ROLES)),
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
            else:
                parts.append(Part(role, languages, rows, request.report))
    return parts


def _part(role: str, languages: tuple[str, ...], as_given: Dataset, report: Report) -> Part:
    return Part(role, languages, drop_blank(as_given, report), report, as_given)
