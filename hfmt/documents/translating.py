"""Translating a document, or a folder of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from hfmt.data.direction import Direction
from hfmt.decoding.assessment import Translation, assess
from hfmt.decoding.translator import Translator
from hfmt.documents.batch import Batch, read_batch
from hfmt.documents.document import Columns
from hfmt.documents.output import writing
from hfmt.errors import HfmtError
from hfmt.terminal import console

if TYPE_CHECKING:
    from hfmt.decoding.engine import Search

type Function = Callable[[list[str]], Sequence[str]]

# Texts come sorted by length, so a block can be this much smaller than a stream's, and the bar moves.
_BLOCKS_IN_A_STREAMS = 8


class Summary(NamedTuple):
    direction: Direction
    files: int
    segments: int
    flagged: int


def translate_file(
    model: Translator | Function | str | Path,
    path: str | Path,
    output: str | Path | None,
    source: str | None = None,
    target: str | None = None,
    *,
    review: str | Path | None = None,
    columns: Columns = None,
    beam: int | None = None,
    temperature: float | None = None,
    seed: int = 0,
    quiet: bool = False,
) -> Summary:
    """Write the same document, or folder of documents, with its text translated. No `output` is standard output.

    `model` may also be any function from a list of texts to their translations, if both languages are named.
    `columns` are a table's source column and the one to fill, by heading or by number from 1.
    """
    path, output, review = Path(path), Path(output) if output else None, Path(review) if review else None
    model = Translator(model) if isinstance(model, str | Path) else model
    if isinstance(model, Translator):
        batch = read_batch(path, _directions(model, source, target), columns)
        # Only the safeguards bring a document's markup through a model.
        search = replace(model.search(*batch.direction, beam, 1, temperature), safeguards=True)
        memory = model.guidance(batch.direction)
        texts = [next((form for form in one.forms if memory.approved(form)), one.text) for one in batch.segments]
        blocks = _by_model(model.assessments if review else partial(_flagged, model), search, texts, seed)
        is_writer = _is_main_process()
    elif source and target:
        batch = read_batch(path, [Direction(source, target)], columns)
        texts = [segment.text for segment in batch.segments]
        blocks, is_writer = _by_function(model, texts), True
    else:
        raise HfmtError("A function has no languages of its own. Give source and target.")
    with writing(batch, output, review) if is_writer else nullcontext():
        translations = _gathered(blocks, texts, batch, quiet=quiet or not is_writer)
        for segment, text in zip(batch.segments, texts, strict=True):
            segment.accept(translations[text])
    flagged = sum(bool(segment.translation.flags) for segment in batch.segments)
    return Summary(batch.direction, len(batch.files), len(texts), flagged)


def _directions(model: Translator, source: str | None, target: str | None) -> list[Direction]:
    """All that fit what is given."""
    first = model.direction(source, target)
    known = model.info.directions if model.info else [first]
    return [
        own
        for own in known
        if (not source or own.source == first.source) and (not target or own.target == first.target)
    ]


def _is_main_process() -> bool:
    from hfmt.model import hardware

    return hardware.processes().is_main_process


def _flagged(model: Translator, lines: list[str], search: "Search", seed: int) -> list[Translation]:
    """Without confidence, which takes two more searches and shows only on a review sheet."""
    job, calibration = model.job(lines, search, seed), model.calibration(search.direction)
    return [assess(*line, None, calibration) for line in zip(lines, job.drafts, job.written(), strict=True)]


def _by_model(
    translate: Callable[[list[str], "Search", int], list[Translation]], search: "Search", texts: list[str], seed: int
) -> Iterator[dict[str, Translation]]:
    from hfmt.decoding.streaming import block_lines, translate_blocks

    ordered, size = sorted(dict.fromkeys(texts), key=len, reverse=True), max(1, block_lines() // _BLOCKS_IN_A_STREAMS)
    blocks = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    found = translate_blocks(lambda block, own: translate(block, search, own), iter(blocks), seed)
    for translations, block in zip(found, blocks, strict=True):
        yield dict(zip(block, translations, strict=True))


def _by_function(translate: Function, texts: list[str]) -> Iterator[dict[str, Translation]]:
    distinct = list(dict.fromkeys(texts))
    results = list(translate(list(distinct))) if distinct else []
    if len(results) != len(distinct) or not all(isinstance(result, str) for result in results):
        raise HfmtError(f"The function must give one string for each of its {len(distinct):,} texts.")
    yield {text: Translation(text, result, None, []) for text, result in zip(distinct, results, strict=True)}


def _gathered(
    blocks: Iterator[dict[str, Translation]], texts: list[str], batch: Batch, *, quiet: bool
) -> dict[str, Translation]:
    screen = console(stderr=True, quiet=quiet)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    is_live = screen.is_terminal and not quiet
    translations: dict[str, Translation] = {}
    with Progress(*columns, console=screen, transient=True, disable=not is_live, speed_estimate_period=600) as bar:
        task = bar.add_task(" to ".join(batch.direction), total=sum(map(len, set(texts))))
        for block in blocks:
            translations |= block
            bar.advance(task, sum(map(len, block)))
    return translations
