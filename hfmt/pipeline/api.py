"""The steps of a recipe as functions over Datasets. Each is a cached stage, as it is in a run."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hfmt.data import schema
from hfmt.data.cleaning import HeldOut, Report, clean
from hfmt.data.groups import split_by_kind
from hfmt.decoding.translator import Translator
from hfmt.errors import HfmtError
from hfmt.model import hardware, sequences
from hfmt.model.vocabulary import EOS, Vocabulary
from hfmt.pipeline import cache, card, disk, training_stages
from hfmt.pipeline.decoding_stages import with_decoding
from hfmt.pipeline.display import Display
from hfmt.pipeline.graph import Corpus, Stage, stages_of
from hfmt.pipeline.lookahead import Lookahead
from hfmt.pipeline.text_stages import Translate
from hfmt.pipeline.training_stages import Existing, LearnVocabulary, Train, epoch_tokens
from hfmt.settings import BACK_TRANSLATED, SELF_TRAINED, Settings, check_seed, resolve, size_for, validate

logger = logging.getLogger(__name__)
AnyModel = Translator | str | Path


def train(
    pairs: Dataset,
    dev: Dataset | None = None,
    *,
    preset: str = "tuned",
    settings: Mapping[str, Any] | None = None,
    init: AnyModel | None = None,
    seed: int = 1,
    out: str | Path = "runs",
    quiet: bool = False,
) -> Translator:
    """Train on a mix as it is given, less dev lines. `tuned` also learns the reverse of each real corpus."""
    check_seed(seed)
    report = Report("train")
    pairs = clean(pairs, report) if dev is None else HeldOut([dev]).remove(clean(pairs, report), report)
    report.warn()
    corpora, dev_corpora = _corpora(pairs), [] if dev is None else _corpora(dev)
    if not corpora:
        raise HfmtError(f"There are no pairs to train on{report.explain_drops()}.")
    real = [corpus for corpus in corpora if not corpus.origin.startswith((BACK_TRANSLATED, SELF_TRAINED))]
    start: Any = None if init is None else _existing(_translator(init, needs_own=True))
    overrides = start.keeping_shape(validate(settings or {})) if start else settings or {}
    # A mix has made its own repeats, and they must not size the model.
    size = size_for(sum(len(pc.unique(schema.column(corpus.load(), "source"))) for corpus in real or corpora))
    text = corpora if _languages(real) != _languages(corpora) else real
    if resolve(preset, overrides, size, rows=1, own_rows=1, tokens=1).both_directions:
        corpora, dev_corpora = corpora + _reverses(real, corpora), dev_corpora + _reverses(dev_corpora, dev_corpora)
    if unknown := _languages(dev_corpora) - _languages(corpora):
        raise HfmtError(f"dev has the language {min(unknown)}, which the training pairs lack.")
    rows = sum(corpus.rows for corpus in corpora)
    own_rows = rows if len({corpus.origin for corpus in corpora}) == 1 else 0
    tokens, dev_tokens = epoch_tokens(corpora), epoch_tokens(dev_corpora)
    resolved = resolve(preset, overrides, size, rows=rows, own_rows=own_rows, tokens=tokens, dev_tokens=dev_tokens)
    start = start or LearnVocabulary(Path(out), text, resolved)
    stage = with_decoding(Train(Path(out), "model", start, corpora, dev_corpora, resolved, seed, Lookahead()))
    _build(stage, quiet)
    return Translator(stage.model_folder, precision=resolved.precision, engine=resolved.engine)


def back_translate(model: AnyModel, text: Dataset, source: str, **options: Any) -> Dataset:
    """Pairs from `source` into the text's language: the text is the target, and its translation the source.

    Options: `beam`; `filter=False` keeps loops, copies and odd lengths; `out`, the cache's folder; `quiet`.
    """
    return _synthetic(model, text, source, backwards=True, **options)


def self_train(model: AnyModel, text: Dataset, target: str, **options: Any) -> Dataset:
    """Pairs from the text's language into `target`, with the options of `back_translate`."""
    return _synthetic(model, text, target, backwards=False, **options)


def publish(model: AnyModel, hub: str | Path, name: str) -> Path:
    """Copy a model into a local hub as the newest revision of `name`, with a model card, and return its folder."""
    folder = _translator(model, needs_own=True).folder
    return hardware.as_main_sees(
        card.publish(folder, Path(hub), name) if hardware.processes().is_main_process else None
    )


def learn_vocabulary(pairs: Dataset, size: int = 8000, *, joint: bool = True) -> Vocabulary:
    return training_stages.learn_vocabulary([pairs], size, joint=joint)


def build_model(vocabulary: Vocabulary, **settings: Any) -> Any:
    """A randomly initialised transformers model: the paper's, except as `settings` say."""
    from hfmt.model import stock

    return stock.build(vocabulary, resolve("paper", settings, {}, rows=1, own_rows=0, tokens=1))


def tokenize(pairs: Dataset, vocabulary: Vocabulary | Translator, *, max_length: int = 256) -> Dataset:
    """`input_ids` and `labels`, in the mix's order, for a stock `Seq2SeqTrainer`. Longer pairs are left out."""
    vocabulary = vocabulary if isinstance(vocabulary, Vocabulary) else Vocabulary.load(vocabulary.folder)
    inputs, labels, numbers = [sequences.from_lists([])], [sequences.from_lists([])], [np.zeros(0, np.int64)]
    for group in split_by_kind(pairs):
        source = vocabulary.encode(schema.column(group.rows, "source"), group.source_lang)
        target = vocabulary.encode(schema.column(group.rows, "target"), group.target_lang)
        inputs.append(sequences.wrap(source, [vocabulary.tag(group.target_lang)], EOS))
        labels.append(sequences.wrap(target, [], EOS))
        numbers.append(group.numbers)
    order = np.argsort(np.concatenate(numbers))
    columns = {"input_ids": pa.concat_arrays(inputs).take(order), "labels": pa.concat_arrays(labels).take(order)}
    fits = np.maximum(*map(sequences.lengths, columns.values())) <= max_length
    if not fits.all():
        logger.warning("tokenize: left out %s pairs of over %s tokens.", f"{(~fits).sum():,}", max_length)
    return schema.from_table(pa.table(columns).filter(fits))


def _synthetic(
    model: AnyModel,
    text: Dataset,
    into: str,
    *,
    backwards: bool,
    beam: int | None = None,
    filter: bool = True,
    out: str | Path = "runs",
    quiet: bool = False,
) -> Dataset:
    translator = _translator(model)
    languages = (
        pc.unique(schema.column(text, "lang")).to_pylist() if schema.features_of(text) is schema.MONO_FEATURES else []
    )
    if len(languages) != 1:
        raise HfmtError("This needs monolingual text of one language, as hfmt.load_monolingual gives it.")
    search = translator.search(languages[0], schema.check_language(into), beam)
    stage = Translate(
        Path(out), _existing(translator), Corpus.of(text, text[0]["origin"], search.source), into, search.beam
    )
    _build(stage, quiet)
    reports: dict[str, Report] = {}
    pairs = stage.pairs(backwards=backwards, strict=filter, held_out=None, reports=reports).load()
    reports[stage.key].warn()
    return pairs


def _translator(model: AnyModel, *, needs_own: bool = False) -> Translator:
    translator = model if isinstance(model, Translator) else Translator(model)
    if needs_own and not (translator.info and translator.info.directions):
        raise HfmtError(f"This needs a translation model that hfmt trained, and {translator.folder} is not one.")
    return translator


def _existing(translator: Translator) -> Existing:
    own: dict[str, Any] = {"precision": translator.precision, "engine": translator.engine_name}
    return Existing(translator.folder, Settings(**(translator.info.settings if translator.info else {}) | own))


def _corpora(pairs: Dataset) -> list[Corpus]:
    return [Corpus.of(group.rows, group.origin, group.source_lang, group.target_lang) for group in split_by_kind(pairs)]


def _reverses(corpora: Sequence[Corpus], present: Sequence[Corpus]) -> list[Corpus]:
    known = {(corpus.origin, corpus.source_lang, corpus.target_lang) for corpus in present}
    return [
        corpus.reversed() for corpus in corpora if (corpus.origin, corpus.target_lang, corpus.source_lang) not in known
    ]


def _languages(corpora: Sequence[Corpus]) -> set[str]:
    return {str(lang) for corpus in corpora for lang in (corpus.source_lang, corpus.target_lang)}


def _build(last: Stage, quiet: bool) -> None:
    display = Display(quiet=quiet or not hardware.processes().is_main_process)
    with disk.in_use(last.out):
        for stage in stages_of([last]):
            cache.build(stage, display)
