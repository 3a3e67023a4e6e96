"""The `ted` data: the multilingual TED talks corpus (Qi et al., 2018), with Wikipedia as monolingual text."""

import logging
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from datasets import Dataset, IterableDataset

from hfmt.data.builtin.downloads import GoneError, HubDataset, cache_folder, cached_table, with_progress
from hfmt.data.builtin.wikipedia import sample_wikipedia
from hfmt.data.data import Data
from hfmt.data.moses import attach_marks, detokenize
from hfmt.data.schema import check_language, pair_dataset
from hfmt.data.text import iter_blocks, iter_lines, normalize, open_bytes
from hfmt.errors import HfmtError

# A commit of the branch refs/convert/parquet. The main branch holds only a script, which datasets refuses to run.
TED = HubDataset("neulab/ted_multi", "de61be957e71348e29076a9e76ed4f3b02c87e43")
# The Hub's converter may delete that commit. This copy of the corpus is an ordinary file on a main branch.
SPARE_TED = HubDataset("davidstap/ted_talks", "main")
ARCHIVE = "data/TED.tar"
HUB_SPLITS = {"train": "train", "dev": "validation", "test": "test"}
HUB_LANGUAGES = (
    "ar az be bg bn bs cs da de el eo es et eu fa fi fr fr-ca gl he hi hr hu hy id it ja ka kk ko ku lt mk mn mr ms my "
    "nb nl pl pt pt-br ro ru sk sl sq sr sv ta th tr uk ur vi zh zh-cn zh-tw"
)
PAPER_LANGUAGES = "az+tr"
PAPER_COUNTS = {"az": (5946, 671, 903)}
# A cell that holds one of these anywhere is a missing or partial translation.
NULL_MARKS = ("__NULL__", "_ _ NULL _ _")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class HubTalks:
    """The corpus as parquet files on the Hub."""

    name = TED.name

    def version(self) -> str:
        return TED.revision

    def languages(self) -> list[str]:
        return HUB_LANGUAGES.split()

    def cells(self, split: str, lang: str) -> Iterator[tuple[str, str]]:
        folder = f"plain_text/{HUB_SPLITS[split]}"
        files = [str(TED.download(file)) for file in with_progress(TED.parquet_files(folder), f"Fetching TED {split}")]
        if not files:
            raise GoneError(f"{TED.name} has no parquet files in {folder}. Use a local copy: `--data ted@FOLDER`.")
        with TED.reading():
            rows = IterableDataset.from_parquet(files, columns=["translations"], batch_size=1000)
            for batch in rows.with_format("arrow").iter(1000):
                translations = batch["translations"].combine_chunks()
                english = _cells_by_row(translations, "en")
                yield from ((cell, english.get(row, "")) for row, cell in _cells_by_row(translations, lang).items())


@dataclass(frozen=True)
class LocalTalks:
    """The corpus as its authors released it: three TSV files with a column for each language."""

    folder: Path

    @property
    def name(self) -> str:
        return str(self.folder)

    def version(self) -> str:
        return _digest({split: self._path(split) for split in HUB_SPLITS})

    def languages(self) -> list[str]:
        return sorted(set(self._header("train")) - {"talk_name", "en"})

    def cells(self, split: str, lang: str) -> Iterator[tuple[str, str]]:
        header = self._header(split)
        if lang not in header:
            raise HfmtError(f"{self._path(split)} has no column {lang}.")
        source, target = header.index(lang), header.index("en")
        for number, row in enumerate(self._rows(split), start=1):
            if number == 1 or row == [""]:
                continue
            if len(row) != len(header):
                raise HfmtError(
                    f"{self._path(split)}, line {number} has {len(row)} cells where the header has {len(header)}. "
                    "The file is damaged or cut short: copy it again."
                )
            yield row[source], row[target]

    def _path(self, split: str) -> Path:
        return self.folder / f"all_talks_{split}.tsv"

    def _rows(self, split: str) -> Iterator[list[str]]:
        # Not a CSV reader: quotes are text here.
        return (line.split("\t") for block in iter_blocks(self._path(split)) for line in block[:-1].split("\n"))

    def _header(self, split: str) -> list[str]:
        header = [name.strip() for name in next(self._rows(split), [])]
        if "en" not in header:
            raise HfmtError(f"{self._path(split)} is not a TED file: its first line should name the columns, `en` too.")
        return header


@dataclass(frozen=True)
class ArchivedTalks:
    """The corpus as `TED.tar`: detokenised, in a file for each split and language, with a blank line for no text."""

    path: Path

    @property
    def name(self) -> str:
        return str(self.path)

    def version(self) -> str:
        return _digest({"archive": self.path})

    def languages(self) -> list[str]:
        prefix = self._member("train", "")
        with self._open() as archive:
            return sorted(
                {name.removeprefix(prefix) for name in archive.getnames() if name.startswith(prefix)} - {"en"}
            )

    def cells(self, split: str, lang: str) -> Iterator[tuple[str, str]]:
        source, target = self._lines(split, lang), self._lines(split, "en")
        if len(source) != len(target):
            raise HfmtError(f"{self.path} has {len(source):,} lines of {lang} but {len(target):,} of en in {split}.")
        return zip(source, target, strict=True)

    def _member(self, split: str, lang: str) -> str:
        return f"{HUB_SPLITS[split]}/ted.{split}.{lang}"

    def _lines(self, split: str, lang: str) -> list[str]:
        name = self._member(split, lang)
        with self._open() as archive:
            stream = archive.extractfile(name) if name in archive.getnames() else None
            if stream is None:
                raise HfmtError(f"{self.path} has no file {name}.")
            return list(iter_lines(cast(BinaryIO, stream)))

    @contextmanager
    def _open(self) -> Iterator[tarfile.TarFile]:
        try:
            with tarfile.open(self.path) as archive:
                yield archive
        except (tarfile.TarError, OSError, EOFError) as error:
            raise HfmtError(f"{self.path} is cut short or is not a tar archive. Copy it again.") from error


Talks = HubTalks | LocalTalks | ArchivedTalks


def is_ted(spec: str) -> bool:
    return spec == "ted" or spec.startswith(("ted:", "ted@"))


def ted_data(spec: str, mono_size: int | None = None, with_mono: bool = True) -> Data:
    """Load `ted[:LANG[+RELATED]...][@FOLDER]`, as in `ted`, `ted:gl+pt` or `ted:be+ru+uk@talks/`."""
    (lang, *related_langs), talks = _parse(spec)
    cache = cache_folder("ted", talks.version())

    def splits(code: str) -> dict[str, Dataset]:
        return _as_datasets(cached_table(cache / f"{code}.parquet", partial(_extract, talks, code)), code)

    pairs = splits(lang)
    _check_counts(pairs, lang, talks)
    related = {code: splits(code)["train"] for code in related_langs}
    for code, train in related.items():
        _check_counts({"train": train}, code, talks)
    mono = {code: sample_wikipedia(code, mono_size) for code in (lang, *related, "en") if with_mono}
    mono = {code: sample for code, sample in mono.items() if len(sample)}
    return Data((lang, "en"), pairs["train"], pairs["dev"], pairs["test"], related, mono)


def _parse(spec: str) -> tuple[list[str], Talks]:
    name, has_folder, folder = spec.partition("@")
    languages = (PAPER_LANGUAGES if name == "ted" else name.removeprefix("ted:")).split("+")
    if not is_ted(spec) or not all(languages) or (has_folder and not folder):
        raise HfmtError(f"Cannot read the data name {spec!r}. Write ted, ted:gl, ted:gl+pt or ted:gl+pt@FOLDER.")
    if "en" in languages or len(set(languages)) < len(languages):
        raise HfmtError(f"In {spec!r}, name each language once, and leave out en: every language is paired with it.")
    talks = _local_talks(Path(folder).expanduser()) if has_folder else HubTalks()
    known = talks.languages()
    for lang in languages:
        if check_language(lang) not in known:
            raise HfmtError(f"{talks.name} has no language {lang}. It has {', '.join(known)}.")
    return languages, talks


def _local_talks(path: Path) -> Talks:
    """The authors' files, or else the archive, given as itself or by its folder."""
    if path.is_file():
        return ArchivedTalks(path)
    archive = path / Path(ARCHIVE).name
    return ArchivedTalks(archive) if archive.is_file() and not any(path.glob("all_talks_*.tsv")) else LocalTalks(path)


def _digest(paths: dict[str, Path]) -> str:
    digest = xxhash.xxh3_128()
    for name, path in paths.items():
        with open_bytes(path) as stream:
            digest.update(name.encode())
            while block := stream.read(2**22):
                digest.update(block)
    return digest.hexdigest()


def _cells_by_row(translations: pa.StructArray, lang: str) -> dict[int, str]:
    """Each row lists only the languages that it has, beside their texts."""
    languages = translations.field("language")
    wanted = pc.equal(languages.flatten(), lang)
    cells = translations.field("translation").flatten().filter(wanted).fill_null("")
    return dict(zip(languages.value_parent_indices().filter(wanted).to_pylist(), cells.to_pylist(), strict=True))


def _extract(talks: Talks, lang: str) -> pa.Table:
    try:
        rows = [
            (split, *pair) for split in HUB_SPLITS for pair in talks.cells(split, lang) if all(map(_is_whole, pair))
        ]
    except GoneError:
        logger.warning(
            f"{TED.name} no longer has the files that hfmt reads, so the {lang}-en pairs come from {SPARE_TED.name}. "
            "That is the same corpus, but its spaces around punctuation may differ."
        )
        return _extract(ArchivedTalks(SPARE_TED.download(ARCHIVE)), lang)
    columns = {"split": [row[0] for row in rows]}
    for name, place, code in with_progress([("source", 1, lang), ("target", 2, "en")], f"Detokenising TED {lang}-en"):
        lines = [normalize(row[place]) for row in rows]
        # A second pass of Moses' rules would take quotation marks for apostrophes.
        columns[name] = list(map(attach_marks, lines)) if isinstance(talks, ArchivedTalks) else detokenize(lines, code)
    return pa.table(columns, schema=pa.schema(dict.fromkeys(columns, pa.string())))


def _is_whole(cell: str) -> bool:
    return bool(cell.strip()) and not any(mark in cell for mark in NULL_MARKS)


def _as_datasets(pairs: pa.Table, lang: str) -> dict[str, Dataset]:
    tables = {split: pairs.filter(pc.equal(pairs["split"], split)) for split in HUB_SPLITS}
    return {split: pair_dataset(t["source"], t["target"], lang, "en", f"{lang}-en") for split, t in tables.items()}


def _check_counts(splits: dict[str, Dataset], lang: str, talks: Talks) -> None:
    for split, pairs in splits.items():
        if not len(pairs):
            raise HfmtError(f"{talks.name} has no {lang}-en pairs in its {split} split.")
    counts = [len(pairs) for pairs in splits.values()]
    expected = list(PAPER_COUNTS.get(lang, counts))[: len(counts)]
    if counts == expected:
        return
    found, published = (" / ".join(f"{count:,}" for count in numbers) for numbers in (counts, expected))
    message = f"{talks.name} gives {found} {lang}-en pairs ({' / '.join(splits)}), but the paper has {published}."
    if isinstance(talks, HubTalks):
        raise HfmtError(f"{message} Use a local copy of the corpus: `--data ted@FOLDER`.")
    logger.warning(f"{message} Scores will not compare with the paper's.")
