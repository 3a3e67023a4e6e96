"""Printing. Nothing printed is read as markup, so users' text stays text."""

from collections.abc import Callable, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

# Takes the work done, the whole of it, and a few words on how it is going.
Progress = Callable[[int, int, str], None]


def console(*, quiet: bool = False, stderr: bool = False) -> Console:
    made = Console(markup=False, highlight=False, emoji=False, quiet=quiet, stderr=stderr)
    if not made.is_terminal:
        made.width = 200
    return made


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Iterable[int] = ()) -> Table:
    """`numbers` are the columns to align on the right."""
    made, right = Table(box=box.SIMPLE_HEAD, show_edge=False), set(numbers)
    for index, heading in enumerate(headings):
        made.add_column(heading, justify="right" if index in right else "left", overflow="fold")
    for row in rows:
        made.add_row(*map(printable, row))
    return made


def printable(text: str) -> str:
    """Without the control codes that a terminal would obey."""
    return "".join(ascii(letter)[1:-1] if letter < " " or "\x7f" <= letter <= "\x9f" else letter for letter in text)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
