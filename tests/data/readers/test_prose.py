import json

import pytest
from datasets import Dataset

from hfmt.data.loading import load_monolingual
from hfmt.errors import HfmtError


def documents(source, lang="az", **options):
    grouped = {}
    for row in load_monolingual(source, lang, **options):
        grouped.setdefault(row["document"], []).append(row["text"])
    return list(grouped.values())


def test_sentence_lines_stay_whole_and_apart(write):
    lines = ["Gəldi. Getdi.", *(f"Cümlə {number}." for number in range(9))]
    path = write("a.txt", "\n".join(lines) + "\n\n")
    assert documents(path) == [[line] for line in lines]
    assert load_monolingual(path, "az")[0]["origin"] == "mono.az"


@pytest.mark.parametrize("lang", ["az", "qaa-x-foo"])
def test_a_paragraph_is_a_document(write, lang):
    path = write("a.txt", "Səhər oldu.  Hamı oyandı!\nYağış yağır. Kim gəlir?\n")
    assert documents(path, lang) == [["Səhər oldu.", "Hamı oyandı!"], ["Yağış yağır.", "Kim gəlir?"]]


def test_paragraphs_without_spaces(write):
    assert documents(write("a.txt", "下雨了。我们回家。\n"), "zh") == [["下雨了。", "我们回家。"]]


def test_one_long_paragraph_among_sentences_is_split(write):
    path = write("a.txt", "Qısa cümlə.\n" * 20 + "Bu uzun abzasdır. " * 100)
    assert documents(path)[-1] == ["Bu uzun abzasdır."] * 100


def test_blank_lines_separate_documents_but_a_stray_one_does_not(write):
    assert documents(write("a.txt", "Bir.\nİki.\n\n \nÜç.\n")) == [["Bir.", "İki."], ["Üç."]]
    assert len(documents(write("b.txt", "Bir.\n" * 501 + "\n" + "İki.\n" * 501))) == 1002


def test_wikiextractor_files_and_folders(write, tmp_path):
    article = '<doc id="{0}" url="u" title="Ad {0}">\nAd {0}\n\nŞəhər böyükdür. Çayı var.\n\nKöhnədir.\n</doc>\n'
    sentences = ["Şəhər böyükdür.", "Çayı var.", "Köhnədir."]
    assert documents(write("wiki/AA/wiki_00", article.format(1) + article.format(2))) == [sentences] * 2
    write("wiki/AB/wiki_00", json.dumps({"title": "Ad", "text": "Şəhər böyükdür. Çayı var.\n\nKöhnədir."}))
    assert documents(tmp_path / "wiki") == [sentences] * 3


def test_documents_do_not_run_on_into_the_next_source(write):
    assert documents([write("a.txt", "Bir.\n"), write("b.txt", "İki.\n")]) == [["Bir."], ["İki."]]


def test_a_column_of_a_table(write):
    path = write("a.csv", 'English,Azerbaijani\none,"Bir, iki"\n')
    assert documents(path) == [["Bir, iki"]]
    assert documents(path, columns="English") == [["one"]]
    with pytest.raises(HfmtError, match="columns are: 1 'a', 2 'b'"):
        load_monolingual(Dataset.from_dict({"a": ["x"], "b": ["y"]}), "az")


def test_loading_a_loaded_dataset_keeps_its_documents(write):
    loaded = load_monolingual(write("a.txt", "Səhər oldu. Hamı oyandı.\nYağış yağır.\n"), "az")
    assert load_monolingual(loaded, "az")[:] == loaded[:]


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.csv"])
def test_an_empty_file_is_refused(write, name):
    with pytest.raises(HfmtError, match="holds no az text"):
        load_monolingual(write(name, "\n"), "az")


@pytest.mark.parametrize(
    ("lang", "sentences"),
    [("km", ["ឆ្មាដេក។", "ឆ្កែព្រុស។"]), ("sat", ["ᱤᱧ ᱥᱮᱱ᱾", "ᱟᱢ ᱦᱮᱡ᱾"]), ("fr", ["Tu viens\u202f?", "Je pars."])],
)
def test_paragraphs_are_noticed_in_any_script(write, lang, sentences):
    assert documents(write("a.txt", " ".join(sentences) + "\n"), lang) == [sentences]
