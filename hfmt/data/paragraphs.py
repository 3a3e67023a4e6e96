"""Splitting pairs of paragraphs, which are too long to train on, into pairs of sentences."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hfmt.data.arrays import as_mask
from hfmt.data.cleaning import Report
from hfmt.data.schema import column, concatenate, iter_column, pair_dataset, select
from hfmt.data.sentences import split_sentences

# About 200 tokens, in any script.
PARAGRAPH_BYTES = 600
# How far a sentence pair's length ratio may lie from its paragraph's, once both sides are padded by a few characters.
_LENGTH_FACTOR, _LENGTH_PADDING = 1.6, 10


def split_paragraphs(pairs: Dataset, report: Report) -> Dataset:
    """A row is split only if its sides have as many sentences, of matching lengths. The new rows come last."""
    is_long = np.logical_or(*(as_mask(map(_is_paragraph, iter_column(pairs, side))) for side in ("source", "target")))
    if not is_long.any():
        return pairs
    long, first = select(pairs, is_long), pairs[0]
    languages = first["source_lang"], first["target_lang"]
    texts = zip(column(long, "source").to_pylist(), column(long, "target").to_pylist(), strict=True)
    by_row = [_sentence_pairs(*text, *languages) for text in texts]
    sentences = [pair for found in by_row for pair in found]
    if not sentences:
        return pairs
    is_split = np.zeros(len(pairs), bool)
    is_split[is_long] = [bool(found) for found in by_row]
    report.paragraphs, report.their_sentences = int(is_split.sum()), len(sentences)
    sources, targets = zip(*sentences, strict=True)
    return concatenate([select(pairs, ~is_split), pair_dataset(sources, targets, *languages, first["origin"])])


def _is_paragraph(lines: pa.Array) -> pa.Array:
    return pc.greater(pc.binary_length(lines), PARAGRAPH_BYTES)


def _sentences(text: str, lang: str) -> list[str]:
    """What has no letters, as a footnote's number, stays with the sentence before it."""
    sentences: list[str] = []
    for piece in split_sentences(text, lang):
        if sentences and not any(map(str.isalpha, piece)):
            sentences[-1] += f" {piece}"
        else:
            sentences.append(piece)
    return sentences


def _sentence_pairs(source: str, target: str, source_lang: str, target_lang: str) -> list[tuple[str, str]]:
    sources, targets = _sentences(source, source_lang), _sentences(target, target_lang)
    if len(sources) != len(targets) or len(sources) < 2:
        return []
    found, usual = list(zip(sources, targets, strict=True)), len(target) / len(source)
    ratios = ((len(other) + _LENGTH_PADDING) / (usual * len(one) + _LENGTH_PADDING) for one, other in found)
    return found if all(1 / _LENGTH_FACTOR < ratio < _LENGTH_FACTOR for ratio in ratios) else []
