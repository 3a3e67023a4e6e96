"""Which words of a pair translate each other: IBM model 1 in both directions, trained to agree (Liang et al., 2006)."""

from collections.abc import Sequence

import numpy as np

from hfmt.data.text import fold_case

# Words count as one if they start alike, so that the forms of a word pool their evidence.
_STEM_LETTERS = 5
_ROUNDS, _LIKELY = 8, 0.45
# The weight of having no partner, and how fast a link's falls with the distance between its places.
_UNLINKED, _DISTANCE_COST = 0.002, 2

Sentences = Sequence[Sequence[str]]


def align(sources: Sentences, targets: Sentences) -> list[np.ndarray]:
    """For each pair, [links, 2] of a source word's place and a target word's, in the source's order."""
    shapes = [(len(source), len(target)) for source, target in zip(sources, targets, strict=True)]
    starts = np.cumsum([(0, 0), *shapes], axis=0)
    # Every source word with every target word of its pair, as places in the whole corpus.
    cells = np.hstack(
        [np.indices(shape).reshape(2, -1) + start[:, None] for shape, start in zip(shapes, starts, strict=False)]
    )
    (source_stems, source_places), (target_stems, target_places) = _describe(sources), _describe(targets)
    base = len(target_stems)
    entries, entry_of = np.unique(source_stems[cells[0]] * base + target_stems[cells[1]], return_inverse=True)
    prior = np.exp(-_DISTANCE_COST * np.abs(source_places[cells[0]] - target_places[cells[1]]))
    lexicons = [np.full(len(entries), 0.01)] * 2
    for _ in range(_ROUNDS):
        beliefs = [
            _shares(lexicon[entry_of] * prior, word, _UNLINKED) for lexicon, word in zip(lexicons, cells, strict=True)
        ]
        agreed = np.sqrt(beliefs[0] * beliefs[1])
        counts = np.bincount(entry_of, agreed)
        lexicons = [_shares(counts, given, 0.5) for given in (entries % base, entries // base)]
    by_pair = np.split(agreed > _LIKELY, np.cumsum(np.prod(shapes, axis=1))[:-1])
    return [np.argwhere(linked.reshape(shape)) for linked, shape in zip(by_pair, shapes, strict=True)]


def _describe(sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
    """Each word's stem as a number, and its place in its sentence from 0 to 1."""
    stems = [fold_case(word)[:_STEM_LETTERS] for words in sentences for word in words]
    places = [(np.arange(len(words)) + 0.5) / len(words) for words in sentences]
    return np.unique(stems, return_inverse=True)[1], np.concatenate(places)


def _shares(values: np.ndarray, groups: np.ndarray, reserve: float) -> np.ndarray:
    return values / (np.bincount(groups, values)[groups] + reserve)
