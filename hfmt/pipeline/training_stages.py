"""The stages that make a model: learning a vocabulary, and training."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from datasets import Dataset

from hfmt.data.groups import split_by_kind
from hfmt.data.schema import iter_column
from hfmt.errors import HfmtError
from hfmt.model import hardware
from hfmt.model.folder import digest
from hfmt.model.vocabulary import Text, Vocabulary
from hfmt.pipeline.graph import Corpus, Node, Stage
from hfmt.pipeline.lookahead import Lookahead
from hfmt.settings import Settings
from hfmt.terminal import Progress
from hfmt.training.encoding import Encoded, EncodedText

DENOISED = "denoised"
_PIECES_A_WORD = 1.7
_SECONDS_TO_PREPARE_A_ROW = 3e-6


class Existing(Node):
    """A model that was made elsewhere."""

    inputs = ()
    tokens_seen = 0.0

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.model_folder, self.settings, self.name = folder, settings, folder.name
        self.vocabulary_folder = folder

    def identity(self) -> Any:
        return digest(self.model_folder)

    def keeping_shape(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """The overrides with this model's shape, which a training that starts from it cannot change."""
        shape = self.settings.model_dump(include=Settings.SHAPE)
        for name, value in shape.items():
            if overrides.get(name, value) != value:
                raise HfmtError(f"The starting model has {name}={value}, so it cannot be {overrides[name]}.")
        return {**overrides, **shape}


class LearnVocabulary(Stage):
    kind = "vocabulary"
    tokens_seen = 0.0

    def __init__(self, out: Path, corpora: Sequence[Corpus], settings: Settings) -> None:
        super().__init__(out, "vocabulary", corpora)
        self.corpora, self.joint, self.pieces = corpora, settings.vocabulary == "joint", settings.vocab_size
        self.size = f"up to {self.pieces:,} pieces " + ("in all" if self.joint else "a language")

    @property
    def vocabulary_folder(self) -> Path:
        return self.folder

    def reads(self) -> Any:
        return [self.joint, self.pieces]

    def build(self, folder: Path, progress: Progress) -> str:
        vocabulary = learn_vocabulary([corpus.load() for corpus in self.corpora], self.pieces, joint=self.joint)
        vocabulary.save(folder)
        return f"{len(vocabulary):,} tokens"


def learn_vocabulary(datasets: Sequence[Dataset], size: int, *, joint: bool) -> Vocabulary:
    texts: dict[str, list[Iterator[Text]]] = defaultdict(list)
    for dataset in datasets:
        for group in split_by_kind(dataset):
            texts[group.source_lang].append(iter_column(group.rows, "source"))
            texts[group.target_lang].append(iter_column(group.rows, "target"))
    return Vocabulary.learn({lang: chain(*sides) for lang, sides in texts.items()}, size, joint=joint)


class Train(Stage):
    """Pairs are translated and monolingual corpora are denoised. With a model as `start`, training goes on from it."""

    kind = "train"
    version = 2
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
        lookahead: Lookahead,
    ) -> None:
        super().__init__(out, f"train {name}", [start, *corpora, *dev])
        self.name, self.start, self.settings, self.seed = name, start, settings, seed
        self.corpora, self.dev, self.lookahead = corpora, dev, lookahead
        rows = sum(corpus.rows for corpus in corpora)
        length = f"{settings.steps:,} steps" if settings.steps else f"{settings.epochs:.3g} epochs"
        self.size = f"{length} over {rows:,} rows"
        tokens = settings.steps * settings.batch_tokens or settings.epochs * epoch_tokens(corpora)
        self.tokens_seen: float = tokens + start.tokens_seen
        self.setup_seconds = 3 + rows * _SECONDS_TO_PREPARE_A_ROW
        self.work = training_work(tokens, settings) * (2 if settings.rdrop and settings.dropout else 1)

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    @property
    def vocabulary_folder(self) -> Path:
        return self.start.vocabulary_folder

    def seconds_at(self, pace: float) -> float:
        """With measuring dev, which the few steps that set a first pace never get to."""
        passes = self.settings.evaluations * (2 if self.settings.average else 1)
        return super().seconds_at(pace) + pace * passes * epoch_tokens(self.dev) * multiplications(self.settings)

    def look_ahead(self) -> None:
        if self.vocabulary_folder.is_dir():
            self.lookahead.start(self.vocabulary_folder, [*self.corpora, *self.dev])

    def reads(self) -> Any:
        settings = self.settings.read_by_training() | {"precision": hardware.precision(self.settings.precision)}
        return [settings, self.seed, [[corpus.origin, corpus.repeat] for corpus in self.corpora]]

    def build(self, folder: Path, progress: Progress) -> str:
        name = re.sub(r"[^\w-]+", "_", self.name)
        return self.fit(folder, self.out / "tensorboard" / f"{name}-{self.key[:6]}", progress)

    def fit(self, folder: Path, curves: Path, progress: Progress) -> str:
        # First, so that tokenising overlaps the slow imports.
        self.look_ahead()
        from hfmt.augment.denoising import Denoising
        from hfmt.training.examples import Examples, Pairs
        from hfmt.training.fit import fit

        settings, vocabulary = self.settings.plainly_decoded(), self.lookahead.encoder.vocabulary

        def examples(corpus: Corpus, part: Encoded | EncodedText, drawn: Settings) -> Examples:
            if isinstance(part, Encoded):
                return Pairs(part, vocabulary, drawn, corpus.repeat)
            described = (part, f"{DENOISED} {corpus.origin}", vocabulary, drawn.max_length)
            return Denoising(*described, lead_with_tag=not drawn.both_directions, repeat=corpus.repeat)

        corpora, dev = (
            [examples(corpus, part, drawn) for corpus in group for part in self.lookahead.encoded(corpus)]
            for group, drawn in ((self.corpora, settings), (self.dev, settings.without_noise()))
        )
        start = None if isinstance(self.start, LearnVocabulary) else self.start.model_folder
        return fit(
            corpora, dev, vocabulary, settings, folder, seed=self.seed, curves=curves, start=start, progress=progress
        )


def multiplications(settings: Settings) -> int:
    """For one source token and one target token, in one forward pass."""
    return settings.width * (settings.layers * (12 * settings.width + 4 * settings.ffn) + settings.vocab_size)


def epoch_tokens(corpora: Sequence[Corpus]) -> float:
    """An estimate of the target tokens in one pass."""
    return _PIECES_A_WORD * sum(c.rows * c.repeat * c.words / (2 if c.target_lang else 1) for c in corpora)


def training_work(tokens: float, settings: Settings) -> float:
    """One forward pass, and a backward pass of twice its cost."""
    return 3 * tokens * multiplications(settings)


def decoding_work(text: Corpus, settings: Settings) -> float:
    """Beam search uses a device less well than training does, and a GPU least."""
    slowness = 1.5 if hardware.device().type == "cuda" else 0.8
    # The encoder and the bookkeeping cost the same for any beam.
    return slowness * epoch_tokens([text]) * (settings.beam + 1.5) * multiplications(settings)
