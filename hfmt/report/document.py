"""The blocks that a report is made of. Both formats render the same blocks, and all escaping happens here."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import jinja2

# An underscore inside a word and `<` before a space are never syntax, so `bt_mono` and `p < 0.05` stay readable.
MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|$~#&]|<(?! )|(?<![^\W_])_|_(?![^\W_])")
ENTITIES = {"<": "&lt;", "&": "&amp;"}


@dataclass
class Text:
    """A table cell. `style` is a class of the style sheet; `bar` is a stacked bar, as shares of the cell by class."""

    text: str
    note: str = ""
    style: str = ""
    bar: dict[str, float] = field(default_factory=dict)
    link: str = ""
    # Of a score, for formats that want it bare.
    number: float | None = None


def as_text(cell: str | Text) -> Text:
    return cell if isinstance(cell, Text) else Text(cell)


@dataclass
class Heading:
    kind: ClassVar = "heading"
    text: str


@dataclass
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str
    style: str = ""


@dataclass
class Table:
    kind: ClassVar = "table"
    title: str
    columns: Sequence[str | Text]
    rows: Sequence[Sequence[str | Text]]
    # Columns from this one on are numbers.
    numbers_from: int = 1


@dataclass
class Figure:
    kind: ClassVar = "figure"
    caption: str
    path: str
    svg: str

    @property
    def data_uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


@dataclass
class Headline:
    label: str
    value: str
    detail: str


@dataclass
class Headlines:
    kind: ClassVar = "headlines"
    cards: list[Headline]


@dataclass
class Group:
    """Blocks that the page sets side by side, or folds away under `summary`."""

    kind: ClassVar = "group"
    blocks: Sequence["Block"]
    summary: str = ""


Block = Heading | Paragraph | Table | Figure | Headlines | Group


@dataclass
class Section:
    anchor: str
    title: str
    facts: list[str]
    blocks: list[Block]


@dataclass
class Page:
    sections: list[Section]
    # False if a file could not be used: the next report should try it again.
    complete: bool
    # The text of the files that go with it, by their paths.
    files: dict[str, str]


def render(page: Page, name: str) -> str:
    """The page as the file `name`, report.html or report.md."""
    is_html = name.endswith(".html")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=is_html,
        finalize=None if is_html else escape_markdown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["as_text"] = as_text
    return environment.get_template(f"{name}.jinja").render(page=page)


def escape_markdown(value: Any) -> str:
    one_line = " ".join(str(value).split())
    return MARKDOWN_SYNTAX.sub(lambda match: ENTITIES.get(match[0], "\\" + match[0]), one_line)
