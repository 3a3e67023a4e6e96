"""The local hub: HUB/NAME/REVISION/ holds a model, and NAME means the last that HUB/NAME/revisions.json lists."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from hfmt.errors import HfmtError
from hfmt.files import atomic, checksums, digest, is_intact, write_json, write_text
from hfmt.model.folder import CARD, INFO, damaged, missing, model_digest, read_record

FORMAT = 1
DEFAULT = "runs/hub"
INDEX = "revisions.json"
Scores = list[dict[str, Any]]
_REVISION_LETTERS = 12
_SMALL = ["*.json", "*.model", "*.spm", "*.txt", CARD]
_SAFETENSORS, _PICKLES = ["model.safetensors", "model-*.safetensors"], ["pytorch_model.bin", "pytorch_model-*.bin"]
_NAME = r"[^\W_][\w.+-]{0,199}"


def check_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise HfmtError(
            f"{name!r} cannot be a model's name. Start with a letter or digit, and add only those and . _ + -"
        )
    return name


def publish(
    model: Path, hub: Path, name: str, card: Callable[[Scores], str], scores: Scores, *, takes_name: bool = True
) -> Path:
    """Copy a model in as a revision of `name`. Earlier revisions stay, and equal files are one revision.

    Without `takes_name`, the name goes on meaning the revision that it means now.
    """
    home, revision = hub / check_name(name), revision_of(model)
    with lock(home):
        entries = revisions(home)
        _copy(model, home / revision)
        new = {"revision": revision, "published": datetime.now(UTC).isoformat(timespec="seconds"), "scores": []}
        entry: dict[str, Any] = next((entry for entry in entries if entry["revision"] == revision), new)
        by_cell = {(row["direction"], row["split"], row.get("set")): row for row in entry["scores"] + scores}
        entry["scores"] = list(by_cell.values())
        others = [other for other in entries if other is not entry]
        is_named = takes_name or not others or entries[-1] is entry
        ordered = [*others, entry] if is_named else [*others[:-1], entry, others[-1]]
        if entry is new or not _is_edited(home / revision / CARD, entry):
            write_text(home / revision / CARD, card(entry["scores"]))
            entry["card"] = digest((home / revision / CARD).read_bytes().hex())
        write_json(home / INDEX, {"format": FORMAT, "revisions": ordered})
    return home / revision


def _is_edited(card: Path, entry: dict[str, Any]) -> bool:
    """A card that the user has added to, as with a licence, is theirs."""
    return card.exists() and digest(card.read_bytes().hex()) != entry.get("card")


def current_revision(home: Path) -> str | None:
    """The one that the name means."""
    entries = revisions(home)
    return entries[-1]["revision"] if entries else None


def revision_of(model: Path) -> str:
    return model_digest(model)[:_REVISION_LETTERS]


def lock(home: Path) -> FileLock:
    """Held while a name's revisions are judged or changed. A thread may take it again while it holds it."""
    home.mkdir(parents=True, exist_ok=True)
    return FileLock(home / ".lock", is_singleton=True)


def check_writable(hub: Path, name: str) -> None:
    """Raise now what publishing would raise later."""
    home = hub / check_name(name)
    revisions(home)
    try:
        hub.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home if home.exists() else hub).close()
    except OSError as error:
        raise HfmtError(f"Cannot publish to {home}: {error.strerror}. Give another --hub.") from error


def _copy(model: Path, revision: Path) -> None:
    """A copy that is there but damaged is made again."""
    if revision.is_dir():
        for name, checksum in checksums(model, ignoring=[CARD]).items():
            if not is_intact(revision, {name: checksum}):
                with atomic(revision / name) as temporary:
                    shutil.copyfile(model / name, temporary)
        return
    with atomic(revision) as temporary:
        shutil.copytree(model, temporary)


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
    """The folder of a model given as a folder, `NAME`, `NAME@REVISION`, or `owner/name[@revision]` to download."""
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
    if is_repository(model):
        return _download(str(model))
    listed = f"The hub {hub} has {', '.join(names(hub))}." if names(hub) else f"The hub {hub} has no models."
    raise HfmtError(f"There is no model {str(model)!r}. {listed}")


def is_repository(model: str | Path) -> bool:
    """Whether it is `owner/name[@revision]`, and no path."""
    found = re.fullmatch(rf"({_NAME})/{_NAME}(@\w[\w./-]*)?", model) if isinstance(model, str) else None
    return found is not None and not os.path.exists(found[1])


def downloaded_as(folder: Path) -> tuple[str, str] | None:
    """The repository and the commit, if the folder is in the Hugging Face cache."""
    found = re.search(r"/models--([^/]+?)--([^/]+)/snapshots/([0-9a-f]{40})$", folder.absolute().as_posix())
    return (f"{found[1]}/{found[2]}", found[3]) if found else None


def _download(model: str) -> Path:
    """No code, and one copy of the weights: many repositories have them in several formats."""
    from huggingface_hub import snapshot_download

    repository, _, revision = model.partition("@")
    try:
        folder = Path(snapshot_download(repository, revision=revision or None, allow_patterns=_SMALL + _SAFETENSORS))
        if not any(path for pattern in _SAFETENSORS for path in folder.glob(pattern)):
            snapshot_download(repository, revision=folder.name, allow_patterns=_PICKLES)
    except Exception as error:  # the client's errors share no base class
        raise HfmtError(
            f"{model} is not a folder here, and the Hugging Face Hub did not give it ({type(error).__name__}). "
            "Without a network, download the model elsewhere and name its folder."
        ) from error
    return folder
