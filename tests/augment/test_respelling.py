import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt.augment.respelling import has_regular_changes, respell
from hfmt.data.schema import pair_dataset


def pairs(lines, lang):
    return pair_dataset(lines, ["x"] * len(lines), lang, "en", f"{lang}-en")


@pytest.fixture(scope="module")
def words():
    """A made-up language in which q comes before a or u, and k before e or i."""
    rng = np.random.default_rng(0)
    syllables = ["qa", "qu", "ke", "ki", *(consonant + vowel for consonant in "bdlmnrs" for vowel in "aeiu")]
    return ["".join(rng.choice(syllables, 4)) for _ in range(1200)]


@pytest.fixture(scope="module")
def languages(words):
    """The related one writes k for both, and only half of its words are known in the other."""
    return [word.replace("q", "k") for word in words], pairs(words[:600], "low")


def test_a_regular_change_is_learnt_with_its_context_and_reaches_unseen_words(words, languages):
    related, own = languages
    respelt = respell(pairs([*related, "«Kalume», kelima 42!"], "rel"), own)
    assert respelt[:]["source"] == [*words, "«Qalume», kelima 42!"]
    assert respelt[0] == {
        "source": words[0],
        "target": "x",
        "source_lang": "rel",
        "target_lang": "en",
        "origin": "rel-en",
    }


def test_another_script_is_transliterated_and_then_respelt(words, languages):
    related = [word.translate(str.maketrans("kbdlmnrsaeiu", "кбдлмнрсаеиу")) for word in languages[0]]
    rows = pairs([*related, "«Калуме», 42!"], "rel")
    assert has_regular_changes(rows, languages[1])
    assert respell(rows, languages[1])[:]["source"] == [*words, "«Qalume», 42!"]


def test_latin_letters_go_into_the_script_of_the_low_resource_language(words):
    own = [word.translate(str.maketrans("qkbdlmnrsaeiu", "ккбдлмнрсаеиу")) for word in words]
    related = [word.replace("q", "k") for word in words]
    assert respell(pairs(related, "rel"), pairs(own[:600], "low"))[:]["source"] == own


def test_known_words_overrule_the_librarys_spelling(words):
    own = [word.replace("q", "ç") for word in words]
    related = [word.translate(str.maketrans("çkbdlmnrsaeiu", "чкбдлмнрсаеиу")) for word in own]
    assert respell(pairs(related, "rel"), pairs(own[:600], "low"))[:]["source"] == own


@given(
    st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="kK\u212a"), min_size=1), min_size=1)
)
def test_text_without_a_changing_letter_stays_the_same(languages, lines):
    related, own = languages
    assert respell(pairs(lines + related, "rel"), own)[: len(lines)]["source"] == lines


def test_text_without_letters():
    assert respell(pairs(["1 2"], "rel"), pairs(["3"], "low"))[:]["source"] == ["1 2"]
