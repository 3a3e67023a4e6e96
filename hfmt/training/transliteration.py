"""Learning how a language spells the names of another script, from the names in its pairs."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from hfmt.data.words import WORD, leads_a_sentence
from hfmt.model.conventions import letter_contexts

_FEWEST_NAMES, _MOST_NAMES, _SHORTEST_NAME = 40, 2000, 3
_ROUNDS, _MOST_LETTERS_FOR_ONE = 4, 2
# Many pairs of capitalised words are translations or mismatches, so only the likeliest are believed.
_BELIEVED_SHARE = 0.6
_UNSEEN_CHANCE, _CHANCE_OF_NONE_OR_TWO = 1e-4, 0.01
_FEWEST_SIGHTINGS, _LEAST_SHARE = 4, 0.75

Name = tuple[str, str]
# A log-chance a letter, the source, and the piece of the target for each of its letters.
Aligned = tuple[float, str, list[str]]
Chances = dict[tuple[str, str], float]


def learn_spellings(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """What each of the sources' letters becomes, alone or beside a neighbour. Empty unless most names change script."""
    names = list(dict.fromkeys(name for pair in pairs for name in _names_in(*pair)))
    changed = [(source, target) for source, target in names if set(source).isdisjoint(target)][:_MOST_NAMES]
    if len(changed) < _FEWEST_NAMES or 2 * len(changed) < min(len(names), _MOST_NAMES):
        return {}
    chances = _chances(
        (letter, target[place * len(target) // len(source)])
        for source, target in changed
        for place, letter in enumerate(source)
    )
    for _ in range(_ROUNDS):
        aligned = sorted((_align(*name, chances) for name in changed), reverse=True)
        believed = _believed(aligned)
        chances = _chances(step for _, source, pieces in believed for step in zip(source, pieces, strict=False))
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for _, source, pieces in believed:
        for place, piece in enumerate(pieces):
            for context in letter_contexts(source, place):
                seen[context][piece] += 1
    usual = {context: counts.most_common(1)[0] for context, counts in seen.items()}
    # A neighbour counts only where it changes the letter.
    return {
        context: piece
        for context, (piece, count) in sorted(usual.items())
        if len(context) == 1
        or (count >= max(_FEWEST_SIGHTINGS, _LEAST_SHARE * seen[context].total()) and piece != usual[context[0]][0])
    }


def _believed(aligned: list[Aligned]) -> list[Aligned]:
    """The likeliest, and a few of each letter, so that one with no simple match is learnt too."""
    with_letter: dict[str, list[int]] = defaultdict(list)
    for rank, (_, source, pieces) in enumerate(aligned):
        for letter in set(source) if pieces else ():
            with_letter[letter].append(rank)
    rare = (rank for ranks in with_letter.values() for rank in ranks[: 2 * _FEWEST_SIGHTINGS])
    return [aligned[rank] for rank in sorted({*range(int(_BELIEVED_SHARE * len(aligned))), *rare})]


def _names_in(source: str, target: str) -> Iterable[Name]:
    """In their order, where both sides have equally many."""

    def names(line: str) -> list[str]:
        inner = (
            word[0] for word in WORD.finditer(line) if word[0].istitle() and not leads_a_sentence(line, word.start())
        )
        return [name.lower() for name in inner if len(name) >= _SHORTEST_NAME and name.isalpha()]

    sides = names(source), names(target)
    return zip(*sides, strict=True) if len(sides[0]) == len(sides[1]) else ()


def _chances(steps: Iterable[tuple[str, str]]) -> Chances:
    counts = Counter(steps)
    totals: Counter[str] = Counter()
    for (letter, _), count in counts.items():
        totals[letter] += count
    return {step: count / totals[step[0]] for step, count in counts.items()}


def _align(source: str, target: str, chances: Chances) -> Aligned:
    """The likeliest way to give each letter its piece of the target."""
    best: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}
    for letter in source:
        longer: dict[int, tuple[float, list[str]]] = {}
        for start, (score, pieces) in best.items():
            for end in range(start, min(len(target), start + _MOST_LETTERS_FOR_ONE) + 1):
                piece = target[start:end]
                likeliest_part = max((chances.get((letter, part), 0) for part in piece), default=1)
                chance = chances.get((letter, piece), max(_UNSEEN_CHANCE, _CHANCE_OF_NONE_OR_TWO * likeliest_part))
                way = score + math.log(chance), [*pieces, piece]
                longer[end] = max(longer.get(end, way), way)
        best = longer
    score, pieces = best.get(len(target), (-math.inf, []))
    return score / len(source), source, pieces
