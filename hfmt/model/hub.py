"""The local hub: HUB/NAME/REVISION/ holds a model's files, and HUB/NAME/revisions.json lists them, newest last."""

import os
import re
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from hfmt.errors import HfmtError
from hfmt.files import atomic, write_json, write_text
from hfmt.model.folder import CARD, INFO, damaged, digest, missing, read_record

FORMAT = 1
DEFAULT = "runs/hub"
INDEX = "revisions.json"
Scores = list[dict[str, Any]]
_NAME = r"[^\W_][\w.+-]{0,199}"


def check_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise HfmtError(
            f"{name!r} cannot be a model's name. Start with a letter or digit, and add only those and . _ + -"
        )
    return name


def publish(model: Path, hub: Path, name: str, card: Callable[[Scores], str], scores: Scores) -> Path:
    """Copy a model in as the newest revision of `name`. Earlier revisions stay, and equal files are one revision."""
    home, revision = hub / check_name(name), digest(model)[:12]
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / ".lock"):
        if not (home / revision).is_dir():
            with atomic(home / revision) as temporary:
                shutil.copytree(model, temporary)
        earlier = {entry["revision"]: entry for entry in revisions(home)}
        entry = earlier.pop(
            revision, {"revision": revision, "published": datetime.now(UTC).isoformat(timespec="seconds")}
        )
        by_cell = {(row["direction"], row["split"]): row for row in entry.get("scores", []) + scores}
        scores = list(by_cell.values())
        write_text(home / revision / CARD, card(scores))
        write_json(home / INDEX, {"format": FORMAT, "revisions": [*earlier.values(), entry | {"scores": scores}]})
    return home / revision


def revisions(home: Path) -> list[dict[str, Any]]:
    if not os.path.isfile(home / INDEX):
        return []
    entries = read_record(home / INDEX, FORMAT).get("revisions")
    if not isinstance(entries, list) or not all(map(_is_entry, entries)):
        raise damaged(home / INDEX)
    return entries


def _is_entry(entry: Any) -> bool:
    """A revision names a folder, so it must not be able to point anywhere else."""
    kinds = {"revision": str, "published": str, "scores": list}
    is_whole = isinstance(entry, dict) and all(isinstance(entry.get(key), kind) for key, kind in kinds.items())
    return is_whole and entry["revision"].isalnum()


def names(hub: Path) -> list[str]:
    return sorted(index.parent.name for index in hub.glob(f"*/{INDEX}"))


def resolve(model: str | Path, hub: Path) -> Path:
    """The folder of a model given as a folder, `NAME`, `NAME@REVISION`, or `owner/name` on the Hugging Face Hub."""
    # os.path answers where pathlib raises: for an unknown ~user, or a name too long to be a file's.
    path = Path(os.path.expanduser(model))
    if model != "" and os.path.isfile(path / "config.json"):
        return path
    if os.path.isfile(path / INFO):
        raise missing(path / "config.json")
    name, _, wanted = path.name.partition("@")
    is_name = str(model) == path.name and re.fullmatch(_NAME, name)
    for home in [*([hub / name] if is_name else []), path.parent / name]:
        if known := [entry["revision"] for entry in revisions(home)]:
            matching = [revision for revision in known if revision.startswith(wanted)]
            if not matching or (wanted and len(matching) > 1):
                raise HfmtError(f"{name} has no single revision {wanted!r}. It has {', '.join(known)}.")
            if not (home / matching[-1] / "config.json").is_file():
                raise HfmtError(f"{home / INDEX} lists the revision {matching[-1]}, but its files are gone.")
            return home / matching[-1]
    # A mistyped path must not be sent to the network as if it were a model's id.
    if isinstance(model, str) and re.fullmatch(f"{_NAME}/{_NAME}", model) and not os.path.exists(path.parent):
        return _download(model)
    listed = f"The hub {hub} has {', '.join(names(hub))}." if names(hub) else f"The hub {hub} has no models."
    raise HfmtError(f"There is no model {str(model)!r}. {listed}")


def _download(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        # No pickled weights and no code.
        return Path(
            snapshot_download(repository, allow_patterns=["*.json", "*.safetensors", "*.model", "*.spm", "*.txt"])
        )
    except Exception as error:  # the client's errors share no base class
        raise HfmtError(
            f"{repository} is not a folder here, and the Hugging Face Hub did not give it ({type(error).__name__}). "
            "Without a network, download the model elsewhere and name its folder."
        ) from error
