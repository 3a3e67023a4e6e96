"""A published model's card: its data, settings, scores, and how to use it."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from hfmt.model import hub
from hfmt.model.folder import LENGTH_SLACK, ModelInfo

_SCORE_KEYS = (
    "direction",
    "split",
    "bleu",
    "chrf",
    "bertscore",
    "signature",
    "recipe",
    "data",
    "builtin",
    "preset",
    "seed",
)


def publish(model: Path, hub_folder: Path, name: str, results: Sequence[Mapping[str, Any]] = ()) -> Path:
    """The card quotes no sentence and no path: it is meant to be shared."""
    info = ModelInfo.load(model)
    templates = Environment(loader=PackageLoader("hfmt.pipeline", ""), trim_blocks=True, keep_trailing_newline=True)
    templates.filters["cell"] = lambda text: "".join(
        f"\\{letter}" if letter in "\\|<>`*[]" else letter for letter in str(text)
    )
    languages = list(dict.fromkeys(lang.replace("_", "-") for direction in info.directions for lang in direction))

    def card(scores: list[dict[str, Any]]) -> str:
        return templates.get_template("card.md.jinja").render(
            name=name, info=info, scores=scores, languages=json.dumps(languages), slack=LENGTH_SLACK
        )

    return hub.publish(
        model, hub_folder, name, card, [{key: row[key] for key in _SCORE_KEYS if key in row} for row in results]
    )
