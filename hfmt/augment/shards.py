"""Translating a corpus into Dataset shards that survive a crash and that processes share out."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.arrays import take
from hfmt.decoding.translator import Translator
from hfmt.errors import HfmtError
from hfmt.files import atomic, check_format, read_json, write_json
from hfmt.model import hardware, sequences
from hfmt.model.sequences import Sequences
from hfmt.terminal import Progress

if TYPE_CHECKING:
    from hfmt.decoding.engine import Outputs

FORMAT = 1
MANIFEST = "shards.json"
_SHARD_ROWS = {"cpu": 2_000, "cuda": 50_000}


def write_shards(
    translator: Translator,
    text: pa.ChunkedArray,
    source: str,
    target: str,
    folder: Path,
    progress: Progress,
    beam: int | None = None,
) -> None:
    """Translate this process's missing shards. Each holds `row`, `text`, `translation` and `capped`."""
    processes, engine = hardware.processes(), translator.engine
    # Bare, so that the filters see the model's faults.
    search = replace(translator.search(source, target, beam), safeguards=False)
    if processes.is_main_process and not (folder / MANIFEST).exists():
        rows = min(_SHARD_ROWS[hardware.device().type], -(-len(text) // processes.num_processes)) or 1
        write_json(folder / MANIFEST, {"format": FORMAT, "rows": len(text), "shard_rows": rows})
    processes.wait_for_everyone()
    size = read_json(folder / MANIFEST)["shard_rows"]
    # Sorted over the whole corpus, so that every batch holds sentences of one length.
    characters = pc.utf8_length(text).to_numpy()
    order = np.argsort(-characters, kind="stable")
    own = list(enumerate(_paths(folder)))[processes.process_index :: processes.num_processes]
    shards = {path: order[number * size : (number + 1) * size] for number, path in own}
    # Progress counts characters: by sentences, the long ones that come first would overstate the time left.
    total = sum(int(characters[rows].sum()) for rows in shards.values())
    missing = {path: rows for path, rows in shards.items() if not _is_whole(path, len(rows))}
    done = total - sum(int(characters[rows].sum()) for rows in missing.values())

    def prepare(rows: np.ndarray) -> tuple[pa.Array, np.ndarray, Sequences]:
        lines = take(text, rows).combine_chunks()
        ids = engine.encode(lines, search)
        fits = np.flatnonzero(sequences.lengths(ids) <= engine.max_source)
        return lines, fits, ids.take(fits)

    def save(path: Path, lines: pa.Array, fits: np.ndarray, ids: Sequences, found: "Outputs") -> None:
        translations, capped = np.full(len(lines), "", object), np.ones(len(lines), bool)
        translations[fits], capped[fits] = (
            engine.decode(found.ids),
            sequences.lengths(found.ids) + 1 >= engine.limits(ids),
        )
        table = pa.table(
            {"row": missing[path], "text": lines, "translation": pa.array(translations, pa.string()), "capped": capped}
        )
        write_table(table, path)

    def advance(sentences: int) -> None:
        nonlocal done
        done += int(sentences * mean_characters)
        progress(done, total, "")

    # One helper thread tokenises the next shard and saves the last while the device searches this one.
    with ThreadPoolExecutor(1) as helper:
        waiting = list(missing.values())
        prepared = [helper.submit(prepare, rows) for rows in waiting[:1]]
        saving: Future[None] | None = None
        for index, (path, rows) in enumerate(missing.items()):
            lines, fits, ids = prepared.pop().result()
            prepared = [helper.submit(prepare, rows) for rows in waiting[index + 1 : index + 2]]
            mean_characters = characters[rows].mean()
            found = engine.search(ids, search, advance)
            if saving:
                saving.result()
            saving = helper.submit(save, path, lines, fits, ids, found)
        if saving:
            saving.result()


def read_shards(folder: Path) -> pa.Table:
    """All shards, in the order of the text."""
    tables = [read_table(path) for path in _paths(folder)]
    if not tables:
        return pa.table(
            {"text": pa.array([], pa.string()), "translation": pa.array([], pa.string()), "capped": np.zeros(0, bool)}
        )
    table = pa.concat_tables(tables)
    order = np.argsort(table["row"].to_numpy())
    return pa.table({name: take(table[name], order) for name in ("text", "translation", "capped")})


def write_table(table: pa.Table, path: Path) -> None:
    """In the Arrow stream format, which `datasets.Dataset.from_file` opens."""
    with atomic(path) as temporary, pa.ipc.new_stream(str(temporary), table.schema) as writer:
        writer.write_table(table)


def read_table(path: Path) -> pa.Table:
    try:
        return pa.ipc.open_stream(pa.memory_map(str(path))).read_all()
    except (pa.ArrowException, OSError) as error:
        raise HfmtError(f"{path} is missing or damaged. Delete {path.parent}, and it is made again.") from error


def _is_whole(shard: Path, rows: int) -> bool:
    try:
        return len(read_table(shard)) == rows
    except HfmtError:
        return False


def _paths(folder: Path) -> list[Path]:
    manifest = read_json(folder / MANIFEST)
    check_format(manifest, FORMAT, folder / MANIFEST)
    return [folder / f"shard-{number:05}.arrow" for number in range(-(-manifest["rows"] // manifest["shard_rows"]))]
