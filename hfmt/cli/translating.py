"""The command that translates."""

import io
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

from typer import Argument, Option

from hfmt.cli.options import Engine, Hub, Model
from hfmt.data.direction import Direction
from hfmt.data.text import DECOMPRESSORS
from hfmt.errors import HfmtError
from hfmt.files import open_output
from hfmt.model.hub import DEFAULT
from hfmt.terminal import console

if TYPE_CHECKING:
    from hfmt.decoding.assessment import Translation
    from hfmt.decoding.job import Candidate
    from hfmt.decoding.translator import Translator

_STANDARD = (None, Path("-"))


def translate(
    model: Model,
    file: Annotated[Path | None, Argument(help="One sentence or paragraph a line.  [default: standard input]")] = None,
    source: Annotated[str | None, Option("--from", metavar="LANG")] = None,
    target: Annotated[str | None, Option("--to", metavar="LANG")] = None,
    hub: Hub = Path(DEFAULT),
    output: Annotated[Path | None, Option("--output", "-o", help="Written whole or not at all.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print an object a line: source, text, confidence, flags.")] = False,
    review: Annotated[Path | None, Option(metavar="FILE.xlsx", help="Also write a sheet for corrections.")] = None,
    memory: Annotated[list[str] | None, Option(metavar="PAIRS", help="Approved translations, which win.")] = None,
    glossary: Annotated[list[str] | None, Option(metavar="PAIRS", help="Terms, and their translations.")] = None,
    safeguards: Annotated[
        bool | None, Option(help="Carry numbers, names and placeholders over, and stop loops.  [default: the model's]")
    ] = None,
    beam: Annotated[int | None, Option(help="The beam size.  [default: the model's]")] = None,
    n_best: Annotated[
        int | None, Option(help="Give this many candidates with scores, as one JSON list a line.")
    ] = None,
    sample: Annotated[bool, Option("--sample", help="Sample instead of searching.")] = False,
    temperature: Annotated[float | None, Option(help="Sample at this temperature.  [default: 1]")] = None,
    seed: Annotated[int, Option(help="For sampling.")] = 0,
    engine: Engine = "torch",
    precision: Annotated[str, Option(help="auto, float32 or bfloat16.")] = "auto",
) -> None:
    """Translate text. Line N of the output answers line N of the input."""
    from hfmt.decoding.streaming import translate_stream
    from hfmt.decoding.translator import Translator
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
    )
    temperature = 1.0 if sample and temperature is None else temperature
    search = translator.search(source, target, beam, 1 if n_best is None else n_best, temperature)
    translator.guidance(search.direction)
    lines = _standard_input() if file is None or file in _STANDARD else file
    is_writer, notices = hardware.processes().is_main_process, _check_hardware(translator)
    if is_assessed and not translator.calibration(search.direction):
        notices.append("There is no confidence: that needs a tuned model that hfmt fitted on dev, and the safeguards.")
    for notice in notices:
        console(stderr=True, quiet=not is_writer).print(notice, style="yellow", soft_wrap=True)

    with ExitStack() as files:
        destination = files.enter_context(_destination(output if is_writer else Path(os.devnull), lines))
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


def _standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise HfmtError("Standard input is closed. Name a file to translate.")
    # A reader of our own: Python aborts at exit if a thread is still waiting inside sys.stdin's.
    raw = io.FileIO(sys.stdin.fileno(), closefd=False)
    raw.name = "Standard input"
    return io.BufferedReader(raw)


@contextmanager
def _destination(output: Path | None, lines: Path | BinaryIO) -> Iterator[BinaryIO]:
    if output is None or output in _STANDARD:
        yield sys.stdout.buffer
        return
    if output.is_dir():
        raise HfmtError(f"{output} is a folder. Name a file to write.")
    with open_output(output, lines) as stream:
        if compress := DECOMPRESSORS.get(output.suffix.lower()):
            with compress(stream, "wb") as compressed:
                yield compressed
        else:
            yield stream
