"""When two lines are the same line, and how dev and test are drawn."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt.data import splitting
from hfmt.data.cleaning import HeldOut, Report
from hfmt.data.history import History, history_file
from hfmt.data.line_keys import line_keys
from hfmt.data.line_sets import LineSet
from hfmt.data.paragraphs import split_paragraphs
from hfmt.data.preparation import TRAINED_ON, UNVOUCHED, Part, prepare
from hfmt.data.schema import mono_dataset, pair_dataset
from hfmt.errors import HfmtError


def pairs(rows):
    return pair_dataset(*zip(*rows, strict=True), "az", "en", "az-en")


def rows_of(dataset):
    return list(zip(dataset[:]["source"], dataset[:]["target"], strict=True))


def numbered(start, stop):
    return [(f"Bu {number} cümlədir.", f"It's sentence {number}.") for number in range(start, stop)]


def prepared(*entries, history=None, **named):
    parts = [("train", rows) for rows in entries] + list(named.items())
    file = [Part(role, ("az", "en"), pairs(rows), Report(role)) for role, rows in parts]
    return prepare([file], history or History(), None)[0]


def remembering(data, earlier=None):
    own = History(*map(LineSet.with_runs, (data.train, data.dev, data.test)))
    return History.joined([earlier or History(), own])


def splits(data):
    return {name: {frozenset(row) for row in rows_of(getattr(data, name))} for name in ("train", "dev", "test")}


@pytest.mark.parametrize(
    "variant",
    [
        "he said dont go",
        "He said: “Don’t go!”",
        "He said , &quot; Don &apos;t go . &quot;",
        "He\u00a0said «\u202fDonʼt g\u200bo\u202f»",
        "He sa@@ id ``Don't go''",
        "It rained. He said, 'Don't go.' Then we left.",
        "雨が降った。He said don't go",
    ],
)
def test_a_line_is_the_same_in_any_punctuation_and_inside_a_longer_line(variant):
    held_out = HeldOut([pairs([("x", 'He said, "Don\'t go."')])])
    assert held_out.matches(mono_dataset([variant, "He said, don't go yet."], "en", "m")).tolist() == [True, False]


def test_each_sentence_of_a_held_out_line_is_held_out_but_no_abbreviation():
    held_out = HeldOut([pairs([("Ana gəldi। Ata getdi।", "Mr. Smith came. We all left.")])])
    lines = ["We all left!", "ata getdi", "Mr. Jones came.", "Mr.", "We all left early."]
    assert held_out.remove(mono_dataset(lines, "en", "m"))[:]["text"] == lines[2:]


def test_vowel_signs_digits_and_bare_marks_tell_lines_apart():
    keys = line_keys(pa.array(["कि", "की", "room 1", "room 2", "…", "?!", "𠀀", "𠀁"])).whole
    assert len(set(keys)) == 8
    assert line_keys(pa.array(["", " "])).whole.tolist() == [0, 0]


@given(st.lists(st.text(), max_size=8), st.integers(0, 8))
def test_a_lines_keys_depend_on_it_alone(lines, start):
    together = line_keys(pa.array(lines, pa.string())[start:])
    for row, line in enumerate(lines[start:]):
        alone = line_keys(pa.array([line]))
        assert together.whole[row] == alone.whole[0]
        assert together.sentences[together.owners == row].tolist() == alone.sentences.tolist()


def test_splits_ignore_order_and_the_side_that_comes_first():
    rows = numbered(0, 600)
    assert splits(prepared([row[::-1] for row in reversed(rows)])) == splits(prepared(rows))


def test_splits_come_from_every_entry_and_hold_a_pair_once():
    data = prepared(numbered(0, 40), numbered(40, 2000) * 2)
    assert 70 < len(data.test) == len(set(rows_of(data.test))) < 130
    assert not LineSet([data.dev, data.test]).matches(data.train).any()
    assert [report.read for report in data.train_reports] == [40, 3920]


def test_growth_past_the_cap_only_moves_rows_into_training(monkeypatch):
    monkeypatch.setattr(splitting, "MAX_SPLIT_ROWS", 30)
    before, after = (splits(prepared(numbered(0, size))) for size in (600, 2400))
    assert before["train"] < after["train"]
    assert 15 < len(after["test"]) < 45


EDITS = ["keep"] * 4 + ["repunctuate", "reword", "reword", "delete", "repeat", "join"]


def edited(rows, rng, side):
    """Rows are (source, target, the numbers of the sentences that they hold)."""
    result = []
    for (source, target, held), edit in zip(rows, rng.choice(EDITS, len(rows)), strict=True):
        if edit == "repunctuate":
            source, target = source.upper().replace(".", " !"), target.replace("'", " ’").lower()
        elif edit == "reword" and side == "source":
            source = f"düzəliş {source.replace('.', '')}."
        elif edit == "reword":
            target = f"fixed {target.replace('.', '')}."
        elif edit == "join" and result:
            earlier = result.pop()
            source, target, held = f"{earlier[0]} {source}", f"{earlier[1]} {target}", earlier[2] | held
        result += [(source, target, held)] * {"delete": 0, "repeat": 2}.get(edit, 1)
    return result


@given(st.integers(0, 2**32), st.lists(st.tuples(st.sampled_from([0, 30, 900]), st.booleans()), min_size=1, max_size=3))
def test_however_a_file_is_edited_no_test_line_was_ever_trained_on(seed, rounds):
    rng, history, trained, held_out, count = np.random.default_rng(seed), History(), set(), set(), 0
    # A row that is reworded on both sides is another row.
    rows, side = [], rng.choice(["source", "target"])
    for added, is_swapped in [(400, False), *rounds]:
        rows = edited(rows, rng, side) + [(*row, {count + n}) for n, row in enumerate(numbered(count, count + added))]
        rows, count = [rows[index] for index in rng.permutation(len(rows))], count + added
        data = prepared([row[1::-1] if is_swapped else row[:2] for row in rows], history=history)
        sentences = {frozenset(row[:2]): row[2] for row in rows}
        found = {name: set().union(*map(sentences.get, split)) for name, split in splits(data).items()}
        trained, held_out = trained | found["train"], held_out | found["dev"] | found["test"]
        assert found["test"]
        assert not trained & held_out
        history = remembering(data, history)


def test_going_on_keeps_the_splits_and_a_corrected_row_stays_in_its_own():
    rows = numbered(0, 600)
    first = prepared(rows)
    assert splits(prepared(rows, history=remembering(first))) == splits(first)
    corrected = prepared([(f"Başqa {source}", target) for source, target in rows], history=remembering(first))
    for name in ("train", "dev", "test"):
        assert getattr(corrected, name)[:]["target"] == getattr(first, name)[:]["target"]


@pytest.mark.parametrize("edit", ["number", "join", "reword"])
def test_rows_that_were_edited_on_both_sides_are_still_not_tested_on(edit):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdeghiklmnorstuyz"), 5)) for _ in range(900)]
    rows = [tuple(" ".join(rng.choice(words, rng.integers(2, 14))) for _ in "st") for _ in range(1000)]
    first = prepared(rows)
    edits = {
        "number": [(f"{n} {source}", f"{n} {target}") for n, (source, target) in enumerate(rows)],
        "join": [
            (f"{one[0]}, {other[0]}", f"{one[1]}, {other[1]}") for one, other in zip(rows[::2], rows[::-2], strict=True)
        ],
        "reword": [(f"{source} bəli", f"well {target}") for source, target in rows],
    }
    fresh = [tuple(" ".join(rng.choice(words, 9)) for _ in "st") for _ in range(200)]
    second = prepared(edits[edit] + fresh, history=remembering(first))
    long_trained = [source for source in first.train[:]["source"] if len(source) > 40]
    # A trained sentence may only be the lesser part of a line.
    assert not any(
        old in line and 2 * len(old) > len(line) for line in second.test[:]["source"] for old in long_trained
    )
    assert len(second.test) > (5 if edit == "join" else 30)


def test_a_named_test_set_loses_the_rows_that_the_starting_model_trained_on():
    history = History(trained=LineSet([pairs(numbered(0, 10))]), test=LineSet([pairs(numbered(50, 55))]))
    data = prepared(numbered(40, 90), dev=numbered(20, 30), test=numbered(5, 20), history=history)
    assert (rows_of(data.test), data.reports[2].dropped) == (numbered(10, 20), {TRAINED_ON: 5})
    assert rows_of(data.train) == numbered(40, 50) + numbered(55, 90)
    with pytest.raises(HfmtError, match="the starting model has trained on those"):
        prepared(numbered(0, 300), history=History(trained=LineSet([pairs(numbered(0, 300))])))


def test_scores_that_cannot_be_trusted_get_a_caveat():
    named = {"dev": numbered(100, 120), "test": numbered(120, 140)}
    assert prepared(numbered(0, 50), **named).caveats == []
    assert prepared(numbered(0, 50), **named, history=History(is_complete=False)).caveats == [UNVOUCHED]
    (caveat,) = prepared(numbered(0, 50), dev=named["test"], test=named["test"]).caveats
    assert caveat.startswith("Test also chose the model: 20 of its 20")


def test_a_history_lies_beside_the_model_and_holds_no_text(tmp_path):
    history = remembering(prepared(numbered(0, 300)))
    assert not History.of_model(tmp_path / "model").is_complete
    history.save_beside(tmp_path / "model")
    assert History.of_model(tmp_path / "model").fingerprint == history.fingerprint
    file = history_file(tmp_path / "model")
    assert list(tmp_path.iterdir()) == [file]
    assert b"sentence" not in file.read_bytes()
    file.write_bytes(file.read_bytes()[:999])
    with pytest.raises(HfmtError, match=r"model\.history\.npz is damaged"):
        History.of_model(tmp_path / "model")


def test_long_rows_are_split_only_where_their_sentences_match():
    sources, targets = zip(*numbered(0, 40), strict=True)
    uneven = ["Yes.", f"{targets[0][:-1]} and {targets[1]}", *targets[2:]]
    unsafe = [(" ".join(sources), " ".join(side)) for side in (targets[1:], uneven)]
    short, report = ("Bir. İki.", "One. Two."), Report("train")
    split = split_paragraphs(pairs([(" ".join(sources), " ".join(targets)), *unsafe, short]), report)
    assert rows_of(split) == [*unsafe, short, *numbered(0, 40)]
    assert (report.paragraphs, report.their_sentences) == (1, 40)
