import random

import pytest

from hfmt.data.loading import load_monolingual, make_request, read_corpus


@pytest.fixture
def bible(write):
    def bible(first, second):
        write("b.az", "\n".join(first) + "\n")
        return write("b.en", "\n".join(second) + "\n").with_suffix("")

    return bible


def in_place(source):
    request = make_request(("az", "en"), None)
    rows = read_corpus(source, request, keep_blank=True)[:]
    assert not request.report.dropped
    return list(zip(rows["source"], rows["target"], strict=True))


def test_ranges_that_overlap_make_one_pair(bible, read):
    prefix = bible(["a b", "<range>", "c", "d", ""], ["A", "B C", "<range>", "D", "E"])
    assert read(prefix) == ([("a b c", "A B C"), ("d", "D")], {"joined to the verse above": 2, "blank": 1})
    assert in_place(prefix) == [("a b c", "A B C"), ("", ""), ("", ""), ("d", "D"), ("", "E")]


def test_a_range_that_one_side_translates_in_part_is_left_out(bible, read):
    prefix = bible(["<range>", "b c", "<range>", "", "<range>", "f"], ["A", "B", "", "D", "E", "F"])
    assert read(prefix)[0] == [("f", "F")]


@pytest.mark.parametrize("seed", range(20))
def test_both_sides_of_every_pair_hold_the_same_verses(bible, read, seed):
    generator = random.Random(seed)

    def translation():
        lines = ["0"]
        while len(lines) < 60:
            verses = [str(number) for number in range(len(lines), min(len(lines) + generator.choice([1, 1, 3]), 60))]
            lines += [""] if generator.random() < 0.1 else [" ".join(verses), *("<range>" for _ in verses[1:])]
        return ["alone", *lines]

    prefix = bible(translation(), translation())
    pairs, dropped = read(prefix)
    assert all(source == target and "<range>" not in source for source, target in pairs)
    assert len(pairs) + sum(dropped.values()) == 61
    assert [pair for pair in in_place(prefix) if all(pair)] == pairs


def test_ranges_in_a_table_and_in_monolingual_text(write, read):
    assert read(write("a.tsv", "az\ten\na b\tA\n<range>\tB\n"))[0] == [("a b", "A B")]
    assert load_monolingual(write("a.az", "Bir.\n<range>\nÜç.\n"), "az")[:]["text"] == ["Bir.", "Üç."]


def test_in_a_catalogue_the_mark_is_text(write, read):
    path = write("a.po", 'msgid "Sum"\nmsgstr "Cəm"\n\nmsgid "<range>"\nmsgstr "<aralıq>"\n')
    assert read(path)[0] == [("Cəm", "Sum"), ("<aralıq>", "<range>")]


def test_spoilt_rows_of_a_table_can_stay_in_place_as_blanks(write):
    path = write("a.tsv", "az\ten\nbir\tone\n\niki\ttwo\textra\n#N/A\tthree\ndörd\t\nbeş\tfive\n")
    assert in_place(path) == [("bir", "one"), ("", ""), ("", ""), ("", ""), ("dörd", ""), ("beş", "five")]
