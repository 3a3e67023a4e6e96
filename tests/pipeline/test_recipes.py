"""Each recipe's training data, and the model behind each synthetic corpus, against the paper's sections."""

import dataclasses
from pathlib import Path

import pytest

from hfmt.data.direction import Direction
from hfmt.data.joint import JointData
from hfmt.data.schema import pair_dataset
from hfmt.errors import HfmtError
from hfmt.pipeline import catalogue
from hfmt.pipeline.plan import Plan, what_is_missing
from hfmt.pipeline.stages.costs import epoch_tokens, training_work
from hfmt.pipeline.stages.training import Train
from hfmt.pipeline.stages.vocabulary import LearnVocabulary
from hfmt.pipeline.study import Effort, Study

INTO, OUT_OF = Direction("az", "en"), Direction("en", "az")


def back(text, source, target, maker):
    return (f"back-translated {text}", source, target, maker)


def forward(text, source, target, maker):
    return (f"self-trained {text}", source, target, maker)


def paper(pair, related, on_train, bt_low, bt_high, st_low, st_high, st_again):
    multilingual = {pair, related}  # §2.2
    bt_train = multilingual | on_train  # §2.3
    bt_mono = bt_train | {bt_low, bt_high}  # §2.4, settings 1 and 2
    return {
        "bilingual": {pair},
        "multilingual": multilingual,
        "bt_train": bt_train,
        "bt_mono": bt_mono,
        "bt_mono_lrl": bt_train | {bt_low},  # §2.4, settings 4 and 6
        "bt_mono_hrl": bt_train | {bt_high},  # §2.4, settings 3 and 5
        "st_mono": bt_train | {st_low, st_high},  # §2.5
        "st_mono_lrl": bt_train | {st_low},
        "st_mono_hrl": bt_train | {st_high},
        "bt_st": bt_mono | st_again,  # §2.6
        "mbart": multilingual,  # §2.7
        "mbart_bt": bt_mono,
    }


EXPECTED = {
    INTO: paper(
        ("az-en", "az", "en", None),
        ("tr-en", "tr", "en", None),
        {back(text, lang, "en", "multilingual en-az") for text in ("az-en.en", "tr-en.en") for lang in ("az", "tr")},
        back("mono.en", "az", "en", "bt_train en-az"),
        back("mono.en", "tr", "en", "bt_train en-az"),
        forward("mono.az", "az", "en", "bt_train az-en"),
        forward("mono.tr", "tr", "en", "bt_train az-en"),
        {forward("mono.az", "az", "en", "bt_mono az-en"), forward("mono.tr", "tr", "en", "bt_mono az-en")},
    ),
    OUT_OF: paper(
        ("az-en", "en", "az", None),
        ("tr-en", "en", "tr", None),
        {back("az-en.az", "en", "az", "multilingual az-en"), back("tr-en.tr", "en", "tr", "multilingual az-en")},
        back("mono.az", "en", "az", "bt_train az-en"),
        back("mono.tr", "en", "tr", "bt_train az-en"),
        forward("mono.en", "en", "az", "bt_train en-az"),
        forward("mono.en", "en", "tr", "bt_train en-az"),
        {forward("mono.en", "en", "az", "bt_mono en-az"), forward("mono.en", "en", "tr", "bt_mono en-az")},
    ),
}


def study(data, preset="paper", directions=(INTO, OUT_OF)):
    return Study(JointData([data], data.name, {}), Path("unused"), preset, {}, 1, directions)


def described(model):
    return sorted((corpus.origin, corpus.source_lang, corpus.target_lang, corpus.made_by) for corpus in model.corpora)


@pytest.mark.parametrize("direction", [INTO, OUT_OF])
@pytest.mark.parametrize("name", EXPECTED[INTO])
def test_each_paper_model_trains_on_exactly_the_papers_corpora(demo, name, direction):
    model = catalogue.RECIPES[name](study(demo)).models[direction]
    assert described(model) == sorted(EXPECTED[direction][name])
    assert {corpus.repeat for corpus in model.corpora} == {1}
    if name.startswith("mbart"):
        assert described(model.start) == [(f"mono.{lang}", lang, None, None) for lang in ("az", "en", "tr")]
    else:
        assert isinstance(model.start, LearnVocabulary)
        assert len(model.start.corpora) == (1 if name == "bilingual" else 2)


@pytest.mark.parametrize("name", EXPECTED[INTO])
def test_tuned_trains_one_model_on_the_union_of_both_directions(demo, name):
    models = catalogue.RECIPES[name](study(demo, "tuned")).models
    union = {(*row[:3], row[3] and row[3].split()[0]) for direction in EXPECTED for row in EXPECTED[direction][name]}
    assert models[INTO].key == models[OUT_OF].key
    assert described(models[INTO]) == sorted(union)


@pytest.mark.parametrize(("preset", "trainings", "vocabularies"), [("paper", 25, 2), ("tuned", 13, 1)])
def test_the_whole_paper_trains_shared_stages_once(demo, preset, trainings, vocabularies):
    plan = Plan(study(demo, preset), catalogue.find(["paper"]), bertscore=False)
    kinds = [stage.kind for stage in plan.stages]
    assert (len(plan.cells), kinds.count("train"), kinds.count("vocabulary")) == (24, trainings, vocabularies)
    # Six of the training set, and four of monolingual text by each of bt_train and bt_mono.
    assert kinds.count("translate") == 14


def test_one_direction_of_the_paper_trains_only_what_it_needs(demo):
    plan = Plan(study(demo, directions=[INTO]), catalogue.find(["bt_train"]), bertscore=False)
    assert [stage.name for stage in plan.stages if isinstance(stage, Train)] == ["multilingual en-az", "bt_train az-en"]


@pytest.mark.parametrize("related", [True, False])
@pytest.mark.parametrize("mono", [(), ("en",), ("az",), ("az", "en")])
def test_best_runs_on_whichever_corpora_there_are(demo, related, mono):
    data = dataclasses.replace(
        demo, related=demo.related if related else {}, mono={lang: demo.mono[lang] for lang in mono}
    )
    plan = Plan(study(data, "tuned"), catalogue.find(["best"]), bertscore=False)
    trainings = [stage for stage in plan.stages if isinstance(stage, Train)]
    origins = {corpus.origin for stage in trainings for corpus in stage.corpora}
    expected = {"az-en", *(f"back-translated mono.{lang}" for lang in mono)}
    alone = {"fragments of az-en", "az-en.az", "az-en.en"}
    assert origins == expected | ({"respelt tr-en", "back-translated tr-en.en"} if related else alone)
    assert [stage.start.key for stage in trainings[1:]] == [stage.key for stage in trainings[:-1]]


def trainings_of_best(data, epochs, directions=(INTO, OUT_OF), **overrides):
    """Under a time limit that allows this many epochs of the pair alone."""
    unlimited = dataclasses.replace(study(data, "tuned", directions), overrides=overrides)
    effort = Effort(work=training_work(epochs * epoch_tokens(unlimited.pairs()), unlimited.settings))
    plan = Plan(dataclasses.replace(unlimited, effort=effort), catalogue.find(["best"]), bertscore=False)
    return [stage for stage in plan.stages if isinstance(stage, Train)]


def test_with_more_time_best_turns_from_the_pair_to_the_related_pairs_and_then_to_synthetic_ones(demo):
    def own_share(training):
        own, related = ([one for one in training.corpora if one.origin == name] for name in ("az-en", "respelt tr-en"))
        return epoch_tokens(own) / epoch_tokens(own + related)

    (short,), (longer,), rounds = (trainings_of_best(demo, epochs) for epochs in (2, 40, 200))
    assert own_share(short) == pytest.approx(0.8, abs=0.03)
    assert own_share(longer) == pytest.approx(0.4, abs=0.03)
    assert not any(corpus.made_by for corpus in short.corpora + longer.corpora)
    assert sum(any(corpus.made_by for corpus in training.corpora) for training in rounds) == 3


def test_a_given_upsampling_holds_when_time_is_short(demo):
    (training,) = trainings_of_best(demo, 2, upsample=3)
    assert {corpus.repeat for corpus in training.corpora if corpus.origin == "az-en"} == {3}


def test_a_missing_corpus_is_named_with_the_recipes_that_can_run(demo):
    data = dataclasses.replace(demo, related={}, mono={"en": demo.mono["en"]})
    with pytest.raises(
        HfmtError, match=r"multilingual needs pairs of a related.*best, bilingual, bt_train, mbart, scratch\."
    ):
        Plan(study(data), catalogue.find(["multilingual"]), bertscore=False)
    with pytest.raises(HfmtError, match=r"bt_mono needs monolingual az text.*--direction az-en"):
        Plan(study(data), catalogue.find(["bt_mono"]), bertscore=False)
    assert what_is_missing(study(data, directions=[INTO]))["bt_mono"] is None


@pytest.mark.parametrize(
    ("name", "message"),
    [("st_mnoo", "Did you mean 'st_mono'"), ("nowhere.py:f", "no Python file"), (f"{__file__}:f", "no function")],
)
def test_an_unknown_recipe_is_named(name, message):
    with pytest.raises(HfmtError, match=message):
        catalogue.find([name])


def test_a_language_in_another_script_is_respelt(demo):
    related = demo.related["tr"][:]
    cyrillic = [
        "".join(chr(0x430 + ord(one) % 32) if one.isalpha() else one for one in line) for line in related["source"]
    ]
    data = dataclasses.replace(demo, related={"kk": pair_dataset(cyrillic, related["target"], "kk", "en", "kk-en")})
    assert {(corpus.origin, corpus.kind) for corpus in study(data).respelt()} == {("respelt kk-en", "respelt")}


def test_best_favours_the_direction_that_is_asked_for(demo):
    alone = dataclasses.replace(demo, related={}, mono={})

    def repeats(directions):
        model = catalogue.RECIPES["best"](study(alone, "tuned", directions)).models[OUT_OF].trained
        return {corpus.direction: corpus.repeat for corpus in model.corpora if corpus.kind == "real"}

    assert repeats([INTO, OUT_OF]) == {INTO: 1, OUT_OF: 1}
    assert repeats([OUT_OF]) == {INTO: 0.33, OUT_OF: 1}


@pytest.mark.parametrize(("epochs", "kept"), [(0.2, 0.1), (5, 0.5), (10, 1), (18, 1)])
def test_a_short_training_spends_less_on_denoising_and_on_the_other_direction(demo, epochs, kept):
    (training,) = trainings_of_best(dataclasses.replace(demo, related={}, mono={}), epochs, [OUT_OF])
    real = {corpus.direction: corpus.repeat for corpus in training.corpora if corpus.kind == "real"}
    assert real == pytest.approx({INTO: 0.33 * kept, OUT_OF: 1})
    denoised = {text.source_lang: text.repeat for text in training.corpora if not text.target_lang}
    assert denoised["az"] == pytest.approx(0.25 * kept)


def test_best_joins_pairs_where_dev_has_longer_sentences(demo):
    def join(times, **overrides):
        sides = ([" ".join([line] * times) for line in demo.dev[:][side]] for side in ("source", "target"))
        data = dataclasses.replace(demo, related={}, mono={}, dev=pair_dataset(*sides, "az", "en", "az-en"))
        given = dataclasses.replace(study(data, "tuned"), overrides={"steps": 10, **overrides})
        return catalogue.RECIPES["best"](given).models[INTO].settings.join

    assert (join(1), join(2), join(2, join=0.1)) == (0, 0.6, 0.1)
