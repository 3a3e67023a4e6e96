"""gettext's message catalogues, as written (PO) and as compiled (MO)."""

from collections.abc import Iterator
from pathlib import Path

import polib

from hfmt.data.readers.languages import which_language
from hfmt.data.readers.localisation.catalogue_files import parse_mo, parse_po
from hfmt.data.readers.localisation.units import (
    CREDIT_MESSAGES,
    CREDITS,
    FUZZY,
    HEADER,
    OBSOLETE,
    PLURAL,
    UNTRANSLATED,
    Unit,
    batches_of_units,
    language_in_path,
)
from hfmt.data.readers.request import Batch, NothingWantedError, Request
from hfmt.errors import HfmtError

type Entry = polib.POEntry | polib.MOEntry

# Before gettext had contexts and plurals, KDE wrote them into the message, a line each.
_KDE_CONTEXT = "_: "
_KDE_PLURAL = "_n: "
# In a KDE translation, a script follows this.
_KDE_SCRIPT = "|/|"
# msgcat puts this between translations that disagree.
_CONFLICT = "#-#-#-#-#"
# Qt's tools write these for a source language that was never set.
_NO_LOCALE = {"C", "POSIX"}


def read_po(path: Path, request: Request) -> Iterator[Batch]:
    return batches_of_units(_units(parse_po(path), request), request)


def read_mo(path: Path, request: Request) -> Iterator[Batch]:
    return batches_of_units(_units(parse_mo(path), request), request)


def _units(catalogue: polib.POFile | polib.MOFile, request: Request) -> Iterator[Unit]:
    source_lang, target_lang = _languages(catalogue.metadata, request)
    for entry in catalogue:
        context, sources, targets = _forms(entry)
        if reason := _unfinished(entry, context, sources, targets):
            request.report.count(reason, 1, [[sources[0], targets[0]]])
            continue
        for source, target in zip(sources, targets, strict=True):
            if target:
                yield source, target.partition(_KDE_SCRIPT)[0], source_lang, target_lang
            else:
                request.report.count(UNTRANSLATED, 1, [[source]])


def _forms(entry: Entry) -> tuple[str | None, list[str], list[str]]:
    """The entry's context, and the singular and plural forms of each side."""
    if entry.msgid_plural:
        targets = [form for _, form in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
        return entry.msgctxt, [entry.msgid, entry.msgid_plural], targets
    if entry.msgid.startswith(_KDE_PLURAL):
        return entry.msgctxt, entry.msgid.removeprefix(_KDE_PLURAL).split("\n"), entry.msgstr.split("\n")
    if entry.msgid.startswith(_KDE_CONTEXT) and "\n" in entry.msgid:
        context, _, source = entry.msgid.removeprefix(_KDE_CONTEXT).partition("\n")
        return context, [source], [entry.msgstr]
    return entry.msgctxt, [entry.msgid], [entry.msgstr]


def _unfinished(entry: Entry, context: str | None, sources: list[str], targets: list[str]) -> str | None:
    if entry.obsolete:
        return OBSOLETE
    if not any(targets):
        return UNTRANSLATED
    if not entry.msgid and not context:
        # Catalogues joined with `cat` keep each part's header.
        return HEADER
    if context in CREDIT_MESSAGES or sources[0] in CREDIT_MESSAGES:
        return CREDITS
    if "fuzzy" in entry.flags or _CONFLICT in targets[0]:
        return FUZZY
    # With other than two forms, none is sure to match the singular or the plural.
    return PLURAL if len(sources) != len(targets) else None


def stated_languages(header: dict[str, str]) -> tuple[str, str]:
    """The source and the target, each of which may be empty."""
    source_lang = header.get("X-Source-Language", "")
    return "" if source_lang in _NO_LOCALE else source_lang, header.get("Language", "")


def _languages(header: dict[str, str], request: Request) -> tuple[str, str]:
    source_lang, target_lang = stated_languages(header)
    target_lang = target_lang or language_in_path(request)
    if source_lang or request.columns:
        return source_lang, target_lang
    # By gettext's convention the messages are English.
    english_side = which_language("en", request.languages)
    if not target_lang:
        if english_side is None:
            raise HfmtError(f'{request.name} does not state its language. Add "Language: ..." to its header.')
        return "en", ""
    target_side = which_language(target_lang, request.languages)
    if len(request.languages) == 2 and target_side is not None and english_side in (None, target_side):
        other, order = request.languages[1 - target_side], "source target" if target_side else "target source"
        raise NothingWantedError(
            f"{request.name} translates into {target_lang} and, by gettext's convention, from English. If its messages "
            f'are {other}, add "X-Source-Language: {other}" to its header, or give --columns {order}.'
        )
    return "", target_lang
