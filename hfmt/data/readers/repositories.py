"""Datasets with splits: saved by `save_to_disk`, on the Hugging Face Hub, or in a folder laid out as on the Hub."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import datasets
import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError

from hfmt.data.readers.request import Request
from hfmt.errors import HfmtError

HUB_TIMEOUT_SECONDS = 5


def is_hub_id(source: str, folder: Path) -> bool:
    """`owner/name`, unless `owner` is a folder here: then it is a path, perhaps a mistyped one."""
    match = re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", source, re.ASCII)
    return match is not None and not (folder / match[1]).exists()


def is_saved_dataset(folder: Path) -> bool:
    return (folder / "state.json").is_file() or (folder / "dataset_dict.json").is_file()


def saved_dataset(folder: Path, request: Request) -> datasets.Dataset:
    try:
        saved = datasets.load_from_disk(str(folder.resolve()))
    except (OSError, ValueError, LookupError) as error:
        raise HfmtError(f"{folder} is not a whole saved Dataset ({error}). Save it again.") from error
    return choose_split(saved, request) if isinstance(saved, Mapping) else saved


def choose_split(splits: Mapping[str, Any], request: Request) -> Any:
    wanted = [request.split] if request.split else [*request.usual_splits, *(splits if len(splits) == 1 else ())]
    for name in wanted:
        if name in splits:
            return splits[name]
    raise HfmtError(f"{request.name} has no split {wanted[0]!r}. Set split to one of: {', '.join(map(str, splits))}.")


def is_hub_copy(folder: Path) -> bool:
    """Whether a dataset card, or the names of shards, tell which files make each split."""
    card = folder / "README.md"
    has_configs = card.is_file() and re.search(rb"^configs:", card.read_bytes(), re.MULTILINE) is not None
    return has_configs or any(folder.glob("data/*-[0-9]*-of-[0-9]*"))


def hub_copy_files(folder: Path, request: Request) -> list[Path]:
    return list(map(Path, _data_files(str(folder.resolve()), None, request)))


def hub_files(repository: str, request: Request) -> list[Path]:
    """Download the split's files. hfmt then reads them itself, since the library's loaders retype text."""
    try:
        # Without this question, the library would retry for minutes and then use whatever its cache holds.
        commit = huggingface_hub.dataset_info(repository, revision=request.revision, timeout=HUB_TIMEOUT_SECONDS).sha
        names = [url.partition(f"@{commit}/")[2] for url in _data_files(repository, commit, request)]
        return [
            Path(huggingface_hub.hf_hub_download(repository, name, repo_type="dataset", revision=commit))
            for name in names
        ]
    except HfmtError:
        raise
    except Exception as error:  # each HTTP library has its own family of errors
        refused = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404)
        problem = "has no such dataset or revision open to you" if refused else "cannot be reached"
        raise HfmtError(
            f"{repository} is not a local file or prefix, and the Hugging Face Hub {problem} ({type(error).__name__}). "
            f"To use a local copy, run `hf download {repository} --repo-type dataset --local-dir DIR` "
            "where there is a network, and give DIR in its place."
        ) from error


def _data_files(location: str, commit: str | None, request: Request) -> list[str]:
    """The library only resolves configs and splits here. It runs no script and opens no data file."""
    try:
        builder = datasets.load_dataset_builder(location, name=request.config, revision=commit)
    except (FileNotFoundError, ValueError, RuntimeError) as error:
        raise HfmtError(
            f"{request.name} cannot be read as a dataset ({str(error).rstrip('.')}). "
            "If it is a folder of your own, name the file or the prefix inside it."
        ) from error
    return list(choose_split(builder.config.data_files, request))
