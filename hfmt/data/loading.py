"""From whatever the user has to a Dataset of normalised text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hfmt.data import moses
from hfmt.data.arrays import constant, join_chunks, normalize_chunk, normalize_column, read_column
from hfmt.data.cleaning import Report, drop_blank
from hfmt.data.readers import grids, prose, records, regions, scripture, verses
from hfmt.data.readers.columns import orient
from hfmt.data.readers.formats import is_catalogue, reader_of
from hfmt.data.readers.request import Batch, NothingWantedError, Request
from hfmt.data.readers.reviews import Corrected
from hfmt.data.readers.sources import Content, Part, Source, SourceFinder, as_sources, name_of
from hfmt.data.schema import check_language, from_table, mono_dataset, pair_dataset
from hfmt.errors import HfmtError

Columns = str | Sequence[str | int] | None


class _Pairs(NamedTuple):
    sides: list[pa.ChunkedArray]
    nearness: np.ndarray  # as from `regions.nearness_of`
    origin: str | None = None
    has_verses: bool = True


def corrections_origin(source_lang: str) -> str:
    """The `origin` of the rows of a review sheet that was translated from this language."""
    return f"corrections.{source_lang}"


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
    quoted: bool | None = None,
    books: Sequence[str] | None = None,
    detokenize: bool = False,
) -> Dataset:
    """Pairs from two aligned files, a file of pairs, a folder, glob or zip, a Dataset, a Hub id, or a list of these.

    Two aligned files are named by their prefix, as `"first,second"`, or in a dict with their languages as its keys.
    `columns` names the two sides, by heading or by number from 1, where their headings do not. `books` chooses from
    two Bibles. Entries with a blank side are left out, and a logged warning counts them.
    """
    request = make_request(
        (source_lang, target_lang), columns, config=config, split=split, revision=revision, quoted=quoted, books=books
    )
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
    quoted: bool | None = None,
    detokenize: bool = False,
) -> Dataset:
    """Sentences from lines, paragraphs, WikiExtractor's output or a table's column, with their document numbers."""
    request = make_request((lang,), columns, config=config, split=split, revision=revision, quoted=quoted)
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
    keep_blank: bool = False,
) -> Dataset:
    """Pairs or sentences, by the number of languages. Paths are relative to `folder`.

    With `keep_blank`, pairs with a blank side stay in place and are not counted, so row N of two aligned files is
    line N. A verse that was joined to the one above, or a table's spoilt row, is then blank on both sides.
    """
    sources = as_sources(source, request, folder)
    request.report.name = ", ".join(map(name_of, sources)) or "An empty list"
    request = replace(request, keep_blank=keep_blank)

    def read_all[Text](read: Callable[[Content, Request], Text]) -> list[list[Text]]:
        """By source and part."""
        with ExitStack() as unpacked:
            finder = SourceFinder(folder, unpacked)
            found = [finder.parts(item, replace(request, name=name_of(item))) for item in sources]
            return [_read_parts(parts, request, read) for parts in found]

    def joined(pieces: Iterable[pa.ChunkedArray], lang: str) -> pa.ChunkedArray:
        text = join_chunks(chunk for piece in pieces for chunk in piece.chunks)
        return _detokenize(text, lang) if detokenize else text

    label = "-".join(request.languages)
    if len(request.languages) == 2:
        first, second = request.languages
        runs = [run for parts in read_all(_read_pairs) for run in _final_runs(list(chain(*parts)), request)]
        sides = joined((run.sides[0] for run in runs), first), joined((run.sides[1] for run in runs), second)
        dataset = pair_dataset(*sides, first, second, origin or label)
        if not origin and any(run.origin for run in runs):
            dataset = _with_origins(dataset, runs, label)
    else:
        texts = [verses.without_ranges(*sentences) for sentences in chain(*read_all(_read_sentences))]
        documents = distinct_documents([numbers for _, numbers in texts])
        dataset = mono_dataset(joined((text for text, _ in texts), label), label, origin or f"mono.{label}", documents)
    filled = drop_blank(dataset, None if keep_blank else request.report)
    if not len(filled):
        raise HfmtError(f"{request.report.name} holds no {label} text{request.report.explain_drops()}.")
    if keep_blank:
        request.report.kept = len(dataset)
    return dataset if keep_blank else filled


def distinct_documents(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Number the documents of several parts from 0, so that none runs on into the next part."""
    starts = [np.concatenate([[True], numbers[1:] != numbers[:-1]])[: len(numbers)] for numbers in parts]
    return np.cumsum(np.concatenate([np.zeros(0, bool), *starts])) - 1


def _with_origins(pairs: Dataset, runs: list[_Pairs], usual: str) -> Dataset:
    origins = join_chunks(chunk for run in runs for chunk in constant(run.origin or usual, len(run.sides[0])).chunks)
    return from_table(pairs.data.table.set_column(pairs.column_names.index("origin"), "origin", origins))


def _read_parts[Text](parts: list[Part], request: Request, read: Callable[[Content, Request], Text]) -> list[Text]:
    """The parts of one source. A folder may hold files of other things too, as long as one has the text."""
    texts: list[Text] = []
    refusals: list[tuple[Request, NothingWantedError]] = []
    for part in parts:
        named = replace(request, name=part.name)
        try:
            texts.append(read(part.content, named))
        except NothingWantedError as refusal:
            refusals.append((named, refusal))
    if refusals and not texts:
        raise refusals[0][1]
    if refusals:
        first, reason = refusals[0]
        others = f", and {len(refusals) - 1:,} more files" if len(refusals) > 1 else ""
        first.warn(f"was left out{others}: {reason}")
    return texts


def _read_pairs(content: Content, request: Request) -> list[_Pairs]:
    if isinstance(content, scripture.Bibles):
        sides = scripture.read_bibles(content, request)
        return [_Pairs(sides, regions.unstated(len(sides[0])))]
    if isinstance(content, tuple):
        source, target = map(read_column, content)
        if len(source) != len(target):
            raise HfmtError(
                f"{content[0]} has {len(source):,} lines but {content[1]} has {len(target):,}. "
                "Line N of one must translate line N of the other."
            )
        return [_Pairs([source, target], regions.unstated(len(source)))]
    if isinstance(content, Path):
        batches = (reader_of(content) or grids.read_separated)(content, request)
    else:
        batches = records.read_dataset(content, request)
    runs = []
    for origin, run in groupby(batches, _origin_of):
        # In a program's messages and in corrections, `<range>` is text.
        has_verses = not origin and not (isinstance(content, Path) and is_catalogue(content))
        runs.append(_Pairs(*_normalized_sides(run, request), origin, has_verses))
    return runs


def _final_runs(runs: list[_Pairs], request: Request) -> Iterator[_Pairs]:
    """The runs of one source, less the rows of other regions, and with merged verses joined."""
    for run, kept in zip(runs, regions.nearest_rows([run.nearness for run in runs]), strict=True):
        sides = run.sides
        if not kept.all():
            example = [side[int(kept.argmin())].as_py() for side in sides]
            request.report.count(regions.OTHER_REGION, int((~kept).sum()), [example])
            sides = [side.filter(kept) for side in sides]
        yield run._replace(sides=verses.join_ranges(sides, request) if run.has_verses else sides)


def _origin_of(batch: Batch) -> str | None:
    return corrections_origin(batch.source_lang) if isinstance(batch, Corrected) else None


def _normalized_sides(batches: Iterable[Batch], request: Request) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """With the nearness of their rows."""
    chunks: list[list[pa.Array]] = [[], []]
    nearness = []
    for batch in batches:
        oriented = orient(batch, request)
        nearness.append(regions.nearness_of(oriented))
        for side, text in zip(chunks, oriented, strict=True):
            side.append(normalize_chunk(text))
    return [join_chunks(side) for side in chunks], np.hstack(nearness)


def _read_sentences(content: Content, request: Request) -> prose.Sentences:
    if not isinstance(content, Path):
        return prose.prose_from_cells(records.read_dataset(content, request), request)
    reader = reader_of(content)
    return prose.prose_from_cells(reader(content, request), request) if reader else prose.read_prose(content, request)


def _detokenize(text: pa.ChunkedArray, lang: str) -> pa.ChunkedArray:
    return normalize_column(
        join_chunks(pa.array(moses.detokenize(c.to_pylist(), lang), pa.string()) for c in text.chunks)
    )
