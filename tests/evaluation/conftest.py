import random

import pytest

WORDS = "the a cat dog sat ran on under mat door, red blue. it's 3.5 Salam dünya yaxşı gün".split(" ")  # noqa: SIM905


@pytest.fixture(scope="session")
def corpus():
    """Make the same sentences each time, with a share of their words replaced."""

    def make(lines, noise=0.0, seed=0):
        clean, noisy = random.Random(0), random.Random(seed + 1)
        sentences = [clean.choices(WORDS, k=clean.randint(3, 12)) for _ in range(lines)]
        return [" ".join(noisy.choice(WORDS) if noisy.random() < noise else w for w in words) for words in sentences]

    return make
