"""The CPU time of a document against its text as lines: python benchmarks/documents.py MODEL TEXT --source en

TEXT has one sentence a line, and at least as many different ones as the largest size.
"""

import argparse
import csv
import io
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from html import escape
from pathlib import Path

import polib
import xlsxwriter

import hfmt
from hfmt.data.direction import Direction
from hfmt.data.text import read_lines

OFFICE = "http://schemas.openxmlformats.org"


def po(lines: list[str], direction: Direction) -> str:
    header = f'msgid ""\nmsgstr "Language: {direction.target}\\nContent-Type: text/plain; charset=UTF-8\\n"\n'
    return header + "".join(f'\nmsgid "{polib.escape(line)}"\nmsgstr ""\n' for line in lines)


def xliff(lines: list[str], direction: Direction) -> str:
    units = (f'<trans-unit id="{at}"><source>{escape(line)}</source></trans-unit>\n' for at, line in enumerate(lines))
    file = f'<file source-language="{direction.source}" target-language="{direction.target}">'
    return f'<xliff version="1.2">{file}<body>{"".join(units)}</body></file></xliff>'


def srt(lines: list[str], direction: Direction) -> str:
    """Each sentence runs over two cues."""
    cues = []
    for number, line in enumerate(lines):
        for second, half in enumerate(halves(line), 10 * number):
            clock = time.strftime("%H:%M:%S", time.gmtime(second))
            cues.append(f"{len(cues) + 1}\n{clock},000 --> {clock},900\n{half}\n\n")
    return "".join(cues)


def usfm(lines: list[str], direction: Direction) -> str:
    """Each verse has two lines of poetry."""
    verses = ("\n\\q2 ".join(halves(line.replace("\\", ""))) for line in lines)
    return "\\id PSA\n" + "".join(
        f"\\c {at // 25 + 1}\n" * (at % 25 == 0) + f"\\q1\n\\v {at % 25 + 1} {verse}\n"
        for at, verse in enumerate(verses)
    )


def table(lines: list[str], direction: Direction) -> str:
    output = io.StringIO()
    csv.writer(output).writerows([direction, *((line, "") for line in lines)])
    return output.getvalue()


def xlsx(lines: list[str], direction: Direction) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, direction)
        sheet.write_column(1, 0, lines)
    return output.getvalue()


def docx(lines: list[str], direction: Direction) -> bytes:
    """Each paragraph has two runs."""
    runs = ([f'<r><t xml:space="preserve">{escape(half)} </t></r>' for half in halves(line)] for line in lines)
    body = "".join(f"<p>{''.join(own)}</p>" for own in runs)
    main = f'<Relationship Id="a" Type="{OFFICE}/officeDocument/2006/relationships/officeDocument" Target="d.xml"/>'
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        archive.writestr(
            "d.xml", f'<document xmlns="{OFFICE}/wordprocessingml/2006/main"><body>{body}</body></document>'
        )
    return output.getvalue()


def halves(line: str) -> list[str]:
    words = line.split()
    return [" ".join(half) for half in (words[: len(words) // 2], words[len(words) // 2 :]) if half]


BUILDERS: dict[str, Callable[[list[str], Direction], str | bytes]] = {
    "txt": lambda lines, _: "".join(f"{line}\n" for line in lines),
    "po": po,
    "xlf": xliff,
    "srt": srt,
    "usfm": usfm,
    "csv": table,
    "xlsx": xlsx,
    "docx": docx,
}


def command_seconds(*arguments: object) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "hfmt", *map(str, arguments)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def seconds_without_a_model(path: Path, output: Path, direction: Direction) -> float:
    """Of the second call, when all is imported."""
    for _ in range(2):
        started = time.process_time()
        hfmt.translate_file(lambda texts: [f"{text} too" for text in texts], path, output, *direction)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("--source")
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 5000])
    options = parser.parse_args()
    translator = hfmt.Translator(options.model)
    direction = translator.direction(options.source)
    sentences = list(dict.fromkeys(filter(None, read_lines(options.text))))
    print("format  sentences  hfmt translate  against lines  translate_file with no model")
    with tempfile.TemporaryDirectory() as folder:
        for size in options.sizes:
            lines, seconds = sentences[:size], {}
            for suffix, build in BUILDERS.items():
                path, output = Path(folder, f"in.{suffix}"), Path(folder, f"out.{suffix}")
                content = build(lines, direction)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
                own = seconds[suffix] = command_seconds(
                    "translate", translator.folder, path, "-o", output, "--from", direction.source
                )
                bare = seconds_without_a_model(path, output, direction)
                print(f"{suffix:6}{len(lines):11,}{own:14.1f} s{own / seconds['txt']:15.2f}{bare:28.2f} s", flush=True)


if __name__ == "__main__":
    main()
