import json
import subprocess
import sys
import tracemalloc
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from hfmt.cli.main import main
from hfmt.errors import HfmtError
from hfmt.evaluation import pairing
from hfmt.evaluation.languages import bleu_tokenizer, is_english
from hfmt.evaluation.scoring import REFERENCE_LENGTH, corpus_scorer, score
from hfmt.evaluation.significance import compare

PIECES = [*"ab1ə.,-'²好😀\t\n\u00a0\u2028", " ", " ", " a ", " the ", "&amp;", "&quot;", "<skipped>", "3.5", "\ud800"]
LINES = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


# Near-perfect translations, each with the last word changed.
UNSPACED = {
    "th": ("พรุ่งนี้เช้าพวกเราจะไปซื้อผักและผลไม้ที่ตลาดใกล้บ้านกับ", "แม่", "พ่อ"),
    "km": ("ថ្ងៃស្អែកពួកយើងនឹងទៅទិញបន្លែនិងផ្លែឈើនៅផ្សារជិតផ្ទះជាមួយ", "បង", "មីង"),
    "lo": ("ມື້ອື່ນເຊົ້າພວກເຮົາຈະໄປຊື້ຜັກແລະໝາກໄມ້ຢູ່ຕະຫຼາດໃກ້ບ້ານກັບ", "ແມ່", "ພໍ່"),
    "my": ("မနက်ဖြန်ကျွန်တော်တို့အိမ်နားကဈေးမှာအသီးအရွက်သွားဝယ်", "မယ်", "တယ်"),
    "bo": ("སང་ཉིན་ང་ཚོ་ཁྲོམ་ལ་སྔོ་ཚལ་དང་ཤིང་ཏོག་ཉོ་བར་འགྲོ་གི་", "ཡིན", "རེད"),
}


@pytest.fixture
def command(tmp_path, capsys):
    """What `hfmt score --json` gives for lines written to files."""

    def write(name, lines):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return str(tmp_path / name)

    def run(systems, references, lang):
        files = [write(f"hyp{index}", lines) for index, lines in enumerate(systems)]
        options = [f"--ref={write(f'ref{index}', lines)}" for index, lines in enumerate(references)]
        with pytest.raises(SystemExit) as ended:
            main(["score", *files, *options, "--lang", lang, "--json"])
        return ended.value.code or json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(("lang", "tokenizer"), [("en", "13a"), ("zh", "zh"), ("th", "char")])
@pytest.mark.parametrize("count", [1, 3])
@given(rows=st.lists(st.tuples(*[LINES] * 4), min_size=1, max_size=20))
@example(rows=[("",) * 4, ("a b c", "a b c d", "a b", "")])
def test_every_line_has_sacrebleus_statistics(lang, tokenizer, count, rows):
    hypotheses, *references = map(list, zip(*rows, strict=True))
    metrics = BLEU(tokenize=tokenizer), CHRF(), CHRF(word_order=2)
    expected = zip(*(one._extract_corpus_statistics(hypotheses, references[:count]) for one in metrics), strict=True)
    (statistics,) = corpus_scorer(lang).statistics(hypotheses, references[:count])
    assert statistics.tolist() == [bleu + chrf + chrfpp for bleu, chrf, chrfpp in expected]


@pytest.mark.parametrize("count", [1, 2])
def test_scores_and_signatures_are_sacrebleus(corpus, count):
    hypotheses, references = corpus(600, noise=0.3), [corpus(600, noise=0.2, seed=seed + 1) for seed in range(count)]
    hypotheses[7] = ""
    metrics = {"bleu": BLEU(), "chrf": CHRF(), "chrfpp": CHRF(word_order=2)}
    expected = {name: metric.corpus_score(hypotheses, references) for name, metric in metrics.items()}
    signed = [str(one.get_signature()).replace("|version", "|norm:nfc+visible|version") for one in metrics.values()]
    streams = map(iter, references) if count > 1 else iter(references[0])
    assert score(iter(hypotheses), streams, lang="qaa-x-foo") == {
        **{name: found.score for name, found in expected.items()},
        **dict(zip(["signature", "chrf_signature", "chrfpp_signature"], signed, strict=True)),
        "length_ratio": expected["bleu"].ratio,
    }


def test_the_command_uses_every_reference(command):
    same, other = ["We crossed the river at dawn."], ["At sunrise they went over the water."]
    for references in ([same, other], [other, same]):
        for found in (command([same], references, "en"), command([other, same], references, "en")[1]):
            assert [found[name] for name in ("bleu", "chrf", "chrfpp")] == pytest.approx([100] * 3)
            assert found["signature"].startswith("nrefs:2|")
    assert "ref1 has 2 lines but" in command([same], [same, other * 2], "en")


@pytest.mark.parametrize(
    "variant",
    [
        lambda line: unicodedata.normalize("NFD", line),
        *(lambda line, mark=mark: line.replace("n", f"n{mark}") for mark in "\u200b\xad\u2060\ufeff\u200f\u061c\u2068"),
        lambda line: line.replace("ô", "o\u200b\u0302"),
    ],
)
def test_text_that_reads_the_same_scores_the_same_everywhere(command, variant):
    line = "Hôm nay tôi đến trường bằng xe đạp."
    found = score([line], [variant(line)], lang="vi")
    assert [found[name] for name in ("bleu", "chrf", "chrfpp")] == pytest.approx([100] * 3)
    assert found == score([variant(line)], [line], lang="vi")
    assert found.items() < command([[line]], [[variant(line)]], "vi").items()
    assert found.items() < compare([[line]], [variant(line)], lang="vi")[0].items()


@pytest.mark.parametrize(
    ("word", "mark"),
    [("می\u200cروم", "\u200c"), ("ශ්\u200dරී", "\u200d"), ("ᠬᠠᠷ\u180eᠠ", "\u180e"), ("ᠠ\u180bᠨ", "\u180b")],
)
def test_an_invisible_character_that_changes_the_spelling_counts(word, mark):
    assert score([word.replace(mark, "")], [word], lang="und")["chrf"] < 90


@pytest.mark.parametrize("code", UNSPACED)
@pytest.mark.parametrize("label", ["{}", "qaa-x-village", "mytongue", "und"])
def test_a_near_perfect_line_without_spaces_scores_near_100(command, code, label):
    start, ending, other = UNSPACED[code]
    hypotheses, references, lang = [start + other], [start + ending], label.format(code)
    found = score(iter(hypotheses), iter(references), lang=lang)
    assert found["bleu"] == BLEU(tokenize="char").corpus_score(hypotheses, [references]).score > 90
    assert "tok:char" in found["signature"]
    assert found.items() < command([hypotheses, references], [references], lang)[0].items()


@pytest.mark.parametrize(
    ("lang", "reference", "tokenizer"),
    [
        ("qaa", "The sign on the door read ปิด all day.", "13a"),
        ("qaa", "Qanuippit? Tusaatsiarunnanngittualuujunga.", "13a"),
        ("qaa", "वह घर गया। फिर सो गया।", "13a"),
        ("th", "เปิด Microsoft PowerPoint", "char"),
        ("ain", "Irankarapte, e=iwanke ya?", "13a"),
        ("nan", "Lí hó, chia̍h-pá--bē?", "13a"),
        ("pi", "นะโมตัสสะภะคะวะโต", "char"),
    ],
)
def test_the_references_settle_what_the_label_does_not(lang, reference, tokenizer):
    assert bleu_tokenizer(lang, [reference]) == tokenizer


def test_a_scorer_counts_the_tokens_of_plain_references():
    (rows,) = corpus_scorer("en").statistics(["", ""], ["Yes, sir.", "No"])
    assert rows[:, REFERENCE_LENGTH].tolist() == [4, 1]


@pytest.mark.parametrize("wrap", [list, iter])
@pytest.mark.parametrize(("hypotheses", "references"), [(2, 1), (1, 2), (256, 900), (0, 3)])
def test_unequal_counts_are_an_error_with_both_counts(wrap, hypotheses, references):
    with pytest.raises(HfmtError, match=f"{hypotheses} hypotheses but {references} references"):
        score(wrap(["a b c d"] * hypotheses), wrap(["a b c d"] * references), lang="en")


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        ([], [], "nothing to score"),
        ("ab", "ab", "not one string"),
        ([["a"]], ["a"], "list"),
        ([None], ["a"], "None"),
        (["a"], [["a"], "a"], "some of each"),
        (["a", "b"], ["a", ["b"]], "list"),
        (["a", "b", "c"], [["a", "A"], ["b", "B"], ["c", "C"]], "all lines of one"),
    ],
)
def test_input_of_the_wrong_shape_is_refused(hypotheses, references, message):
    with pytest.raises(HfmtError, match=message):
        score(hypotheses, references, lang="en")


@pytest.mark.parametrize(
    ("lang", "tokenizer"),
    [
        *[
            (lang, "zh")
            for lang in ("zh", "zh-CN", "ZH_tw", "zho_Hans", "hak-Hant", "cmn", "chi", "yue", "Chinese", "qaa-Hans")
        ],
        *[(lang, "char") for lang in ("th", "khm_Khmr", "lao", "Burmese", "shn", "qaa-Thai", "jv-Java")],
        *[
            (lang, "13a")
            for lang in ("az", "azj_Latn", "zh-Latn", "jav", "kok", "qaa-x-hans", "", "th-Latn", "am", "hi")
        ],
        ("jpn_Jpan", "ja-mecab"),
        ("kor_Hang", "ko-mecab"),
    ],
)
def test_the_label_picks_the_tokenizer(lang, tokenizer):
    assert bleu_tokenizer(lang) == tokenizer


def test_english_is_known_under_any_label():
    assert [is_english(lang) for lang in ("en", "en-US", "eng_Latn", "enm", "az")] == [True] * 3 + [False] * 2


def test_a_missing_tokenizer_names_what_to_install(monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    with pytest.raises(HfmtError, match=r"pip install 'sacrebleu\[ja\]'"):
        score(["猫"], ["猫"], lang="ja-JP")


def test_memory_does_not_grow_with_the_lines(monkeypatch):
    monkeypatch.setattr(pairing, "CHUNK_LINES", 50)

    def peak(lines):
        tracemalloc.start()
        score(*((f"line {number} of many" for number in range(lines)) for _ in range(2)), lang="en")
        _, size = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return size

    assert peak(4000) < 2 * peak(200)


def test_scoring_is_silent_and_imports_nothing_heavy():
    program = """
import sys
from hfmt.evaluation.significance import compare
compare([["tokenised text ."] * 200] * 2, ["tokenised text ."] * 200, lang="en")
print(*{"torch", "evaluate", "datasets", "transformers"} & set(sys.modules), end="")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("", "")
