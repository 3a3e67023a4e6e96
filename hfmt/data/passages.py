"""Running text inside a marked-up file: the stretches that hold its words, and the markup that lies between them."""

from dataclasses import dataclass, field
from enum import Enum, auto

Stretch = tuple[int, int]


class Joint(Enum):
    """Markup between two pieces of running text."""

    OPENING = auto()  # of a style, which belongs to the words inside it
    CLOSING = auto()
    STANDALONE = auto()  # a part of the sentence that is not text, such as a variable
    ANCHOR = auto()  # no part of the sentence, such as a footnote's place
    BREAK = auto()  # a new line, which reads as a space


@dataclass
class Passage:
    """Joint n lies between stretches n and n + 1. The spaces at its ends and around its breaks are in no stretch."""

    file_text: str
    stretches: list[Stretch] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)

    def add(self, start: int, end: int, after: Joint = Joint.ANCHOR) -> None:
        if self.stretches:
            self.joints.append(after)
        self.stretches.append((start, end))

    @property
    def pieces(self) -> list[str]:
        return [self.file_text[start:end] for start, end in self.stretches]

    def last_words(self) -> str:
        """The last piece that is not blank."""
        pieces = (self.file_text[start:end].strip() for start, end in reversed(self.stretches))
        return next(filter(None, pieces), "")

    def trim(self) -> None:
        """Once it is whole."""
        breaks = [number + 1 for number, joint in enumerate(self.joints) if joint is Joint.BREAK]
        for first, past in zip([0, *breaks], [*breaks, len(self.stretches)], strict=True):
            self._trim(range(first, past), is_from_left=True)
            self._trim(range(past - 1, first - 1, -1), is_from_left=False)

    def _trim(self, numbers: range, *, is_from_left: bool) -> None:
        for number in numbers:
            start, end = self.stretches[number]
            piece = self.file_text[start:end]
            kept = len(piece.lstrip() if is_from_left else piece.rstrip())
            self.stretches[number] = (end - kept, end) if is_from_left and kept else (start, start + kept)
            joint = number if is_from_left else number - 1
            if kept or self.joints[joint : joint + 1] == [Joint.STANDALONE]:
                return


def joined(pieces: list[str], joints: list[Joint]) -> str:
    """The words alone."""
    return "".join(piece + " " * (joint is Joint.BREAK) for piece, joint in zip(pieces, [*joints, None], strict=True))
