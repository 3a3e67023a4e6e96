import pytest

from hfmt.data.cleaning import HeldOut, Report, clean
from hfmt.data.schema import mono_dataset, pair_dataset


def pairs(*rows):
    return pair_dataset(*zip(*rows, strict=True), "az", "en", "az-en")


def test_cleaning_counts_each_reason_and_keeps_duplicates():
    rows = [("a", "x"), ("", "y"), ("\u200b", "y"), ("b", "z" * 5001), ("g\ufffdn", "day"), ("a", "x"), ("7", "7")]
    report = Report("train")
    assert clean(pairs(*rows), report)[:]["source"] == ["a", "a", "7"]
    assert (report.read, report.kept, report.dropped) == (7, 3, {"blank": 2, "too long": 1, "garbled": 1})
    assert report.examples["blank"] == [" ||| y", "\\u200b ||| y"]
    assert len(report.examples["too long"][0]) < 100


@pytest.mark.parametrize(
    ("held", "seen"),
    [
        ("Thank you.", "THANK  you ."),
        ("İşıq yandı", "işıq YANDI"),
        ("İşıq", "İşıq".lower()),
        ("Straße", "STRASSE"),
        ("οδός", "ΟΔΌΣ"),
    ],
)
def test_held_out_lines_match_in_any_case_and_spacing(held, seen):
    held_out = HeldOut([pairs((held, "one")), pairs(("two", "three"))])
    training = pairs((seen, "a"), ("b", seen), ("c", "Three"), ("more " + seen, "d"))
    assert held_out.remove(training)[:]["target"] == ["d"]
    assert held_out.remove(mono_dataset([seen, "kept"], "az", "m"))[:]["text"] == ["kept"]


def test_held_out_follows_a_selection_and_keeps_other_columns():
    training = pairs(("a", "x"), ("b", "y"), ("c", "z")).add_column("score", [1, 2, 3]).select([2, 1, 0, 2])
    assert HeldOut([pairs(("B", "q"))]).remove(training)[:]["score"] == [3, 1, 3]
    assert len(HeldOut([]).remove(training)) == 4
    assert len(HeldOut([training]).remove(training)) == 0
