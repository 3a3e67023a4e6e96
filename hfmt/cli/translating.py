"""The command that translates."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from typer import Argument, Option

from hfmt.cli.options import Engine, Hub, Model
from hfmt.data.text import DECOMPRESSORS
from hfmt.errors import HfmtError
from hfmt.files import open_output
from hfmt.model.hub import DEFAULT
from hfmt.terminal import console

if TYPE_CHECKING:
    from hfmt.decoding.translator import Translator

_STANDARD = (None, Path("-"))


def translate(
    model: Model,
    file: Annotated[Path | None, Argument(help="One sentence or paragraph a line.  [default: standard input]")] = None,
    source: Annotated[str | None, Option("--from", metavar="LANG")] = None,
    target: Annotated[str | None, Option("--to", metavar="LANG")] = None,
    hub: Hub = Path(DEFAULT),
    output: Annotated[Path | None, Option("--output", "-o", help="Written whole or not at all.")] = None,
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

    translator = Translator(model, hub, precision=precision, engine=engine)
    temperature = 1.0 if sample and temperature is None else temperature
    search = translator.search(source, target, beam, 1 if n_best is None else n_best, temperature)
    lines = _standard_input() if file is None or file in _STANDARD else file
    is_writer = hardware.processes().is_main_process
    for notice in _check_hardware(translator):
        console(stderr=True, quiet=not is_writer).print(notice, style="yellow", soft_wrap=True)
    with _destination(output if is_writer else Path(os.devnull), lines) as destination:
        for block in translate_stream(translator, lines, search, seed):
            for found in block:
                scored = [{"text": candidate.text, "score": round(candidate.score, 4)} for candidate in found]
                destination.write(
                    (json.dumps(scored, ensure_ascii=False) if n_best else found[0].text).encode() + b"\n"
                )
            destination.flush()
    hardware.finish()


def _check_hardware(translator: "Translator") -> list[str]:
    """Fail before any input is read if the engine cannot run, and return what makes it slower than it could be."""
    from hfmt.model import hardware

    if translator.engine_name != "torch":
        from hfmt.decoding.ctranslate import library

        library()
    elif translator.info and hardware.uses_gpu():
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
