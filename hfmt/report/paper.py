"""What the paper reports, and when one of our scores may stand beside it."""

from collections.abc import Sequence
from typing import NamedTuple

from hfmt.data.direction import Direction
from hfmt.data.kinds import Kind
from hfmt.evaluation.results import Result
from hfmt.evaluation.scoring import REFERENCE_LENGTH, corpus_scorer
from hfmt.report.translations import Translations

PAIR, RELATED = ["az", "en"], ["tr"]
DIRECTIONS = (Direction("az", "en"), Direction("en", "az"))
REFERENCE_TOKENS = {"en": 17_942, "az": 13_159}
TEST_LINES, TRAINING_PAIRS = 903, 5_946
MONO_SIZE, LARGE_MONO_SIZE = 300_000, 900_000

# Test BLEU, in the order of DIRECTIONS.
BLEU_WITHOUT_MONO = {"bilingual": (2.67, 1.64), "multilingual": (12.33, 5.88), "bt_train": (13.44, 7.06)}
BLEU = BLEU_WITHOUT_MONO | {
    "bt_mono_lrl": (14.03, 8.04),
    "bt_mono_hrl": (10.73, 6.03),
    "bt_mono": (14.55, 8.67),
    "st_mono_lrl": (13.30, 7.31),
    "st_mono_hrl": (10.51, 5.67),
    "st_mono": (13.76, 7.73),
    "bt_st": (14.12, 8.35),
    "mbart": (13.86, 6.82),
    "mbart_bt": (13.77, 8.67),
}
LARGE_MONO_BLEU = BLEU_WITHOUT_MONO | {"mbart": (14.23, 7.20), "bt_mono": (15.83, 9.23), "mbart_bt": (15.83, 9.23)}


class PaperTable(NamedTuple):
    title: str
    recipes: tuple[str, ...]
    for_comparison: tuple[str, ...] = ()


TABLES = (
    PaperTable("Baselines", ("bilingual", "multilingual")),
    PaperTable("Back-translating the training set", ("bt_train",), ("multilingual",)),
    PaperTable("Back-translation", ("bt_mono_lrl", "bt_mono_hrl", "bt_mono"), ("multilingual", "bt_train")),
    PaperTable("Self-training", ("st_mono_lrl", "st_mono_hrl", "st_mono"), ("multilingual", "bt_train")),
    PaperTable("Back-translation with self-training", ("bt_st",), ("bt_mono",)),
    PaperTable("Denoising pre-training", ("mbart", "mbart_bt"), ("multilingual", "bt_mono")),
)


def paper_scores(result: Result, translations: Translations) -> dict[str, float]:
    """The paper's BLEU by recipe for this row's direction; empty unless the row has the paper's references."""
    if not _has_paper_references(result, translations):
        return {}
    table = LARGE_MONO_BLEU if result.mono_size == LARGE_MONO_SIZE else BLEU
    return {recipe: scores[DIRECTIONS.index(result.languages)] for recipe, scores in table.items()}


def has_paper_training_data(result: Result) -> bool:
    if _is_paper_corpus(result) and result.related == RELATED:
        return True
    real = [corpus for corpus in result.mix if corpus.kind is Kind.REAL]
    pairs = sum(corpus.rows for corpus in real if (corpus.source_lang, corpus.target_lang) == result.languages)
    is_alone = result.recipe == "bilingual" and not result.trained_with
    # Cleaning takes out a few pairs.
    return is_alone and abs(pairs - TRAINING_PAIRS) <= 0.03 * TRAINING_PAIRS


def comparability(results: Sequence[Result]) -> str:
    """What these rows of one study share with the paper besides its test set."""
    setup = results[0]
    sentences = ["The test set is the paper's, so its BLEU stands beside ours."]
    same = [has_paper_training_data(result) for result in results]
    if all(same):
        sentences.append("The parallel training data is the paper's too.")
    elif any(same):
        sentences.append("The training data is the paper's for bilingual only: the other rows do not replicate it.")
    else:
        sentences.append("The training data is not the paper's, so these rows do not replicate it.")
    if any(result.recipe in BLEU and result.recipe not in BLEU_WITHOUT_MONO for result in results):
        size = LARGE_MONO_SIZE if setup.mono_size == LARGE_MONO_SIZE else MONO_SIZE
        sentences.append(f"The paper's figures are for its own sample of {size:,} Wikipedia sentences a language.")
    if setup.preset != "paper" or setup.overrides:
        sentences.append("The model or its training settings differ from the paper's.")
    return " ".join(sentences)


def _is_paper_corpus(result: Result) -> bool:
    return result.builtin == "ted" and result.pair == PAIR


def _has_paper_references(result: Result, translations: Translations) -> bool:
    if result.split != "test" or result.languages not in DIRECTIONS:
        return False
    if _is_paper_corpus(result):
        return True
    references = translations.references(result)
    if len(references) != TEST_LINES:
        return False
    chunks = corpus_scorer(result.target_lang).statistics([""] * TEST_LINES, references)
    return sum(chunk[:, REFERENCE_LENGTH].sum() for chunk in chunks) == REFERENCE_TOKENS[result.target_lang]
