import hashlib
from collections import Counter

import pytest

from hfmt.data.builtin.demo import demo_data
from hfmt.data.builtin.demo.grammar import Grammar
from hfmt.data.builtin.demo.inflection import noun_phrase, verb_phrase
from hfmt.data.builtin.demo.lexicon import Phrase

CHILD = Phrase("uşaq/uşağ", "çocuk/çocuğ", "child/children")
BOOK = Phrase("kitab", "kitap/kitab", "book")
APPLE = Phrase("alma", "elma", "apple")
VILLAGE = Phrase("kənd", "köy", "village")
PARK = Phrase("park", "park", "park")
OLD = Phrase("köhnə", "eski", "old")
GO = Phrase("get/ged", "git/gid", "go/went/going")
EAT = Phrase("ye", "ye/yi", "eat/ate/eating")
READ = Phrase("oxu", "oku", "read/read/reading")
PLAY = Phrase("oyna", "oyna", "play/played/playing")


@pytest.fixture(scope="module")
def demo():
    return demo_data()


def pairs(demo):
    return [demo.train, demo.dev, demo.test, demo.related["tr"]]


def every_line(demo):
    sides = [corpus[side][:] for corpus in pairs(demo) for side in ("source", "target")]
    return [line for lines in sides + [corpus["text"][:] for corpus in demo.mono.values()] for line in lines]


def words(lines):
    return {word for line in lines for word in line.lower().rstrip(".").split()}


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ((CHILD, None, "the", False, "accusative"), ("uşağı", "çocuğu", "the child")),
        ((CHILD, None, "this", True, "nominative"), ("bu uşaqlar", "bu çocuklar", "these children")),
        ((BOOK, OLD, "a", False, "accusative"), ("köhnə bir kitab", "eski bir kitap", "an old book")),
        ((BOOK, OLD, "my", False, "accusative"), ("mənim köhnə kitabımı", "benim eski kitabımı", "my old book")),
        ((APPLE, None, "the", False, "accusative"), ("almanı", "elmayı", "the apple")),
        ((APPLE, None, "our", False, "accusative"), ("bizim almamızı", "bizim elmamızı", "our apple")),
        ((VILLAGE, None, "our", False, "dative"), ("bizim kəndimizə", "bizim köyümüze", "to our village")),
        ((PARK, None, "the", False, "ablative"), ("parkdan", "parktan", "from the park")),
    ],
)
def test_noun_phrases(parts, expected):
    assert noun_phrase(*parts) == expected


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ((GO, "1pl", "past", False), ("getdik", "gittik", "went")),
        ((GO, "1sg", "future", False), ("gedəcəyəm", "gideceğim", "will go")),
        ((GO, "3sg", "present", True), ("getmir", "gitmiyor", "is not going")),
        ((EAT, "2sg", "present", False), ("yeyirsən", "yiyorsun", "are eating")),
        ((EAT, "3pl", "future", False), ("yeyəcəklər", "yiyecekler", "will eat")),
        ((READ, "1pl", "future", True), ("oxumayacağıq", "okumayacağız", "will not read")),
        ((READ, "3pl", "past", True), ("oxumadılar", "okumadılar", "did not read")),
        ((PLAY, "1sg", "present", False), ("oynayıram", "oynuyorum", "am playing")),
    ],
)
def test_verb_forms(parts, expected):
    assert verb_phrase(*parts) == expected


def test_it_has_the_shape_of_a_low_resource_corpus(demo):
    assert demo.pair == ("az", "en")
    assert [len(corpus) for corpus in pairs(demo)] == [1000, 150, 200, 6000]
    assert [corpus[0]["origin"] for corpus in pairs(demo)] == ["az-en"] * 3 + ["tr-en"]
    assert {len(line.split()) for line in every_line(demo)} == set(range(4, 11))
    assert list(demo.mono) == ["az", "tr", "en"]
    for corpus in demo.mono.values():
        assert 2000 <= len(corpus) < 2004
        assert set(Counter(corpus["document"][:]).values()) == {2, 3, 4}


def test_held_out_sentences_are_new_but_their_english_words_are_not(demo):
    counts = Counter(every_line(demo))
    for corpus in (demo.dev, demo.test):
        assert {counts[line] for line in corpus["source"][:] + corpus["target"][:]} == {1}
        assert words(corpus["target"][:]) <= words(demo.train["target"][:] + demo.related["tr"]["target"][:])


def test_monolingual_text_has_words_that_no_pair_has(demo):
    assert len(words(demo.mono["en"]["text"][:]) - words(demo.related["tr"]["target"][:])) > 20


def test_a_sentence_has_one_translation():
    grammar = Grammar(seed=1)
    sentences = grammar.sentences(10_000) + [sentence for _ in range(3000) for sentence in grammar.document()]
    assert [len(set(side)) for side in zip(*sentences, strict=True)] == [len(sentences)] * 3


def test_the_text_is_the_same_everywhere(demo):
    assert hashlib.sha256("\n".join(every_line(demo)).encode()).hexdigest()[:16] == "97e05149228e1766"
