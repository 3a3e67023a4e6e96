"""Finding a model's own code for a language: `az` may be `az_AZ`, `azj_Latn` or `aze`."""

from collections.abc import Collection

from hfmt.data.languages import Language, fold, parse
from hfmt.errors import HfmtError

# Models' codes that the Unicode CLDR does not tie to the usual label.
_MORE_ALIASES = {"no": "nb", "ns": "nso", "pbt": "ps", "fuv": "ff", "quy": "qu"}
_HAN_SCRIPTS = {"Hans", "Hant"}


def code_for(label: str | None, codes: Collection[str], option: str) -> str:
    if label is None:
        raise HfmtError(f"This model knows several languages, so name one with {option}.")
    found = find_code(label, codes)
    if found is None:
        raise HfmtError(f"This model has no language {label!r} on that side. It has {', '.join(sorted(codes))}.")
    return found


def find_code(label: str, codes: Collection[str]) -> str | None:
    """The code of the label's language. Its script must fit if the label states one, and else is only preferred."""
    if label in codes:
        return label
    wanted = _language(label)
    offered = {code: _language(code) for code in sorted(codes)}
    in_script = {code: found for code, found in offered.items() if found.shares_script(wanted)}
    same = [code for code in (in_script if wanted.states_script else offered) if offered[code].code == wanted.code]
    if not same:
        # An unusual script may single out one member of a macrolanguage: NLLB has `az-Arab` as `azb_Arab`.
        members = [code for code, found in in_script.items() if found.macrolanguage == wanted.code]
        return members[0] if len(members) == 1 and wanted.script != parse(wanted.code).script else None
    return max(
        same,
        key=lambda code: (
            code in in_script,
            _first_subtag(code) == _first_subtag(label),
            offered[code].usual_region == wanted.usual_region,
        ),
    )


def is_one_language(code: str) -> bool:
    """A code such as `trk` stands for a whole family, whose members the model does not list."""
    return bool(parse(code).script) or parse(code).is_macrolanguage


def reads(code: str, label: str) -> bool:
    """A Marian model's source covers the members of a macrolanguage, and both ways to write Chinese."""
    own, given = _language(code), _language(label)
    if own.states_script or own.code not in (given.code, given.macrolanguage):
        return False
    return own.shares_script(given) or {own.script, given.script} == _HAN_SCRIPTS


def _language(label: str) -> Language:
    first = _first_subtag(label)
    # mBART writes `XX` for no region.
    return parse(_MORE_ALIASES.get(first, first) + fold(label).removeprefix(first).removesuffix("-xx"))


def _first_subtag(label: str) -> str:
    return fold(label).partition("-")[0]
