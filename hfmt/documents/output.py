"""Writing a batch's documents and its review sheet: all of them, or none."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from hfmt.data.text import DECOMPRESSORS
from hfmt.documents.batch import Batch, Read
from hfmt.documents.formats import LINES, check_output_name
from hfmt.errors import HfmtError
from hfmt.files import atomic, open_output


@contextmanager
def writing(batch: Batch, output: Path | None, review: Path | None) -> Iterator[None]:
    """Check where the results are to go, and put them there once the block has translated the segments."""
    if output and review and output.resolve() == review.resolve():
        raise HfmtError(f"{output} is named twice. Give the review sheet a name of its own.")
    with ExitStack() as outputs:
        places: dict[Path, Path] = {}
        if batch.path.is_dir():
            if output is None:
                raise HfmtError(f"{batch.path} is a folder. Name a new folder for its translations, with -o.")
            folder = outputs.enter_context(_new_folder(output))
            places = {file.path: folder / file.path.relative_to(batch.path) for file in batch.files}
            review = review and _review_place(review, output, folder, places)
        else:
            only = outputs.enter_context(_single_output(batch.files[0], output))
        if review:
            from hfmt.data.review import review_sheet

            add = outputs.enter_context(review_sheet(review, batch.direction, batch.path))
        yield
        for file in batch.files:
            with open_result(places[file.path], file.path) if places else nullcontext(only) as stream:
                stream.write(file.document.write(file.segments, batch.direction))
            for segment in file.segments if review else ():
                add(batch.place_of(file, segment), *segment.translation)


@contextmanager
def open_result(output: Path, source: Path | BinaryIO) -> Iterator[BinaryIO]:
    """Whole or not at all, and compressed if its suffix says so."""
    if output.is_dir():
        raise HfmtError(f"{output} is a folder. Name a file to write.")
    compress = DECOMPRESSORS.get(output.suffix.lower())
    with open_output(output, source) as stream, compress(stream, "wb") if compress else nullcontext(stream) as result:
        yield result


def _single_output(file: Read, output: Path | None) -> AbstractContextManager[BinaryIO]:
    if output is None:
        if file.format.is_binary:
            raise HfmtError(f"{file.path} comes back as {file.format.name}. Name a file for it, with -o.")
        return nullcontext(sys.stdout.buffer)
    if file.format is not LINES:
        check_output_name(output, file.format)
    return open_result(output, file.path)


@contextmanager
def _new_folder(output: Path) -> Iterator[Path]:
    """Earlier drafts may have been corrected, so none is replaced."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise HfmtError(f"{output} exists and is not an empty folder. Name a new one for the translations.")
    with atomic(output.resolve()) as folder:
        folder.mkdir()
        if output.is_dir():
            folder.chmod(output.stat().st_mode)
        yield folder


def _review_place(review: Path, output: Path, unfinished: Path, places: dict[Path, Path]) -> Path:
    """A sheet inside the new folder must appear with it."""
    place = review.resolve()
    is_inside = place.is_relative_to(output.resolve())
    if is_inside:
        place = unfinished / place.relative_to(output.resolve())
    if place in {path.resolve() for path in (*places, *places.values())}:
        raise HfmtError(f"{review} is among the documents. Give the review sheet another name.")
    return place if is_inside else review
