"""The stages that make a model: learning a vocabulary, training, and choosing a length penalty."""

import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from datasets import Dataset

from hfmt.data.groups import split_by_kind
from hfmt.data.schema import column
from hfmt.decoding.translator import Translator
from hfmt.model import hardware
from hfmt.model.folder import ModelInfo, digest
from hfmt.model.vocabulary import Text, Vocabulary
from hfmt.pipeline.graph import Corpus, Node, Progress, Stage
from hfmt.settings import Settings

DENOISED = "denoised"
_PIECES_A_WORD = 1.7


class Existing(Node):
    """A model that was made elsewhere."""

    inputs = ()

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.model_folder, self.settings, self.name = folder, settings, folder.name

    def identity(self) -> Any:
        return digest(self.model_folder)


class LearnVocabulary(Stage):
    kind = "vocabulary"

    def __init__(self, out: Path, corpora: Sequence[Corpus], settings: Settings) -> None:
        super().__init__(out, "vocabulary", corpora)
        self.corpora, self.joint, self.pieces = corpora, settings.vocabulary == "joint", settings.vocab_size
        self.size = f"up to {self.pieces:,} pieces " + ("in all" if self.joint else "a language")

    def reads(self) -> Any:
        return [self.joint, self.pieces]

    def build(self, folder: Path, progress: Progress) -> str:
        vocabulary = learn_vocabulary([corpus.load() for corpus in self.corpora], self.pieces, joint=self.joint)
        vocabulary.save(folder)
        return f"{len(vocabulary):,} tokens"


def learn_vocabulary(datasets: Sequence[Dataset], size: int, *, joint: bool) -> Vocabulary:
    texts: dict[str, list[Text]] = defaultdict(list)
    for dataset in datasets:
        for group in split_by_kind(dataset):
            texts[group.source_lang].append(column(group.rows, "source"))
            texts[group.target_lang].append(column(group.rows, "target"))
    return Vocabulary.learn(texts, size, joint=joint)


class Train(Stage):
    """Pairs are translated and monolingual corpora are denoised. With a model as `start`, training goes on from it."""

    kind = "train"
    is_shared = True

    def __init__(
        self,
        out: Path,
        name: str,
        start: Any,
        corpora: Sequence[Corpus],
        dev: Sequence[Corpus],
        settings: Settings,
        seed: int,
    ) -> None:
        super().__init__(out, f"train {name}", [start, *corpora, *dev])
        self.name, self.start, self.corpora, self.dev, self.settings, self.seed = (
            name,
            start,
            corpora,
            dev,
            settings,
            seed,
        )
        rows = sum(corpus.rows for corpus in corpora)
        length = f"{settings.steps:,} steps" if settings.steps else f"{settings.epochs:.3g} epochs"
        self.size = f"{length} over {rows:,} rows"
        tokens = settings.steps * settings.batch_tokens or settings.epochs * epoch_tokens(corpora)
        self.tokens_seen: float = tokens + (start.tokens_seen if isinstance(start, Train) else 0)
        self.work = tokens * 3 * multiplications(settings) * (2 if settings.rdrop and settings.dropout else 1)

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    def reads(self) -> Any:
        settings = self.settings.read_by_training() | {"precision": hardware.precision(self.settings.precision)}
        return [settings, self.seed, [[corpus.origin, corpus.repeat] for corpus in self.corpora]]

    def build(self, folder: Path, progress: Progress) -> str:
        name = re.sub(r"[^\w-]+", "_", self.name)
        return self.fit(folder, self.out / "tensorboard" / f"{name}-{self.key[:6]}", progress)

    def fit(self, folder: Path, curves: Path, progress: Progress) -> str:
        from hfmt.augment.denoising import Denoising
        from hfmt.training.examples import Examples, PairEncoder
        from hfmt.training.fit import fit

        settings, is_new = self.settings, isinstance(self.start, LearnVocabulary)
        vocabulary = Vocabulary.load(self.start.folder if is_new else self.start.model_folder)
        encoder = PairEncoder(vocabulary, settings)

        def examples(corpus: Corpus, rows: Dataset, noisy: bool) -> Sequence[Examples]:
            if corpus.target_lang:
                return encoder.encode(rows, corpus.repeat, noisy=noisy)
            origin, as_paper = f"{DENOISED} {corpus.origin}", not settings.both_directions
            return [
                Denoising(rows, corpus.source_lang, origin, vocabulary, settings.max_length, lead_with_tag=as_paper)
            ]

        # Filtering synthetic text is slow enough to idle a GPU, and most of it runs outside the interpreter.
        with ThreadPoolExecutor(4) as loaders:
            loaded = zip(self.corpora, loaders.map(lambda corpus: corpus.load(), self.corpora), strict=True)
            corpora = [part for corpus, rows in loaded for part in examples(corpus, rows, True)]
        dev = [part for corpus in self.dev for part in examples(corpus, corpus.load(), False)]
        start = None if is_new else self.start.model_folder
        return fit(
            corpora, dev, vocabulary, settings, folder, seed=self.seed, curves=curves, start=start, progress=progress
        )


class ChooseLengthPenalty(Stage):
    """A copy of a model with, for each direction, the length penalty that scores best on dev."""

    kind = "tune"
    _PENALTIES = (1.0, 1.2, 0.8, 1.4, 0.6, 1.7, 2.0)

    def __init__(self, model: Train, dev: Sequence[Corpus]) -> None:
        super().__init__(model.out, f"length penalty for {model.name}", [model, *dev])
        self.trained, self.dev, self.settings, self.name = model, dev, model.settings, model.name
        self.size = f"{sum(corpus.rows for corpus in dev):,} dev sentences"
        self.work = sum(decoding_work(corpus.side("source"), self.settings) for corpus in dev)

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    def reads(self) -> Any:
        return self._PENALTIES

    def build(self, folder: Path, progress: Progress) -> str:
        translator = Translator(self.trained.model_folder, precision=self.settings.precision)
        chosen = {f"{corpus.source_lang}-{corpus.target_lang}": self._choose(translator, corpus) for corpus in self.dev}
        shutil.copytree(translator.folder, folder / "model", dirs_exist_ok=True)
        replace(ModelInfo.load(translator.folder), length_penalties=chosen).save(folder / "model")
        return ", ".join(f"{direction} {penalty}" for direction, penalty in chosen.items())

    def _choose(self, translator: Translator, dev: Corpus) -> float:
        """The penalty only ranks the hypotheses that a search has ended, so one search serves them all."""
        from hfmt.evaluation.scoring import score

        pairs, search = dev.load(), translator.search(dev.source_lang, dev.target_lang, n_best=self.settings.beam)
        parts, candidates = translator.candidates_by_part(column(pairs, "source").to_pylist(), search)
        references = column(pairs, "target").to_pylist()

        def bleu(penalty: float) -> float:
            power = search.length_penalty - penalty
            best = iter([max(part, key=lambda one: one.score * one.tokens**power).text for part in candidates])
            return score(
                [" ".join(next(best) for _ in range(count)) for count in parts], references, lang=search.target
            )["bleu"]

        return max(self._PENALTIES, key=bleu)


def multiplications(settings: Settings) -> int:
    """For one source token and one target token, in one forward pass."""
    return settings.width * (settings.layers * (12 * settings.width + 4 * settings.ffn) + settings.vocab_size)


def epoch_tokens(corpora: Sequence[Corpus]) -> float:
    """An estimate of the target tokens in one pass."""
    return _PIECES_A_WORD * sum(c.rows * c.repeat * c.words / (2 if c.target_lang else 1) for c in corpora)


def decoding_work(text: Corpus, settings: Settings) -> float:
    """Beam search uses a device less well than training does, and a GPU least."""
    slowness = 1.5 if hardware.device().type == "cuda" else 1.0
    return slowness * epoch_tokens([text]) * settings.beam * multiplications(settings)
