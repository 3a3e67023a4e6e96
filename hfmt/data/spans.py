"""Text that must come through a translation unchanged: placeholders, tags, addresses, paths and emoji."""

import regex

_LINK_END = r"\]\([^\s()]*+\)"
# The two halves of a Markdown link nest as tags do.
_TAG = (
    r"""<!--[^<>]*-->|</?(?:[A-Za-z][\w:./-]*+|\d++)(?:\s(?>="[^"<]*+"|[^<>])*+)?/?>"""
    rf"|\[(?=[^\[\]\n\r\t]*+{_LINK_END})|{_LINK_END}"
)
_PRINTF_FLAGS = r"[-+#0']*+(?:\d++|\*)?(?:\.(?:\d++|\*))?(?:hh|ll|[hlLzjtq])?"
# After a digit, a percent sign is a percentage with its ending, as in `5%-dən`.
_PRINTF = rf"(?<!\d)%(?:\d++\$|\([\w .]++\))?{_PRINTF_FLAGS}[A-Za-z@]"
_ICU_DEPTH = 4
_PLACEHOLDERS = [
    r"(?<!\d)%[A-Za-z_][A-Za-z0-9_]++(?:%(?![A-Za-z0-9(]))?|%[sd](?!\p{L})",
    _PRINTF,
    r"%%|%L?\d(?![\d.,]?\d)%?",
    r"\{\{[^{}]*+\}\}|[$%]?\{[^{}]{0,60}+\}",
    # An ICU message, whole: its branches hold grammar that no other language shares.
    r"\{\w++," + r"(?:[^{}]++|\{" * _ICU_DEPTH + r"[^{}]*+" + r"\})*+" * _ICU_DEPTH + r"\}",
    r"\$\([\w.]++\)|\$\[\w++\]|\$[A-Za-z_][A-Za-z0-9_]*+\$?|(?:(?<!\S)[-−+])?\$\d(?![\d.,]?\d)(?:\$(?!\w))?",
    # Moses' escapes for quotes, which stand beside a space, are part of its words.
    r"(?<=\p{L})&(?:quot;|apos;(?=\p{L}))|&quot;(?=\S)|(?<=\S)&quot;",
    r"&(?!apos;|quot;)(?:[A-Za-z]{2,8}|#\d++|#x[0-9A-Fa-f]++);",
    r"`[^`\s][^`]*+`",
]
_URL_CHARACTER = r"(?:[^\s<>\"“”«»()\u200b]|\([^\s<>()]*+\))"
_NOT_PUNCTUATION_BEFORE = r"(?<![\p{Terminal_Punctuation}\p{Quotation_Mark}\]…])"
_STARTS = r"(?<![\p{Latin}\d_.@/\\-])"
_FILE_NAME, _SUFFIX = r"[\p{Latin}0-9_-]++", r"(?:(?<!\d\.)[a-z]|[a-z][a-z0-9]{1,5}|[A-Z]{2}[A-Z0-9]{1,2})"
_ADDRESSES = [
    rf"{_STARTS}(?:[a-z][a-z0-9+]*+://|www\.|mailto:){_URL_CHARACTER}+{_NOT_PUNCTUATION_BEFORE}",
    rf"{_STARTS}[\p{{Latin}}\d_.+-]++(?:'[\p{{Latin}}\d_.+-]++)?@[\p{{Latin}}\d-]++(?:\.[\p{{Latin}}\d-]++)++",
    rf"{_STARTS}(?:[A-Za-z]:|\\)\\(?:[^\s<>\"|()]|\([^\s()]*+\))+{_NOT_PUNCTUATION_BEFORE}",
    rf"(?<![^\s(\"'“«=])(?:~|\.\.?)?/[\w.*-][\w./*-]*{_NOT_PUNCTUATION_BEFORE}",
    # A file or a bare domain, with any folders.
    rf"{_STARTS}(?!\p{{L}}\.\p{{L}}(?!\p{{L}}))(?:\*|{_FILE_NAME})(?:[./\\]{_FILE_NAME})*\.{_SUFFIX}(?![\p{{Latin}}\d])"
    r"(?:/[A-Za-z0-9_./?=&#%-]*[A-Za-z0-9_/])?",
    r"(?<![\p{Latin}\d@#])(?:[@#][\p{Lu}\p{Ll}_][\p{Lu}\p{Ll}\p{Mn}\d_]*+#?|#[0-9][0-9A-Fa-f]*+)",
    r"(?<![\w.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?!\.?\d)|\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b",
    r"\\[nrt]",
]
_EMOJI = r"(?=\p{Extended_Pictographic}|\p{Regional_Indicator}|[0-9#*]\ufe0f?\u20e3)\X"
# hfmt's own stand-ins and marks come from these planes, so the user's must be out of the way.
_PRIVATE_PLANES = r"[\U000f0000-\U0010ffff]"

SPAN = regex.compile(
    "|".join([f"(?P<tag>{_TAG})", *_PLACEHOLDERS, *_ADDRESSES, f"(?P<emoji>{_EMOJI})", _PRIVATE_PLANES])
)
# Nearly all prose lacks these, and is spared the slower search.
_SIGN = regex.compile(
    r"[<%{$&`/\\@#\u20e3]|\.[A-Za-z]|\]\(|\d\.\d+\.|-\w{4}-\w{4}-|[\p{Extended_Pictographic}\p{Regional_Indicator}\U000f0000-\U0010ffff]"
)
_TAKES_THE_NEXT_ARGUMENT = regex.compile(rf"%{_PRINTF_FLAGS}[A-Za-z@]|\{{(?:[:!][^{{}}]*)?\}}")
_NUMERIC = regex.compile(rf"%(?:\d+\$|\([\w .]+\))?{_PRINTF_FLAGS}[diufg]|[-−+]?\$\d")


def find_spans(text: str) -> list[regex.Match[str]]:
    return list(SPAN.finditer(text)) if _SIGN.search(text) else []


def places_in_spans(text: str) -> set[int]:
    return {at for span in find_spans(text) for at in range(*span.span())}


def is_markup(span: regex.Match[str]) -> bool:
    """Whether it is no part of the sentence's grammar."""
    return bool(span["tag"] or span["emoji"] or span[0].startswith("\\"))


def is_numeric(span: regex.Match[str]) -> bool:
    return bool(_NUMERIC.fullmatch(span[0]))


def keeps_its_order(span: regex.Match[str]) -> bool:
    """Tags must stay nested, and `%s` or `{}` is filled by its place among its like."""
    return bool(span["tag"] or _TAKES_THE_NEXT_ARGUMENT.match(span[0]))
