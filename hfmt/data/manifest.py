"""The keys of a TOML data file, and their validation."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator, model_validator
from pydantic_core import ErrorDetails

from hfmt.data.readers.aligned import FILE_SEPARATOR
from hfmt.data.schema import check_language
from hfmt.data.text import iter_blocks
from hfmt.errors import HfmtError


class Entry(BaseModel):
    """One source of text."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    path: str = Field(min_length=1)
    files: tuple[str, str] | None = None  # two files of aligned lines, from which `path` is made
    columns: Annotated[list[int | str], BeforeValidator(lambda value: _as_list(value))] | None = None
    config: str | None = None
    split: str | None = None
    revision: str | None = None
    quoted: bool | None = None
    books: Annotated[list[str], BeforeValidator(lambda value: _as_list(value)), Field(min_length=1)] | None = None
    detokenize: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_two_files(cls, entry: Any) -> Any:
        if not isinstance(entry, dict) or entry.get("files") is None:
            return entry
        files = entry["files"]
        if not isinstance(files, list | tuple) or len(files) != 2 or not all(isinstance(name, str) for name in files):
            raise HfmtError('files must name one file for each language, as in files = ["book.az", "book.en"].')
        path = FILE_SEPARATOR.join(files)
        if entry.get("path", path) != path:
            raise HfmtError("An entry takes path or files, not both.")
        return {**entry, "path": path}

    def request_options(self) -> dict[str, Any]:
        """The keys that `make_request` takes as keywords."""
        return self.model_dump(include={"config", "split", "revision", "quoted", "books"})


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_entries(value: Any) -> list[Any]:
    return [{"path": item} if isinstance(item, str) else item for item in _as_list(value)]


Entries = Annotated[list[Entry], BeforeValidator(_as_entries), Field(min_length=1)]


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pair: tuple[str, str]
    train: Entries
    words: Entries | None = None
    dev: Entries | None = None
    # `false` becomes no entries.
    test: Annotated[Entries, WrapValidator(lambda value, check: [] if value is False else check(value))] | None = None
    test_sources: dict[str, Annotated[str, Field(min_length=1)]] = {}
    related: dict[str, Entries] = {}
    mono: dict[str, Entries] = {}
    detokenize: bool = False
    settings: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _take_books_from_train(cls, table: Any) -> Any:
        """Their verses then leave training as any lines of dev and test do."""
        for role in ("dev", "test") if isinstance(table, dict) and "train" in table else ():
            if isinstance(table.get(role), dict) and list(table[role]) == ["books"]:
                entries = _as_entries(table["train"])
                if len(entries) != 1 or not isinstance(entries[0], dict):
                    raise HfmtError(f"train has several entries, so {role} needs the path that its books come from.")
                table = {**table, role: entries[0] | table[role]}
        return table

    @model_validator(mode="after")
    def _check_languages(self) -> Self:
        known = [check_language(lang) for lang in (*self.pair, *self.related)]
        if len({lang.casefold() for lang in known}) < len(known):
            raise HfmtError(f"pair and [related] must name each language once, but they name {', '.join(known)}.")
        for lang in self.mono:
            if lang not in known:
                raise HfmtError(f"[mono] has text in {lang!r}, which is none of the languages {', '.join(known)}.")
        return self

    @model_validator(mode="after")
    def _check_test_sources(self) -> Self:
        if self.test and self.test_sources:
            raise HfmtError("[test_sources] is for a test set with no references, so leave out either it or test.")
        for lang in self.test_sources:
            if lang not in self.pair:
                raise HfmtError(f"[test_sources] has {lang!r}, which is neither {' nor '.join(self.pair)}.")
        return self

    @property
    def scores_a_test(self) -> bool:
        return self.test != [] and not self.test_sources


class FileList(BaseModel):
    """A data file that lists others, one for each low-resource language."""

    model_config = ConfigDict(extra="forbid")

    languages: Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]
    settings: dict[str, Any] = {}


def read_manifest(path: Path) -> Manifest | FileList:
    try:
        table = tomllib.loads("".join(iter_blocks(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise HfmtError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, and paths take / rather than \\."
        ) from error
    kind = FileList if "languages" in table and "pair" not in table else Manifest
    try:
        _refuse_misplaced_keys(table)
        return kind.model_validate(table)
    except ValidationError as error:
        problems = dict.fromkeys(_describe(problem, kind) for problem in error.errors())
        raise HfmtError(f"{path}: {' '.join(problems)}") from error
    except HfmtError as error:
        raise HfmtError(f"{path}: {error}") from error


def _refuse_misplaced_keys(table: dict[str, Any]) -> None:
    """TOML gives a key that is added at the end of the file to the last table."""
    for section in ("related", "mono", "test_sources", "settings"):
        for key in ("pair", "train", "words", "dev", "test", "detokenize"):
            if isinstance(table.get(section), dict) and not isinstance(table[section].get(key, {}), dict):
                raise HfmtError(f"{key} stands under [{section}]. Move it to the top, above every [table].")


def _describe(error: ErrorDetails, kind: type[BaseModel]) -> str:
    place = error["loc"]
    key = ".".join(part for part in place if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        keys = list((kind if len(place) == 1 else Entry).model_fields)
        nearest = difflib.get_close_matches(str(place[-1]).lower(), keys, n=1)
        return f"Unknown key {key!r}. " + (f"Did you mean {nearest[0]!r}?" if nearest else f"Use: {', '.join(keys)}.")
    if key == "pair":
        return 'pair must be the low-resource language and its partner, as in pair = ["az", "en"].'
    if key.startswith("test_sources"):
        return 'test_sources must name a file of lines for a language, as in test_sources = { es = "test.es" }.'
    if key == "languages":
        return 'languages must list data files, as in languages = ["gn.toml", "aym.toml"].'
    if error["type"] == "missing":
        return f"The key {key!r} is missing."
    if error["type"] == "model_type":
        return f'{key} must be a path in quotes, a table such as {{ path = "..." }}, or a list of these.'
    return f"{key}: {error['msg']}."
