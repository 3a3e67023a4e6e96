"""Which model a folder holds, and under what licence."""

import re
from contextlib import suppress
from pathlib import Path

from huggingface_hub.repocard import metadata_load
from yaml import YAMLError

from hfmt.model import hub
from hfmt.model.folder import CARD, Base
from hfmt.model.pretrained.families import Family


def base_of(folder: Path, family: Family) -> Base:
    """A local folder goes by its own name alone, since a card must show no path."""
    name, revision = hub.downloaded_as(folder) or (folder.resolve().name, hub.revision_of(folder))
    return Base(re.sub(r"[^\w./+-]+", "-", name), revision, family.name, _stated_licence(folder) or family.licence)


def _stated_licence(folder: Path) -> str | None:
    stated = None
    with suppress(OSError, ValueError, YAMLError):
        stated = (metadata_load(folder / CARD) or {}).get("license")
    # It goes into our own card's header.
    return stated if isinstance(stated, str) and re.fullmatch(r"[\w.+-]{1,64}", stated) else None
