"""The stage that learns a vocabulary, for a training from random weights."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from datasets import Dataset

from hfmt.data.groups import split_by_kind
from hfmt.data.history import History
from hfmt.data.schema import iter_column
from hfmt.model.vocabulary import Text, Vocabulary
from hfmt.pipeline.graph.nodes import Stage
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.stages.models import Schooling, Start
from hfmt.settings import Settings
from hfmt.terminal import Progress


class LearnVocabulary(Stage, Start):
    kind = "vocabulary"
    version = 2

    def __init__(self, out: Path, corpora: Sequence[Corpus], settings: Settings) -> None:
        super().__init__(out, "vocabulary", corpora)
        self.corpora, self.joint, self.pieces = corpora, settings.vocabulary == "joint", settings.vocab_size
        self.size = f"up to {self.pieces:,} pieces " + ("in all" if self.joint else "a language")
        self.with_marks = settings.carry > 0
        self.tokens_seen = 0.0

    @property
    def vocabulary_folder(self) -> Path:
        return self.folder

    @property
    def weights_folder(self) -> None:
        return None

    def history(self) -> History:
        return History()

    def schooling(self) -> Schooling:
        return Schooling()

    def reads(self) -> Any:
        return [self.joint, self.pieces, self.with_marks]

    def build(self, folder: Path, progress: Progress) -> str:
        text = [corpus.load() for corpus in self.corpora]
        vocabulary = learn_vocabulary(text, self.pieces, joint=self.joint, with_marks=self.with_marks)
        vocabulary.save(folder)
        return f"{len(vocabulary):,} tokens"


def learn_vocabulary(datasets: Sequence[Dataset], size: int, *, joint: bool, with_marks: bool = False) -> Vocabulary:
    texts: dict[str, list[Iterator[Text]]] = defaultdict(list)
    for dataset in datasets:
        for group in split_by_kind(dataset):
            texts[group.source_lang].append(iter_column(group.rows, "source"))
            texts[group.target_lang].append(iter_column(group.rows, "target"))
    return Vocabulary.learn(
        {lang: chain(*sides) for lang, sides in texts.items()}, size, joint=joint, with_marks=with_marks
    )
