"""Noun phrases and verb forms in the demo's three languages.

A Turkic suffix is written as grammars write it: `A` and `I` are vowels that harmonise, `D`, `K` and `G` consonants
that adapt, and a letter in brackets appears only where it keeps two vowels, or two consonants, apart.
"""

from functools import cache

from hfmt.data.builtin.demo.lexicon import PRONOUNS, Phrase

HIGH_VOWEL_AFTER = dict(zip("aıouəeiöü", "ııuuiiiüü", strict=True))
VOWELS = "".join(HIGH_VOWEL_AFTER)
BACK_VOWELS = "aıou"
VOICELESS = "çfhkpsşt"
AFTER_BACK = {"az": {"A": "a", "K": "q", "G": "ğ"}, "tr": {"A": "a", "K": "k", "G": "ğ"}}
AFTER_FRONT = {"az": {"A": "ə", "K": "k", "G": "y"}, "tr": {"A": "e", "K": "k", "G": "ğ"}}

# Each determiner's word, and the suffix that it puts on the noun.
DETERMINERS = {
    "the": (Phrase("", "", "the"), ""),
    "a": (Phrase("bir", "bir", "a"), ""),
    "this": (Phrase("bu", "bu", "this"), ""),
    "my": (Phrase("mənim", "benim", "my"), "(I)m"),
    "our": (Phrase("bizim", "bizim", "our"), "(I)mIz"),
}
# Turkic suffixes, and the English preposition.
CASES = {
    "nominative": Phrase("", "", ""),
    "accusative": Phrase("(n)I", "(y)I", ""),
    "dative": Phrase("(y)A", "(y)A", "to"),
    "locative": Phrase("dA", "DA", "in"),
    "ablative": Phrase("dAn", "DAn", "from"),
}
# Tense and person together, in the order of PRONOUNS.
ENDINGS = {
    ("az", "past"): "dIm dIn dI dIK dIlAr",
    ("az", "present"): "(y)IrAm (y)IrsAn (y)Ir (y)IrIK (y)IrlAr",
    ("az", "future"): "(y)AcAGAm (y)AcAKsAn (y)AcAK (y)AcAGIK (y)AcAKlAr",
    ("tr", "past"): "DIm DIn DI DIK DIlAr",
    ("tr", "present"): "Iyorum Iyorsun Iyor Iyoruz Iyorlar",
    ("tr", "future"): "(y)AcAGIm (y)AcAKsIn (y)AcAK (y)AcAGIz (y)AcAKlAr",
}


def _last_vowel(word: str) -> str:
    return next(letter for letter in reversed(word) if letter in VOWELS)


@cache
def attach(lang: str, stem: str, suffix: str) -> str:
    """Add a suffix to an Azerbaijani or Turkish stem from the lexicon."""
    if not suffix:
        return stem
    stems = stem.split("/")
    word = stems[-1] if suffix[0] in "(AI" else stems[0]
    if suffix[0] == "(":
        separates = (suffix[1] == "I") != (word[-1] in VOWELS)
        suffix = suffix[1] * separates + suffix[3:]
    vowel = _last_vowel(word)
    if suffix[0] == "I" and word[-1] in VOWELS:  # Turkish -Iyor replaces a final vowel: bekle, bekliyor
        word = word[:-1]
        vowel = _last_vowel(vowel + word)
    for letter in suffix:
        if letter == "I":
            letter = HIGH_VOWEL_AFTER[vowel]
        elif letter == "D":
            letter = "t" if word[-1] in VOICELESS else "d"
        elif letter.isupper():
            letter = (AFTER_BACK if vowel in BACK_VOWELS else AFTER_FRONT)[lang][letter]
        word += letter
        vowel = letter if letter in VOWELS else vowel
    return word


def _inflect(lang: str, stem: str, *suffixes: str) -> str:
    for suffix in suffixes:
        stem = attach(lang, stem, suffix)
    return stem.partition("/")[0]


def join(*words: str) -> str:
    return " ".join(filter(None, words))


@cache
def noun_phrase(noun: Phrase, adjective: Phrase | None, determiner: str, plural: bool, case: str) -> Phrase:
    article, possessive = DETERMINERS[determiner]
    adjective = adjective or Phrase("", "", "")
    if determiner == "a" and case == "accusative":  # only a definite object is marked
        case = "nominative"

    def turkic(lang: str) -> str:
        head = _inflect(lang, getattr(noun, lang), "lAr" * plural, possessive, getattr(CASES[case], lang))
        before = (adjective, article) if determiner == "a" else (article, adjective)
        return join(*(getattr(word, lang) for word in before), head)

    singular, _, irregular = noun.en.partition("/")
    english = join(adjective.en, (irregular or singular + "s") if plural else singular)
    variants = {"a": "an" if english[0] in "aeiou" else "a", "this": "these" if plural else "this"}
    return Phrase(turkic("az"), turkic("tr"), join(CASES[case].en, variants.get(determiner, article.en), english))


@cache
def verb_phrase(verb: Phrase, person: str, tense: str, negative: bool) -> Phrase:
    def turkic(lang: str) -> str:
        ending = ENDINGS[lang, tense].split()[list(PRONOUNS).index(person)]
        negation = "m" if tense == "present" else "mA"
        return _inflect(lang, getattr(verb, lang), negation * negative, ending)

    base, past, ongoing = verb.en.split("/")
    if tense == "present":
        english = join({"1sg": "am", "3sg": "is"}.get(person, "are"), "not" * negative, ongoing)
    elif tense == "future":
        english = join("will", "not" * negative, base)
    else:
        english = f"did not {base}" if negative else past
    return Phrase(turkic("az"), turkic("tr"), english)
