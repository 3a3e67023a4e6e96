"""The zip of XML parts that a DOCX or XLSX file is. The parts that are not changed keep their bytes."""

import io
import posixpath
import zipfile
from copy import copy
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from hfmt.data.readers.archives import ZIP_ERRORS, check_limits
from hfmt.data.readers.localisation.xml_stream import Element
from hfmt.documents.document import MAX_PACKAGE_BYTES, MAX_TEXT_BYTES, read_bytes
from hfmt.documents.xml_file import XmlFile, new_like
from hfmt.errors import HfmtError

DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'

_CONTENT_TYPES = "[Content_Types].xml"
_NO_RELATIONSHIPS = (
    f'{DECLARATION}<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'
)


class Package:
    def __init__(self, path: Path, kind: str) -> None:
        self.path, self._kind, self._raw = path, kind, read_bytes(path, MAX_PACKAGE_BYTES)
        try:
            with zipfile.ZipFile(io.BytesIO(self._raw)) as archive:
                check_limits(archive.infolist(), len(self._raw), MAX_PACKAGE_BYTES, str(path), "Split it.")
                self._members = {member.filename: member for member in archive.infolist()}
                self._bytes = {name: archive.read(member) for name, member in self._members.items()}
        except ZIP_ERRORS as error:
            raise self.damaged(str(error)) from error
        self._parsed: dict[str, XmlFile] = {}
        self._changed: set[str] = set()
        main = [relation for relation in self._relations("") if relation.get("Type", "").endswith("/officeDocument")]
        if not main:
            raise self.damaged("it has no main part")
        self.main = self._target("", main[0])
        # Strict files have their own.
        self.relation_namespace: str = main[0].get("Type").rpartition("/")[0]

    def damaged(self, reason: str) -> HfmtError:
        return HfmtError(f"{self.path} cannot be read as {self._kind} ({reason}). Save it again, with no password.")

    def read(self, name: str) -> bytes:
        if name not in self._bytes:
            raise self.damaged(f"it lacks {name}")
        return self._bytes[name]

    def replace(self, name: str, content: bytes) -> None:
        self._bytes[name] = content

    def root(self, name: str) -> Element:
        if name not in self._parsed:
            if len(self.read(name)) + sum(len(part.raw) for part in self._parsed.values()) > MAX_TEXT_BYTES:
                raise HfmtError(f"{self.path} holds over {MAX_TEXT_BYTES // 2**20} MiB of XML. Split it.")
            self._parsed[name] = XmlFile(self.read(name), f"{self.path} ({name})")
        return self._parsed[name].root

    def root_to_change(self, name: str) -> Element:
        self._changed.add(name)
        return self.root(name)

    def related(self, name: str, kind: str) -> dict[str, str]:
        """The parts of this kind that a part refers to, by their ids."""
        return {
            relation.get("Id"): self._target(name, relation)
            for relation in self._relations(name)
            if relation.get("Type", "").endswith(f"/{kind}") and relation.get("TargetMode") != "External"
        }

    def add(self, owner: str, kind: str, pattern: str, content_type: str, content: str) -> tuple[str, str]:
        """A new part beside the main one, with a number for `{}` in its name. Gives its id and its name."""
        names = (posixpath.join(posixpath.dirname(self.main), pattern.format(number)) for number in count(1))
        name = next(name for name in names if name not in self._bytes)
        self._bytes[name] = content.encode()
        types = self.root_to_change(_CONTENT_TYPES)
        types.append(new_like(types, "Override", PartName=f"/{name}", ContentType=content_type))
        self._bytes.setdefault(_relations_part(owner), _NO_RELATIONSHIPS.encode())
        relations = self.root_to_change(_relations_part(owner))
        taken = {relation.get("Id") for relation in relations}
        new_id = next(f"rId{number}" for number in count(1) if f"rId{number}" not in taken)
        target = posixpath.relpath(name, posixpath.dirname(owner) or ".")
        relations.append(
            new_like(relations, "Relationship", Id=new_id, Type=f"{self.relation_namespace}/{kind}", Target=target)
        )
        return new_id, name

    def written(self) -> bytes:
        if not self._changed:
            return self._raw
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name, content in self._bytes.items():
                member = copy(self._members.get(name)) or zipfile.ZipInfo(name)
                content = self._parsed[name].written() if name in self._changed else content
                archive.writestr(member, content, None if name in self._members else zipfile.ZIP_DEFLATED)
        return output.getvalue()

    def _relations(self, name: str) -> list[Element]:
        part = _relations_part(name)
        return list(self.root(part).iterchildren("{*}Relationship")) if part in self._bytes else []

    def _target(self, owner: str, relation: Element) -> str:
        target = posixpath.normpath(posixpath.join("/", posixpath.dirname(owner), relation.get("Target", ""))).lstrip(
            "/"
        )
        # Names are compared without case.
        same = (name for name in self._bytes if unquote(name).lower() == unquote(target).lower())
        return target if target in self._bytes else next(same, target)


def _relations_part(name: str) -> str:
    folder, file = posixpath.split(name)
    return posixpath.join(folder, "_rels", f"{file}.rels")
