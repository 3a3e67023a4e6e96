"""Dropping synthetic pairs that would teach the model its own failures."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hfmt.data.line_keys import line_keys

# How far a pair's length ratio may lie from the corpus's median, once both sides are padded by a few characters.
_LENGTH_FACTOR, _LENGTH_PADDING = 1.6, 10
# A translation loops if this much more of its word pairs are repeats than in its source.
_REPEATED_SHARE = 0.2
_PAIR_BITS = 42


def faults(translated: pa.Table, *, strict: bool) -> dict[str, np.ndarray]:
    """A mask of the rows with each fault. Without `strict` only rows with no translation count."""
    text, translation = translated["text"], translated["translation"]
    found = {"empty": pc.equal(translation, "").to_numpy()}
    if not strict or not len(translated):
        return found
    lengths = [pc.utf8_length(side).to_numpy() + _LENGTH_PADDING for side in (text, translation)]
    ratios = np.log(lengths[1] / lengths[0])
    sides = [(batch["text"], batch["translation"]) for batch in translated.to_batches()]
    return found | {
        "hit the length cap": translated["capped"].to_numpy(),
        "loops": np.concatenate([_repeats(made) - _repeats(given) > _REPEATED_SHARE for given, made in sides]),
        "copies its input": np.concatenate([line_keys(given).whole == line_keys(made).whole for given, made in sides]),
        "odd length": np.abs(ratios - np.median(ratios)) > np.log(_LENGTH_FACTOR),
    }


def _repeats(lines: pa.Array) -> np.ndarray:
    """For each line, the share of its neighbouring word pairs that it has had before."""
    words = pc.utf8_split_whitespace(pc.utf8_lower(lines))
    ids = words.flatten().dictionary_encode().indices.to_numpy().astype(np.int64)
    line = pc.list_parent_indices(words).to_numpy()
    inside = line[1:] == line[:-1]
    # A line's number and a word pair in one key, since sorting by two is several times slower.
    keys = np.sort((line[1:] << _PAIR_BITS | (ids[:-1] * (ids.max(initial=0) + 1) + ids[1:]) % 2**_PAIR_BITS)[inside])
    line, again = keys >> _PAIR_BITS, keys[1:] == keys[:-1]
    return np.bincount(line[1:][again], minlength=len(lines)) / np.maximum(1, np.bincount(line, minlength=len(lines)))
