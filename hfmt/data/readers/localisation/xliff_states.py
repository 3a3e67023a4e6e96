"""Telling from XLIFF's own attributes that a translation is not finished, and why."""

from collections.abc import Mapping

from hfmt.data.readers.localisation.units import (
    FUZZY,
    HEADER,
    MACHINE_TRANSLATED,
    NOT_EQUIVALENT,
    REJECTED,
    UNTRANSLATED,
)
from hfmt.data.readers.localisation.xml_stream import Element

_UNTRANSLATED_STATES = {"new", "needs-translation"}
_REVIEWED_STATES = {"final", "signed-off"}
# A tool filled these in, from another sentence or from none.
_SUGGESTIONS = {
    "fuzzy-match": FUZZY,
    "tm-suggestion": FUZZY,
    "mt-suggestion": MACHINE_TRANSLATED,
    "leveraged-mt": MACHINE_TRANSLATED,
}


def unfinished_trans_unit(attributes: Mapping[str, str], target: Element | None) -> str | None:
    """For version 1. `attributes` are the unit's own and those that it inherits."""
    if attributes.get("restype") == "x-gettext-domain-header":
        return HEADER
    if target is None:
        return UNTRANSLATED
    state, qualifier = target.get("state", ""), target.get("state-qualifier", "")
    if state in _UNTRANSLATED_STATES or attributes.get("translate") == "no":
        return UNTRANSLATED
    if qualifier.startswith("rejected-"):
        return REJECTED
    if qualifier in _SUGGESTIONS and state not in _REVIEWED_STATES and attributes.get("approved") != "yes":
        return _SUGGESTIONS[qualifier]
    # Elsewhere `approved="no"` is only the default, but a converted catalogue says so of its fuzzy entries.
    is_fuzzy_message = attributes.get("datatype") == "po" and attributes.get("approved") == "no" and not state
    if state.startswith("needs-") or is_fuzzy_message:
        return FUZZY
    if target.get("equiv-trans") == "no" or attributes.get("merged-trans") == "yes":
        return NOT_EQUIVALENT
    return None


def unfinished_segment(attributes: Mapping[str, str], segment: Element) -> str | None:
    """For version 2. `initial` is also the default, but many tools write no state at all, so it must be stated."""
    return UNTRANSLATED if segment.get("state") == "initial" or attributes.get("translate") == "no" else None
