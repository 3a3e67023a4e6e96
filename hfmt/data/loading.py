"""From whatever the user has to a Dataset of normalised text."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hfmt.data import moses
from hfmt.data.arrays import join_chunks, normalize_chunk, normalize_column, read_column
from hfmt.data.cleaning import Report, drop_blank
from hfmt.data.readers import grids, localisation, prose, records, repositories
from hfmt.data.readers.columns import orient
from hfmt.data.readers.request import Batch, Request
from hfmt.data.schema import check_language, mono_dataset, pair_dataset
from hfmt.data.text import DECOMPRESSORS, format_suffix, iter_lines
from hfmt.errors import HfmtError

Reader = Callable[[Path, Request], Iterator[Batch]]
READERS: dict[str, Reader] = {
    ".tsv": grids.read_separated,
    ".csv": grids.read_csv,
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), grids.read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), records.read_json),
    ".parquet": records.read_parquet,
    ".arrow": records.read_arrow,
    **localisation.READERS,
}

Source: TypeAlias = str | os.PathLike[str] | Dataset | Mapping[str, Dataset]
Columns = str | Sequence[str | int] | None


def load_parallel(
    source: Source | Sequence[Source],
    source_lang: str,
    target_lang: str,
    *,
    origin: str | None = None,
    config: str | None = None,
    split: str | None = None,
    revision: str | None = None,
    columns: Columns = None,
    detokenize: bool = False,
) -> Dataset:
    """Pairs from a prefix of two aligned files, one file of pairs, a Dataset, a Hub id, or a list of these.

    `columns` names the two sides, by heading or by number from 1, where their headings do not. Entries with a blank
    side are left out, and a logged warning counts them.
    """
    request = make_request((source_lang, target_lang), columns, config=config, split=split, revision=revision)
    dataset = read_corpus(source, request, origin=origin, detokenize=detokenize)
    request.report.warn()
    return dataset


def load_monolingual(
    source: Source | Sequence[Source],
    lang: str,
    *,
    origin: str | None = None,
    config: str | None = None,
    split: str | None = None,
    revision: str | None = None,
    columns: Columns = None,
    detokenize: bool = False,
) -> Dataset:
    """Sentences from lines, paragraphs, WikiExtractor's output or a table's column, with their document numbers."""
    request = make_request((lang,), columns, config=config, split=split, revision=revision)
    dataset = read_corpus(source, request, origin=origin, detokenize=detokenize)
    request.report.warn()
    return dataset


def make_request(languages: tuple[str, ...], columns: Columns, **options: Any) -> Request:
    if len(set(map(check_language, languages))) < len(languages):
        raise HfmtError(f"A pair needs two different languages, not {languages[0]} twice.")
    names = [columns] if isinstance(columns, str | int) else columns
    if names is not None and not len(names) == len(set(names)) == len(languages):
        raise HfmtError(f"columns needs one different column for each of {', '.join(languages)}, not {columns!r}.")
    return Request("", languages, Report(""), names, **options)


def read_corpus(
    source: Source | Sequence[Source],
    request: Request,
    *,
    origin: str | None = None,
    detokenize: bool = False,
    folder: Path = Path(),
) -> Dataset:
    """Pairs or sentences, by the number of languages, without blanks. Paths are relative to `folder`."""
    sources = list(source) if isinstance(source, list | tuple) else [source]
    names = [os.fspath(item) if isinstance(item, str | os.PathLike) else "The Dataset" for item in sources]
    request.report.name = ", ".join(names) or "An empty list"
    parts = [
        (part, replace(request, name=part_name))
        for item, name in zip(sources, names, strict=True)
        for part, part_name in _parts(item, replace(request, name=name), folder)
    ]

    def joined(pieces: Iterable[pa.ChunkedArray], lang: str) -> pa.ChunkedArray:
        text = join_chunks(chunk for piece in pieces for chunk in piece.chunks)
        return _detokenize(text, lang) if detokenize else text

    label = "-".join(request.languages)
    if len(request.languages) == 2:
        first, second = request.languages
        pairs = [_read_pairs(*part) for part in parts]
        sides = joined((pair[0] for pair in pairs), first), joined((pair[1] for pair in pairs), second)
        dataset = pair_dataset(*sides, first, second, origin or label)
    else:
        texts = [_read_sentences(*part) for part in parts]
        documents = distinct_documents([numbers for _, numbers in texts])
        dataset = mono_dataset(joined((text for text, _ in texts), label), label, origin or f"mono.{label}", documents)
    dataset = drop_blank(dataset, request.report)
    if not len(dataset):
        raise HfmtError(f"{request.report.name} holds no {label} text{request.report.explain_drops()}.")
    return dataset


def distinct_documents(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Number the documents of several parts from 0, so that none runs on into the next part."""
    starts = [np.concatenate([[True], numbers[1:] != numbers[:-1]])[: len(numbers)] for numbers in parts]
    return np.cumsum(np.concatenate([np.zeros(0, bool), *starts])) - 1


# One file, the two files of a prefix, or a Dataset.
Part: TypeAlias = Path | tuple[Path, ...] | Dataset


def _parts(source: Source, request: Request, folder: Path) -> list[tuple[Part, str]]:
    """What a source stands for, each part with its name for messages."""
    if isinstance(source, Mapping):
        source = repositories.choose_split(source, request)
    if isinstance(source, Dataset):
        return [(source, request.name)]
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise HfmtError(f"Expected a path, a Hub id or a Dataset, but got {source!r:.80}.")
    path = folder / os.path.expanduser(source)
    if os.path.exists(path) and not path.is_dir():
        return [(path, str(path))]
    aligned = {lang: _file_of_language(path, lang) for lang in request.languages}
    found = tuple(file for file in aligned.values() if file)
    if len(found) == len(aligned):
        return [(found if len(found) == 2 else found[0], str(path))]
    if os.path.isdir(path):
        if repositories.is_saved_dataset(path):
            return [(repositories.saved_dataset(path, request), str(path))]
        return [(file, str(file)) for file in repositories.folder_files(path, request)]
    if (
        isinstance(source, str)
        and repositories.is_hub_id(source, folder)
        and format_suffix(path) not in (*READERS, ".txt")
    ):
        return [(file, f"{source}/{file.name}") for file in repositories.hub_files(source, request)]
    missing = " or ".join(f"{path}.{lang}" for lang, file in aligned.items() if not file)
    raise HfmtError(f"Found {found[0]} but not {missing}." if found else f"{path} does not exist, nor does {missing}.")


def _file_of_language(prefix: Path, lang: str) -> Path | None:
    names = (f"{prefix}.{lang}{text}{archive}" for text in ("", ".txt") for archive in ("", *DECOMPRESSORS))
    return next((Path(name) for name in names if os.path.isfile(name)), None)


def _reader(path: Path) -> Reader | None:
    """Go by the suffix; text under any other name may still be JSON Lines, as WikiExtractor's `--json` writes."""
    if format_suffix(path) in READERS:
        return READERS[format_suffix(path)]
    if not path.is_file():
        raise HfmtError(f"{path} is a pipe or a device. Save its text to a file first.")
    first_line = next(iter_lines(path), "").strip()
    return records.read_json if first_line.startswith('{"') and first_line.endswith("}") else None


def _read_pairs(part: Part, request: Request) -> list[pa.ChunkedArray]:
    if isinstance(part, tuple):
        source, target = map(read_column, part)
        if len(source) != len(target):
            raise HfmtError(
                f"{part[0]} has {len(source):,} lines but {part[1]} has {len(target):,}. "
                "Line N of one must translate line N of the other."
            )
        return [source, target]
    if isinstance(part, Path):
        batches = (_reader(part) or grids.read_separated)(part, request)
    else:
        batches = records.read_dataset(part, request)
    sides: list[list[pa.Array]] = [[], []]
    for batch in batches:
        for side, text in zip(sides, orient(batch, request), strict=True):
            side.append(normalize_chunk(text))
    return [join_chunks(side) for side in sides]


def _read_sentences(part: Part, request: Request) -> prose.Sentences:
    if not isinstance(part, Path):
        return prose.prose_from_cells(records.read_dataset(part, request), request)
    reader = _reader(part)
    return prose.prose_from_cells(reader(part, request), request) if reader else prose.read_prose(part, request)


def _detokenize(text: pa.ChunkedArray, lang: str) -> pa.ChunkedArray:
    return normalize_column(
        join_chunks(pa.array(moses.detokenize(c.to_pylist(), lang), pa.string()) for c in text.chunks)
    )
