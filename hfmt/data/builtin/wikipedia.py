"""Monolingual sentences sampled from any language's Wikipedia.

The dump's parquet row groups are dealt out like cards into *hands*, so that each hand spans the whole dump. Within a
hand, paragraphs are ranked by a seeded hash. The sample is a fixed sequence: the best `TURN_SENTENCES` of each hand in
turn, then the next best of each, and so on. So a sample is the start of every larger one, and needs only its own hands.
"""

import heapq
import logging
import math
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Dataset
from xxhash import xxh3_64_intdigest

from hfmt.data.builtin.downloads import HubDataset, cache_folder, cached_table, with_progress
from hfmt.data.schema import check_language, mono_dataset
from hfmt.data.sentences import split_sentences
from hfmt.data.text import normalize
from hfmt.errors import HfmtError

WIKIPEDIA = HubDataset("wikimedia/wikipedia", "b04c8d1ceb2f5cd4588862100d08de323dccfbaa")
DUMP = "20231101"
# The TED codes that Wikipedia spells otherwise. TED's Kurdish is Sorani, and the `ku` Wikipedia is Kurmanji.
WIKIPEDIA_CODES = {"fr-ca": "fr", "ku": "ckb", "nb": "no", "pt-br": "pt", "zh-cn": "zh", "zh-tw": "zh"}

DEFAULT_SENTENCES = 300_000
TURN_SENTENCES = 300_000
HAND_ROW_GROUPS = 256
RUN_SENTENCES = 4
SENTENCE_CHARACTERS = range(8, 1000)
# A line this long is no heading, so it needs no final stop. Some scripts have none.
UNPUNCTUATED_PROSE_CHARACTERS = 200

# `opens` marks the first sentence of a run of neighbours.
_SAMPLE = pa.schema({"text": pa.string(), "opens": pa.bool_()})

logger = logging.getLogger(__name__)


class RowGroup(NamedTuple):
    file: str
    number: int


def sample_wikipedia(lang: str, size: int | None = None, seed: int = 0) -> Dataset:
    """`size` sentences in short runs of neighbours; fewer, with a warning, if the language's Wikipedia has fewer."""
    size = DEFAULT_SENTENCES if size is None else size
    if size < 1:
        raise HfmtError(f"The monolingual size must be 1 or more, not {size}.")
    code = WIKIPEDIA_CODES.get(check_language(lang), lang)
    folder = cache_folder("wikipedia", WIKIPEDIA.revision) / f"{code}.seed-{seed}"
    cached_sizes = (int(path.stem) for path in folder.glob("*.parquet") if path.stem.isdecimal())
    stored = min((cached for cached in cached_sizes if cached >= size), default=size)
    sample = cached_table(folder / f"{stored}.parquet", lambda: _sample(code, stored, seed))[:size]
    if not len(sample):
        logger.warning(f"{WIKIPEDIA.name} has no text in {lang}. Recipes that need monolingual {lang} cannot run.")
    elif len(sample) < size:
        logger.warning(f"The {lang} Wikipedia gives {len(sample):,} sentences, not the {size:,} asked for.")
    return mono_dataset(sample["text"], lang, f"mono.{lang}", np.cumsum(sample["opens"].to_numpy()) - 1)


def _sample(code: str, size: int, seed: int) -> pa.Table:
    hands = _deal(_row_groups(code), seed)
    if not hands:
        return _SAMPLE.empty_table()
    rounds = math.ceil(size / TURN_SENTENCES / len(hands))
    while True:
        quota = min(size, rounds * TURN_SENTENCES)
        ranked: list[pa.Table] = []
        for hand in hands:
            ranked.append(_best_sentences(_paragraphs(hand, code), code, quota, seed))
            if sum(min(len(table), TURN_SENTENCES) for table in ranked) >= size:
                break
        turns = [_turn(table, start) for start in range(0, quota, TURN_SENTENCES) for table in ranked]
        sample = pa.concat_tables(turns)
        if len(sample) >= size or all(len(table) < quota for table in ranked):
            return sample[:size]
        rounds *= 2  # some hands ran out, so the others must give more


def _row_groups(code: str) -> list[RowGroup]:
    groups = []
    for file in with_progress(WIKIPEDIA.parquet_files(f"{DUMP}.{code}"), f"Listing the {code} Wikipedia"):
        with WIKIPEDIA.open(file) as stream:
            groups += [RowGroup(file, number) for number in range(pq.ParquetFile(stream).num_row_groups)]
    return groups


def _deal(groups: list[RowGroup], seed: int) -> list[list[RowGroup]]:
    count = math.ceil(len(groups) / HAND_ROW_GROUPS)
    order = sorted(range(count), key=lambda first: xxh3_64_intdigest(str(first).encode(), seed))
    return [groups[first::count] for first in order]


def _paragraphs(hand: list[RowGroup], code: str) -> Iterator[str]:
    for file, groups in groupby(with_progress(hand, f"Sampling the {code} Wikipedia"), lambda group: group.file):
        with WIKIPEDIA.open(file) as stream:
            shard = pq.ParquetFile(stream)
            for group in groups:
                for articles in shard.iter_batches(256, [group.number], ["text"]):
                    for article in articles["text"].drop_null().to_pylist():
                        yield from filter(None, article.split("\n"))


def _best_sentences(paragraphs: Iterable[str], code: str, quota: int, seed: int) -> pa.Table:
    """The first `quota` sentences in hash order. A repeated paragraph counts once, and most are never split."""
    worst_first: list[int] = []
    kept: dict[int, list[list[bytes]]] = {}  # UTF-8 takes half the room of str
    total = 0
    for paragraph in paragraphs:
        merit = xxh3_64_intdigest(paragraph.encode(), seed)
        if (total >= quota and merit < worst_first[0]) or merit in kept or not (runs := _runs(paragraph, code)):
            continue
        kept[merit] = [[sentence.encode() for sentence in run] for run in runs]
        heapq.heappush(worst_first, merit)
        total += sum(map(len, runs))
        while total - (spare := sum(map(len, kept[worst_first[0]]))) >= quota:
            del kept[heapq.heappop(worst_first)]
            total -= spare
    best = [run for merit in sorted(kept, reverse=True) for run in kept[merit]]
    text = [sentence for run in best for sentence in run]
    opens = [place == 0 for run in best for place in range(len(run))]
    return pa.table({"text": text, "opens": opens}, schema=_SAMPLE)[:quota]


def _turn(ranked: pa.Table, start: int) -> pa.Table:
    """One hand's next sentences. The first follows another hand's last, so it opens a run."""
    turn = ranked[start : start + TURN_SENTENCES]
    opens = np.array(turn["opens"], dtype=bool)
    opens[:1] = True
    return pa.table([turn["text"], opens], schema=_SAMPLE)


def _runs(paragraph: str, code: str) -> list[list[str]]:
    """The paragraph's sentences in runs of neighbours; none if it is a heading, a list item or a table's remains."""
    paragraph = normalize(paragraph)
    if "|" in paragraph or not (len(paragraph) >= UNPUNCTUATED_PROSE_CHARACTERS or _ends_in_a_stop(paragraph)):
        return []
    runs = []
    for usable, group in groupby(split_sentences(paragraph, code), _is_usable):
        sentences = list(group) if usable else []
        runs += [sentences[start : start + RUN_SENTENCES] for start in range(0, len(sentences), RUN_SENTENCES)]
    return runs


def _ends_in_a_stop(line: str) -> bool:
    for character in reversed(line):
        category = unicodedata.category(character)
        if category not in ("Pe", "Pi", "Pf") and character not in "\"'":
            return category == "Po" and character not in ",:;%*/、，：；"
    return False


def _is_usable(sentence: str) -> bool:
    return len(sentence) in SENTENCE_CHARACTERS and "\ufffd" not in sentence and any(map(str.isalpha, sentence))
