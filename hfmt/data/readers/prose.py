"""Monolingual text as sentences and their documents, from lines, paragraphs, articles or WikiExtractor's output."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.arrays import as_mask, join_chunks, normalize_column, read_column, spread_rows, take
from hfmt.data.readers.request import Batch, Request
from hfmt.data.sentences import SENTENCE_END, split_sentences

# A longer run between blank lines is a list of sentences with a stray gap, not a document.
MAX_BLOCK_LINES = 500
# A file is made of paragraphs if this share of its lines holds several sentences.
PARAGRAPH_SHARE = 0.25
# In any file, a line this long is a paragraph.
PARAGRAPH_CHARACTERS = 1000
SAMPLE_LINES = 2000

# The ASCII marks also end abbreviations and sit inside addresses, so they need words around them.
_ASCII_END = r"""\pL\pM*\pL\pM*[\x{a0}\x{202f}]?[.!?…]["'”’»)]* ["'“‘«(¿¡]*[\p{Lu}\p{Lo}]"""
_OTHER_END = re.sub("[.!?]", "", SENTENCE_END) + r" ?\pL"
_INNER_SENTENCE_END = f"{_ASCII_END}|{_OTHER_END}"

Sentences = tuple[pa.ChunkedArray, np.ndarray]


def read_prose(path: Path, request: Request) -> Sentences:
    lines = read_column(path)
    blank = pc.equal(lines, "").to_numpy()
    opens = pc.match_substring_regex(lines, r"^<doc( [^<]*)?>$").to_numpy()
    if opens.any():
        closes = pc.equal(lines, "</doc>").to_numpy()
        titles = np.zeros_like(opens)
        titles[1:] = (opens & pc.match_substring(lines, ' title="').to_numpy())[:-1]
        return _sentences(lines, np.cumsum(opens | closes), ~(blank | opens | closes | titles), request)
    blocks = np.cumsum(blank)
    sizes = np.bincount(blocks, weights=~blank)
    stands_alone = (sizes[blocks] > MAX_BLOCK_LINES) | (np.count_nonzero(sizes) < 2)
    return _sentences(lines, np.cumsum(blank | stands_alone), ~blank, request)


def prose_from_cells(batches: Iterable[Batch], request: Request) -> Sentences:
    """Each cell is a document, unless a second column says which rows are sentences of one."""
    batches = list(batches)
    cells = join_chunks(batch[0] for batch in batches)
    if batches and all(len(batch) == 2 for batch in batches):
        labels = join_chunks(batch[1] for batch in batches)
        changes = pc.not_equal(labels[1:], labels[:-1]).to_numpy()
        return normalize_column(cells), np.cumsum(np.concatenate([[False], changes]))[: len(cells)]
    nested = pc.split_pattern(cells, "\n")
    lines = normalize_column(pc.list_flatten(nested))
    documents = np.repeat(np.arange(len(cells)), pc.list_value_length(nested).to_numpy())
    return _sentences(lines, documents, pc.not_equal(lines, "").to_numpy(), request)


def _sentences(lines: pa.ChunkedArray, documents: np.ndarray, is_text: np.ndarray, request: Request) -> Sentences:
    if not is_text.all():
        lines, documents = lines.filter(is_text), documents[is_text]
    sample = take(lines, spread_rows(len(lines), SAMPLE_LINES))
    several = as_mask(pc.match_substring_regex(sample, _INNER_SENTENCE_END).chunks)
    shortest = 0 if several.sum() >= PARAGRAPH_SHARE * len(several) else PARAGRAPH_CHARACTERS
    pieces = [_split_paragraphs(chunk, shortest, request.languages[0]) for chunk in lines.chunks if len(chunk)]
    counts = np.concatenate([np.zeros(0, np.int64), *(counts for _, counts in pieces)])
    return join_chunks(sentences for sentences, _ in pieces), np.repeat(documents, counts)


def _split_paragraphs(lines: pa.Array, shortest: int, lang: str) -> tuple[pa.Array, np.ndarray]:
    """The sentences of the lines, and how many each line gave. Lines under `shortest` characters stay whole."""
    if pc.max(pc.utf8_length(lines)).as_py() < shortest:
        return lines, np.ones(len(lines), np.int64)
    split = [[line] if len(line) < shortest else split_sentences(line, lang) for line in lines.to_pylist()]
    return pa.array(split, pa.list_(pa.string())).flatten(), np.array(list(map(len, split)), np.int64)
