"""From the entries of a data file to its `Data`: cleaned, with dev and test drawn and kept out of all the rest."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hfmt.data.cleaning import HELD_OUT, HeldOut, Report, clean, drop
from hfmt.data.corrections import CORRECTION_REPEATS, without_corrected
from hfmt.data.data import Data
from hfmt.data.history import History
from hfmt.data.line_sets import LineSet
from hfmt.data.loading import distinct_documents
from hfmt.data.paragraphs import split_paragraphs
from hfmt.data.sampling import sample_documents
from hfmt.data.schema import MONO_FEATURES, column, concatenate, from_table, select
from hfmt.data.splitting import ONE_IN, draw_split
from hfmt.data.word_lists import ROWS_A_SENTENCE
from hfmt.errors import HfmtError

HELD_ROLES = ("dev", "test")
WORDS, CORRECTIONS, TEST_SOURCES = "words", "corrections", "test sources"
# These join the pair's training data, and give no rows to dev or test.
_NEVER_DRAWN = (WORDS, CORRECTIONS)
_ROLES = ("train", *_NEVER_DRAWN, *HELD_ROLES, TEST_SOURCES, "related", "mono")
NOT_SAMPLED = "outside the sample"
TRAINED_ON = "that the starting model trained on"
UNVOUCHED = (
    "These scores cannot be vouched for: training went on from a model with no record of what it trained on, "
    "and that may include dev and test."
)
# Any two sets share a few stock phrases.
_NOTABLE_OVERLAP = 0.1
_FEW_TEST_ROWS = 100


@dataclass(frozen=True)
class Part:
    """One entry of the data file, on its way to being clean."""

    role: str
    languages: tuple[str, ...]
    rows: Dataset
    report: Report
    as_given: Dataset | None = None
    translated_from: str | None = None  # of corrections: the language of their sheet's sources


def title(role: str, languages: tuple[str, ...]) -> str:
    return f"{role} {'-'.join(languages)}"


def prepare(
    files: list[list[Part]], history: History, mono_size: int | None, without_test: Container[str] = ()
) -> list[Data]:
    """Each file has the dev and test that it would have alone, and none of them trains on any other's.

    No test set is drawn for the low-resource languages in `without_test`.
    """
    split = [_training_and_held(parts, history, parts[0].languages[0] not in without_test) for parts in files]
    held_out = HeldOut.union([LineSet(part.rows for _, held in split for part in held), history.dev, history.test])
    return [_assembled(training, held, held_out, history, mono_size) for training, held in split]


def _training_and_held(parts: list[Part], history: History, has_test: bool) -> tuple[list[Part], list[Part]]:
    held = [_without_trained(part, history) for part in parts if part.role in HELD_ROLES]
    held += [part for part in parts if part.role == TEST_SOURCES]
    training = [_cleaned(part) for part in parts if part.role not in (*HELD_ROLES, TEST_SOURCES)]
    # Scores must stay true and comparable, so named and remembered sets win over corrections. Drawn ones give way.
    fixed = HeldOut.union([LineSet(part.rows for part in held), history.dev, history.test])
    training = [_without_held_out(part, fixed) if part.role in _NEVER_DRAWN else part for part in training]
    never_drawn = LineSet(part.rows for part in training if part.role in _NEVER_DRAWN)
    # Test first, so that a line which both could take is scored.
    for role, earlier_in_the_other in (("test", history.dev), ("dev", history.test)):
        if (has_test or role == "dev") and not any(part.role == role for part in held):
            taken = LineSet.union([LineSet(part.rows for part in held), earlier_in_the_other, never_drawn])
            training, drawn = _draw(training, role, taken, history)
            held.append(drawn)
    return training, held


def _assembled(
    training: list[Part], held: list[Part], held_out: HeldOut, history: History, mono_size: int | None
) -> Data:
    training = _with_corrections_winning([_without_held_out(part, held_out) for part in training])
    by_role = {role: [part for part in training + held if part.role == role] for role in _ROLES}

    def by_language(role: str) -> dict[str, list[Part]]:
        languages = dict.fromkeys(part.languages[0] for part in by_role[role])
        return {lang: [part for part in by_role[role] if part.languages[0] == lang] for lang in languages}

    own = [part for role in ("train", *_NEVER_DRAWN) for part in by_role[role]]
    repeats = [part.rows for part in by_role[CORRECTIONS] for _ in range(CORRECTION_REPEATS - 1)]
    words = sum(len(part.rows) for part in by_role[WORDS])
    train = concatenate([_join(own), *repeats])
    dev = _join(by_role["dev"])
    test = _join(by_role["test"]) if by_role["test"] else select(dev, np.zeros(len(dev), bool))
    given = {role: [part.as_given or part.rows for part in by_role[role]] for role in HELD_ROLES if by_role[role]}
    low_resource, partner = own[0].languages
    return Data(
        (low_resource, partner),
        train,
        dev,
        test,
        related={lang: _join(same) for lang, same in by_language("related").items()},
        mono={lang: _join_mono(same, mono_size) for lang, same in by_language("mono").items()},
        as_given={role: concatenate(rows) for role, rows in given.items()},
        test_sources={part.languages[0]: part.as_given or part.rows for part in by_role[TEST_SOURCES]},
        held_out=held_out,
        reports=[part.report for same in by_role.values() for part in same],
        train_reports=[part.report for part in own],
        surplus_rows=sum(map(len, repeats)) + words - words // ROWS_A_SENTENCE,
        warnings=_warnings(test, by_role[CORRECTIONS]),
        caveats=_caveats(dev, test, history),
    )


def _cleaned(part: Part) -> Part:
    rows = part.rows if part.role == "mono" else split_paragraphs(part.rows, part.report)
    return replace(part, rows=clean(rows, part.report))


def _without_trained(part: Part, history: History) -> Part:
    return replace(part, rows=drop(part.rows, history.trained.matches(part.rows), TRAINED_ON, part.report))


def _without_held_out(part: Part, held_out: HeldOut) -> Part:
    return replace(part, rows=held_out.remove(part.rows, part.report))


def _with_corrections_winning(training: list[Part]) -> list[Part]:
    sheets = [(part.rows, part.languages.index(part.translated_from)) for part in training if part.translated_from]
    return [
        replace(part, rows=without_corrected(part.rows, sheets, part.report)) if part.role in ("train", WORDS) else part
        for part in training
    ]


def _draw(training: list[Part], role: str, taken: LineSet, history: History) -> tuple[list[Part], Part]:
    """The training parts without the rows that `role` takes from all of the pair's own, and those rows."""
    own = [part for part in training if part.role == "train"]
    if not own:
        raise HfmtError(
            f"There are no pairs to draw {role} from, since corrections and word lists are all trained on. In a data "
            "file, list your other pairs under train beside the review sheet, or name dev and test."
        )
    pairs = concatenate([part.rows for part in own])
    chosen = draw_split(pairs, role, taken, history)
    if not chosen.any() and history.trained.matches(pairs).any():
        raise HfmtError(
            f"No pair is left for {role}: the starting model has trained on those that could serve. Bring the pairs "
            "that it held out, or new ones, or leave out --init."
        )
    if not chosen.any() or chosen.all():
        read = "; ".join(f"{part.report.name}: {part.report.read:,} read{part.report.explain_drops()}" for part in own)
        raise HfmtError(
            f"There are too few different pairs to hold out dev and test. {read}. One in {ONE_IN} goes to each, "
            "so bring 100 or more that share no sentence, or name dev and test in a data file."
        )
    masks = np.split(chosen, np.cumsum([len(part.rows) for part in own])[:-1])
    rest = [
        replace(part, rows=drop(part.rows, mask, f"held out as {role}", part.report))
        for part, mask in zip(own, masks, strict=True)
    ]
    report = Report(f"{title(role, own[0].languages)} (held out of train)", kept=int(chosen.sum()))
    drawn = Part(role, own[0].languages, select(pairs, chosen), report)
    return rest + [part for part in training if part.role != "train"], drawn


def _warnings(test: Dataset, corrections: list[Part]) -> list[str]:
    warnings = [
        f"{part.report.name}: {part.report.dropped[HELD_OUT]:,} of the corrections share a line with dev or test, or "
        "with what the starting model held out. They are not trained on, so that the scores stay true. "
        "`hfmt translate --memory` still uses them."
        for part in corrections
        if HELD_OUT in part.report.dropped
    ]
    if 0 < len(test) < _FEW_TEST_ROWS:
        warnings.append(f"Test has only {len(test):,} rows, so its scores are rough.")
    return warnings


def _caveats(dev: Dataset, test: Dataset, history: History) -> list[str]:
    caveats = [] if history.is_complete else [UNVOUCHED]
    shared = int(LineSet.union([LineSet([dev]), history.dev]).matches(test).sum())
    if shared > _NOTABLE_OVERLAP * len(test):
        caveats.append(
            f"Test also chose the model: {shared:,} of its {len(test):,} rows are in dev, so its scores are too high."
        )
    return caveats


def _join(parts: list[Part]) -> Dataset:
    rows = concatenate([part.rows for part in parts])
    if not len(rows):
        raise HfmtError(" ".join(f"Nothing is left of {p.report.name}{p.report.explain_drops()}." for p in parts))
    return rows


def _join_mono(parts: list[Part], mono_size: int | None) -> Dataset:
    rows = _join(parts)
    documents = distinct_documents([column(part.rows, "document").to_numpy() for part in parts])
    sampled = sample_documents(documents, mono_size or len(rows))
    if len(parts) == 1 and len(sampled) == len(rows):
        return rows
    ends = np.cumsum([len(part.rows) for part in parts])
    for part, kept in zip(parts, np.diff(np.searchsorted(sampled, ends), prepend=0).tolist(), strict=True):
        part.report.count(NOT_SAMPLED, part.report.kept - kept)
        part.report.kept = kept
    # A copy, so that the rest of the corpus can be freed.
    sample = select(rows, sampled)
    columns = {name: documents[sampled] if name == "document" else column(sample, name) for name in MONO_FEATURES}
    return from_table(pa.table(columns))
