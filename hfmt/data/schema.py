"""The two shapes of Dataset that hfmt passes around, pairs and monolingual text, and cheap views of them."""

import re
import uuid
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from datasets import Dataset, Features, Value
from datasets.table import InMemoryTable

from hfmt.data.arrays import Strings, as_strings, constant, iter_rows
from hfmt.data.kinds import Kind
from hfmt.errors import HfmtError

PAIR_FEATURES = Features(
    {name: Value("string") for name in ("source", "target", "source_lang", "target_lang", "origin")}
)
# Consecutive rows with one document number are neighbouring sentences.
MONO_FEATURES = Features(
    {"text": Value("string"), "lang": Value("string"), "origin": Value("string"), "document": Value("int64")}
)
# A further column, of `Kind`s, on pairs that a model made. A row without one is real.
KIND = "kind"

_OTHER_SIDE = {"source": "target", "target": "source", "source_lang": "target_lang", "target_lang": "source_lang"}


def check_language(label: str) -> str:
    """Any label will do, as long as it is safe in a folder's name."""
    if not isinstance(label, str) or not re.fullmatch(r"[^\W_][\w@-]{0,39}", label):
        raise HfmtError(
            f"{label!r} cannot be a language label. Use up to 40 letters, digits, '_' and '-', "
            "as in az, azj_Latn or qaa-x-foo."
        )
    return label


def pair_dataset(source: Strings, target: Strings, source_lang: str, target_lang: str, origin: str) -> Dataset:
    sources, targets = as_strings(source), as_strings(target)
    if len(sources) != len(targets):
        raise HfmtError(f"Cannot pair {len(sources):,} {source_lang} with {len(targets):,} {target_lang} sentences.")
    labels = (check_language(source_lang), check_language(target_lang), origin)
    columns = [sources, targets, *(constant(label, len(sources)) for label in labels)]
    return from_table(pa.table(columns, names=list(PAIR_FEATURES)))


def mono_dataset(
    text: Strings, lang: str, origin: str, document: Sequence[int] | np.ndarray | pa.Array | None = None
) -> Dataset:
    """Without `document`, each row is a document of its own."""
    texts = as_strings(text)
    numbers = np.arange(len(texts)) if document is None else np.asarray(document)
    if len(numbers) != len(texts):
        raise HfmtError(f"{len(texts):,} sentences came with {len(numbers):,} document numbers.")
    labels = (constant(label, len(texts)) for label in (check_language(lang), origin))
    return from_table(pa.table([texts, *labels, numbers.astype(np.int64, copy=False)], names=list(MONO_FEATURES)))


def from_table(table: pa.Table, rows: np.ndarray | None = None) -> Dataset:
    """A Dataset over `table`, or over those of its `rows`, with no copy."""
    if rows is not None and not len(rows):
        table, rows = table.slice(0, 0), None  # datasets cannot slice through an empty list of indices
    indices = None if rows is None else InMemoryTable(pa.table({"indices": rows.astype(np.uint64, copy=False)}))
    # Left to itself, datasets would pickle the whole table to name it. A random name also never hits a stale cache.
    name = uuid.uuid4().hex[:16]
    return Dataset(InMemoryTable(table.replace_schema_metadata()), indices_table=indices, fingerprint=name)


def stored_rows(dataset: Dataset) -> np.ndarray:
    """Where each row of the dataset lies in `dataset.data`."""
    if dataset._indices is None:
        return np.arange(len(dataset), dtype=np.uint64)
    return dataset._indices.column(0).to_numpy().astype(np.uint64, copy=False)


def select(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """The rows with those numbers, or under that mask. Unlike `Dataset.select`, it hashes and writes nothing."""
    if rows.dtype == bool and rows.all():
        return dataset
    return from_table(dataset.data.table, stored_rows(dataset)[rows])


def concatenate(datasets: Sequence[Dataset]) -> Dataset:
    """Datasets of one shape, end to end, with no copy of their text."""
    if len(datasets) == 1:
        return datasets[0]
    features = features_of(datasets[0])
    tables = [dataset.data.table.select(list(features)).cast(features.arrow_schema) for dataset in datasets]
    if any(KIND in dataset.column_names for dataset in datasets):
        tables = [table.append_column(KIND, _stored_kinds(rows)) for table, rows in zip(tables, datasets, strict=True)]
    if all(dataset._indices is None for dataset in datasets):
        return from_table(pa.concat_tables(tables))
    starts = np.cumsum([0, *map(len, tables)], dtype=np.uint64)
    rows = [stored_rows(dataset) + start for dataset, start in zip(datasets, starts, strict=False)]
    return from_table(pa.concat_tables(tables), np.concatenate(rows))


def with_kind(pairs: Dataset, kind: Kind | None = None) -> Dataset:
    """The pairs with a column that gives every row this kind, or else the kind that it has."""
    table = pairs.data.table.select(list(PAIR_FEATURES))
    kinds = constant(kind, len(table)) if kind else _stored_kinds(pairs)
    return from_table(table.append_column(KIND, kinds), None if pairs._indices is None else stored_rows(pairs))


def _stored_kinds(dataset: Dataset) -> pa.ChunkedArray:
    if KIND not in dataset.column_names:
        return constant(Kind.REAL, len(dataset.data))
    # The user's data may have a column of this name for something else.
    labels = as_strings(dataset.data.column(KIND))
    return pc.if_else(pc.is_in(labels, pa.array(list(Kind), pa.string())), labels, Kind.REAL.value)


def features_of(dataset: Dataset) -> Features:
    """`PAIR_FEATURES` or `MONO_FEATURES`, whichever the dataset has."""
    names = dataset.column_names if isinstance(dataset, Dataset) else []
    for features in (PAIR_FEATURES, MONO_FEATURES):
        if set(features) <= set(names):
            return features
    found = f"one with the columns {', '.join(names)}" if names else f"a {type(dataset).__name__}"
    raise HfmtError(f"Expected a Dataset from hfmt.load_parallel or hfmt.load_monolingual, but got {found}.")


def text_columns(dataset: Dataset) -> list[str]:
    return ["source", "target"] if features_of(dataset) is PAIR_FEATURES else ["text"]


def column(dataset: Dataset, name: str) -> pa.ChunkedArray:
    """A column in the dataset's own order, which `select` and `shuffle` keep apart from the table."""
    return pa.chunked_array(list(iter_column(dataset, name)), dataset.data.column(name).type)


def iter_column(dataset: Dataset, name: str) -> Iterator[pa.Array]:
    """`column` a piece at a time, so that a selection is never copied whole."""
    values = dataset.data.column(name)
    return iter(values.chunks) if dataset._indices is None else iter_rows(values, stored_rows(dataset))


def reverse(pairs: Dataset) -> Dataset:
    table = pairs.data.table
    swapped = pa.table({name: table[_OTHER_SIDE.get(name, name)] for name in table.column_names})
    return from_table(swapped, None if pairs._indices is None else stored_rows(pairs))


def fingerprint(dataset: Dataset) -> str:
    """A hash of the rows' content and order, however they are stored. Where they came from is left out."""
    digest = xxhash.xxh3_128()
    for name in sorted(set(dataset.column_names) - {"origin"}):
        digest.update(name.encode() + column_digest(dataset, name))
    return digest.hexdigest()


def column_digest(dataset: Dataset, name: str) -> bytes:
    lengths, content = xxhash.xxh3_128(), xxhash.xxh3_128()
    for chunk in iter_column(dataset, name):
        if pa.types.is_integer(chunk.type):
            content.update(chunk.cast(pa.int64()).to_numpy())
            continue
        for piece in as_strings(chunk).chunks:
            lengths.update(pc.binary_length(piece).to_numpy())
            content.update(_text_bytes(piece))
    return lengths.digest() + content.digest()


def _text_bytes(chunk: pa.Array) -> memoryview:
    _, offsets, data = chunk.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(chunk) + 1, chunk.offset * 4)
    return memoryview(data or b"")[bounds[0] : bounds[-1]]
