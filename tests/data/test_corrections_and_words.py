"""Training data that is never drawn for dev or test."""

from collections import Counter

import pytest

from hfmt.data.cleaning import HELD_OUT
from hfmt.data.corrections import CORRECTION_REPEATS, REPLACED
from hfmt.data.datafile import load_data
from hfmt.data.history import History
from hfmt.data.line_sets import LineSet
from hfmt.errors import HfmtError

SENTENCES = [(f"Bu gün {number} alma aldım.", f"I bought {number} apples today.") for number in range(300)]
FIXES = [(f"Dünən {number} kitab oxudum.", f"I read {number} books yesterday.") for number in range(100)]
TERMS = [(f"söz{number}", f"word{number}") for number in range(400)]


def tsv(rows):
    return "".join(f"{source}\t{target}\n" for source, target in rows)


def sheet(rows, source="az", target="en"):
    header = f"source ({source}),machine translation ({target}),correction ({target})\nYox,Unchecked,\n"
    return header + "".join(f"{text},Wrong,{correction}\n" for text, correction in rows)


def rows_of(dataset):
    return Counter(zip(dataset[:]["source"], dataset[:]["target"], strict=True))


def notices(data, words):
    return [warning for warning in data.warnings if words in warning]


@pytest.fixture
def load(write):
    write("own/train.tsv", tsv(SENTENCES))
    write("terms.tsv", tsv(TERMS))
    return lambda keys, **options: load_data(write("data.toml", f'pair = ["az", "en"]\n{keys}'), **options)


@pytest.mark.parametrize("train", ['["own/train.tsv", "own/review.csv"]', '"own"', '"own/*"'])
def test_corrections_are_all_trained_on_and_weigh_more(write, load, train):
    plain = load('train = "own/train.tsv"')
    write("own/review.csv", sheet(FIXES))
    data = load(f"train = {train}")
    assert rows_of(data.train) == rows_of(plain.train) + Counter(dict.fromkeys(FIXES, CORRECTION_REPEATS))
    assert (rows_of(data.dev), rows_of(data.test)) == (rows_of(plain.dev), rows_of(plain.test))
    assert set(data.train[:]["origin"]) == {"az-en"}
    assert data.sentence_pairs == len(plain.train) + len(FIXES)
    assert sum(report.read for report in data.train_reports) == len(SENTENCES) + len(FIXES) + 1


def test_a_correction_wins_over_older_rows_drawn_or_not(write, load):
    plain = load('train = "own/train.tsv"')
    old = [next(iter(rows_of(rows))) for rows in (plain.train, plain.dev, plain.test)]
    fixes = [(source, f"Better than {target}") for source, target in old]
    write("review.csv", sheet(fixes))
    data = load('train = ["own/train.tsv", "review.csv"]')
    assert [rows_of(data.train)[row] for row in fixes] == [CORRECTION_REPEATS for _ in fixes]
    assert not set(old) & {*rows_of(data.train), *rows_of(data.dev), *rows_of(data.test)}
    assert data.train_reports[0].dropped[REPLACED] == len(old)


def test_only_the_side_that_was_translated_replaces_a_row(write, load):
    first, second, *_ = rows_of(load('train = "own/train.tsv"').train)
    write("review.csv", sheet([(first[1], "Daha yaxşı."), ("Said another way.", second[0])], "en", "az"))
    train = rows_of(load('train = ["own/train.tsv", "review.csv"]').train)
    assert (train[first], train[second], train["Daha yaxşı.", first[1]]) == (0, 1, CORRECTION_REPEATS)


def test_named_sets_win_over_corrections(write, load):
    write("dev.tsv", tsv(SENTENCES[:5])), write("test.tsv", tsv(SENTENCES[5:10]))
    write("review.csv", sheet([*FIXES, (SENTENCES[7][0].upper(), "Seven apples.")]))
    data = load('train = "review.csv"\ndev = "dev.tsv"\ntest = "test.tsv"')
    assert (set(rows_of(data.train)), list(rows_of(data.test))) == (set(FIXES), SENTENCES[5:10])
    assert len(notices(data, "1 of the corrections share a line")) == 1


def test_what_a_starting_model_held_out_wins_over_corrections(write, load):
    plain = load('train = "own/train.tsv"')
    write("review.csv", sheet([*FIXES, (plain.test[0]["source"], "Better.")]))
    history = History(LineSet([plain.train]), LineSet([plain.dev]), LineSet([plain.test]))
    data = load('train = ["own/train.tsv", "review.csv"]', history=history)
    assert rows_of(data.test) == rows_of(plain.test)
    assert (data.train_reports[1].kept, data.train_reports[1].dropped[HELD_OUT]) == (len(FIXES), 1)


def test_a_sheet_alone_gives_no_dev_or_test(write):
    with pytest.raises(HfmtError, match=r"no pairs to draw test from.*name dev and test"):
        load_data(write("review.csv", sheet(FIXES)), pair=("az", "en"))


@pytest.mark.parametrize(
    ("keys", "is_told"),
    [('train = "own"\nwords = "terms.tsv"', False), ('train = ["terms.tsv", "own"]', True)],
)
def test_a_word_list_is_trained_on_whole(load, keys, is_told):
    plain, data = load('train = "own"'), load(keys)
    assert rows_of(data.train) == rows_of(plain.train) + Counter(TERMS)
    assert rows_of(data.test) == rows_of(plain.test)
    assert data.sentence_pairs == len(plain.train) + 40
    assert bool(notices(data, "(terms.tsv) looks like a word list")) == is_told


@pytest.mark.parametrize("train", ['"terms.tsv"', '["terms.tsv", "few.tsv"]'])
def test_data_of_short_rows_still_gives_dev_and_test(write, load, train):
    write("few.tsv", tsv(SENTENCES[:30]))
    data = load(f"train = {train}")
    assert set(rows_of(data.dev)) & set(TERMS) and set(rows_of(data.test)) & set(TERMS)
    assert not notices(data, "word list")


def test_sentences_without_spaces_are_no_word_list(write, load):
    write("unspaced.tsv", tsv((f"ខ្ញុំបានទិញផ្លែប៉ោម{number}នៅថ្ងៃនេះ", f"我今天买了{number}个苹果") for number in range(50)))
    assert not notices(load('train = ["own", "unspaced.tsv"]'), "word list")
