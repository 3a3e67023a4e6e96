"""Telling a document's format, and refusing those whose markup would be translated as prose. Light to import."""

import importlib
import re
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hfmt.data.text import format_suffix, open_bytes
from hfmt.errors import HfmtError

if TYPE_CHECKING:
    from hfmt.documents.document import Columns, Document

HEAD_BYTES = 4096


class Format(NamedTuple):
    """`reader` names a module of this package and its class. `usual_source` is the language to presume."""

    name: str
    reader: str
    is_table: bool = False
    is_binary: bool = False
    usual_source: str = ""

    def open(self, path: Path, columns: "Columns" = None) -> "Document":
        module, _, name = self.reader.partition(".")
        reader = getattr(importlib.import_module(f"hfmt.documents.{module}"), name)
        return reader(path, columns) if self.is_table else reader(path)


LINES = Format("plain text", "lines.Lines")
_PO = Format("PO", "po.Catalogue", usual_source="en")
_XLIFF, _USFM = Format("XLIFF", "xliff.Xliff"), Format("USFM", "usfm.Usfm")
_SRT, _VTT = Format("SRT", "subtitles.Subtitles"), Format("WebVTT", "subtitles.Subtitles")
FORMATS = {
    **dict.fromkeys((".po", ".pot"), _PO),
    **dict.fromkeys((".xliff", ".xlf", ".sdlxliff"), _XLIFF),
    ".srt": _SRT,
    ".vtt": _VTT,
    ".docx": Format("DOCX", "docx.Docx", is_binary=True),
    ".csv": Format("CSV", "separated.Separated", is_table=True),
    ".tsv": Format("TSV", "separated.Separated", is_table=True),
    ".xlsx": Format("XLSX", "xlsx.Workbook", is_table=True, is_binary=True),
    **dict.fromkeys((".usfm", ".sfm", ".ptx"), _USFM),
}
# The advice for each group of suffixes.
_REFUSED = {
    "Save it as DOCX.": ".doc .docm .dotx .odt .fodt .rtf .pdf .pages",
    "Save it as XLSX.": ".xls .xlsm .xlsb .ods .fods .numbers",
    "Convert it to SRT or WebVTT.": ".ass .ssa .sub .sbv .ttml .dfxp .smi",
    "Export it as USFM.": ".usx .usj .usfx .osis",
    "Translate the PO file that it was made from.": ".mo .gmo",
    "Unpack it, and give the folder.": ".zip .tar .tgz .7z .rar",
    "Export it as XLIFF or PO.": ".tmx .tbx .mxliff .mqxliff .sdlppx .html .htm .xhtml .xml .json .jsonl .ndjson .yaml "
    ".yml .toml .ini .properties .strings .stringsdict .xcstrings .resx .resw .arb .ftl .md .markdown .rst .adoc .tex "
    ".ipynb .svg .epub .idml .ppt .pptx .odp",
    "": ".parquet .arrow .png .jpg .jpeg .gif .mp3 .mp4 .wav",
}
_ADVICE = {suffix: advice for advice, suffixes in _REFUSED.items() for suffix in suffixes.split()}
# How files start, for those whose names do not tell.
_STARTS = {
    ".usfm": rb"\\id \w{3}\s",
    ".vtt": rb"WEBVTT\s",
    ".srt": rb"\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->",
    ".po": rb'(?:#.*\s+)*+msg(?:id|ctxt) ".*\s+(?:".*\s+)*+msg',
    ".xliff": rb"(?:<\?xml[^>]*>\s*)?<xliff\s",
    ".html": rb"(?i:<!DOCTYPE html|<html[\s>])",
    ".xml": rb"<\?xml\s",
    ".json": rb'(?:\[\s*)?\{\s*"[^"\n]*"\s*:',
    ".rtf": rb"\{\\rtf",
    ".pdf": rb"%PDF-\d",
    ".zip": rb"PK\x03\x04",
    ".doc": rb"\xd0\xcf\x11\xe0",
    ".png": rb"\x89PNG",
    ".jpg": rb"\xff\xd8\xff",
}
_AS_LINES = "To translate it line by line, markup and all, add --lines."


class UnknownFormatError(HfmtError):
    """In a folder, the other files are still translated."""


def format_of(path: Path, languages: Container[str] = ()) -> Format:
    """By its suffix, or else by how it starts. The suffix of `text.pot` may be one of the model's `languages`."""
    suffix = format_suffix(path)
    if suffix[1:] in languages or suffix not in FORMATS.keys() | _ADVICE.keys():
        suffix = _suffix_by_content(_head(path))
    if suffix in _ADVICE:
        kinds = ", ".join(dict.fromkeys(known.name for known in FORMATS.values()))
        lines = _AS_LINES if _is_text(_head(path)) else ""
        refusal = f"{path} is {suffix[1:].upper()}, which hfmt cannot write back. It takes plain text, {kinds}."
        raise UnknownFormatError(" ".join(filter(None, (refusal, _ADVICE[suffix], lines))))
    return FORMATS.get(suffix, LINES)


def refuse_piped_document(head: bytes) -> None:
    if suffix := _suffix_by_content(head):
        name = FORMATS[suffix].name if suffix in FORMATS else suffix[1:].upper()
        raise HfmtError(f"Standard input is {name}, not lines of text. Name the file instead. {_AS_LINES}")


def check_output_name(output: Path, own: Format) -> None:
    suffix = format_suffix(output)
    if suffix in _ADVICE or FORMATS.get(suffix, own) != own:
        raise HfmtError(f"{own.name} comes back as {own.name}, so it cannot be written to {output}.")


def _head(path: Path) -> bytes:
    """A pipe can be read only once."""
    if path.exists() and not path.is_file():
        return b""
    with open_bytes(path) as stream:
        return stream.read(HEAD_BYTES)


def _suffix_by_content(head: bytes) -> str:
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    return next((suffix for suffix, pattern in _STARTS.items() if re.match(pattern, start)), "")


def _is_text(head: bytes) -> bool:
    return b"\0" not in head and not head.startswith(b"%PDF")
