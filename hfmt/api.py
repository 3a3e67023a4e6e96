"""The steps of a recipe as functions over Datasets. Each is a cached stage, as it is in a run."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hfmt.data import schema
from hfmt.data.cleaning import HeldOut, Report, clean, drop
from hfmt.data.groups import split_by_kind
from hfmt.data.history import History
from hfmt.data.kinds import Kind
from hfmt.data.preparation import TRAINED_ON, UNVOUCHED
from hfmt.decoding.translator import Translator
from hfmt.errors import HfmtError
from hfmt.model import hardware, sequences
from hfmt.model import hub as local_hub
from hfmt.model.vocabulary import EOS, Vocabulary
from hfmt.pipeline import checks
from hfmt.pipeline.graph import cache, disk
from hfmt.pipeline.graph.display import Display
from hfmt.pipeline.graph.nodes import Node, stages_of
from hfmt.pipeline.planner import TrainingPlanner, as_published
from hfmt.pipeline.publishing import card, naming
from hfmt.pipeline.stages import vocabulary as vocabulary_stage
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.costs import epoch_tokens
from hfmt.pipeline.stages.models import Existing, keeping_shape
from hfmt.pipeline.stages.translating import Translate
from hfmt.presets import check_preset, resolve, shares_a_model, size_for
from hfmt.settings import check_seed, validate

if TYPE_CHECKING:
    from hfmt.model.stock import Model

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
    """Train on a mix as it is given, less held-out lines. `tuned` also learns the reverse of each real corpus."""
    check_seed(seed)
    check_preset(preset)
    # A mix has made its own repeats.
    overrides = {"upsample": 1} | validate(settings or {})
    if "filter_synthetic" in overrides:
        logger.warning("train: filter_synthetic changes nothing here. Give filter= to back_translate or self_train.")
    start = None if init is None else _starting_model(init, settings or {})
    pairs, dev = _kept_apart(pairs, dev, start.history() if start else History())
    dev_corpora = [] if dev is None else _corpora(dev)
    corpora = _with_related_marked(_corpora(pairs), dev_corpora)
    real = [corpus for corpus in corpora if not corpus.kind.is_translated_by_a_model]
    # Those repeats must not size the model.
    size = size_for(sum(len(pc.unique(schema.column(corpus.load(), "source"))) for corpus in real or corpora))
    vocabulary_text = real if _languages(real) == _languages(corpora) else corpora
    if start and start.pretrained and not start.pretrained.codec.family.goes_both_ways:
        overrides = {"both_directions": False} | overrides
    if shares_a_model(preset, overrides):
        corpora, dev_corpora = corpora + _reverses(real, corpora), dev_corpora + _reverses(dev_corpora, dev_corpora)
    if unknown := _languages(dev_corpora) - _languages(corpora):
        raise HfmtError(f"dev has the language {min(unknown)}, which the training pairs lack.")
    overrides = keeping_shape(start, overrides) if start and not start.pretrained else overrides
    planner = TrainingPlanner(Path(out), preset, overrides, seed, size, epoch_tokens(dev_corpora))
    model = as_published(Path(out), planner.plan("model", corpora, dev_corpora, vocabulary_text, start))
    checks.check_memory(model)
    _build(model, Path(out), quiet)
    return model.translator()


def back_translate(model: AnyModel, text: Dataset, source: str, **options: Any) -> Dataset:
    """Pairs from `source` into the text's language: the text is the target, and its translation the source.

    Options: `beam`; `filter=False` keeps loops, copies and odd lengths; `out`, the cache's folder; `quiet`.
    """
    return _synthetic(model, text, source, Kind.BACK_TRANSLATED, **options)


def self_train(model: AnyModel, text: Dataset, target: str, **options: Any) -> Dataset:
    """Pairs from the text's language into `target`, with the options of `back_translate`."""
    return _synthetic(model, text, target, Kind.SELF_TRAINED, **options)


def publish(model: AnyModel, hub: str | Path, name: str, *, replace: bool = False) -> Path:
    """Copy a model into a local hub as the revision that `name` means, with a model card, and return its folder.

    A name that means a model of other languages moves only with `replace`.
    """
    from hfmt.model import stock

    translator, home = _translator(model, needs_own=True), Path(hub) / local_hub.check_name(name)
    # So that a damaged model never takes a name.
    (stock.load_safely if translator.info and translator.info.base else stock.load)(translator.folder)
    if not replace and translator.info and naming.is_of_other_languages(home, translator.info.directions):
        raise HfmtError(f"{home} is a model of other languages. Give another name, or replace=True.")
    if not hardware.processes().is_main_process:
        return hardware.as_main_sees(None)
    before = local_hub.current_revision(home)
    folder = card.publish(translator.folder, Path(hub), name)
    if before not in (None, folder.name):
        logger.warning("%s now means the new model. The one before it is %s@%s.", name, name, before)
    return hardware.as_main_sees(folder)


def learn_vocabulary(pairs: Dataset, size: int = 8000, *, joint: bool = True) -> Vocabulary:
    return vocabulary_stage.learn_vocabulary([pairs], size, joint=joint)


def build_model(vocabulary: Vocabulary, **settings: Any) -> "Model":
    """A randomly initialised transformers model: the paper's, except as `settings` say."""
    from hfmt.model import stock

    return stock.build(vocabulary, resolve("paper", settings, {}, rows=1, own_rows=0, tokens=1))


def tokenize(pairs: Dataset, vocabulary: Vocabulary | Translator, *, max_length: int = 256) -> Dataset:
    """`input_ids` and `labels`, in the mix's order, for a stock `Seq2SeqTrainer`. Longer pairs are left out."""
    if isinstance(vocabulary, Translator) and (vocabulary.info is None or vocabulary.info.base):
        raise HfmtError("This is for hfmt's own vocabulary. A pretrained or fine-tuned model has its own tokenizer.")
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
    kind: Kind,
    *,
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
    corpus = Corpus.of(text, text[0]["origin"], Kind.MONOLINGUAL, search.source)
    stage = Translate(Path(out), Existing(translator), corpus, into, search.beam)
    _build(stage, Path(out), quiet)
    reports: dict[str, Report] = {}
    pairs = stage.pairs(kind, strict=filter, held_out=HeldOut(), reports=reports).load()
    if not len(pairs):
        raise HfmtError(
            f"Every translation was rejected{reports[stage.key].explain_drops()}. "
            "The model is too weak for this text; filter=False keeps all that are not empty."
        )
    reports[stage.key].warn()
    return pairs


def _translator(model: AnyModel, *, needs_own: bool = False) -> Translator:
    translator = model if isinstance(model, Translator) else Translator(model)
    if needs_own and not (translator.info and translator.info.directions):
        raise HfmtError(f"This needs a translation model that hfmt trained, and {translator.folder} is not one.")
    return translator


def _starting_model(model: AnyModel, settings: Mapping[str, Any]) -> Existing:
    start = Existing(_translator(model))
    checks.check_can_be_trained(start)
    if start.pretrained:
        checks.check_tuning_settings(settings)
    return start


def _kept_apart(pairs: Dataset, dev: Dataset | None, history: History) -> tuple[Dataset, Dataset | None]:
    """The pairs without what is held out, and dev without what the starting model trained on."""
    if not history.is_complete:
        logger.warning(UNVOUCHED)
    held_out = [history.dev, history.test]
    if dev is not None:
        dev_report = Report("dev")
        dev = drop(dev, history.trained.matches(dev), TRAINED_ON, dev_report)
        if not len(dev):
            raise HfmtError(f"Nothing is left of dev{dev_report.explain_drops()}.")
        dev_report.warn()
        held_out.append(HeldOut([dev]))
    report = Report("train")
    pairs = HeldOut.union(held_out).remove(clean(pairs, report), report)
    if not len(pairs):
        raise HfmtError(f"There are no pairs to train on{report.explain_drops()}.")
    report.warn()
    return pairs, dev


def _corpora(pairs: Dataset) -> list[Corpus]:
    return [
        Corpus.of(group.rows, group.origin, group.kind, group.source_lang, group.target_lang)
        for group in split_by_kind(pairs)
    ]


def _with_related_marked(corpora: list[Corpus], dev: Sequence[Corpus]) -> list[Corpus]:
    """The low-resource pair is dev's or, with no dev, that of the smallest real corpus."""
    real = sorted((corpus for corpus in corpora if corpus.kind is Kind.REAL), key=lambda corpus: corpus.rows)
    own = [_languages([corpus]) for corpus in dev or real[:1]]
    return [
        replace(corpus, kind=Kind.RELATED) if corpus in real and _languages([corpus]) not in own else corpus
        for corpus in corpora
    ]


def _reverses(corpora: Sequence[Corpus], present: Sequence[Corpus]) -> list[Corpus]:
    known = {(corpus.origin, corpus.source_lang, corpus.target_lang) for corpus in present}
    return [
        corpus.reversed() for corpus in corpora if (corpus.origin, corpus.target_lang, corpus.source_lang) not in known
    ]


def _languages(corpora: Sequence[Corpus]) -> set[str]:
    return {str(lang) for corpus in corpora for lang in (corpus.source_lang, corpus.target_lang)}


def _build(last: Node, out: Path, quiet: bool) -> None:
    display = Display(quiet=quiet or not hardware.processes().is_main_process)
    with disk.in_use(out), disk.naming_exhaustion(out):
        for stage in stages_of([last]):
            cache.build(stage, display)
