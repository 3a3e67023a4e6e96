"""SubRip and WebVTT. A sentence is translated whole, and then shared among the lines and cues that it ran over."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import regex

from hfmt.data.direction import Direction
from hfmt.data.passages import Joint, Passage
from hfmt.data.sentences import ends_a_sentence, split_sentences
from hfmt.documents.segment import remark
from hfmt.documents.text_file import Edit, PassageSegment, read_utf8, spliced
from hfmt.errors import HfmtError

# Speech with no stops, as machines transcribe it, must still stay near its time.
MOST_CUES_A_SENTENCE, LONGEST_PAUSE_SECONDS = 8, 3

_TIME = r"((?:\d{1,4}:)?\d\d?:\d\d?(?:[.,]\d{1,3})?)"
_TIMING = re.compile(rf"^[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}.*", re.MULTILINE)
_SRT_NUMBER = re.compile(r"\n\ufeff?[ \t]*\d+[ \t]*\n\Z")
_MARKUP = re.compile(
    r"(?P<speaker><v[ .][^<>\n]*>|^(?:<[^<>\n]*>|\{\\[^{}\n]*\})*+[ \t]*(?:[-–—](?!\d)|>>|&gt;&gt;)[ \t]*)"
    r"|(?P<anchor><[\d:.]+>|\{\\[^{}\n]*\}|<rt>[^<\n]*</rt>)|(?P<closing></[A-Za-z]+>)|(?P<opening><[A-Za-z][^<>\n]*>)|\n",
    re.MULTILINE,
)
_CLOSING_TAGS = re.compile(r"(?:</[A-Za-z]+>)*")
_TRAILS_OFF = ("...", "…")
# A sound in brackets, or a line of a song.
_ENDS_ALONE, _STARTS_ALONE = ("]", ")", "♪", "♫"), ("[", "♪", "♫")
_STARTS_SMALL = regex.compile(r"[\s\p{P}]*\p{Ll}")


class _Cue(NamedTuple):
    """Offsets of its block and of its text, and its times in seconds."""

    block: int
    start: int
    end: int
    shown: float
    hidden: float
    time: str


class _Segment(PassageSegment):
    def __init__(self, passage: Passage, cues: list[_Cue], is_vtt: bool) -> None:
        passage.trim()
        super().__init__(cues[0].time, passage, list(map(html.unescape, passage.pieces)) if is_vtt else passage.pieces)
        self.cues, self._is_vtt = cues, is_vtt

    def _safe(self, text: str) -> str:
        return re.sub("-+->", "->", text)

    def _escaped(self, piece: str) -> str:
        return html.escape(piece, quote=False) if self._is_vtt else piece


class Subtitles:
    def __init__(self, path: Path) -> None:
        self._file = read_utf8(path)
        text = self._file.text
        self._is_vtt = text.lstrip().startswith("WEBVTT")
        timings = list(_TIMING.finditer(text))
        timed = {timing.start() for timing in timings}
        for line in re.finditer(r"^[ \t]*\d.*-->.*|^[ \t]*\d+:\d+:\d+[,.]\d+ *-*> *\d.*", text, re.MULTILINE):
            if line.start() not in timed:
                raise HfmtError(
                    f"{path}, line {self._file.line_at(line.start())}: a cue's times must read as "
                    "00:00:01,000 --> 00:00:03,500."
                )
        if not timings and not self._is_vtt and text.strip():
            raise HfmtError(f"{path} has no cue with times such as 00:00:01,000 --> 00:00:03,500.")
        limits = [*(timing.start() for timing in timings[1:]), len(text)]
        starts = [0, *(timing.end() for timing in timings)]
        self._cues = [self._cue(*each) for each in zip(timings, starts, limits, strict=False)]

    def segments(self, direction: Direction) -> list[_Segment]:
        text = self._file.text
        sentences: list[tuple[Passage, list[_Cue]]] = []
        for cue in self._cues:
            is_new = not sentences or not _may_run_on(sentences[-1][1], cue)
            for start, end, joint in self._stretches(cue, direction.source):
                is_new = is_new or joint is None or _is_boundary(sentences[-1][0], joint, text[start:end])
                if is_new:
                    sentences.append((Passage(text), []))
                passage, cues = sentences[-1]
                passage.add(start, end, joint or Joint.ANCHOR)
                if cues[-1:] != [cue]:
                    cues.append(cue)
                is_new = False
        return [_Segment(*sentence, self._is_vtt) for sentence in sentences if sentence[0].last_words()]

    def write(self, segments: list[_Segment], direction: Direction) -> bytes:
        by_cue: dict[_Cue, list[Edit]] = defaultdict(list)
        flagged: dict[_Cue, list[_Segment]] = defaultdict(list)
        for segment in segments:
            flagged[segment.cues[0]].append(segment)
            for edit in segment.edits():
                cue = next(cue for cue in segment.cues if edit.end <= cue.end)
                by_cue[cue].append(Edit(edit.start - cue.start, edit.end - cue.start, edit.text))
        texts = {cue: _shown_lines(spliced(self._text(cue), edits)) for cue, edits in by_cue.items()}
        for segment in segments:
            _fill_empty_cues(texts, [cue for cue in segment.cues if cue in texts])
        edits = [Edit(cue.start, cue.end, text) for cue, text in texts.items()]
        for cue, own in flagged.items() if self._is_vtt else ():
            if flags := remark(own):
                new_block = "\n" * (self._file.text[cue.block - 2 : cue.block] != "\n\n")
                edits.append(Edit(cue.block, cue.block, f"{new_block}NOTE hfmt: {flags}\n\n"))
        return self._file.edited(edits).encode()

    def _cue(self, timing: re.Match[str], earliest: int, limit: int) -> _Cue:
        text = self._file.text
        body = text[timing.end() : limit]
        # SubRip's players read on past a blank line.
        body = body.partition("\n\n")[0] if self._is_vtt else _SRT_NUMBER.sub("", body) if limit < len(text) else body
        start = timing.end() + len(body) - len(body.lstrip()) if body.strip() else timing.end()
        blank_line = text.rfind("\n\n", earliest, timing.start())
        block = timing.start() if blank_line < 0 else blank_line + 2
        return _Cue(block, start, start + len(body.strip()), _seconds(timing[1]), _seconds(timing[2]), timing[1])

    def _text(self, cue: _Cue) -> str:
        return self._file.text[cue.start : cue.end]

    def _stretches(self, cue: _Cue, lang: str) -> Iterator[tuple[int, int, Joint | None]]:
        """Each with the joint before it, which is None where a speaker or a sentence starts."""
        text, start = self._text(cue), 0
        markup = [(*found.span(), _joint(found)) for found in _MARKUP.finditer(text)]
        markup += [(cut, cut, None) for cut in _sentence_ends(text, lang)]
        joint: Joint | None = Joint.BREAK
        for end, following, next_joint in (
            [*sorted(markup, key=lambda one: one[:2]), (len(text), 0, None)] if text else ()
        ):
            yield cue.start + start, cue.start + end, joint
            start, joint = following, next_joint


def _sentence_ends(text: str, lang: str) -> Iterator[int]:
    """Those inside the lines of a cue, past any closing tags."""
    words = _MARKUP.sub(lambda found: found[0] if found[0] == "\n" else " " * len(found[0]), text)
    for line in re.finditer(".+", words):
        end = line.start()
        for sentence in split_sentences(line[0], lang)[:-1]:
            end = words.index(sentence, end) + len(sentence)
            if any(map(str.isalpha, sentence)):
                yield next(_CLOSING_TAGS.finditer(text, end)).end()


def _joint(markup: re.Match[str]) -> Joint | None:
    kinds = {"speaker": None, "anchor": Joint.ANCHOR, "closing": Joint.CLOSING, "opening": Joint.OPENING}
    return next((joint for group, joint in kinds.items() if markup[group]), Joint.BREAK)


def _may_run_on(earlier: list[_Cue], cue: _Cue) -> bool:
    last = earlier[-1]
    return len(earlier) < MOST_CUES_A_SENTENCE and last.shown <= cue.shown <= last.hidden + LONGEST_PAUSE_SECONDS


def _is_boundary(passage: Passage, joint: Joint | None, following: str) -> bool:
    """Whether the words that follow start a sentence, on a new line."""
    if not following.strip():
        return False
    words, since = passage.last_words(), [joint]
    for (start, end), earlier in zip(reversed(passage.stretches), reversed(passage.joints), strict=False):
        if passage.file_text[start:end].strip():
            break
        since.append(earlier)
    if not words or Joint.BREAK not in since:
        return False
    if words.endswith(_ENDS_ALONE) or following.lstrip().startswith(_STARTS_ALONE):
        return True
    goes_on = _STARTS_SMALL.match(following) or following.lstrip().startswith(_TRAILS_OFF)
    return not goes_on if words.endswith(_TRAILS_OFF) else ends_a_sentence(words)


def _seconds(time: str) -> float:
    return sum(float(part) * 60**place for place, part in enumerate(reversed(time.replace(",", ".").split(":"))))


def _has_words(text: str) -> bool:
    return bool(_MARKUP.sub("", text).strip())


def _shown_lines(text: str) -> str:
    """A blank line would end the cue. One with only tags joins its neighbour."""
    lines: list[str] = []
    for line in text.split("\n"):
        if lines and not (_has_words(line) and _has_words(lines[-1])):
            lines[-1] += line.strip()
        else:
            lines.append(line)
    return "\n".join(lines)


def _fill_empty_cues(texts: dict[_Cue, str], cues: list[_Cue]) -> None:
    """Where a translation has too few words for its cues, they stay on the screen."""
    for neighbour, cue in [*pairwise(cues), *pairwise(reversed(cues))]:
        if not _has_words(texts[cue]):
            texts[cue] = texts[neighbour]
