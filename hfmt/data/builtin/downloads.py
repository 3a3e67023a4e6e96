"""The pinned Hub datasets behind `--data ted`, and the disk cache of what is taken from them."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import huggingface_hub
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError
from huggingface_hub.utils import httpx
from rich.console import Console
from rich.progress import track

from hfmt.data.readers.repositories import HUB_TIMEOUT_SECONDS
from hfmt.errors import HfmtError
from hfmt.files import atomic

# Raise it when the same download would give other text, as after a change to detokenising or sampling.
CACHE_FORMAT = 2


class GoneError(HfmtError):
    """The Hub answered, and no longer has what was asked for."""


@dataclass(frozen=True)
class HubDataset:
    name: str
    revision: str

    def parquet_files(self, folder: str) -> list[str]:
        """Call this first: it asks once, where a download would retry for minutes without a network."""
        with self.reading():
            info = huggingface_hub.dataset_info(self.name, revision=self.revision, timeout=HUB_TIMEOUT_SECONDS)
        names = (file.rfilename for file in info.siblings or [])
        return sorted(name for name in names if name.startswith(f"{folder}/") and name.endswith(".parquet"))

    def download(self, file: str) -> Path:
        with self.reading():
            return Path(huggingface_hub.hf_hub_download(self.name, file, repo_type="dataset", revision=self.revision))

    @contextmanager
    def open(self, file: str) -> Iterator[IO[bytes]]:
        """A remote file of which only the bytes that are read are fetched."""
        path = f"datasets/{self.name}@{self.revision}/{file}"
        with self.reading(), huggingface_hub.HfFileSystem().open(path, "rb", cache_type="none") as stream:
            yield stream

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, httpx.HTTPError, pa.ArrowInvalid, RuntimeError) as error:  # the last from Xet downloads
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            is_gone = isinstance(error, RepositoryNotFoundError | RevisionNotFoundError)
            raise (GoneError if is_gone else HfmtError)(
                f"Cannot read {self.name} from the Hugging Face Hub: {cause}\n"
                "To use local copies, run `hfmt fetch ted DIR` on a machine with a network, copy DIR here and pass "
                "`--data DIR/data.toml`. The TED pairs also load from TED.tar or all_talks_*.tsv files: "
                "`--data ted@FOLDER`."
            ) from error


def cache_folder(source: str, version: str) -> Path:
    """Where text from that version of a source is kept."""
    return Path(huggingface_hub.constants.HF_HOME) / "hfmt" / f"format-{CACHE_FORMAT}" / source / version


def cached_table(path: Path, build: Callable[[], pa.Table]) -> pa.Table:
    """The table at `path`. If it is missing or damaged, one process builds it while the others wait."""
    if (table := _read(path)) is not None:
        return table
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if (table := _read(path)) is None:
                table = build()
                with atomic(path) as temporary:
                    pq.write_table(table, temporary, compression="zstd", write_page_checksum=True)
    except OSError as error:
        raise HfmtError(f"Cannot write the cache {path}: {error}. Set HF_HOME to a folder with room.") from error
    return table


def with_progress[T](items: Sequence[T], description: str) -> Iterable[T]:
    return track(items, description, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def _read(path: Path) -> pa.Table | None:
    try:
        with path.open("rb") as stream:
            return pq.ParquetFile(stream, page_checksum_verification=True).read()
    except (OSError, pa.ArrowInvalid):
        return None
