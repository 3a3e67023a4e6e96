"""Signs, in a sample of each corpus, that it is not what the user takes it for."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from datasets import Dataset

from hfmt.data.arrays import spread_rows
from hfmt.data.moses import looks_tokenized
from hfmt.data.readers.languages import locale_of
from hfmt.data.schema import column, select, text_columns

SAMPLE_ROWS = 500
# How much better the sides must fit each other's language, in cosine similarity.
SWAP_MARGIN = 0.03

Profile = dict[str, float]


@dataclass(frozen=True)
class Sample:
    name: str
    sides: dict[str, list[str]]  # by language
    profiles: dict[str, Profile]


def take_sample(name: str, dataset: Dataset, languages: Sequence[str]) -> Sample:
    rows = select(dataset, spread_rows(len(dataset), SAMPLE_ROWS))
    sides = {lang: column(rows, side).to_pylist() for lang, side in zip(languages, text_columns(dataset), strict=True)}
    return Sample(name, sides, {lang: _profile(lines) for lang, lines in sides.items()})


def diagnose(samples: Sequence[Sample]) -> list[str]:
    """One warning for each fault, naming all the corpora that have it."""
    corpora_with: dict[str, list[str]] = {}
    misplaced = {sample.name: lang for sample in samples if (lang := _other_language_of(sample, samples))}
    trusted = [sample for sample in samples if sample.name not in misplaced]
    for sample in samples:
        faults = list(_faults(sample, trusted))
        if sample.name in misplaced:
            (labelled,) = sample.sides
            faults.append(
                f"this looks like {misplaced[sample.name]} text, not {labelled}, to judge by the pairs. "
                "Check that it is the right file, or else that the pairs have their sides in the right order."
            )
        for fault in faults:
            corpora_with.setdefault(fault, []).append(sample.name)
    return [f"{', '.join(names)}: {fault}" for fault, names in corpora_with.items()]


def _faults(sample: Sample, samples: Sequence[Sample]) -> Iterable[str]:
    if tokenized := [lang for lang, lines in sample.sides.items() if looks_tokenized(lines)]:
        yield (
            f"the {' and '.join(tokenized)} text looks Moses-tokenised (it &apos;s , like this), "
            "and a model would write that way too. To undo it, put `detokenize = true` at the top of the data file."
        )
    for lang, lines in sample.sides.items():
        if 2 * sum(any(map(str.isalpha, line)) for line in lines) < len(lines):
            yield f"most of the {lang} text has no letters. Check that the right column is read."
    if len(sample.sides) == 2:
        first, second = sample.sides
        equal = sum(a.casefold() == b.casefold() for a, b in zip(*sample.sides.values(), strict=True))
        if 2 * equal > len(sample.sides[first]):
            share = equal / len(sample.sides[first])
            yield f"the two sides are equal in {share:.0%} of pairs. Check that they are translated."
        elif _seems_swapped(sample, [other for other in samples if other is not sample]):
            yield (
                f"the sides seem swapped, with {second} text as {first} and {first} text as {second}. "
                "Check the names of the files, or the order of the columns."
            )


def _other_language_of(text: Sample, samples: Sequence[Sample]) -> str | None:
    """The language that monolingual text is really in, if every file of pairs says so and nothing else doubts them."""
    if len(text.profiles) != 1:
        return None
    ((lang, profile),) = text.profiles.items()
    others = [sample for sample in samples if sample is not text]
    witnesses = [sample for sample in others if len(sample.profiles) == 2 and lang in sample.profiles]
    verdicts = set()
    for pairs in witnesses:
        fits = {side: _similarity(known, profile) for side, known in pairs.profiles.items()}
        likeliest = max(fits, key=fits.__getitem__)
        is_doubted = _seems_swapped(pairs, [other for other in others if other is not pairs])
        verdicts.add(likeliest if fits[likeliest] - fits[lang] > SWAP_MARGIN and not is_doubted else None)
    return None if None in verdicts else min(filter(None, verdicts), default=None)


def _seems_swapped(sample: Sample, others: Sequence[Sample]) -> bool:
    """Compare with text known to be in each language; only where there is none, with the other pairs."""
    first, second = sample.profiles
    known = {lang: _known_text(lang, others) for lang in sample.profiles}
    if not any(known.values()):
        known = {lang: [other.profiles[lang] for other in others if lang in other.profiles] for lang in known}
    margins = [
        _similarity(sample.profiles[other], reference) - _similarity(sample.profiles[lang], reference)
        for lang, other in ((first, second), (second, first))
        for reference in known[lang]
    ]
    return sum(margins) > SWAP_MARGIN * len(margins)


def _known_text(lang: str, others: Sequence[Sample]) -> list[Profile]:
    monolingual = [other.profiles[lang] for other in others if list(other.profiles) == [lang]]
    return monolingual or _locale_text(lang)


@cache
def _locale_text(lang: str) -> list[Profile]:
    """The CLDR's words for units, scripts and currencies show how several hundred languages spell."""
    locale = locale_of(lang)
    if locale is None:
        return []
    units = (name for forms in locale.unit_display_names.values() for name in forms.values())
    zones = (name for zone in locale.meta_zones.values() for name in zone.get("long", {}).values())
    words = set(" ".join([*units, *zones, *locale.scripts.values(), *locale.currencies.values()]).split())
    return [_profile(words)] if len(words) >= SAMPLE_ROWS else []


def _profile(lines: Iterable[str]) -> Profile:
    """A unit vector of letter pairs. The square root keeps a few frequent words from deciding."""
    text = "".join(letter if letter.isalpha() else " " for letter in " ".join(line[:200] for line in lines).lower())
    counts = Counter(map(str.__add__, text, text[1:]))
    del counts["  "]
    total = counts.total()
    return {letters: math.sqrt(count / total) for letters, count in counts.items()}


def _similarity(a: Profile, b: Profile) -> float:
    return sum(weight * b.get(letters, 0.0) for letters, weight in a.items())
