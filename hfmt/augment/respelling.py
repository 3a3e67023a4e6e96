"""Respelling a related language as the low-resource one would, so that their cognates share pieces.

Words that differ in a few letters show the regular changes, and a model of the low-resource language's spelling
decides where each one applies. A language in another script is transliterated first.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hfmt.augment.scripts import is_other_script, transliterate
from hfmt.data.arrays import spread_rows
from hfmt.data.schema import column, pair_dataset, select

# Letter 0 stands for all that is not one of the commonest letters, such as the space around a word.
_MOST_LETTERS = 63
# Shorter words resemble each other by chance.
_COGNATE_LENGTHS, _WORDS_OF_A_LENGTH = range(5, 11), 2000
# A change is regular if it was seen this often, and in this share of the new letter's occurrences.
_FEWEST_SIGHTINGS, _LEAST_SHARE = 20, 0.12
_SAMPLE_ROWS, _ALPHABET_WORDS = 200_000, 10_000
_CONTEXT, _SMOOTHING = 3, 3
_OPTIONS, _BEAM, _LONGEST_WORD = 3, 4, 40


def respell(related: Dataset, own: Dataset) -> Dataset:
    """`related` with its sources spelt more like the sources of `own`."""
    sources, first = column(related, "source"), related[0]
    original, known = _by_frequency(sources), _by_frequency(column(own, "source"))
    words = transliterate(original, known) if is_other_script(original, known) else original
    alphabet = _Alphabet(words, known)
    changes, spelling = _regular_changes(words, known, alphabet), _spelling_model(known, alphabet)
    new = np.array(words, object)
    lengths = np.array(list(map(len, words)))
    for length in np.unique(lengths[(lengths > 0) & (lengths <= _LONGEST_WORD)]):
        codes = _codes(new[lengths == length].tolist(), length)
        letters = _likeliest(alphabet.letter_of[codes], changes, spelling)
        new[lengths == length] = alphabet.rewrite(codes, letters).view(f"U{length}")[:, 0]
    respelt = _replace_words(sources, pa.array(original, pa.string()), pa.array(new, pa.string()))
    return pair_dataset(respelt, column(related, "target"), first["source_lang"], first["target_lang"], first["origin"])


def has_regular_changes(related: Dataset, own: Dataset) -> bool:
    """Whether `respell` has anything to go by, judged on a sample."""
    samples = (select(pairs, spread_rows(len(pairs), _SAMPLE_ROWS)) for pairs in (related, own))
    words, known = (_by_frequency(column(sample, "source")) for sample in samples)
    if is_other_script(words, known):
        return True
    alphabet = _Alphabet(words, known)
    # Every letter may stay itself.
    return bool(np.isfinite(_regular_changes(words, known, alphabet)).sum() > len(alphabet))


class _Alphabet:
    """Numbers for letters, which a capital shares with its small letter."""

    def __init__(self, *sides: list[str]) -> None:
        words = [word for side in sides for word in side[:_ALPHABET_WORDS]]
        codes, counts = np.unique(_codes(["".join(words).lower()]), return_counts=True)
        common = [chr(code) for code in codes[np.argsort(-counts, kind="stable")] if chr(code).isalpha()]
        self.small = [" ", *common[:_MOST_LETTERS]]
        self.letter_of = np.zeros(0x110000, np.int32)
        for code in range(0x10000):
            if (small := chr(code).lower()[0]) in self.small:
                self.letter_of[code] = self.small.index(small)

    def __len__(self) -> int:
        return len(self.small)

    def rewrite(self, codes: np.ndarray, letters: np.ndarray) -> np.ndarray:
        small, capital = _codes(["".join(self.small), "".join(letter.upper()[0] for letter in self.small)])
        changed = np.where(codes == small[self.letter_of[codes]], small[letters], capital[letters])
        return np.where(letters == self.letter_of[codes], codes, changed)


def _codes(words: list[str], length: int = 0) -> np.ndarray:
    """[words, characters] of code points."""
    return np.array(words, f"U{length or ''}")[:, None].view(np.uint32)


def _by_frequency(text: pa.ChunkedArray) -> list[str]:
    counts = pc.value_counts(pc.list_flatten(pc.split_pattern(text, " ")))
    return counts.field("values").take(pc.array_sort_indices(counts.field("counts"), "descending")).to_pylist()


def _replace_words(text: pa.ChunkedArray, old: pa.Array, new: pa.Array) -> pa.ChunkedArray:
    def replaced(lines: pa.ListArray) -> pa.Array:
        return pc.binary_join(pa.ListArray.from_arrays(lines.offsets, new.take(pc.index_in(lines.values, old))), " ")

    return pa.chunked_array(map(replaced, pc.split_pattern(text, " ").chunks), pa.string())


def _regular_changes(words: list[str], known: list[str], alphabet: _Alphabet) -> np.ndarray:
    """[old, new]: the log of the chance that the related language writes `old` for the letter `new`."""
    counts = np.zeros((len(alphabet), len(alphabet)))
    for length in _COGNATE_LENGTHS:
        old, new = (
            alphabet.letter_of[
                _codes([w for w in side if len(w) == length and w.isalpha()][:_WORDS_OF_A_LENGTH], length)
            ]
            for side in (words, known)
        )
        if len(old) and len(new):
            differences = sum((old[:, None, place] != new[:, place]).view(np.uint8) for place in range(length))
            close = np.min(differences, axis=1) <= length / 3
            np.add.at(counts, (old[close], new[np.argmin(differences, axis=1)[close]]), 1)
    counts[0], counts[:, 0] = 0, 0
    counts += np.eye(len(alphabet))
    shares = counts / counts.sum(axis=0)
    is_regular = (counts >= _FEWEST_SIGHTINGS) & (shares >= _LEAST_SHARE) | np.eye(len(alphabet), dtype=bool)
    return np.log(shares, where=is_regular, out=np.full_like(shares, -np.inf))


def _spelling_model(known: list[str], alphabet: _Alphabet) -> np.ndarray:
    """[last letters, next letter] as log-chances, with Witten-Bell smoothing. Each distinct word counts once."""
    size, gap = len(alphabet), " " * _CONTEXT
    letters = alphabet.letter_of[_codes([gap + gap.join(known) + gap])[0]]
    chances, grams = np.full((1, size), 1 / size, np.float32), letters
    for context in range(_CONTEXT + 1):
        counts = np.bincount(grams, minlength=size ** (context + 1)).reshape(-1, len(chances), size).astype(np.float32)
        novelty = _SMOOTHING * np.maximum(1, np.count_nonzero(counts, axis=2, keepdims=True)).astype(np.float32)
        chances = ((counts + novelty * chances) / (counts.sum(axis=2, keepdims=True) + novelty)).reshape(-1, size)
        grams = grams[:-1] * size + letters[context + 1 :]
    return np.log(chances)


def _likeliest(words: np.ndarray, changes: np.ndarray, spelling: np.ndarray) -> np.ndarray:
    """A beam search over all words of one length at once."""
    options = np.argsort(-changes, kind="stable")[:, :_OPTIONS]
    costs, rows = np.take_along_axis(changes, options, 1), np.arange(len(words))[:, None]
    scores, recent = np.zeros((len(words), 1)), np.zeros((len(words), 1), np.int64)
    spelt = np.zeros((len(words), 1, 0), np.int8)
    for old in np.pad(words, ((0, 0), (0, 1))).T:
        longer = scores[:, :, None] + costs[old, None] + spelling[recent[:, :, None], options[old, None]]
        beam, option = np.divmod(np.argsort(-longer.reshape(len(words), -1))[:, :_BEAM], options.shape[1])
        new = options[old[:, None], option]
        scores, recent = longer[rows, beam, option], (recent[rows, beam] * len(changes) + new) % len(spelling)
        spelt = np.dstack([spelt[rows, beam], new.astype(np.int8)])
    return spelt[:, 0, :-1]
