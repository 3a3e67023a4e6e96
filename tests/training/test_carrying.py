"""What training learns for the safeguards: marks, and how each language is written."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt.augment.carrying import marked_pairs
from hfmt.data.kinds import Kind
from hfmt.data.numbers import NumberStyle
from hfmt.data.schema import pair_dataset
from hfmt.model.conventions import Conventions, load_conventions, save_conventions
from hfmt.model.marks import MARKS
from hfmt.model.vocabulary import Vocabulary
from hfmt.pipeline.stages.conventions import ConventionLearner
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.settings import Settings
from hfmt.training.conventions import learn_conventions
from hfmt.training.encoding import Encoded, Marked
from hfmt.training.examples import Pairs
from hfmt.training.transliteration import learn_spellings

VISIBLE = str.maketrans(MARKS, "ABCDEF123456abcdef")


def test_names_numbers_and_placeholders_give_way_to_the_same_mark_on_both_sides():
    source = "In 1999 Maria Okafor sent <b>1,250</b> of %s to Trump and 7 more."
    target = "Maria Okaforun <b>1.250</b> %s göndərişi 1999-da Trampa çatdı."
    sides = marked_pairs([source], [target])[0]
    assert [side.translate(VISIBLE) for side in sides] == [
        "In 1 A sent a 2 b of B to C and 7 more.",
        "Aun a 2 b B göndərişi 1-da C çatdı.",
    ]


@given(
    st.lists(
        st.tuples(
            *[st.lists(st.sampled_from(["Ali", "ev", "42", "%s", "<b>", ".", "su"]), max_size=9).map(" ".join)] * 2
        ),
        min_size=1,
    )
)
def test_both_sides_always_have_the_same_marks(pairs):
    for source, target in marked_pairs(*zip(*pairs, strict=True)).values():
        assert sorted(filter(MARKS.__contains__, source)) == sorted(filter(MARKS.__contains__, target)) != []


def test_a_marked_row_is_drawn_its_share_of_the_time_with_its_own_target():
    vocabulary = Vocabulary.learn({"az": [pa.array(["a b c d"])]}, 30, joint=True, with_marks=True)

    def encoded(*lines):
        return vocabulary.encode(pa.array(lines), "az")

    marked = Marked(np.array([1]), encoded(f"b {MARKS[0]}"), encoded(f"{MARKS[0]} b"))
    corpus = Encoded("x", "real", "az", "az", encoded("a", "b c", "d"), encoded("a", "c b", "d"), marked)
    drawn = Pairs(corpus, vocabulary, Settings(carry=0.7)).draw(np.tile([0, 1, 2], 300), 16, np.random.default_rng(0))
    sources, targets = ([[vocabulary.pieces[one] for one in ids[1:-1]] for ids in side.to_pylist()] for side in drawn)
    sources, targets = (["".join(pieces).replace("▁", "") for pieces in side] for side in (sources, targets))
    assert [source[::-1] for source in sources] == targets
    assert (set(sources[::3]), set(sources[2::3])) == ({"a"}, {"d"})
    assert sources.count(f"b{MARKS[0]}") / 300 == pytest.approx(0.7, abs=0.08)


def test_conventions_are_learnt_and_stored_without_a_rare_name(tmp_path):
    rows = [
        (
            "İndi biz Almaniyada çox yaxşı bir iş üçün Google ilə 2,5 və 1.000 aldıq.",
            "Now we in Germany all got a very good job at Google, 2.5 and 1,000.",
        )
    ] * 5
    rows.append(("Biz Okafor ilə getdik.", "We went with Okafor."))
    learnt = learn_conventions([pair_dataset(*zip(*rows, strict=True), "az", "en", "x")])
    az, en = learnt["az"], learnt["en"]
    assert (az.numbers, en.numbers) == (NumberStyle(".", ",", "0"), NumberStyle(",", ".", "0"))
    assert (az.upper("işıq"), en.upper("it"), en.final_stop) == ("İŞIQ", "IT", ".")
    assert [en.knows(word) for word in ("Germany", "job", "Google", "Okafor")] == [True, True, False, False]
    assert not en.knows_stem("Okafor")
    save_conventions(tmp_path, learnt)
    assert load_conventions(tmp_path) == learnt


def test_names_are_spelt_in_another_script_only_where_the_data_does_so():
    rng = np.random.default_rng(0)
    syllables = {"ka": "ка", "mi": "мі", "ro": "ро", "sha": "ша", "su": "су", "nel": "нел", "tor": "тор", "xa": "кса"}
    names = [rng.choice(list(syllables), 3) for _ in range(200)]
    latin, cyrillic = (["".join(map(spell, name)).title() for name in names] for spell in (str, syllables.get))
    pairs = [(f"We met {one}.", f"Мы бачылі {other}.") for one, other in zip(latin, cyrillic, strict=True)]
    conventions = Conventions(spellings=learn_spellings(pairs))
    assert [conventions.spelt(name) for name in ("Shamikaxasu", "NASA", "Qwerty")] == ["Шамікаксасу", "NASA", "Qwerty"]
    assert learn_spellings([(f"We met {name}.", f"Мы бачылі {name}.") for name in latin]) == {}


def test_words_of_related_and_synthetic_text_are_not_unknown():
    def corpus(kind, source_lang, source, target):
        return Corpus.of(pair_dataset([source], [target], source_lang, "en", kind), kind, kind, source_lang, "en")

    learnt = ConventionLearner().learn(
        [
            corpus(Kind.REAL, "az", "bir ev var", "it is a house"),
            corpus(Kind.RESPELT, "tr", "(deprem) oldu", "an earthquake hit Okafor"),
            corpus(Kind.BACK_TRANSLATED, "az", "uydurma", "a volcano"),
        ]
    )
    assert list(map(learnt["en"].knows_stem, ["earthquakes", "volcano", "Okafor"])) == [True, True, False]
    assert list(map(learnt["az"].knows_stem, ["depremler", "uydurma"])) == [True, False]
