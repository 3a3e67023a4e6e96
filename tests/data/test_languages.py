import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hfmt.data.languages import parse
from hfmt.data.readers.languages import best_matches, locale_of, named_in_reverse, which_language


@pytest.mark.parametrize(
    ("labels", "code", "script", "region"),
    [
        (["de", "DE", "deu", "ger", "deu_Latn", "German", "Deutsch", "alemán", "de-x-old"], "de", "Latn", ""),
        (["az", "aze", "azj_Latn", "Azerbaijani", "AZƏRBAYCAN"], "az", "Latn", ""),
        (["İngilizce", "İNGİLİZCE", "Inglés", "ingles", "английский"], "en", "Latn", ""),
        (["zh-TW", "zh_tw", "Chinese (Taiwan)"], "zh", "Hant", "TW"),
        (["zh", "cmn", "chi", "zho_Hans", "中文"], "zh", "Hans", ""),
        (["sr@latin", "sr-Latn", "srp_Latn", "Serbian (Latin)"], "sr", "Latn", ""),
        (["sr_RS.UTF-8@latin", "sr-Latn-RS"], "sr", "Latn", "RS"),
        (["sr", "sr@ijekavian"], "sr", "Cyrl", ""),
        (["pt-pt", "pt_PT", "European Portuguese", "Portuguese (Portugal)"], "pt", "Latn", "PT"),
        (["es-419"], "es", "Latn", "419"),
        (["tw", "twi"], "tw", "Latn", ""),
        (["km", "khm", "Khmer"], "km", "Khmr", ""),
        (["ckb", "Sorani"], "ckb", "Arab", ""),
    ],
)
def test_codes_and_names(labels, code, script, region):
    for label in labels:
        found = parse(label)
        assert (found.code, found.script, found.region, found.is_known) == (code, script, region, True), label


@pytest.mark.parametrize(
    ("label", "code", "script"),
    [
        ("qaa-x-Foo", "qaa-x-foo", ""),
        ("qab_Cyrl", "qab-cyrl", "Cyrl"),
        ("Hill_Speech", "hill-speech", ""),
        ("", "", ""),
    ],
)
def test_a_private_label_is_its_own_code(label, code, script):
    found = parse(label)
    assert (found.code, found.script, found.is_known) == (code, script, False)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text(max_size=12) | st.text("aenrsx-_@.(,) 1İ", max_size=12))
def test_any_label_parses_and_matches_itself(label):
    parse(label)
    assert best_matches([label], label) == [0]
    assert best_matches([label], "en") in ([], [0])


@pytest.mark.parametrize(
    ("names", "lang", "found"),
    [
        (["Español", "Náhuatl"], "nah", [1]),
        (["Español", "Náhuatl"], "spa", [0]),
        (["Azərbaycanca", "İngiliscə"], "en", [1]),
        (["id", "Texto en inglés"], "en", [1]),
        (["हिन्दी", "अंग्रेज़ी"], "hi", [0]),
        (["text_de", "text_fr"], "ger", [0]),
        (["de", "fr"], "French", [1]),
        (["sr-Cyrl", "sr@latin"], "sr-Latn", [1]),
        (["sr-Cyrl", "sr", "text_sr_Cyrl", "Serbian (Cyrillic)"], "sr-Latn", []),
        (["text_sr_Cyrl", "text_sr_Latn"], "sr-Latn", [1]),
        (["sr-Latn"], "sr", []),
        (["Serbian"], "sr-Latn", [0]),
        (["zh-CN"], "zh-TW", []),
        (["zh-CN", "zh-HK"], "zh-Hant", [1]),
        (["crh_Latn"], "crh", [0]),
        (["kor_Hang"], "ko", [0]),
        (["fr-FR", "fr_CA", "fr"], "fra-CA", [1]),
        (["fr-FR", "fr"], "fr-CA", [1]),
        (["fr-FR"], "fr-CA", [0]),
        (["en-notes", "en-GB"], "en", [1]),
        (["pt-PT", "pt-BR"], "pt", [1, 0]),
        (["no"], "nb", [0]),
        (["nn", "arz"], "nb", []),
        (["arz"], "ar", []),
        (["qaa-x-bar", "QAA_x_foo"], "qaa-x-foo", [1]),
        (["text_hillspeech"], "hillspeech", [0]),
        (["This is it", "English is hard."], "is", []),
        (["English is hard.", "Engine"], "en", []),
    ],
)
def test_the_best_names_for_a_language(names, lang, found):
    assert best_matches(names, lang) == found


@pytest.mark.parametrize(("name", "side"), [("pt_PT", 1), ("por-PT", 1), ("pt-BR", 0), ("por", 0), ("Português", 0)])
def test_a_region_tells_two_sides_apart(name, side):
    assert which_language(name, ["pt", "pt-pt"]) == side


def test_a_file_name_gives_the_order():
    assert named_in_reverse("news.eng-Azerbaijani.tsv", ["az", "en"]) is True
    assert named_in_reverse("news.tsv", ["az", "en"]) is None


def test_a_locale_follows_the_script():
    assert [str(locale_of(label)) for label in ("srp_Latn", "qaa")] == ["sr_Latn", "None"]


def test_it_is_light_to_import():
    heavy = "{'datasets', 'pyarrow', 'torch', 'language_data'}"
    program = f"import sys, hfmt.data.languages as l; l.parse('deu'); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
