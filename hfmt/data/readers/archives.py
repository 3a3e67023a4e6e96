"""Unpacking a zip, within limits, for as long as it is being read."""

import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hfmt.errors import HfmtError

MAX_MEMBERS = 20_000
MAX_UNPACKED_BYTES = 8 * 2**30
# Text packs to about a third of its size and XML to a twentieth. A small zip may pack as well as it likes.
MAX_PACKING_RATIO = 200
SMALL_UNPACKED_BYTES = 64 * 2**20

# RuntimeError stands for a password, or for a method that Python lacks.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


@contextmanager
def unpack(path: Path, name: str) -> Iterator[Path]:
    """A temporary folder with the zip's files. Errors name them by their place in the zip."""
    with tempfile.TemporaryDirectory(prefix="hfmt-") as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                advice = "If you trust it, unpack it yourself and give the folder."
                check_limits(archive.infolist(), path.stat().st_size, shutil.disk_usage(folder).free, name, advice)
                # zipfile writes no links, nothing outside the folder, and no more than a member's stated size.
                archive.extractall(folder)
        except HfmtError:
            raise
        except ZIP_ERRORS as error:
            raise HfmtError(f"{name} cannot be unpacked ({error}). Zip it again, with no password.") from error
        try:
            yield Path(folder)
        except HfmtError as error:
            raise HfmtError(str(error).replace(folder, name)) from error


def check_limits(members: list[zipfile.ZipInfo], packed_bytes: int, most_bytes: int, name: str, advice: str) -> None:
    if len(members) > MAX_MEMBERS:
        raise HfmtError(f"{name} holds {len(members):,} files, over the limit of {MAX_MEMBERS:,}. {advice}")
    size = sum(member.file_size for member in members)
    limit = min(MAX_UNPACKED_BYTES, most_bytes, max(SMALL_UNPACKED_BYTES, MAX_PACKING_RATIO * packed_bytes))
    if size > limit:
        raise HfmtError(f"{name} unpacks to {size // 2**20:,} MiB, over its limit of {limit // 2**20:,} MiB. {advice}")
