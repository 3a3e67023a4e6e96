import random

import pyarrow as pa
import pytest

from hfmt.data.readers.splitting import split_at


@pytest.mark.parametrize("seed", range(30))
def test_any_slice_splits_as_python_splits(seed):
    generator = random.Random(seed)
    texts = ["".join(generator.choices("\t\taə🙂", k=generator.randrange(5))) for _ in range(generator.randrange(12))]
    part = slice(*sorted(generator.randrange(len(texts) + 1) for _ in range(2)))
    for rows in (part, slice(None)):
        assert split_at(pa.array(texts, pa.string())[rows], "\t").to_pylist() == [t.split("\t") for t in texts[rows]]
