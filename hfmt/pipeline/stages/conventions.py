"""Which of a training's corpora teach its model's conventions."""

from collections.abc import Sequence
from dataclasses import replace

from hfmt.data.kinds import Kind
from hfmt.model.conventions import Conventions
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.training.conventions import learn_conventions, stems_of


class ConventionLearner:
    """Real pairs show how a language is written. All else that a model trains on only adds to the words that it saw."""

    def __init__(self) -> None:
        # The rounds of a recipe share their real pairs.
        self._by_real_pairs: dict[tuple[str, ...], dict[str, Conventions]] = {}

    def learn(self, corpora: Sequence[Corpus]) -> dict[str, Conventions]:
        pairs = list({(one.origin, frozenset(one.direction)): one for one in corpora if one.target_lang}.values())
        real = [corpus for corpus in pairs if corpus.kind in (Kind.REAL, Kind.RELATED)]
        key = tuple(corpus.key for corpus in real)
        if key not in self._by_real_pairs:
            self._by_real_pairs[key] = learn_conventions([corpus.load() for corpus in real])
        learnt = dict(self._by_real_pairs[key])
        own = {lang for corpus in real if corpus.kind is Kind.REAL for lang in corpus.direction}
        for corpus in pairs:
            for side, lang in _human_sides(corpus):
                stems = stems_of(corpus.load(), side)
                # A related language's words teach their cognates in the low-resource one.
                for taught in {lang} if lang in own else own - set(corpus.direction):
                    if taught in learnt and learnt[taught].stems:
                        learnt[taught] = replace(learnt[taught], stems=learnt[taught].stems | stems)
        return learnt


def _human_sides(corpus: Corpus) -> list[tuple[str, str]]:
    """Those that are not the pair's own text, with their languages."""
    source, target = ("source", corpus.direction.source), ("target", corpus.direction.target)
    by_kind = {
        Kind.RELATED: [source, target],
        Kind.RESPELT: [source, target],
        Kind.BACK_TRANSLATED: [target],
        Kind.SELF_TRAINED: [source],
    }
    return by_kind.get(corpus.kind, [])
