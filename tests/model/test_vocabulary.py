import json
import unicodedata

import pyarrow as pa
import pytest
import sentencepiece
from hypothesis import example, given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from hfmt import HfmtError
from hfmt.data.text import normalize
from hfmt.model.vocabulary import EOS, FILE, UNK, Vocabulary

ODD = [
    *"əİıßm²№…😀中\u200c\u200d\u0301\u00a0\u202f\u2028\u3000\ufeff\x85\x1c\x00\t\n ▁",
    "</s>",
    "<2en>",
    "<0x41>",
    " ev",
]
odd_text = st.lists(st.sampled_from(ODD) | st.characters(codec="utf-8"), max_size=20).map("".join)


def learn(size=8000, joint=True, **lines):
    return Vocabulary.learn({lang: [pa.array(text)] for lang, text in lines.items()}, size, joint=joint)


def encode(vocabulary, line, lang="az"):
    return vocabulary.encode(pa.array([line]), lang)[0].as_py()


def round_trip(vocabulary, line):
    return vocabulary.decode(vocabulary.encode(pa.array([line]), "az"))[0]


@pytest.fixture(scope="module", params=[True, False], ids=["joint", "per_language"])
def learnt(request, demo, tmp_path_factory):
    """A vocabulary, and by language the sentencepiece model behind it and the tokenizer that it saves."""
    models, real = [], sentencepiece.SentencePieceProcessor

    def remember(**options):
        models.append(real(**options))
        return models[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sentencepiece, "SentencePieceProcessor", remember)
        vocabulary = learn(150, request.param, az=demo.train[:]["source"], en=demo.train[:]["target"])
    folder, saved = tmp_path_factory.mktemp("tokenizers"), {}
    for source, target in (("az", "en"), ("en", "az")):
        vocabulary.save_tokenizer(folder / source, source, target)
        saved[source] = AutoTokenizer.from_pretrained(folder / source)
    return vocabulary, {"az": models[0], "en": models[-1]}, saved


@pytest.mark.parametrize("joint", [True, False])
def test_the_size_is_a_ceiling(joint):
    vocabulary = learn(joint=joint, az=["Salam.", "Necəsən?", "Sağ ol."], en=["Hello.", "How are you?", "Thanks."])
    assert len(vocabulary) < 1000
    assert round_trip(vocabulary, "Sağ ol.") == "Sağ ol."


def test_a_letter_seen_once_gets_a_piece():
    vocabulary = learn(50, az=["bir iki"] * 899 + ["ə"])
    assert "ə" in vocabulary.ids
    assert round_trip(vocabulary, "birə") == "birə"


@pytest.mark.parametrize("line", ["😀", "5 m² № 3…", "می\u200cخواهم", "İı Ii", "ə ә ǝ"])
def test_text_survives_whether_or_not_it_was_seen(vocabulary, line):
    assert round_trip(vocabulary, line) == round_trip(learn(az=[line]), line) == line


@pytest.mark.parametrize("literal", ["</s>", "<mask>", "<pad>", "<unk>", "<2en>", "<synthetic>", "<0x0A>", "<unused0>"])
def test_a_control_token_in_text_stays_text(literal, tmp_path):
    line = f"a {literal} b{literal}"
    vocabulary = learn(az=[line] * 200, en=["c"])
    ids = encode(vocabulary, line)
    assert not set(ids) & {EOS, *vocabulary.never_generated}
    assert round_trip(vocabulary, line) == line
    vocabulary.save_tokenizer(tmp_path, "az", "en")
    assert AutoTokenizer.from_pretrained(tmp_path)(line).input_ids == [vocabulary.tag("en"), *ids, EOS]


def test_every_segmentation_equals_sentencepiece(learnt, demo):
    vocabulary, models, _ = learnt
    for lang, lines in (("az", demo.dev[:]["source"]), ("en", demo.dev[:]["target"])):
        ours = [
            [vocabulary.pieces[token] for token in ids] for ids in vocabulary.encode(pa.array(lines), lang).tolist()
        ]
        assert ours == models[lang].encode(lines, out_type=str)


@given(data=st.data())
def test_unseen_words_are_segmented_as_sentencepiece_does(learnt, data):
    vocabulary, models, _ = learnt
    for lang, model in models.items():
        line = normalize("".join(data.draw(st.lists(st.sampled_from(vocabulary.ranked[lang])))).replace("▁", " "))
        assert [vocabulary.pieces[token] for token in encode(vocabulary, line, lang)] == model.encode(
            line, out_type=str
        )


@given(line=odd_text)
@example(line=" a ▁b ▁ c▁\x1cd ")
@example(line="")
def test_the_saved_tokenizer_gives_our_ids(learnt, line):
    vocabulary, _, saved = learnt
    for source, target in (("az", "en"), ("en", "az")):
        ids = saved[source](line).input_ids
        assert ids == [vocabulary.tag(target), *encode(vocabulary, line, source), EOS]
        assert UNK not in ids
        assert saved[source].decode(ids, skip_special_tokens=True) == round_trip(vocabulary, line)


@given(line=odd_text)
def test_only_spaces_and_composition_change_in_a_round_trip(vocabulary, line):
    assert round_trip(vocabulary, line) == normalize(line.replace("▁", " "), keep="")


@given(line=odd_text)
def test_the_labels_tokenizer_gives_the_labels_of_training(learnt, label_tokenizers, line):
    for target, tokenizer in label_tokenizers.items():
        assert tokenizer(text_target=line).input_ids == [*encode(learnt[0], line, target), EOS]


@pytest.fixture(scope="module")
def label_tokenizers(learnt):
    directions = (("az", "en"), ("en", "az"))
    return {
        target: AutoTokenizer.from_pretrained(learnt[2][source].name_or_path, subfolder="labels")
        for source, target in directions
    }


@pytest.fixture(scope="module", params=["\u00a0\u202f", "\u202f"], ids=["both", "narrow"])
def no_break(request, tmp_path_factory):
    """The no-break spaces of a vocabulary's text, that vocabulary as stored, and its saved tokenizer."""
    folder = tmp_path_factory.mktemp("no_break")
    learn(az=[f"Tu viens{space}? 5{space}kg" for space in request.param], en=["c"]).save(folder)
    vocabulary = Vocabulary.load(folder)
    vocabulary.save_tokenizer(folder, "az", "en")
    return request.param, vocabulary, AutoTokenizer.from_pretrained(folder)


@given(line=odd_text)
@example(line="Tu viens\u202f? 5\u00a0kg")
@example(line="\u202fa \u202fb\u00a0\u202fc\u00a0▁d\u202f")
def test_no_break_spaces_that_were_seen_are_kept(no_break, line):
    seen, vocabulary, saved = no_break
    assert round_trip(vocabulary, line) == normalize(line.replace("▁", " "), keep=seen)
    ids = saved(line).input_ids
    assert ids == [vocabulary.tag("en"), *encode(vocabulary, line), EOS]
    assert saved.decode(ids, skip_special_tokens=True) == round_trip(vocabulary, line)


def test_a_vocabulary_of_format_1_reads_no_break_spaces_as_spaces(tmp_path):
    (tmp_path / FILE).write_text(json.dumps({"format": 1, "ranked": {"az": ["▁a", "▁", "a"]}}))
    old = Vocabulary.load(tmp_path)
    assert encode(old, "a\u00a0a\u202fa") == [old.ids["▁a"]] * 3


def test_decomposed_letters_are_composed(vocabulary):
    assert encode(vocabulary, unicodedata.normalize("NFD", "üç")) == encode(vocabulary, "üç")


def test_the_saved_tokenizer_is_not_random_and_cuts_nothing(vocabulary, tmp_path):
    vocabulary.save_tokenizer(tmp_path, "az", "en")
    saved = json.loads((tmp_path / "tokenizer.json").read_text(encoding="utf-8"))
    assert (saved["model"]["dropout"], saved["truncation"]) == (None, None)


def test_a_newline_byte_cannot_break_a_line(vocabulary):
    ids = [vocabulary.ids[piece] for piece in ("a", "<0x0A>", "a")]
    assert vocabulary.decode(pa.array([ids])) == ["a a"]
    assert vocabulary.decode(vocabulary.encode(pa.array([], pa.string()), "az")) == []


def test_an_unknown_language_is_an_error(vocabulary):
    with pytest.raises(HfmtError, match="az, en, tr"):
        vocabulary.tag("de")


def test_a_saved_vocabulary_has_the_same_ids(vocabulary, tmp_path):
    vocabulary.save(tmp_path)
    assert Vocabulary.load(tmp_path).ids == vocabulary.ids


@pytest.mark.parametrize(
    ("content", "message"), [('{"format": 3}', "newer hfmt"), ('{"format": 1}', "damaged"), ("[]", "damaged")]
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, content, message):
    (tmp_path / FILE).write_text(content)
    with pytest.raises(HfmtError, match=message):
        Vocabulary.load(tmp_path)
