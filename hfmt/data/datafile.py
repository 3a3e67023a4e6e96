"""The data of a run: read from a data file or a built-in, cleaned, and with dev and test kept out of training."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hfmt.data.cleaning import HeldOut, Report, clean, drop, drop_blank
from hfmt.data.diagnosis import Sample, diagnose, take_sample
from hfmt.data.loading import distinct_documents, make_request, read_corpus
from hfmt.data.manifest import Entry, Manifest, read_manifest
from hfmt.data.sampling import SPLIT_BUCKETS, sample_documents, split_rows
from hfmt.data.schema import MONO_FEATURES, Corpora, column, concatenate, from_table, select
from hfmt.data.ted import is_ted, ted_corpora
from hfmt.data.text import without_compression
from hfmt.errors import HfmtError

NOT_SAMPLED = "outside the sample"
USUAL_SPLITS = {"dev": ("validation", "dev", "valid"), "test": ("test", "devtest")}


@dataclass(frozen=True)
class Data:
    """Pairs have `pair[1]` as their target. `related` and `mono` are keyed by language."""

    name: str
    pair: tuple[str, str]
    train: Dataset
    dev: Dataset
    test: Dataset
    related: dict[str, Dataset] = field(default_factory=dict)
    mono: dict[str, Dataset] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    reports: list[Report] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    builtin: str | None = None


@dataclass(frozen=True)
class _Corpus:
    """One entry of the data file, on its way to being clean."""

    role: str  # train, dev, test, related or mono
    languages: tuple[str, ...]
    rows: Dataset
    report: Report


def load_data(
    spec: str | Path, *, pair: tuple[str, str] | None = None, mono_size: int | None = None, with_mono: bool = True
) -> Data:
    """`spec` is a TOML data file, `demo`, `ted`, `ted:gl+pt`, or a file or prefix of pairs with their `pair`.

    `mono_size` limits each monolingual corpus to a fixed sample. Without `with_mono` none is read.
    """
    if mono_size is not None and mono_size < 1:
        raise HfmtError(f"The monolingual sample must have 1 sentence or more, not {mono_size}.")
    builtin = "demo" if str(spec) == "demo" else "ted" if is_ted(str(spec)) else None
    described: Corpora | Manifest
    if builtin:
        described = _builtin(str(spec), mono_size, with_mono)
        corpora, warnings = _builtin_corpora(described, with_mono), []
    else:
        described, folder = _manifest(spec, pair)
    if pair is not None and tuple(pair) != tuple(described.pair):
        raise HfmtError(f"{spec} has the pair {' '.join(described.pair)}, not {' '.join(pair)}. Leave out --pair.")
    if isinstance(described, Manifest):
        corpora = _read_corpora(described, folder, with_mono)
        warnings = diagnose([_sample(corpus) for corpus in corpora])
    corpora = _prepare(corpora)

    def joined(role: str) -> dict[str, Dataset]:
        parts = [corpus for corpus in corpora if corpus.role == role]
        languages = dict.fromkeys(corpus.languages[0] for corpus in parts)
        return {lang: _join([part for part in parts if part.languages[0] == lang], mono_size) for lang in languages}

    train, dev, test = (joined(role)[described.pair[0]] for role in ("train", "dev", "test"))
    name = builtin or without_compression(Path(spec)).stem
    reports = [corpus.report for corpus in corpora]
    related, mono = joined("related"), joined("mono")
    return Data(name, described.pair, train, dev, test, related, mono, described.settings, reports, warnings, builtin)


def _builtin(spec: str, mono_size: int | None, with_mono: bool) -> Corpora:
    if spec == "demo":
        from hfmt.data.demo import demo_corpora

        return demo_corpora()
    return ted_corpora(spec, mono_size, with_mono)


def _builtin_corpora(built: Corpora, with_mono: bool) -> list[_Corpus]:
    parts: list[tuple[str, tuple[str, ...], Dataset]] = [
        *((role, built.pair, getattr(built, role)) for role in ("train", "dev", "test")),
        *(("related", (lang, built.pair[1]), rows) for lang, rows in built.related.items()),
        *(("mono", (lang,), rows) for lang, rows in built.mono.items() if with_mono),
    ]
    reports = [Report(_title(role, languages)) for role, languages, _ in parts]
    return [
        _Corpus(role, languages, drop_blank(rows, report), report)
        for (role, languages, rows), report in zip(parts, reports, strict=True)
    ]


def _manifest(spec: str | Path, pair: tuple[str, str] | None) -> tuple[Manifest, Path]:
    path = Path(os.path.expanduser(spec))
    if path.suffix.lower() == ".toml":
        return read_manifest(path), path.parent
    if pair is None or not str(spec):
        raise HfmtError(
            f"{str(spec)!r} is not a .toml data file, demo or ted. "
            "If it holds pairs, give their languages too, as in --pair az en."
        )
    return Manifest(pair=pair, train=[Entry(path=str(spec))]), Path()


def _read_corpora(manifest: Manifest, folder: Path, with_mono: bool) -> list[_Corpus]:
    groups: list[tuple[str, tuple[str, ...], list[Entry]]] = [
        *((role, manifest.pair, getattr(manifest, role) or []) for role in ("train", "dev", "test")),
        *(("related", (lang, manifest.pair[1]), entries) for lang, entries in manifest.related.items()),
        *(("mono", (lang,), entries) for lang, entries in manifest.mono.items() if with_mono),
    ]
    corpora = []
    for role, languages, entries in groups:
        for entry in entries:
            options = entry.model_dump(include={"config", "split", "revision"})
            request = make_request(languages, entry.columns, usual_splits=USUAL_SPLITS.get(role, ("train",)), **options)
            detokenize = manifest.detokenize if entry.detokenize is None else entry.detokenize
            rows = read_corpus(entry.path, request, detokenize=detokenize, folder=folder)
            request.report.name = f"{_title(role, languages)} ({entry.path})"
            corpora.append(_Corpus(role, languages, rows, request.report))
    return corpora


def _prepare(corpora: list[_Corpus]) -> list[_Corpus]:
    """Clean the training corpora, draw any missing dev or test, and take their lines out of the rest."""
    held = [corpus for corpus in corpora if corpus.role in USUAL_SPLITS]
    training = [replace(c, rows=clean(c.rows, c.report)) for c in corpora if c.role not in USUAL_SPLITS]
    for role in USUAL_SPLITS:
        if not any(corpus.role == role for corpus in held):
            training[0], drawn = _draw(training[0], role)
            held.append(drawn)
    held_out = HeldOut(corpus.rows for corpus in held)
    training = [replace(corpus, rows=held_out.remove(corpus.rows, corpus.report)) for corpus in training]
    order = ["train", "dev", "test", "related", "mono"]
    return sorted(training + held, key=lambda corpus: order.index(corpus.role))


def _draw(train: _Corpus, role: str) -> tuple[_Corpus, _Corpus]:
    chosen = np.zeros(len(train.rows), bool)
    chosen[split_rows(train.rows, role)] = True
    if not chosen.any() or chosen.all():
        raise HfmtError(
            f"{train.report.name} has too few different pairs to hold out dev and test: {train.report.read:,} read"
            f"{train.report.explain_drops()}. One in {SPLIT_BUCKETS} goes to each, so bring 100 or more, "
            "or name dev and test in a data file."
        )
    report = Report(f"{_title(role, train.languages)} (held out of train)", kept=int(chosen.sum()))
    rest = drop(train.rows, chosen, f"held out as {role}", train.report)
    return replace(train, rows=rest), _Corpus(role, train.languages, select(train.rows, chosen), report)


def _join(parts: list[_Corpus], mono_size: int | None) -> Dataset:
    rows = concatenate([part.rows for part in parts])
    if not len(rows):
        raise HfmtError(" ".join(f"Nothing is left of {p.report.name}{p.report.explain_drops()}." for p in parts))
    if parts[0].role != "mono":
        return rows
    return _joined_mono(rows, parts, mono_size)


def _joined_mono(rows: Dataset, parts: list[_Corpus], mono_size: int | None) -> Dataset:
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


def _sample(corpus: _Corpus) -> Sample:
    return take_sample(corpus.report.name, corpus.rows, corpus.languages)


def _title(role: str, languages: tuple[str, ...]) -> str:
    return f"{role} {'-'.join(languages)}"
