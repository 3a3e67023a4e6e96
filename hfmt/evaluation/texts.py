"""The text behind a score."""

from typing import NamedTuple, TypeVar

Line = TypeVar("Line")


class Texts(NamedTuple):
    """Line N of each answers line N of the user's file. A line whose reference is blank is not scored."""

    sources: list[str]
    references: list[str]
    hypotheses: list[str]

    def scored(self) -> "Texts":
        return Texts(*(scored_lines(lines, self.references) for lines in self))


def scored_lines(lines: list[Line], references: list[str]) -> list[Line]:
    return [line for line, reference in zip(lines, references, strict=True) if reference]
