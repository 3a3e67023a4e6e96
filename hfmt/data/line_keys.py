"""The one rule for when two lines are the same line, as 64-bit keys.

A line's key stands for its letters and digits without their case, so punctuation, quotes, spacing and tokenisation
make no difference. Each of its sentences has such a key too. Models store these keys: a change here needs a new
format in `history`.
"""

from functools import cache
from typing import NamedTuple

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.sentences import SENTENCE_END

# A shorter run of letters between two stops is as likely an abbreviation as a sentence, unless it has two words.
_SENTENCE_BYTES = 12
_SMALLEST_SENTENCE_BYTES = 3
# What the table of characters holds in place of a letter.
_IGNORED, _SPACE, _STOP, _WIDE_STOP = -1, -2, -3, -4
_TABLE_SIZE, _SURROGATES, _FIRST_INVISIBLE_TAG = 0x20000, range(0xD800, 0xE000), 0xE0000
# Unicode counts these as letters or marks: apostrophes, the dot that lowercasing İ leaves, and variation selectors.
_NOT_LETTERS = r"[\x{2b9}-\x{2bf}\x{307}\x{fe00}-\x{fe0f}]"
_LONGEST_ENTITY = len("&#124;")
_AMPERSAND, _SEMICOLON, _HASH, _SHARP_S, _S = map(ord, "&;#ßs")
_START, _MULTIPLIER = np.uint64(0xCBF29CE484222325), np.uint64(0x9E3779B97F4A7C15)
_RUN, _ONE_RUN_IN, _RUN_START = 16, np.uint64(3), np.uint64(0x84222325CBF29CE4)


class LineKeys(NamedTuple):
    """`whole` has a key for each line. `sentences` has those inside longer lines, and `owners` the line of each."""

    whole: np.ndarray
    sentences: np.ndarray
    owners: np.ndarray


def line_keys(lines: pa.Array) -> LineKeys:
    """`lines` is a string array with no nulls. A blank line has the key 0."""
    return LineKeys(*_keys(*_raw(lines), _characters()))


def run_keys(lines: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Keys of some of each line's runs of letters, and the line of each. An edited line keeps most of its runs."""
    return _runs(*_raw(lines), _characters())


def _raw(lines: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    _, offsets, text = lines.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(lines) + 1, lines.offset * 4) if len(lines) else np.zeros(1, np.int32)
    # A copy of the bounds and a read-only view of the text, so that numba meets one pair of types.
    letters = np.frombuffer(memoryview(text or b"").toreadonly(), np.uint8)
    return letters, bounds.copy()


@cache
def _characters() -> np.ndarray:
    """For each character, its letter without case, or what else it is."""
    codes = np.arange(_TABLE_SIZE, dtype=np.uint32)
    codes[_SURROGATES.start : _SURROGATES.stop] = ord("-")
    characters = pa.array(list(codes.tobytes().decode("utf-32-le")), pa.string())

    def matching(pattern: str) -> np.ndarray:
        return pc.match_substring_regex(characters, pattern).to_numpy(zero_copy_only=False)

    # Going through capitals merges the letters that share one (ı and i, ς and σ), so no language need be named.
    folded = "".join(pc.utf8_lower(pc.utf8_upper(characters)).to_pylist())
    table = np.frombuffer(folded.encode("utf-32-le"), np.int32).copy()
    table[matching(rf"[\p{{P}}\p{{S}}\p{{Cc}}\p{{Cf}}]|{_NOT_LETTERS}")] = _IGNORED
    table[matching(r"[\s\p{Z}]")] = _SPACE
    is_stop = matching(SENTENCE_END)
    table[is_stop] = np.where(codes[is_stop] < 128, _STOP, _WIDE_STOP)
    return table


@numba.njit(cache=True, nogil=True)
def _keys(text: np.ndarray, bounds: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lines, most = len(bounds) - 1, (bounds[-1] - bounds[0]) // _SMALLEST_SENTENCE_BYTES + 1
    whole, sentences, owners = np.zeros(lines, np.uint64), np.empty(most, np.uint64), np.empty(most, np.int64)
    found = 0
    for line in range(lines):
        at, end = np.int64(bounds[line]), np.int64(bounds[line + 1])
        key = sentence = marks = _START
        size, has_space, after_space, after_stop = 0, False, False, False
        while at < end:
            code, length = _character_at(text, at, end)
            at += length
            letter = _letter(code, table)
            if letter >= 0:
                if letter == _SHARP_S:
                    letter, key, sentence = _S, _add(key, _S), _add(sentence, _S)
                key, sentence = _add(key, letter), _add(sentence, letter)
                has_space |= after_space and size > 0
                size, after_space, after_stop = size + length, False, False
                if at < end:
                    continue
            elif letter == _SPACE:
                after_space = True
            else:
                marks, after_stop = _add(marks, code), after_stop or letter == _STOP
            if at == end or letter == _WIDE_STOP or (letter == _SPACE and after_stop):
                if has_space or size >= _SENTENCE_BYTES:
                    sentences[found], owners[found] = sentence, line
                    found += 1
                sentence, size, has_space = _START, 0, False
        if found and sentences[found - 1] == key and owners[found - 1] == line:
            found -= 1
        # A line with no letters is told apart by its marks.
        whole[line] = key if key != _START else marks if marks != _START else np.uint64(0)
    return whole, sentences[:found].copy(), owners[:found].copy()


@numba.njit(cache=True, nogil=True)
def _runs(text: np.ndarray, bounds: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    most = bounds[-1] - bounds[0]
    keys, owners, recent, found = np.empty(most, np.uint64), np.empty(most, np.int64), np.empty(_RUN, np.int64), 0
    for line in range(len(bounds) - 1):
        at, end, count = np.int64(bounds[line]), np.int64(bounds[line + 1]), 0
        while at < end:
            code, length = _character_at(text, at, end)
            at, letter = at + length, _letter(code, table)
            if letter < 0:
                continue
            recent[count % _RUN], count = letter, count + 1
            # Chosen by their last two letters, so that a run is kept or not wherever it stands.
            if count >= _RUN and _add(_add(_START, letter), recent[(count - 2) % _RUN]) % _ONE_RUN_IN == 0:
                key = _RUN_START
                for place in range(count - _RUN, count):
                    key = _add(key, recent[place % _RUN])
                keys[found], owners[found], found = key, line, found + 1
    return keys[:found].copy(), owners[:found].copy()


@numba.njit(inline="always")
def _letter(code: np.int64, table: np.ndarray) -> int:
    return table[code] if code < len(table) else code if code < _FIRST_INVISIBLE_TAG else _IGNORED  # type: ignore[return-value]


@numba.njit(inline="always")
def _add(key: np.uint64, letter: int) -> np.uint64:
    mixed = (key ^ np.uint64(letter)) * _MULTIPLIER
    return mixed ^ (mixed >> np.uint64(29))


@numba.njit(inline="always")
def _character_at(text: np.ndarray, at: int, end: int) -> tuple[np.int64, int]:
    """A UTF-8 character and its bytes. One of Moses's escapes, such as `&apos;`, counts as one mark."""
    first = np.int64(text[at])
    if first == _AMPERSAND:
        for last in range(at + 1, min(end, at + _LONGEST_ENTITY)):
            byte = text[last]
            if byte == _SEMICOLON and last > at + 2:
                return first, last - at + 1
            if not (ord("a") <= byte <= ord("z") or ord("0") <= byte <= ord("9") or byte == _HASH):
                break
    if first < 0x80:
        return first, 1
    length = 2 if first < 0xE0 else 3 if first < 0xF0 else 4
    code = first & (0x7F >> length)
    for following in range(at + 1, at + length):
        code = code << 6 | (text[following] & 0x3F)
    return code, length
