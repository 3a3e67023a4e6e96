"""Learning from real pairs how their languages are written."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from datasets import Dataset

from hfmt.data.arrays import spread_rows
from hfmt.data.numbers import NUMBER, NumberStyle
from hfmt.data.schema import column, reverse, select
from hfmt.data.text import fold_case
from hfmt.data.words import WORD, has_capital, leads_a_sentence
from hfmt.model.conventions import STEM_LETTERS, Conventions, stem_hash, word_hash
from hfmt.training.transliteration import learn_spellings

_ROWS_FOR_WORDS, _ROWS_FOR_HABITS = 500_000, 20_000
# A model can translate a form that it saw this often, unless the form is a rare way to write its word.
FEWEST_SIGHTINGS, _LEAST_SHARE_OF_ITS_WORD = 3, 0.1
# With more capitals inside its sentences, as German has, a capital says little.
_MOST_NAMES = 0.15
# With longer runs between its spaces, a script does not mark its words.
_LONGEST_MEAN_WORD = 15
_USUAL, _LEAST_DOTLESS = 0.6, 0.02
_FINAL_STOP = regex.compile(r"(?r)\s?\p{Sentence_Terminal}\Z")


def learn_conventions(corpora: Sequence[Dataset]) -> dict[str, Conventions]:
    """Each corpus is pairs of one direction. Give it one way only."""
    lines: dict[str, list[pa.Array]] = defaultdict(list)
    copied: dict[str, set[str]] = defaultdict(set)
    spellings: dict[str, dict[str, str]] = defaultdict(dict)
    for pairs in filter(len, corpora):
        for directed in (pairs, reverse(pairs)):
            rows, sample = (
                select(directed, spread_rows(len(pairs), most)) for most in (_ROWS_FOR_WORDS, _ROWS_FOR_HABITS)
            )
            sampled = list(zip(column(sample, "source").to_pylist(), column(sample, "target").to_pylist(), strict=True))
            lang = directed[0]["target_lang"]
            lines[lang] += column(rows, "target").chunks
            copied[lang] |= _copied_names(sampled)
            spellings[lang] = learn_spellings(sampled) | spellings[lang]
    learnt = {lang: _learn(pa.chunked_array(chunks, pa.string()), copied[lang]) for lang, chunks in lines.items()}
    return {lang: replace(own, spellings=spellings[lang]) for lang, own in learnt.items()}


def stems_of(rows: Dataset, side: str) -> frozenset[int]:
    """The stems of one side's words that have no capital. Only distinct ones reach Python."""
    sample = column(select(rows, spread_rows(len(rows), _ROWS_FOR_WORDS)), side)
    tokens = pc.unique(pc.list_flatten(pc.utf8_split_whitespace(sample)))
    starts = pc.extract_regex(tokens, rf"^\PL*(?P<stem>[\p{{Ll}}\p{{Lo}}][\pL\pM]{{0,{STEM_LETTERS - 1}}})").drop_null()
    return frozenset(map(stem_hash, pc.unique(pc.struct_field(starts, "stem")).to_pylist()))


def _learn(lines: pa.ChunkedArray, copied: set[str]) -> Conventions:
    sample = lines.take(spread_rows(len(lines), _ROWS_FOR_HABITS)).to_pylist()
    text, (inside, leading) = "\n".join(sample), _count_words(lines)
    letters = Conventions(has_dotless_i=text.count("ı") > _LEAST_DOTLESS * text.count("i"))
    for form, count in leading.items():
        # Such as `Hello`, which may never stand inside a sentence.
        if count >= FEWEST_SIGHTINGS and inside[form] < FEWEST_SIGHTINGS and form not in copied:
            inside[letters.lower(form)] += count
    capitals_mean_names = sum(inside[word] for word in inside if has_capital(word)) < _MOST_NAMES * inside.total()
    by_word: Counter[str] = Counter()
    for form, count in inside.items():
        by_word[fold_case(form)] += count
    known = [
        form
        for form, count in inside.items()
        if count >= max(FEWEST_SIGHTINGS, _LEAST_SHARE_OF_ITS_WORD * by_word[fold_case(form)]) and form not in copied
    ]
    ordinary = [form for form in inside if not has_capital(form)] + ([] if capitals_mean_names else known)
    has_words = len(text) < _LONGEST_MEAN_WORD * len(text.split())
    stops = Counter(found[0] for line in sample if (found := _FINAL_STOP.search(line)))
    first_letters = [found[0][0] for line in sample if (found := WORD.search(line))]
    return Conventions(
        words=frozenset(map(word_hash, known if has_words else ())),
        stems=frozenset(map(stem_hash, ordinary if has_words else ())),
        capitals_mean_names=capitals_mean_names,
        has_dotless_i=letters.has_dotless_i,
        starts_with_capital=sum(map(has_capital, first_letters)) > _USUAL * len(first_letters),
        final_stop=max(stops, key=stops.__getitem__) if stops.total() > _USUAL * len(sample) else "",
        numbers=NumberStyle.learn(NUMBER.findall(text)),
    )


def _count_words(lines: pa.ChunkedArray) -> tuple[Counter[str], Counter[str]]:
    """How often each form occurs, less the capitalised ones that lead a sentence, and how often those do."""
    split = pc.utf8_split_whitespace(lines.cast(pa.large_string()).combine_chunks())
    encoded = split.flatten().dictionary_encode()
    tokens, ids = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    ends_a_sentence = np.array([leads_a_sentence(f"x{token} ", len(token) + 2) for token in tokens], bool)
    is_first = np.diff(pc.list_parent_indices(split).to_numpy(), prepend=-1) > 0
    is_first[1:] |= ends_a_sentence[ids[:-1]]
    totals, inner = (np.bincount(part, minlength=len(tokens)).tolist() for part in (ids, ids[~is_first]))
    inside: Counter[str] = Counter()
    leading: Counter[str] = Counter()
    for token, total, within in zip(tokens, totals, inner, strict=True):
        for found in WORD.finditer(token):
            if not has_capital(found[0]):
                inside[found[0]] += total
                continue
            count = 0 if leads_a_sentence(f"x {token}", found.start() + 2) else within
            inside[found[0]] += count
            leading[found[0]] += total - count
    return inside, leading


def _copied_names(pairs: list[tuple[str, str]]) -> set[str]:
    """Those that are usually the same on both sides. Carrying them is surer than the model's spelling."""
    seen: Counter[str] = Counter()
    shared: Counter[str] = Counter()
    for pair in pairs:
        source, target = (set(filter(has_capital, WORD.findall(line))) for line in pair)
        seen.update(source | target)
        shared.update(source & target)
    return {name for name, count in shared.items() if 2 * count > seen[name] and len(name) > 1}
