"""A recipe of your own: hfmt train --recipe recipes/own_recipe.py:short_back_translation"""

from datasets import Dataset

from hfmt.pipeline.study import Study, System


def keep_short(text: Dataset, words: int) -> Dataset:
    """A stage of your own. Editing its code makes it, and whatever depends on it, run again."""
    return text.filter(lambda row: len(row["text"].split()) <= words)


def short_back_translation(study: Study) -> System:
    """Back-translate only short sentences, then go on from the first model's weights."""
    first = study.train(study.pairs() + study.related(), name="multilingual")
    short = [study.transform(keep_short, text, words=7) for text in study.mono()]
    synthetic = study.back_translate(first, short, only=[study.low_resource])
    return study.train(first.corpora + synthetic, start=first, length=0.5)
