import pytest

from hfmt.data.moses import detokenize, looks_tokenized


@pytest.mark.parametrize(
    ("lang", "tokenized", "plain"),
    [
        ("en", "It &apos;s &quot; fine &quot; , isn &apos;t it ?", "It's \"fine\", isn't it?"),
        ("en", "A well @-@ known &#91; tag &#93; &amp; more", "A well-known [tag] & more"),
        ("en", "see &notes and &amp;lt;", "see &notes and &lt;"),
        ("tr", "Türkiye &apos;de yaşıyor .", "Türkiye'de yaşıyor."),
        ("tr", "Türkiye &apos; de yaşıyor .", "Türkiye'de yaşıyor."),
        ("fr", "Il boit l&apos; eau .", "Il boit l'eau."),
        ("qaa-x-foo", "« mira » ( ta ) “ ko ” it ’ s .", "«mira» (ta) “ko” it’s."),
        ("ar", "نعم ، هل جئت ؟", "نعم، هل جئت؟"),
        ("ur", "وہ آیا ۔", "وہ آیا۔"),
        ("hi", "वह आया । हम गए ।", "वह आया। हम गए।"),
        ("zh", "好 ， 你 （ 我 ） 呢 ？", "好，你（我）呢？"),
        ("my", "မိုးရွာသည် ။", "မိုးရွာသည်။"),
        ("hy", "Նա եկավ ։", "Նա եկավ։"),
        ("es", "Dime : ¿ qué tal ?", "Dime: ¿qué tal?"),
        ("en", "", ""),
    ],
)
def test_detokenize(lang, tokenized, plain):
    assert detokenize([tokenized], lang) == [plain]


def test_the_corpus_shows_whether_a_lone_apostrophe_is_a_quotation_mark():
    lines = ["It &apos;s late , isn &apos;t it ?", "Say &apos; yes &apos; now ."]
    assert detokenize(lines, "en")[1] == "Say 'yes' now."


def test_detection():
    assert looks_tokenized(["it &apos;s"])
    assert looks_tokenized(["Yes , please .", "No ."])
    assert not looks_tokenized(["Yes, please.", "Wait . . . no.", "Fine."])
    assert not looks_tokenized(["Vraiment ?", "你好。"])
    assert not looks_tokenized([])
