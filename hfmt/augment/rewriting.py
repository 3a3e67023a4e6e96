"""Rewriting a related language toward the low-resource one, word by word, with a lexicon learnt from the data."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import scipy.sparse
from datasets import Dataset
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from hfmt.data.arrays import spread_rows
from hfmt.data.schema import column, pair_dataset, select

_WORD = re.compile(r"[^\W\d_]+")
_ALIGNED_PAIRS = 200_000
_SHARED_MEANING = 0.5
_SPELLING_DISTANCE = 0.25
# A change of letter is taken as regular if it makes up this share of all changes between cognates.
_REGULAR_CHANGE = 0.04


def rewrite(related: Dataset, own: Dataset, *own_text: Dataset) -> Dataset:
    """`related` with its source side respelt as the source language of `own`. `own_text` adds known spellings."""
    sources, lang = column(related, "source").to_pylist(), own[0]["source_lang"]
    known = column(own, "source").to_pylist() + [line for text in own_text for line in column(text, "text").to_pylist()]
    lexicon = learn_lexicon(related, own, known)
    rewritten = [_WORD.sub(lambda match: _replace(match[0], lexicon), line) for line in sources]
    return pair_dataset(rewritten, column(related, "target"), lang, related[0]["target_lang"], related[0]["origin"])


def learn_lexicon(related: Dataset, own: Dataset, known_text: Sequence[str]) -> dict[str, str]:
    """Words that translate alike teach the regular changes of letter, which then find the other cognates."""
    spellings: dict[str, str] = {}
    for word, _ in Counter(_WORD.findall(" ".join(known_text))).most_common():
        if not spellings.get(_fold(word), "").islower():
            spellings[_fold(word)] = word if word.islower() else spellings.get(_fold(word), word)
    by_meaning = _match_by_meaning(select(related, spread_rows(len(related), _ALIGNED_PAIRS)), own)
    merge_letters = _regular_changes(by_meaning.items())
    by_beginning: dict[str, dict[str, str]] = defaultdict(dict)
    for word in spellings:
        by_beginning[word.translate(merge_letters)[:3]].setdefault(word.translate(merge_letters), word)
    lexicon = dict(by_meaning)
    for word in {_fold(word) for line in column(related, "source").to_pylist() for word in _WORD.findall(line)} - set(
        lexicon
    ):
        merged = word.translate(merge_letters)
        near = by_beginning[merged[:3]]
        if found := process.extractOne(
            merged, near.keys(), scorer=Levenshtein.normalized_distance, score_cutoff=_SPELLING_DISTANCE
        ):
            lexicon[word] = near[found[0]]
    return {word: spellings[match] for word, match in lexicon.items() if word != match}


def _fold(word: str) -> str:
    """Through capitals, so that dotted and dotless letters need no rule of their own."""
    return word.upper().lower().replace("\u0307", "")


def _replace(word: str, lexicon: dict[str, str]) -> str:
    new = lexicon.get(_fold(word), word)
    if not word[0].isupper():
        return new
    return (word[0] if _fold(word[0]) == _fold(new[0]) else new[0].upper()) + new[1:]


def _match_by_meaning(related: Dataset, own: Dataset) -> dict[str, str]:
    """For each related word, the own word that is aligned to the same words of the other language."""
    shared: dict[str, int] = {"": 0}
    (related_words, related_links), (own_words, own_links) = (_align(pairs, shared) for pairs in (related, own))
    profiles = []
    for links in (related_links, own_links):
        links.resize(links.shape[0], len(shared))
        # The added half keeps a word that was seen once from matching with certainty.
        profiles.append(scipy.sparse.diags(1 / (scipy.sparse.linalg.norm(links, axis=1) + 0.5)) @ links)
    likeness = (profiles[0] @ profiles[1].T).tocoo()
    strong = likeness.data > _SHARED_MEANING
    best: dict[str, tuple[float, str]] = {}
    for row, other, value in zip(likeness.row[strong], likeness.col[strong], likeness.data[strong], strict=True):
        word, match = related_words[row], own_words[other]
        scored = (value * (0.5 + Levenshtein.normalized_similarity(word, match)), match)
        best[word] = max(best.get(word, scored), scored)
    return {word: match for word, (value, match) in best.items() if value > 0.7}


def _align(pairs: Dataset, shared: dict[str, int]) -> tuple[list[str], scipy.sparse.csr_matrix]:
    """Source words, and how often IBM model 1 links each to each word of `shared`. Word 0 stands for no word."""
    own: dict[str, int] = {}
    sources, targets = (
        [
            [ids.setdefault(_fold(word), len(ids)) for word in _WORD.findall(line)]
            for line in column(pairs, side).to_pylist()
        ]
        for side, ids in (("source", own), ("target", shared))
    )
    choices = np.array(
        [len(target) + 1 for source, target in zip(sources, targets, strict=True) for _ in source], np.int64
    )
    token = np.repeat(np.arange(len(choices)), choices)
    source_word = np.array([word for source in sources for word in source], np.int64)[token]
    target_word = np.concatenate(
        [np.array([0, *target] * len(source), np.int64) for source, target in zip(sources, targets, strict=True)]
    )
    links, link_of = np.unique(source_word * len(shared) + target_word, return_inverse=True)
    rows, columns = np.divmod(links, len(shared))
    chance = np.ones(len(links))
    for _ in range(6):
        weights = chance[link_of]
        counts = np.bincount(link_of, weights / np.bincount(token, weights)[token])
        chance = counts / (np.bincount(columns, counts)[columns] + 1)
    kept = (counts > 0.3) & (columns > 0)
    return list(own), scipy.sparse.csr_matrix((counts[kept], (rows[kept], columns[kept])), (len(own), len(shared)))


def _regular_changes(matches: Iterable[tuple[str, str]]) -> dict[int, str]:
    """A table for `str.translate` that spells both letters of each regular change alike."""
    changes = Counter(
        (word[edit.src_pos], match[edit.dest_pos])
        for word, match in matches
        if Levenshtein.normalized_distance(word, match) < 0.35
        for edit in Levenshtein.editops(word, match)
        if edit.tag == "replace"
    )
    table: dict[int, str] = {}
    for (old, new), count in changes.most_common():
        if count >= _REGULAR_CHANGE * changes.total():
            table.setdefault(ord(new), table.get(ord(old), old))
    return table
