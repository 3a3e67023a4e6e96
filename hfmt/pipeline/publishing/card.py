"""Publishing one model, with its card: its data, settings, scores, and how to use it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from hfmt.data import languages
from hfmt.data.direction import Direction
from hfmt.data.history import History, history_file
from hfmt.errors import HfmtError
from hfmt.evaluation.names import SIGNATURE_KEYS, TITLES, UNSTATED_METRIC, led_by
from hfmt.evaluation.results import Result
from hfmt.model import hub
from hfmt.model.folder import LENGTH_SLACK, Base, ModelInfo

_SHARED_FIELDS = {
    *("direction", "split", "set", "metric", "caveats", *TITLES, *SIGNATURE_KEYS.values()),
    *("recipe", "data", "builtin", "preset", "seed", "steps", "epochs", "teacher"),
}


def publish(
    model: Path,
    hub_folder: Path,
    name: str,
    results: Sequence[Result] = (),
    held_out: History | None = None,
    *,
    takes_name: bool = True,
) -> Path:
    """The card quotes no sentence and no path: it is meant to be shared."""
    info = ModelInfo.load(model)
    templates = Environment(loader=PackageLoader(__package__, ""), trim_blocks=True, keep_trailing_newline=True)
    templates.filters["cell"] = _as_cell
    labels = list(dict.fromkeys(lang for direction in info.directions for lang in direction))
    known = (language.code for language in map(languages.parse, labels) if language.is_known)
    metadata: dict[str, Any] = {
        "codes": json.dumps(list(dict.fromkeys(known))),
        "labels": json.dumps([label.replace("_", "-") for label in labels]),
        "is_on_the_hub": info.base and "/" in info.base.name,
        "prompts": _prompts(model, info) if info.base else {},
    }

    def card(scores: list[dict[str, Any]]) -> str:
        template = templates.get_template("card.md.jinja")
        keys = [*led_by(scores[-1].get("metric", UNSTATED_METRIC) if scores else UNSTATED_METRIC), "bertscore"]
        metrics = {"titles": {key: TITLES[key] for key in keys}, "signature": SIGNATURE_KEYS[keys[0]]}
        teacher = next((Base(**row["teacher"]) for row in scores if row.get("teacher")), None)
        return template.render(
            name=name, teacher=teacher, info=info, scores=scores, slack=LENGTH_SLACK, **metrics, **metadata
        )

    scores = [result.model_dump(mode="json", include=_SHARED_FIELDS, exclude_unset=True) for result in results]
    with hub.lock(hub_folder / hub.check_name(name)):
        _keep_history(model, hub_folder / name / hub.revision_of(model), held_out or History())
        return hub.publish(model, hub_folder, name, card, scores, takes_name=takes_name)


def _prompts(model: Path, info: ModelInfo) -> dict[Direction, Any]:
    from hfmt.model.pretrained.codec import Codec

    codec = Codec.load(model, info.codes)
    return {direction: codec.prompt(direction) for direction in info.directions}


def _keep_history(model: Path, revision: Path, held_out: History) -> None:
    if not history_file(model).exists():
        return
    histories = [History.of_model(model), held_out]
    if history_file(revision).exists():
        # The same weights, perhaps scored on another test set. A damaged file is replaced.
        with suppress(HfmtError):
            histories.append(History.of_model(revision))
    History.joined(histories).save_beside(revision)


def _as_cell(text: Any) -> str:
    return "".join(f"\\{letter}" if letter in "\\|<>`*[]" else letter for letter in str(text))
