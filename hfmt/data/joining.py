"""What the data files of several low-resource languages must agree on, and what they may share."""

from collections.abc import Mapping, Sequence
from typing import Any

from hfmt.data.preparation import Part
from hfmt.data.schema import fingerprint
from hfmt.errors import HfmtError

_LONGEST_NAME = 48


def check_pairs(pairs: Sequence[tuple[str, tuple[str, str]]]) -> None:
    """`pairs` has each data file with its pair."""
    first, (_, partner) = pairs[0]
    seen: dict[str, str] = {}
    for spec, (lang, other) in pairs:
        if other != partner:
            raise HfmtError(
                f"Languages in one model must share their partner, the second of each pair. {first} has {partner}, "
                f"but {spec} has {other}."
            )
        if lang.casefold() in seen:
            raise HfmtError(
                f"{seen[lang.casefold()]} and {spec} are both of {lang}. List all of a language's pairs under train "
                "in one data file."
            )
        seen[lang.casefold()] = spec


def agreed_settings(by_file: Mapping[str, Mapping[str, Any]], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of all the files. `given` settles where they differ."""
    first_with: dict[str, str] = {}
    for spec, settings in by_file.items():
        for key, value in settings.items():
            other = first_with.setdefault(key, spec)
            if key not in given and by_file[other][key] != value:
                raise HfmtError(
                    f"{other} sets {key} = {by_file[other][key]}, but {spec} sets {value}. One model needs one value: "
                    "take it out of either, or set it in a data file that lists them."
                )
    return {key: by_file[spec][key] for key, spec in first_with.items()} | dict(given)


def without_repeats(files: list[list[Part]]) -> tuple[list[list[Part]], list[list[str]]]:
    """The files' parts, and notices for each. A language's related pairs or text go to the first that has any."""
    languages = [parts[0].languages[0] for parts in files]
    kept: list[list[Part]] = [[] for _ in files]
    notices: list[list[str]] = [[] for _ in files]
    homes: dict[tuple[str, str], int] = {}
    for number, parts in enumerate(files):
        for part in parts:
            lang = part.languages[0]
            home = homes.setdefault((part.role, lang), number) if part.role in ("related", "mono") else number
            if part.role == "related" and lang in languages:
                notices[number].append(f"{part.report.name} is not used, since {lang} has a data file of its own.")
            elif home == number or not any(_is_same(part, other) for other in kept[home]):
                kept[home].append(part)
    return kept, notices


def joint_name(languages: Sequence[str]) -> str:
    name = "+".join(languages)
    return name if len(name) <= _LONGEST_NAME else f"{languages[0]}+{len(languages) - 1}-more"


def _is_same(one: Part, other: Part) -> bool:
    is_alike = (one.role, one.languages, len(one.rows)) == (other.role, other.languages, len(other.rows))
    return is_alike and fingerprint(one.rows) == fingerprint(other.rows)
