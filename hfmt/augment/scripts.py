"""Writing a related language in the low-resource language's script, by way of the Latin letters for both."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex
from anyascii import anyascii

_SAMPLE_WORDS = 10_000
# A letter is the language's own if it makes up this share of them, so that a few quoted words add none.
_LEAST_SHARE = 5e-4
# Another letter must make twice as many known words as the library's, and this many more. Short words match by chance.
_FEWEST_SIGHTINGS, _SHORTEST_EVIDENCE, _LETTERS_TRIED = 5, 4, 60


def is_other_script(words: Sequence[str], known: Sequence[str]) -> bool:
    """Whether most letters of `words` are not those of the `known` words. Both come most frequent first."""
    letters, own = _letters(words), _own_letters(known)
    return bool(own) and 2 * sum(count for letter, count in letters.items() if letter in own) < letters.total()


def transliterate(words: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each foreign letter gives way to the letters of `known` that have its sound, or that make known words."""
    own = _own_letters(known)
    by_sound = {_sound(letter): letter for letter in reversed(own) if _sound(letter)}
    any_sound = regex.compile(r"\L<sounds>", sounds=by_sound)

    def written(letter: str) -> str:
        small = any_sound.sub(lambda found: by_sound[found[0]], _sound(letter))
        return small.capitalize() if letter.isupper() else small

    foreign = (letter for letter in set("".join(words)) if _is_letter(letter) and letter.lower() not in own)
    table = {ord(letter): written(letter) for letter in foreign}
    common, is_known = [word.lower() for word in words[:_SAMPLE_WORDS]], {word.lower() for word in known}.__contains__

    def known_words(letter: str, spelling: str, having: list[str]) -> int:
        trial = table | {ord(letter): spelling}
        return sum(is_known(word.translate(trial)) for word in having)

    # The library writes a sound as English would, such as ch for what the language spells ç.
    for letter, _ in _letters(words).most_common(_LETTERS_TRIED):
        if ord(letter) in table:
            having = [word for word in common if letter in word and len(word) >= _SHORTEST_EVIDENCE]
            found = {other: known_words(letter, other, having) for other in own[:_LETTERS_TRIED]}
            best = max(found, key=found.__getitem__)
            if found[best] >= _FEWEST_SIGHTINGS + 2 * known_words(letter, table[ord(letter)], having):
                table |= {ord(letter.upper()[0]): best.upper(), ord(letter): best}
    return [word.translate(table) or word for word in words]


def _sound(letter: str) -> str:
    return "".join(filter(str.isalpha, anyascii(letter).lower()))


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"


def _letters(words: Sequence[str]) -> Counter[str]:
    return Counter(filter(_is_letter, "".join(words[:_SAMPLE_WORDS]).lower()))


def _own_letters(known: Sequence[str]) -> list[str]:
    letters = _letters(known)
    return [letter for letter, count in letters.most_common() if count >= _LEAST_SHARE * letters.total()]
