"""What the metrics, and the one system that is no recipe, are called in settings, in results and for people."""

from typing import Final

# By their keys in results.
TITLES = {"bleu": "BLEU", "chrf": "chrF", "chrfpp": "chrF++", "bertscore": "BERTScore"}
SIGNATURE_KEYS = {key: "signature" if key == "bleu" else f"{key}_signature" for key in TITLES}
# That of stored scores which name none.
UNSTATED_METRIC: Final = "bleu"
# A pretrained model as it was.
UNTUNED = "untuned"


def key_of(metric: str) -> str:
    """The key in results of a value of the setting `metric`."""
    return metric.replace("++", "pp")


def led_by(metric: str) -> list[str]:
    """The keys that a short table shows: this metric's first, then BLEU and chrF."""
    return list(dict.fromkeys([key_of(metric), "bleu", "chrf"]))
