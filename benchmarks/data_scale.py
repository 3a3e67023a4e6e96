"""Time reading, cleaning, mixing and packing on generated text: python benchmarks/data_scale.py 1000000"""

import argparse
import itertools
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hfmt.api import learn_vocabulary
from hfmt.data.cleaning import HeldOut, clean
from hfmt.data.loading import load_parallel
from hfmt.data.mixing import mix
from hfmt.data.schema import fingerprint, select
from hfmt.settings import Settings
from hfmt.training.encoding import CorpusEncoder
from hfmt.training.examples import Pairs
from hfmt.training.stream import Position, Stream

ALPHABETS = {"az": "abcçdeəfgğhxıijkqlmnoöprsştuüvyz", "en": "abcdefghijklmnopqrstuvwxyz"}
PHRASES = 20_000
WRITE_ROWS = 100_000
HELD_OUT_ROWS = 2000


def generate_lines(lang: str, rows: int) -> Iterator[list[str]]:
    """Sentences of 16 words and about 100 bytes, as in TED talks. One in a hundred has a stray space."""
    random = np.random.default_rng(list(lang.encode()))
    letters = list(ALPHABETS[lang])
    words = ["".join(random.choice(letters, random.integers(2, 9))) for _ in range(5000)]
    phrases = [" ".join(words[word] for word in random.integers(len(words), size=8)) for _ in range(PHRASES)]
    for start in range(0, rows, WRITE_ROWS):
        halves = random.integers(PHRASES, size=(min(WRITE_ROWS, rows - start), 2)).tolist()
        yield [f"{phrases[a].capitalize()} {phrases[b]}.{'' if a % 100 else ' '}" for a, b in halves]


def write_corpus(folder: Path, rows: int, as_tsv: bool) -> Path:
    if as_tsv:
        with (folder / "train.tsv").open("w", encoding="utf-8") as file:
            for sources, targets in zip(*(generate_lines(lang, rows) for lang in ALPHABETS), strict=True):
                file.writelines(f"{source}\t{target}\n" for source, target in zip(sources, targets, strict=True))
        return folder / "train.tsv"
    for lang in ALPHABETS:
        with (folder / f"train.{lang}").open("w", encoding="utf-8") as file:
            file.writelines("\n".join(lines) + "\n" for lines in generate_lines(lang, rows))
    return folder / "train"


@contextmanager
def timed(step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{step:<24}{time.perf_counter() - start:7.1f} s   peak {peak / 1e9:.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=int)
    parser.add_argument("--tsv", action="store_true", help="read one TSV file rather than two aligned files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = write_corpus(Path(folder), options.pairs, options.tsv)
        print(f"{options.pairs:,} pairs, {sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e9:.2f} GB")
        with timed("read"):
            pairs = load_parallel(source, "az", "en")
    with timed("clean"):
        pairs = clean(pairs)
    held_out = select(pairs, np.arange(min(HELD_OUT_ROWS, len(pairs))))
    with timed("remove dev and test"):
        pairs = HeldOut([held_out]).remove(pairs)
    with timed("mix"):
        mixed = mix([held_out, pairs], temperature=5)
    with timed("fingerprint the mix"):
        fingerprint(mixed)
    with timed("learn the vocabulary"):
        vocabulary = learn_vocabulary(pairs, 8000)
    with timed("tokenise"):
        corpora = [Pairs(part, vocabulary, Settings()) for part in CorpusEncoder(vocabulary).encode(pairs)]
    with timed("pack one epoch"):
        stream = Stream(corpora, 16384, seed=1)
        batches = itertools.islice(stream.batches(Position()), stream.steps_for(1))
        fill = np.mean([batch.target_tokens for batch, _ in batches]) / stream.shape.tokens
    print(f"{fill:.1%} of target positions hold a token")


if __name__ == "__main__":
    main()
