"""Random sentences with one meaning in Azerbaijani, Turkish and English."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from hfmt.data.builtin.demo import lexicon
from hfmt.data.builtin.demo.inflection import join, noun_phrase, verb_phrase
from hfmt.data.builtin.demo.lexicon import Phrase, Words

MIN_WORDS, MAX_WORDS = 4, 10
NOTHING = Phrase("", "", "")
PERSONS = tuple(lexicon.PRONOUNS)
TENSES = tuple(lexicon.TIMES)
DEFINITE = ("the", "the", "the", "this", "my", "our")
ANY_DETERMINER = (*DEFINITE, "a", "a")


class Frame(NamedTuple):
    """Verbs, the nouns that make sense after them, those nouns' adjectives and their case."""

    verbs: Words
    nouns: Words
    adjectives: Words
    case: str


FRAMES = (
    Frame(lexicon.WITH_PEOPLE, lexicon.PEOPLE, lexicon.OF_PEOPLE, "accusative"),
    Frame(lexicon.WITH_FOODS, lexicon.FOODS, lexicon.OF_FOODS, "accusative"),
    Frame(lexicon.WITH_TEXTS, lexicon.TEXTS, lexicon.OF_TEXTS, "accusative"),
    Frame(lexicon.WITH_THINGS, lexicon.THINGS, lexicon.OF_THINGS, "accusative"),
    Frame(lexicon.MOVING, lexicon.PLACES, lexicon.OF_PLACES, "dative"),
    Frame(lexicon.MOVING, lexicon.PLACES, lexicon.OF_PLACES, "ablative"),
    Frame(lexicon.STAYING, lexicon.PLACES, lexicon.OF_PLACES, "locative"),
)


class Grammar:
    """Draws sentences, never the same one twice."""

    def __init__(self, seed: int) -> None:
        # Python promises the same sequence in every version only for random(), not for choice() or randrange().
        self._random = random.Random(seed).random
        self._drawn: set[str] = set()

    def sentences(self, count: int) -> list[Phrase]:
        """Unrelated sentences in the common vocabulary."""
        return [self._new_sentence(*self._subject(rare=False), self._pick(TENSES), rare=False) for _ in range(count)]

    def document(self) -> list[Phrase]:
        """Two to four sentences in the whole vocabulary: someone is introduced, and a pronoun carries on."""
        subject, person = self._subject(rare=True)
        tense = self._pick(TENSES)
        subjects = [subject] + [lexicon.PRONOUNS[person]] * self._pick((1, 2, 3))
        return [self._new_sentence(subject, person, tense, rare=True) for subject in subjects]

    def _pick[T](self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def _word(self, words: Words, rare: bool) -> Phrase:
        return self._pick(words.every if rare else words.common)

    def _noun_phrase(self, nouns: Words, adjectives: Words, case: str, rare: bool) -> tuple[Phrase, bool]:
        determiner = self._pick(DEFINITE if case == "nominative" else ANY_DETERMINER)
        plural = determiner != "a" and self._random() < 0.25
        adjective = self._word(adjectives, rare) if self._random() < 0.45 else None
        return noun_phrase(self._word(nouns, rare), adjective, determiner, plural, case), plural

    def _subject(self, rare: bool) -> tuple[Phrase, str]:
        if self._random() < 0.4:
            person = self._pick(PERSONS)
            return lexicon.PRONOUNS[person], person
        subject, plural = self._noun_phrase(lexicon.PEOPLE, lexicon.OF_PEOPLE, "nominative", rare)
        return subject, "3pl" if plural else "3sg"

    def _new_sentence(self, subject: Phrase, person: str, tense: str, rare: bool) -> Phrase:
        while True:
            frame = self._pick(FRAMES)
            verb = verb_phrase(self._word(frame.verbs, rare), person, tense, self._random() < 0.25)
            complement, _ = self._noun_phrase(frame.nouns, frame.adjectives, frame.case, rare)
            time = lexicon.TIMES[tense] if self._random() < 0.3 else NOTHING
            az = join(subject.az, time.az, complement.az, verb.az)
            en = join(subject.en, verb.en, complement.en, time.en)
            # Turkish has as many words as Azerbaijani, and English never has fewer.
            if az.count(" ") + 1 >= MIN_WORDS and en.count(" ") < MAX_WORDS and en not in self._drawn:
                self._drawn.add(en)
                tr = join(subject.tr, time.tr, complement.tr, verb.tr)
                return Phrase(_written(az), _written(tr), _written(en))


def _written(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
