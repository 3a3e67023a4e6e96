"""A table of scores as CSV and as LaTeX. Its first column and its headings are labels, which stay text in both."""

import csv
import io
from collections.abc import Sequence

from hfmt.data.readers.review_cells import csv_cell
from hfmt.report.document import Table, Text, as_text

_LATEX_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_LATEX_STYLES = {"strong": r"\textbf{%s}", "gain": r"$\uparrow$ %s", "loss": r"$\downarrow$ %s"}


def as_csv(table: Table) -> str:
    """Scores are bare numbers, and the first cell says which."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(csv_cell, _headings(table)))
    for label, *scores in (map(as_text, row) for row in table.rows):
        writer.writerow([csv_cell(label.text), *("" if one.number is None else f"{one.number:.2f}" for one in scores)])
    return text.getvalue()


def as_latex(table: Table) -> str:
    """A `tabular` that needs no package."""
    rows = [
        [_escaped(label.text), *map(_latex_score, scores)]
        for label, *scores in (map(as_text, row) for row in table.rows)
    ]
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}",
        r"\hline",
        _latex_row(list(map(_escaped, _headings(table)))),
        r"\hline",
        *map(_latex_row, rows),
        r"\hline",
        r"\end{tabular}",
    ]
    return "".join(f"{line}\n" for line in lines)


def _headings(table: Table) -> list[str]:
    return [table.title, *(as_text(column).text for column in table.columns[1:])]


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_score(score: Text) -> str:
    return "--" if score.number is None else _LATEX_STYLES.get(score.style, "%s") % f"{score.number:.2f}"


def _escaped(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX_ESCAPES)
