"""Minimum Bayes risk decoding: the candidate that agrees best, by chrF, with samples of what the model might write."""

from collections import Counter
from collections.abc import Sequence

from hfmt.decoding.chrf import ORDER, f_score

TEMPERATURE = 0.7
# chrF would pick the longest. The search's length was chosen on dev, so a ratio to it counts to this power.
_LENGTH_COST = 0.75


def most_agreed(searched: str, samples: Sequence[str]) -> int:
    """The place of the best among `searched` and then the `samples`.

    Each is scored once, against the samples' mean counts of n-grams (Vamvas and Sennrich, 2024), not once a sample.
    """
    counts = {text: _ngrams(text) for text in (searched, *samples)}
    pooled: list[Counter[str]] = [Counter() for _ in range(ORDER)]
    for sample in samples:
        for total, own in zip(pooled, counts[sample], strict=True):
            total.update(own)
    sizes = [total.total() for total in pooled]

    def agreement(text: str) -> float:
        precision = recall = 0.0
        for own, total, size in zip(counts[text], pooled, sizes, strict=True):
            shared = sum(min(count * len(samples), total[ngram]) for ngram, count in own.items())
            precision += shared / max(1, own.total() * len(samples))
            recall += shared / max(1, size)
        shorter, longer = sorted((len(text) + 1, len(searched) + 1))
        return float(f_score(precision, recall)) * (shorter / longer) ** _LENGTH_COST

    best = max(counts, key=agreement)
    return [searched, *samples].index(best)


def _ngrams(text: str) -> list[Counter[str]]:
    letters = "".join(text.split())
    return [Counter(letters[at : at + size] for at in range(len(letters) - size + 1)) for size in range(1, ORDER + 1)]
