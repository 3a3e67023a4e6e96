import gzip
import struct
from itertools import accumulate

import polib
import pytest

from hfmt.errors import HfmtError

PO = r"""msgid ""
msgstr "Language: az_AZ\nContent-Type: text/plain; charset=UTF-8\n"

msgctxt "verb"
msgid ""
"Open\n"
"\"it\""
msgstr "Aç"

#, fuzzy
msgid "Shut"
msgstr "Aç"

msgid "Later"
msgstr ""

msgid "%d day"
msgid_plural "%d days"
msgstr[0] "%d gün"
msgstr[1] "%d günlər"

msgid "%d cup"
msgid_plural "%d cups"
msgstr[0] "a"
msgstr[1] "b"
msgstr[2] "c"

#~ msgid "Old"
#~ msgstr "Köhnə"
"""


def test_po(write, read):
    assert read(write("a.po", PO)) == (
        [("Aç", 'Open "it"'), ("%d gün", "%d day"), ("%d günlər", "%d days")],
        {"fuzzy": 1, "untranslated": 1, "plural": 1, "obsolete": 1},
    )


def test_po_that_cannot_be_told(write, read):
    with pytest.raises(HfmtError, match="does not state its language"):
        read(write("a.po", 'msgid "bir"\nmsgstr "bir"\n'), ("az", "tr"))


def catalogue(entries, charset="UTF-8"):
    return f'msgid ""\nmsgstr ""\n"Language: az\\n"\n"Content-Type: text/plain; charset={charset}\\n"\n\n{entries}\n'


def compiled(content, charset="utf-8"):
    return polib.pofile(content, encoding=charset).to_binary()


TEA = 'msgid "Tea"\nmsgstr "Çay"\n'


@pytest.mark.parametrize(
    "message",
    [
        'msgid "translator-credits"',
        'msgctxt "NAME OF TRANSLATORS"\nmsgid "Your names"',
        'msgid "_: EMAIL OF TRANSLATORS\\nYour emails"',
    ],
)
def test_credits_are_left_out(write, read, message):
    content = catalogue(f'{TEA}\n{message}\nmsgstr "A. Name"')
    assert read(write("a.po", content)) == ([("Çay", "Tea")], {"translator credits": 1})


@pytest.mark.parametrize(
    ("entry", "pairs"),
    [
        ('msgid "Tea\\x21 \\\\101"\nmsgstr "\\303\\207ay\\042"', [('Çay"', "Tea! \\101")]),
        ('msgid "a\u2028b"\nmsgstr "c\x85d\x0ce"', [("c d e", "a b")]),
        ('#note\n#:a.c:1\n#,c-format\nmsgid"a"\nmsgstr"b"\n#.', [("b", "a")]),
        ('msgid "a"\nmsgstr "b"\n\n#~| msgid "c"', [("b", "a")]),
        ('msgid "_: drink\\nTea"\nmsgstr "Çay|/|$[script]"', [("Çay", "Tea")]),
        ('msgid "_n: a day\\n%n days"\nmsgstr "bir gün\\n%n gün"', [("bir gün", "a day"), ("%n gün", "%n days")]),
    ],
    ids=["byte escapes", "separators", "no spaces", "last comment", "KDE context", "KDE plural"],
)
def test_what_gettext_allows(write, read, entry, pairs):
    assert read(write("a.po", catalogue(entry))) == (pairs, {})


def test_unfinished_forms_conflicts_and_second_headers_are_counted(write, read):
    entries = (
        'msgid "a cup"\nmsgid_plural "cups"\nmsgstr[0] "fincan"\nmsgstr[1] ""\n\n'
        '#,fuzzy\nmsgid "a"\nmsgstr "b"\n\nmsgid "c"\nmsgstr "#-#-#-#-# a.po #-#-#-#-#\\nd"\n'
    )
    assert read(write("a.po", catalogue(entries) + catalogue(TEA))) == (
        [("fincan", "a cup"), ("Çay", "Tea")],
        {"untranslated": 1, "fuzzy": 2, "catalogue header": 1},
    )


@pytest.mark.parametrize(("declared", "encoding"), [("ISO-8859-9", "iso-8859-9"), ("CHARSET", "utf-8-sig")])
def test_the_declared_charset_is_used(write, read, declared, encoding):
    content = catalogue(TEA, declared).replace("\n", "\r\n").encode(encoding)
    assert read(write("a.po.gz", gzip.compress(content)))[0] == [("Çay", "Tea")]


def test_a_backslash_inside_a_wide_letter_is_no_escape(write, read):
    content = catalogue('msgid "Table"\nmsgstr "表"', "Shift_JIS").encode("shift_jis")
    assert read(write("a.po", content))[0] == [("表", "Table")]


@pytest.mark.parametrize("charset", ["utf-8", "cp1254"])
def test_mo(write, read, charset):
    entries = f'msgctxt "drink"\n{TEA}\nmsgid "day"\nmsgid_plural "days"\nmsgstr[0] "gün"\nmsgstr[1] "günler"'
    pairs, dropped = read(write("a.mo", compiled(catalogue(entries, charset), charset)))
    assert (set(pairs), dropped) == ({("Çay", "Tea"), ("gün", "day"), ("günler", "days")}, {})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.po", catalogue(TEA, "ISO-8859-9"), "but is UTF-8"),
        ("a.po", catalogue(TEA).encode("cp1254"), "line 7 is not UTF-8"),
        ("a.po", catalogue(TEA, "EUC-JP").encode("cp1254"), "is not in euc_jp"),
        ("a.po", catalogue(TEA, "runes"), "unknown charset"),
        ("a.po", catalogue(TEA, "zlib"), "unknown charset"),
        ("a.po", catalogue(TEA)[:-4], "line 7: a string has no closing quote"),
        ("a.po", catalogue("Tea"), "not a valid PO file.*line 6"),
        ("a.mo", compiled(catalogue(TEA))[:-2], "not a whole MO file"),
        ("a.mo", compiled(catalogue(TEA))[:12], "not a valid MO file"),
        ("a.mo", b"plain text\0", "not a valid MO file"),
    ],
    ids=range(10),
)
def test_a_bad_catalogue_is_refused(write, read, name, content, message):
    with pytest.raises(HfmtError, match=f"{name}.*{message}"):
        read(write(name, content))


def compiled_with_macros(order):
    """A header, and one plural message in pieces, laid out as msgfmt does."""

    def words(*numbers):
        return struct.pack(f"{order}{len(numbers)}I", *numbers)

    texts = [b"", b"Language: az\n", b"PRIu64", b"I", b"disk\x04% byte\0% bytes", b"% bayt\0%d baytlar"]
    text_at, end = 144, 0xFFFFFFFF
    empty, header, macro, flag, source, target = accumulate((len(text) + 1 for text in texts[:-1]), initial=text_at)
    tables = words(0x950412DE, 0x10001, 1, 48, 56, 0, 0, 2, 64, 1, 80, 84)
    tables += words(0, empty, len(texts[1]), header, 7, macro, 2, flag, 88, 116)
    tables += words(source, 6, 0, 7, 0, 7, end) + words(target, 1, 0, 7, 1, 10, end)
    return tables + b"".join(text + b"\0" for text in texts)


@pytest.mark.parametrize("order", "<>")
def test_mo_messages_with_macros_are_read(write, read, order):
    raw = compiled_with_macros(order)
    pairs = [("%<PRIu64> bayt", "%<PRIu64> byte"), ("%Id baytlar", "%<PRIu64> bytes")]
    assert read(write("a.mo", raw)) == (pairs, {})
    with pytest.raises(HfmtError, match="not a valid MO file"):
        read(write("a.mo", raw[:96] + b"\7\7\7\7" + raw[100:]))


def in_language(lang, word, source="Tea"):
    return f'msgid ""\nmsgstr "Language: {lang}\\n"\n\nmsgid "{source}"\nmsgstr "{word}"\n'


def test_english_messages_are_not_taken_for_the_other_language(write, read, tmp_path, caplog):
    write("all/one.po", in_language("az", "Çay")), write("all/two.po", in_language("en_GB", "Cuppa"))
    assert read(tmp_path / "all")[0] == [("Çay", "Tea")]
    assert "two.po was left out" in caplog.text
    path = write("a.po", in_language("az", "Çay", source="Té"))
    with pytest.raises(HfmtError, match="--columns target source"):
        read(path, ("az", "es"))
    assert read(path, ("az", "es"), columns=["target", "source"])[0] == [("Çay", "Té")]


def test_the_c_locale_is_no_source_language(write, read):
    assert read(write("a.po", in_language("az\\nX-Source-Language: C", "Çay")))[0] == [("Çay", "Tea")]


@pytest.mark.parametrize("name", ["{}.po", "shop.{}.po", "{}/shop.po", "{}/LC_MESSAGES/shop.po", "shop.{}.xlf"])
def test_a_catalogue_that_states_no_language_goes_by_its_path(write, read, tmp_path, name):
    unit = "<trans-unit><source>Tea</source><target>{}</target></trans-unit>"
    xliff = f'<xliff><file source-language="en">{unit}</file></xliff>'
    for lang, word in (("az", "Çay"), ("de_AT", "Tee")):
        write(f"all/{name.format(lang)}", xliff.format(word) if name.endswith("xlf") else in_language("", word))
    assert read(tmp_path / "all") == ([("Çay", "Tea")], {"in other languages": 1})


@pytest.mark.parametrize("name", ["src/app.po", "en-az.po", "en_az/new.po"])
def test_other_paths_name_no_language(write, read, name):
    assert read(write(name, in_language("", "Çay")))[0] == [("Çay", "Tea")]
