"""The command that translates."""

import io
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

from typer import Argument, Option

from hfmt.cli.options import Engine, Hub, Model
from hfmt.data.direction import Direction
from hfmt.documents.formats import HEAD_BYTES, LINES, format_of, refuse_piped_document
from hfmt.errors import HfmtError
from hfmt.model.hub import DEFAULT
from hfmt.terminal import console

if TYPE_CHECKING:
    from hfmt.decoding.assessment import Translation
    from hfmt.decoding.job import Candidate
    from hfmt.decoding.translator import Translator

_STANDARD = (None, Path("-"))


def translate(
    model: Model,
    file: Annotated[
        Path | None,
        Argument(
            help="Lines of text, a document (PO, XLIFF, SRT, WebVTT, DOCX, CSV, TSV, XLSX, USFM), or a folder "
            "of them.  [default: standard input]"
        ),
    ] = None,
    source: Annotated[str | None, Option("--from", metavar="LANG")] = None,
    target: Annotated[str | None, Option("--to", metavar="LANG")] = None,
    hub: Hub = Path(DEFAULT),
    output: Annotated[Path | None, Option("--output", "-o", help="Written whole or not at all.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print an object a line: source, text, confidence, flags.")] = False,
    review: Annotated[Path | None, Option(metavar="FILE.xlsx", help="Also write a sheet for corrections.")] = None,
    memory: Annotated[list[str] | None, Option(metavar="PAIRS", help="Approved translations, which win.")] = None,
    glossary: Annotated[list[str] | None, Option(metavar="PAIRS", help="Terms, and their translations.")] = None,
    columns: Annotated[
        tuple[str, str] | None, Option(metavar="SOURCE TARGET", help="A table's columns, by heading or number.")
    ] = None,
    as_lines: Annotated[bool, Option("--lines", help="Take the file as lines of text, whatever its format.")] = False,
    safeguards: Annotated[
        bool | None, Option(help="Carry numbers, names and placeholders over, and stop loops.  [default: the model's]")
    ] = None,
    beam: Annotated[int | None, Option(help="The beam size.  [default: the model's]")] = None,
    mbr: Annotated[
        int | None, Option(metavar="N", help="Sample N times more, and take the translation that agrees best. Slower.")
    ] = None,
    n_best: Annotated[
        int | None, Option(help="Give this many candidates with scores, as one JSON list a line.")
    ] = None,
    sample: Annotated[bool, Option("--sample", help="Sample instead of searching.")] = False,
    temperature: Annotated[float | None, Option(help="Sample at this temperature.  [default: 1]")] = None,
    seed: Annotated[int, Option(help="For sampling.")] = 0,
    engine: Engine = "torch",
    precision: Annotated[str, Option(help="auto, float32 or bfloat16.")] = "auto",
) -> None:
    """Translate. A document comes back as the same kind of document, and in plain text line N answers line N."""
    from hfmt.decoding.streaming import translate_stream
    from hfmt.decoding.translator import Translator
    from hfmt.documents.output import open_result
    from hfmt.model import hardware

    is_assessed = as_json or review is not None
    if is_assessed and n_best is not None:
        raise HfmtError(
            "--json and --review take one translation a line. Leave out --n-best, which prints JSON itself."
        )
    _check_distinct(written=[output, review], read=[*(memory or []), *(glossary or [])])
    translator = Translator(
        model,
        hub,
        precision=precision,
        engine=engine,
        safeguards=safeguards,
        memory=memory or None,
        glossary=glossary or None,
        mbr=mbr,
    )
    temperature = 1.0 if sample and temperature is None else temperature
    file, output = (None if path in _STANDARD else path for path in (file, output))
    if file and not as_lines and _is_document(file, translator):
        from hfmt.documents.translating import translate_file

        if as_json or n_best is not None or safeguards is False:
            raise HfmtError("--json, --n-best and --no-safeguards are for lines of text, not for a document or folder.")
        _notify(translator, translator.direction(source, target), is_assessed)
        options: dict[str, Any] = {"beam": beam, "temperature": temperature, "seed": seed}
        done = translate_file(translator, file, output, source, target, review=review, columns=columns, **options)
        _say(
            f"Translated {' to '.join(done.direction)}. Files: {done.files:,}. Segments: {done.segments:,}. "
            f"With flags: {done.flagged:,}."
        )
        hardware.finish()
        return
    if columns:
        raise HfmtError("--columns is for a CSV, TSV or XLSX file.")
    search = translator.search(source, target, beam, 1 if n_best is None else n_best, temperature)
    translator.guidance(search.direction)
    _notify(translator, search.direction, is_assessed)
    is_writer = hardware.processes().is_main_process
    lines = file or _standard_input(refuse_documents=is_writer and not as_lines)

    with ExitStack() as files:
        output = output if is_writer else Path(os.devnull)
        destination = files.enter_context(open_result(output, lines)) if output else sys.stdout.buffer
        if is_assessed:
            add = files.enter_context(_sheet(review if is_writer else None, search.direction, lines))
            assessed = translate_stream(lambda block, own: translator.assessments(block, search, own), lines, seed)
            blocks = _reviewed(assessed, add, as_json)
        else:
            found = translate_stream(lambda block, own: translator.candidates(block, search, own), lines, seed)
            blocks = ([_as_json(line) if n_best else line[0].text for line in block] for block in found)
        for block in blocks:
            destination.write("".join(f"{line}\n" for line in block).encode())
            destination.flush()
    hardware.finish()


def _is_document(file: Path, translator: "Translator") -> bool:
    directions = translator.info.directions if translator.info else []
    return file.is_dir() or format_of(file, {label.lower() for own in directions for label in own}) is not LINES


def _notify(translator: "Translator", direction: Direction, is_assessed: bool) -> None:
    notices = _check_hardware(translator)
    if is_assessed and not translator.calibration(direction):
        notices.append("There is no confidence: that needs a tuned model that hfmt fitted on dev, and the safeguards.")
    for notice in notices:
        _say(notice, style="yellow")


def _say(message: str, style: str | None = None) -> None:
    from hfmt.model import hardware

    console(stderr=True, quiet=not hardware.processes().is_main_process).print(message, style=style, soft_wrap=True)


def _check_distinct(written: list[Path | None], read: list[str]) -> None:
    files = [path.resolve() for path in written if path is not None and path not in _STANDARD]
    sources = [Path(part).expanduser().resolve() for named in read for part in (named, *named.split(","))]
    for file in files:
        if files.count(file) > 1 or (file.exists() and any(_may_name(source, file) for source in sources)):
            raise HfmtError(f"{file} is named twice, or is among the pairs to read, and would be overwritten.")


def _may_name(source: Path, file: Path) -> bool:
    """As itself, its folder, a pattern, or the prefix of two aligned files."""
    is_prefix = not source.exists() and source.parent == file.parent and file.name.startswith(source.name)
    return is_prefix or file.is_relative_to(source) or fnmatchcase(str(file), str(source).replace("**/", "*"))


def _as_json(candidates: list["Candidate"]) -> str:
    return json.dumps([{"text": one.text, "score": round(one.score, 4)} for one in candidates], ensure_ascii=False)


def _sheet(path: Path | None, direction: Direction, lines: Path | BinaryIO) -> AbstractContextManager[Any]:
    if path is None:
        return nullcontext(lambda *_: None)
    from hfmt.data.review import review_sheet

    return review_sheet(path, direction, lines)


def _reviewed(blocks: Iterator[list["Translation"]], add: Callable[..., None], as_json: bool) -> Iterator[list[str]]:
    """Each block's lines of output, once its rows are on the review sheet."""
    numbers = itertools.count(1)
    for block in blocks:
        for line, number in zip(block, numbers, strict=False):
            if line.text:
                add(number, line.source, line.text, line.confidence, line.flags)
        yield [json.dumps(line._asdict(), ensure_ascii=False) if as_json else line.text for line in block]


def _check_hardware(translator: "Translator") -> list[str]:
    """Fail before any input is read if the engine cannot run, and return what makes it slower than it could be."""
    from hfmt.model import hardware

    if translator.engine_name != "torch":
        from hfmt.decoding.ctranslate import library

        library()
    elif translator.info and not translator.info.base and hardware.uses_gpu():
        head_width = translator.info.settings["width"] // translator.info.settings["heads"]
        if hardware.kernel_obstacle(head_width, hardware.device(), hardware.dtype(translator.precision)):
            return [hardware.describe_path(head_width, translator.precision)]
    return hardware.notices()


def _standard_input(*, refuse_documents: bool) -> BinaryIO:
    if sys.stdin is None:
        raise HfmtError("Standard input is closed. Name a file to translate.")
    # A reader of our own: Python aborts at exit if a thread is still waiting inside sys.stdin's.
    raw = io.FileIO(sys.stdin.fileno(), closefd=False)
    raw.name = "Standard input"
    stream = io.BufferedReader(raw)
    if refuse_documents and not stream.isatty():
        refuse_piped_document(stream.peek(HEAD_BYTES))
    return stream
