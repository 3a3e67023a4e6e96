"""Choosing the monolingual sentences that most resemble the training set (Moore and Lewis, 2010)."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hfmt.data.schema import column, select

# Word pairs are hashed into this many counters.
_BUCKETS = 2**22
# A feature's in-domain frequency is pulled toward its general one, as if seen in that share of general text.
_SMOOTHING = 0.3
# A sentence's score is averaged over this many more features than it has, or the shortest would fill both ends.
_LENGTH_PRIOR = 4


def most_similar(text: Dataset, examples: Dataset, *, rows: int) -> Dataset:
    """The `rows` sentences of `text` whose words and word pairs are likeliest under `examples`, in their own order."""
    lines = pa.chunked_array([*column(examples, "text").chunks, *column(text, "text").chunks], pa.string())
    tokens = pc.utf8_split_whitespace(pc.replace_substring_regex(pc.utf8_lower(lines), r"[\p{P}\p{S}]", r" \0 "))
    words = pc.list_flatten(tokens).dictionary_encode().combine_chunks().indices.to_numpy().astype(np.int64)
    line = np.repeat(np.arange(len(lines)), pc.list_value_length(tokens).to_numpy())
    before = np.where(np.diff(line, prepend=-1), -1, np.roll(words, 1))
    is_example = line < len(examples)
    gain = np.zeros(len(words))
    for features in (words, (before * 1_000_003 + words) % _BUCKETS):
        inside, general = (
            np.bincount(features[part], minlength=features.max() + 1) / part.sum() for part in (is_example, ~is_example)
        )
        gain += np.log((1 - _SMOOTHING) * inside[features] / np.maximum(general[features], 1e-12) + _SMOOTHING)
    # The prior is the typical sentence, so that a short one is neither favoured nor punished.
    gain -= gain[~is_example].mean()
    scores = (np.bincount(line, gain, len(lines)) / (np.bincount(line, minlength=len(lines)) + _LENGTH_PRIOR))[
        len(examples) :
    ]
    return select(text, np.sort(np.argsort(-scores, kind="stable")[:rows]))
