"""The recipes. Each one's first docstring line is what `hfmt recipes` and the report show."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hfmt.data.kinds import Kind

if TYPE_CHECKING:
    from hfmt.data.direction import Direction
    from hfmt.pipeline.stages.corpus import Corpus
    from hfmt.pipeline.study import Study, System

# Of larger monolingual corpora, `best` takes the sentences that most resemble the training set.
_ENOUGH_TEXT = 200_000
# Up to this many pairs, with no related ones, a model soon knows them by heart.
_FEW_PAIRS = 30_000
# When time is short, the pair is upsampled toward this many epochs, up to this share of the mix.
_OWN_EPOCHS, _MOST_OWN_SHARE = 16, 0.8
# Lengths, as shares of a usual training.
_FIRST_ROUND, _LATER_ROUNDS, _LAST_PASS = 0.3, (0.25, 0.3, 0.5), 0.03
# With several languages, the length of all their last passes together.
_LAST_PASSES = 0.15
_LAST_PASS_RATE, _LAST_PASS_UPSAMPLING = 0.2, 3
# How often a sentence of the pair is denoised for each time that it is translated.
_DENOISING_SHARE = 0.25
# How often a direction that the run does not ask for is seen, for each time that the other is.
_UNASKED_SHARE = 0.33
# With time for fewer epochs of the pair, both shares shrink in proportion.
_EPOCHS_FOR_SIDE_TASKS = 10
# Where dev's sentences are this many times as long as the pair's, this share of the pairs is joined two by two.
_LONGER_DEV, _JOINED_SHARE = 1.3, 0.6
_REGULARISATION = ("dropout", "weight_decay", "rdrop", "bpe_dropout", "word_dropout", "embedding_decay", "join")
_BEFORE_TEACHING = 0.15
# A pretrained model back-translates this many sentences for each real pair, if there is time for these epochs.
_TEXT_FOR_EACH_PAIR, _EPOCHS_TO_BACK_TRANSLATE = 4, 20


def bilingual(study: Study) -> System:
    """The pair alone."""
    return study.train(study.pairs(), name="bilingual")


def multilingual(study: Study) -> System:
    """The pair and the related pairs."""
    return study.train(study.pairs() + _related(study), name="multilingual")


def bt_train(study: Study) -> System:
    """multilingual, and the training set back-translated by it."""
    base = _baseline(study)
    return study.train(base.corpora + study.back_translate(base, study.training_text()), name="bt_train")


def bt_mono(study: Study) -> System:
    """bt_train, and monolingual text back-translated by it."""
    return _with_mono(study, Kind.BACK_TRANSLATED, bt_train(study), "bt_mono")


def bt_mono_lrl(study: Study) -> System:
    """bt_mono, with synthetic pairs of the low-resource language only."""
    return _with_mono(study, Kind.BACK_TRANSLATED, bt_train(study), "bt_mono_lrl", study.languages)


def bt_mono_hrl(study: Study) -> System:
    """bt_mono, with synthetic pairs of the related languages only."""
    _related(study)
    return _with_mono(study, Kind.BACK_TRANSLATED, bt_train(study), "bt_mono_hrl", study.related_languages)


def st_mono(study: Study) -> System:
    """bt_train, and monolingual text translated forward by it (self-training)."""
    return _with_mono(study, Kind.SELF_TRAINED, bt_train(study), "st_mono")


def st_mono_lrl(study: Study) -> System:
    """st_mono, with synthetic pairs of the low-resource language only."""
    return _with_mono(study, Kind.SELF_TRAINED, bt_train(study), "st_mono_lrl", study.languages)


def st_mono_hrl(study: Study) -> System:
    """st_mono, with synthetic pairs of the related languages only."""
    _related(study)
    return _with_mono(study, Kind.SELF_TRAINED, bt_train(study), "st_mono_hrl", study.related_languages)


def bt_st(study: Study) -> System:
    """bt_mono, and self-training by it."""
    return _with_mono(study, Kind.SELF_TRAINED, bt_mono(study), "bt_st")


def mbart(study: Study) -> System:
    """Denoising on all monolingual text, then the multilingual data."""
    return study.train(_baseline(study).corpora, start=_denoised(study), name="mbart")


def mbart_bt(study: Study) -> System:
    """The same denoising, then the bt_mono data."""
    return study.train(bt_mono(study).corpora, start=_denoised(study), name="mbart_bt")


def best(study: Study) -> System:
    """What measures best, from whichever corpora there are. The default."""
    if study.pretrained:
        return _fine_tuned(study)
    real = study.pairs() + study.respelt()
    rows = max(_ENOUGH_TEXT, sum(corpus.rows for corpus in real) // 2)
    own_text = [text for text in study.mono() if text.source_lang not in study.related_languages]
    texts = study.related_text() + [study.most_similar(text, rows) for text in own_text]
    if not texts or not study.has_time_to_exhaust(real):
        system = _mostly_own(study, "best", 1, is_final=True)
        return study.choose_length_penalty(_last_passes(study, system) if len(study.languages) > 1 else system)
    # The smallest comes last, since the device waits while the last one's translations are tokenised.
    texts.sort(key=lambda text: -text.rows * text.words)
    if study.related():
        system = study.train(real, name="best round 1", length=_FIRST_ROUND)
    else:
        system = _mostly_own(study, "best round 1", _FIRST_ROUND)
    for number, length in enumerate(_LATER_ROUNDS, start=2):
        # Greedy search teaches as well as a beam does, and the time saved buys a round.
        synthetic = study.back_translate(system, texts, only=study.languages, beam=1)
        system = study.train(real + synthetic, start=system, name=f"best round {number}", length=length)
    return study.choose_length_penalty(_last_passes(study, system))


def _last_passes(study: Study, system: System) -> System:
    """A short, gentle training on each language's real pairs, which gives each language a model of its own."""
    length = _LAST_PASSES / len(study.languages) if len(study.languages) > 1 else _LAST_PASS

    def last_pass(own: Study) -> System:
        # The steps on other languages would count as epochs of this one, and call for far too much of it.
        joint = system.models[own.pairs()[0].direction].settings
        regularisation = {name: getattr(joint, name) for name in _REGULARISATION if len(study.languages) > 1}
        return own.train(
            _as_asked(own, own.pairs() + own.respelt()),
            start=system,
            name="best last pass",
            length=length,
            learning_rate=_LAST_PASS_RATE * own.settings.learning_rate,
            upsample=_LAST_PASS_UPSAMPLING * own.settings.upsample,
            **regularisation | _joining(own),
        )

    return study.for_each_language(last_pass)


def _mostly_own(study: Study, name: str, length: float, *, is_final: bool = False) -> System:
    """One training that makes the most of the pair, and gives the related pairs what time that leaves."""
    pairs, related = study.pairs(), study.respelt()
    times = _upsampling(study) if related else study.settings.upsample
    few = study.only([lang for lang in study.languages if study.only([lang]).pairs()[0].rows <= _FEW_PAIRS])
    fragments = [corpus.repeated(corpus.repeat * times) for corpus in few.fragments()]
    denoising = _DENOISING_SHARE * _time_to_spare(study)
    sides = [text.repeated(text.repeat * denoising * times) for text in few.pair_text()]
    corpora = pairs + related + fragments
    # A first round must back-translate, whichever direction is asked for.
    if is_final:
        corpora, sides = _as_asked(study, corpora), _as_asked(study, sides)
    return study.train(corpora, denoise=sides, name=name, length=length, upsample=times, **_joining(study))


def _as_asked(study: Study, corpora: list[Corpus]) -> list[Corpus]:
    """With less of the way that the run does not ask for: into the partner language, or out of it."""
    asked = {direction.target == study.partner for direction in study.directions} or {True, False}
    share = _UNASKED_SHARE * _time_to_spare(study)
    return [
        one if (one.direction.target == study.partner) in asked else one.repeated(one.repeat * share) for one in corpora
    ]


def _time_to_spare(study: Study) -> float:
    """From 0.1 to 1. Other tasks keep a model from learning its pairs by heart, which a short training cannot do."""
    return max(0.1, round(min(1, study.epochs_in_time(study.pairs()) / _EPOCHS_FOR_SIDE_TASKS), 1))


def _joining(study: Study) -> dict[str, Any]:
    """A model that has seen only short sentences stops early in long ones."""
    pairs = study.pairs()
    dev = [study.scored_splits(corpus.direction)["dev"].scored for corpus in pairs]
    is_short = sum(corpus.words for corpus in dev) > _LONGER_DEV * sum(corpus.words for corpus in pairs)
    return {"join": _JOINED_SHARE} if is_short and "join" not in study.overrides else {}


def _upsampling(study: Study) -> float:
    own, related = study.epochs_in_time(study.pairs()), study.epochs_in_time(study.related())
    share = min(_MOST_OWN_SHARE, _OWN_EPOCHS / own)
    return study.overrides.get("upsample") or max(study.settings.upsample, round(share * own / ((1 - share) * related)))


def _baseline(study: Study) -> System:
    return multilingual(study) if study.related() else bilingual(study)


def _related(study: Study) -> list[Corpus]:
    return study.need(study.related(), lambda _: "pairs of a related language, under [related]")


def _denoised(study: Study) -> System:
    study.need(study.pairs() if study.mono() else [], lambda _: "monolingual text, under [mono]")
    return study.denoise(study.mono())


def _with_mono(study: Study, kind: Kind, base: System, name: str, only: list[str] | None = None) -> System:
    def missing(direction: Direction) -> str:
        lang = direction.target if kind is Kind.BACK_TRANSLATED else direction.source
        return f"monolingual {' or '.join(only) if only and lang != study.partner else lang} text, under [mono]"

    synthetic = study.synthetic(kind, base, study.mono(), only)
    return study.train(base.corpora + study.need(synthetic, missing), name=name)


def scratch(study: Study) -> System:
    """best from random weights, whatever --init is, to compare with."""
    return best(study.from_random_weights())


def distill(study: Study) -> System:
    """The pair, and all the text as --teacher translates it, for a small and fast model."""
    student = study.from_random_weights() if study.pretrained else study
    # Greedy, since more text teaches more than a wider search of less.
    taught = student.taught(student.mono() + student.related_text() + student.pair_text(), beam=1)
    # A short start on the pair shows a time limit the machine's pace before the teacher begins.
    system = student.train(student.pairs(), name="distill round 1", length=_BEFORE_TEACHING)
    system = student.train(student.pairs() + taught, start=system, name="distill", length=1 - _BEFORE_TEACHING)
    return student.choose_length_penalty(system)


def _fine_tuned(study: Study) -> System:
    """A pretrained model needs no fragments or respelling, and gains little from a language that it has."""
    assert study.pretrained
    family, asked = study.pretrained.codec.family, study.directions
    lacking = [lang for lang in study.related_languages if family.codes and not family.find(lang)]
    real = study.pairs() + [corpus for corpus in study.related() if set(corpus.direction) & set(lacking)]
    ways = {direction.source == study.partner for direction in asked}
    wanted = [corpus for corpus in real if (corpus.source_lang == study.partner) in ways]
    texts = [text for text in study.mono() if any(text.source_lang == direction.target for direction in asked)]
    if not (texts and family.goes_both_ways and study.epochs_in_time(real) >= _EPOCHS_TO_BACK_TRANSLATE):
        return study.choose_length_penalty(study.train(wanted, name="best"))
    system = study.train(real, name="best round 1", length=0.5)
    rows = _TEXT_FOR_EACH_PAIR * sum(corpus.rows for corpus in study.pairs()) // 2
    chosen = [study.most_similar(text, rows) for text in texts]
    synthetic = study.back_translate(system, chosen, only=study.languages, beam=1)
    synthetic = [corpus for corpus in synthetic if corpus.direction in asked]
    return study.choose_length_penalty(study.train(wanted + synthetic, start=system, name="best round 2", length=0.5))
