"""Tables whose columns have names: JSON Lines, Parquet, Arrow and Datasets."""

import codecs
import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset

from hfmt.data.arrays import CHUNK_ROWS, as_strings, take
from hfmt.data.readers.columns import choose_columns
from hfmt.data.readers.request import Batch, Request, batches_of_rows
from hfmt.data.schema import stored_rows
from hfmt.data.text import MAX_LINE_BYTES, format_suffix, iter_blocks, open_bytes
from hfmt.errors import HfmtError

SAMPLE_RECORDS = 1000
MAX_NESTING = 8

# Numbers stay as they were typed.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def read_json(path: Path, request: Request) -> Iterator[Batch]:
    """One object to a line, or one array of objects."""
    records = _json_records(path)
    head = list(islice(records, SAMPLE_RECORDS))
    if not head:
        return
    names = list(dict.fromkeys(name for _, record in head for name in record))
    chosen = [names[position] for position in choose_columns(names, request)]
    rows = ([_json_text(record, name, path, place) for name in chosen] for place, record in chain(head, records))
    try:
        yield from batches_of_rows(rows)
    except UnicodeEncodeError as error:
        raise HfmtError(f"{path} holds half of an escaped character in {error.object[:80]!a}.") from error


def read_parquet(path: Path, request: Request) -> Iterator[Batch]:
    import pyarrow.parquet as pq

    with open_bytes(path) as stream:
        try:
            file = pq.ParquetFile(stream)
            names = _flatten(file.schema_arrow.empty_table()).column_names
            chosen = [names[position] for position in choose_columns(names, request)]
            for batch in file.iter_batches(CHUNK_ROWS, columns=chosen):
                yield from _text_batches(_flatten(pa.table(batch)).select(chosen), request)
        except (pa.ArrowException, OSError) as error:
            raise HfmtError(f"{path} is cut short or is not a Parquet file ({error}).") from error


def read_arrow(path: Path, request: Request) -> Iterator[Batch]:
    with open_bytes(path) as stream:
        try:
            table = pa.ipc.open_stream(stream).read_all()
        except (pa.ArrowException, OSError) as error:
            raise HfmtError(f"{path} is cut short or is not an Arrow stream ({error}).") from error
    yield from _text_batches(_chosen_columns(table, request), request)


def read_dataset(dataset: Dataset, request: Request) -> Iterator[Batch]:
    table = _chosen_columns(dataset.data.table, request)
    if dataset._indices is not None:
        table = pa.table([take(values, stored_rows(dataset)) for values in table.columns], names=table.column_names)
    yield from _text_batches(table, request)


def _chosen_columns(table: pa.Table, request: Request) -> pa.Table:
    table = _flatten(table)
    return table.select(choose_columns(table.column_names, request))


def _flatten(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def _text_batches(table: pa.Table, request: Request) -> Iterator[Batch]:
    texts = []
    for field, values in zip(table.schema, table.columns, strict=True):
        try:
            texts.append(as_strings(values))
        except pa.ArrowException as error:
            raise HfmtError(f"Column {field.name!r} of {request.name} holds {field.type}, not UTF-8 text.") from error
    return (batch.columns for batch in pa.table(texts, names=table.column_names).to_batches())


def _json_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    values: Iterator[tuple[str, Any]]
    if _is_one_document(path):
        values = ((f"item {number}", item) for number, item in enumerate(_document_items(path), start=1))
    else:
        lines = enumerate((line for block in iter_blocks(path) for line in block.split("\n")[:-1]), start=1)
        values = ((f"line {number}", _parse(line, path, number)) for number, line in lines if line.strip())
    for place, value in values:
        if not isinstance(value, dict):
            raise HfmtError(f"{path}, {place} is not a JSON object with a key for each language.")
        yield place, _flat_record(value)


def _is_one_document(path: Path) -> bool:
    """Many `.json` files are JSON Lines. Then the first line is a whole object, and more follow."""
    with open_bytes(path) as stream:
        start = stream.read(MAX_LINE_BYTES).removeprefix(codecs.BOM_UTF8).strip()
    first_line, _, rest = start.partition(b"\n")
    is_json_lines = format_suffix(path) != ".json" or (bool(rest) and first_line.rstrip().endswith(b"}"))
    return start.startswith(b"[") or (start.startswith(b"{") and not is_json_lines)


def _document_items(path: Path) -> list[Any]:
    """The array, which may be wrapped as in `{"data": [...]}`. It is parsed whole, so its lines have no limit."""
    with open_bytes(path) as stream:
        try:
            document = _parse(stream.read().decode("utf-8-sig"), path, 1)
        except UnicodeDecodeError as error:
            raise HfmtError(f"{path} is not UTF-8 text. Save the file as UTF-8.") from error
    if isinstance(document, list):
        return document
    arrays = {key: value for key, value in document.items() if value and type(value) is list and type(value[0]) is dict}
    if len(arrays) > 1:
        raise HfmtError(f"{path} holds several arrays of objects: {', '.join(arrays)}. Save each as its own file.")
    return next(iter(arrays.values()), [document])


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise HfmtError(
            f"{path}, line {first_line + error.lineno - 1} is not valid JSON ({error.msg}). "
            "The file must hold one whole object on each line, or one array of objects."
        ) from error
    except RecursionError as error:
        raise HfmtError(f"{path}, line {first_line} is nested too deeply.") from error


def _flat_record(record: dict[str, Any], depth: int = 1) -> dict[str, Any]:
    nested = {
        f"{key}.{inner}": value
        for key, group in record.items()
        if type(group) is dict
        for inner, value in (_flat_record(group, depth + 1) if depth < MAX_NESTING else group).items()
    }
    return {key: value for key, value in record.items() if type(value) is not dict} | nested if nested else record


def _json_text(record: dict[str, Any], name: str, path: Path, place: str) -> str:
    value = record.get(name)
    if value is None or isinstance(value, str):
        return value or ""
    raise HfmtError(f"{path}, {place}: {name!r} must be text, in quotes, but is a {type(value).__name__}.")
