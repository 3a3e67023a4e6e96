"""OUT/pinned.json: the commit that each downloaded model had, so that the same command goes on with the same one."""

from pathlib import Path

from filelock import FileLock

from hfmt.decoding.translator import Translator
from hfmt.files import write_json
from hfmt.model import hub as local_hub
from hfmt.model.folder import damaged, read_record
from hfmt.pipeline.stages.models import Existing

FORMAT = 1


class Pins:
    def __init__(self, out: Path) -> None:
        self._path = out / "pinned.json"
        self._new: dict[str, str] = {}

    def model(self, name: str | Path, hub: Path) -> Existing:
        """A name that gives its own revision is taken as it is."""
        if not local_hub.is_repository(name) or "@" in str(name):
            return Existing(Translator(name, hub))
        commit = self._stored().get(str(name))
        translator = Translator(f"{name}@{commit}" if commit else name, hub)
        self._new[str(name)] = translator.folder.name
        return Existing(translator)

    def save(self) -> None:
        if self._new:
            with FileLock(self._path.with_name(".pinned.lock")):
                write_json(self._path, {"format": FORMAT, "commits": self._new | self._stored()})

    def _stored(self) -> dict[str, str]:
        commits = read_record(self._path, FORMAT).get("commits") if self._path.exists() else {}
        if not isinstance(commits, dict):
            raise damaged(self._path)
        return commits
