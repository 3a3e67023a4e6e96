"""Text that is translated as one, though markup cuts it in pieces.

Styles and variables go through the model as tags, which the safeguards carry. Line breaks and anchors do not: the model
reads a whole sentence, as in training, and they return at the same share of it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

from hfmt.data.passages import Joint, joined
from hfmt.decoding.assessment import Translation
from hfmt.decoding.flags import Flag
from hfmt.documents.spreading import spread

# What XML cannot hold, and no format wants.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TAG_NUMBER = re.compile(r"</?[gx](\d+)/?>")


class Code(NamedTuple):
    """A joint that the model reads, by its number among the joints."""

    joint: int
    spelling: str


class Segment:
    """Joint n lies between pieces n and n + 1. `text` is what the model reads, and `place` says where it stands."""

    def __init__(self, place: str | int, pieces: Sequence[str], joints: Sequence[Joint] = ()) -> None:
        self.place, self.pieces, self.joints = place, list(pieces), list(joints)
        self.codes = self._codes() if joints else []
        spellings = [*(code.spelling for code in self.codes), ""]
        whole = "".join(self._words(group) + spelt for group, spelt in zip(self._groups(), spellings, strict=True))
        self.text = whole.strip()
        self._margins = whole[: len(whole) - len(whole.lstrip())], whole[len(whole.rstrip()) :]
        self.translation = Translation(self.text, self.text, None, [])
        self.translated_pieces = self.pieces

    @property
    def is_changed(self) -> bool:
        return self.translated_pieces != self.pieces

    @property
    def forms(self) -> list[str]:
        """The texts by which a memory may know it, in order of preference."""
        return [self.text]

    def accept(self, translation: Translation) -> None:
        self.translation = translation
        if translation.text == self.text:
            return
        text = self._safe(_CONTROL.sub("", translation.text)).strip()
        if Flag.MEMORY in translation.flags and "\n" not in text:
            text = _in_lines_like(self.text, text)
        self.translation = translation._replace(text=text)
        if not text:
            self.give_up()
            return
        self.translated_pieces = self._in_pieces(text.join(self._margins))

    def give_up(self) -> None:
        """Keep the source, rather than lose it or spoil the file."""
        self.translation, self.translated_pieces = self.translation._replace(text=self.text), self.pieces
        self.flag(Flag.COPIED)

    def flag(self, new: Flag) -> None:
        flags = [flag for flag in Flag if flag is new or flag in self.translation.flags]
        self.translation = self.translation._replace(flags=flags)

    def _safe(self, text: str) -> str:
        """Without what the format would take for markup."""
        return text

    def _in_pieces(self, text: str) -> list[str]:
        text = self._without_emptied_styles(text)
        parts, groups = self._split_at_codes(text), self._groups()
        texts = parts[::2]
        if not self._takes_order(parts[1::2]):
            self.flag(Flag.REPAIRED)
            texts, groups = [re.sub("  +", " ", "".join(texts))], [range(len(self.pieces))]
        pieces = []
        for words, group in zip(texts, groups, strict=True):
            pieces += spread(words, [self._words(range(at, at + 1), with_break=True) for at in group])
        for number, joint in enumerate(self.joints):
            if joint is Joint.BREAK:
                _strip_around(pieces, self.joints, number)
        return pieces

    def _without_emptied_styles(self, text: str) -> str:
        """A link with no words would be lost. Without its tags it gets its share of the words around it."""
        spellings = dict(self.codes)
        for opening, closing in self._partners().items():
            had_words = any(map(str.strip, self.pieces[opening + 1 : closing + 1]))
            if opening < closing and had_words and opening in spellings:
                emptied = rf"{spellings[opening]}(\s*){spellings[closing]}"
                if re.search(emptied, text):
                    text = re.sub("  +", " ", re.sub(emptied, r"\1", text))
                    self.codes = [code for code in self.codes if code.joint not in (opening, closing)]
                    self.flag(Flag.REPAIRED)
        return text

    def _split_at_codes(self, text: str) -> list[str]:
        spellings = sorted({code.spelling for code in self.codes}, key=len, reverse=True)
        return re.split(f"({'|'.join(map(re.escape, spellings))})", text) if spellings else [text]

    def _takes_order(self, spellings: list[str]) -> bool:
        return spellings == [code.spelling for code in self.codes]

    def _groups(self) -> list[range]:
        """The pieces between each two codes."""
        edges = [0, *(code.joint + 1 for code in self.codes), len(self.pieces)]
        return [range(*edge) for edge in pairwise(edges)]

    def _words(self, group: range, *, with_break: bool = False) -> str:
        words = joined(self.pieces[group.start : group.stop], self.joints[group.start : group.stop - 1])
        return words + " " * (with_break and self.joints[group.stop - 1 : group.stop] == [Joint.BREAK])

    def _codes(self) -> list[Code]:
        """Spelt as the readers of memories spell them, with numbers that the text itself does not use."""
        taken = set(_TAG_NUMBER.findall("".join(self.pieces)))
        free = (number for number in map(str, count(1)) if number not in taken)
        partners, needless = self._partners(), self._needless_styles()
        numbers: dict[int, str] = {}
        codes = []
        for at, joint in enumerate(self.joints):
            if joint in (Joint.ANCHOR, Joint.BREAK) or {at, partners.get(at, at)} <= needless:
                continue
            if literal := self._literal(at):
                codes.append(Code(at, literal))
                continue
            number = numbers[at] = numbers.get(partners.get(at, at)) or next(free)
            tag = {Joint.OPENING: "<g{}>", Joint.CLOSING: "</g{}>", Joint.STANDALONE: "<x{}/>"}[joint]
            codes.append(Code(at, tag.format(number)))
        return codes

    def _literal(self, joint: int) -> str | None:
        """What the model is to read in place of a tag."""
        return None

    def _partners(self) -> dict[int, int]:
        partners: dict[int, int] = {}
        unclosed = []
        for at, joint in enumerate(self.joints):
            if joint is Joint.OPENING:
                unclosed.append(at)
            elif joint is Joint.CLOSING and unclosed:
                opening = unclosed.pop()
                partners |= {opening: at, at: opening}
        return partners

    def _needless_styles(self) -> set[int]:
        """Those with no word between them and the edge of their line. They can stay where they are."""

        def from_edges(joints: range, piece_offset: int) -> Iterator[int]:
            is_at_edge = True
            for at in joints:
                is_at_edge &= not self.pieces[at + piece_offset].strip() and self.joints[at] is not Joint.STANDALONE
                if is_at_edge:
                    yield at
                is_at_edge |= self.joints[at] is Joint.BREAK

        every = range(len(self.joints))
        return {*from_edges(every, 0), *from_edges(every[::-1], 1)}


def remark(segments: Sequence[Segment]) -> str:
    """Their flags, for a comment. Empty if there are none."""
    return ", ".join(flag for flag in Flag if any(flag in segment.translation.flags for segment in segments))


def _in_lines_like(source: str, text: str) -> str:
    """A memory is read with its line breaks as spaces."""
    parts = re.split(r"(\n\s*)", source)
    parts[::2] = map(str.strip, spread(text, [f"{line} " for line in parts[::2]]))
    return "".join(parts).strip()


def _strip_around(pieces: list[str], joints: list[Joint], joint: int) -> None:
    """A break brings its own space."""
    for numbers, strip in ((range(joint, -1, -1), str.rstrip), (range(joint + 1, len(pieces)), str.lstrip)):
        for number in numbers:
            if number != numbers[0] and joints[max(number, number - numbers.step) - 1] is Joint.STANDALONE:
                break
            pieces[number] = strip(pieces[number])
            if pieces[number]:
                break
