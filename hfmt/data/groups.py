"""Taking a mix apart again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from datasets import Dataset

from hfmt.data.kinds import Kind
from hfmt.data.schema import KIND, PAIR_FEATURES, features_of, iter_column, select, with_kind
from hfmt.errors import HfmtError


class Group(NamedTuple):
    source_lang: str
    target_lang: str
    origin: str
    kind: Kind
    rows: Dataset
    numbers: np.ndarray


def split_by_kind(pairs: Dataset) -> Iterator[Group]:
    """The rows that share their languages, origin and kind, with their row numbers, in the order of those names."""
    if features_of(pairs) is not PAIR_FEATURES:
        raise HfmtError("This needs pairs, not monolingual text. Make pairs of it with back_translate or self_train.")
    labelled = with_kind(pairs)
    code, names = np.zeros(len(pairs), np.int64), []
    for name in ("source_lang", "target_lang", "origin", KIND):
        values = pc.unique(labelled.data.column(name)).sort()
        places = [pc.index_in(chunk, values).to_numpy() for chunk in iter_column(labelled, name)]
        code = code * len(values) + np.concatenate([np.zeros(0, np.int64), *places])
        names.append(values.to_pylist())
    for present in np.flatnonzero(np.bincount(code)):
        indices = np.unravel_index(present, [len(values) for values in names])
        source_lang, target_lang, origin, kind = (values[index] for values, index in zip(names, indices, strict=True))
        is_member = code == present
        yield Group(source_lang, target_lang, origin, Kind(kind), select(pairs, is_member), np.flatnonzero(is_member))
