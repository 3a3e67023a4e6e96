import pytest

from hfmt.errors import HfmtError


def unit(**segments):
    variants = (f'<tuv xml:lang="{lang.replace("_", "-")}"><seg>{text}</seg></tuv>' for lang, text in segments.items())
    return f"<tu>{''.join(variants)}</tu>"


def tmx(*units, prolog=""):
    return f"{prolog}<tmx><header/><body>{''.join(units)}</body></tmx>"


def test_tmx_regions_inline_tags_and_missing_sides(write, read):
    content = tmx(
        unit(EN_US='<bpt i="1">&lt;b&gt;</bpt>Open<ept i="1">&lt;/b&gt;</ept> <hi>it</hi>.', az_Latn_AZ="Aç.", tr="Aç"),
        unit(az="bir<ph>&lt;br/&gt;</ph>iki", en="one<!-- note --> &amp; <![CDATA[<two>]]>"),
        unit(en="alone"),
        prolog='<!DOCTYPE tmx SYSTEM "tmx14.dtd">',
    )
    assert read(write("a.tmx", content)) == ([("Aç.", "Open it."), ("bir iki", "one & <two>")], {"untranslated": 1})


def test_xml_is_read_in_the_encoding_that_it_declares(write, read):
    content = tmx(unit(az="çox", en="very"), prolog='<?xml version="1.0" encoding="UTF-16"?>')
    assert read(write("a.tmx", content.encode("utf-16")))[0] == [("çox", "very")]


def test_tmx_in_other_languages_lists_them(write, read):
    path = write("a.tmx", tmx(unit(es="uno", en="one")))
    with pytest.raises(HfmtError, match="Its languages are: en, es"):
        read(path)
    assert read(path, ("qaa", "en"), columns=["es", "en"])[0] == [("uno", "one")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tmx(unit(az="&a;", en="b"), prolog='<!DOCTYPE tmx [<!ENTITY a "text">]>'), "declares XML entities"),
        (tmx(unit(az="a&nbsp;b", en="b"), prolog='<!DOCTYPE tmx SYSTEM "tmx14.dtd">'), "nbsp"),
        (tmx(unit(az="<hi>" * 300 + "a" + "</hi>" * 300, en="b")), "at most 256 deep"),
        (tmx(unit(az="a", en="b"))[:-9], "must be whole"),
        (tmx(unit(az="çox", en="b")).encode("cp1254"), "UTF-8"),
    ],
    ids=range(5),
)
def test_xml_limits(write, read, content, message):
    with pytest.raises(HfmtError, match=message):
        read(write("a.tmx", content))


def test_an_external_entity_is_never_read(write, read):
    prolog = f'<!DOCTYPE tmx [<!ENTITY a SYSTEM "{write("other.txt", "private").as_uri()}">]>'
    with pytest.raises(HfmtError, match="declares XML entities"):
        read(write("a.tmx", tmx(unit(az="&a;", en="b"), prolog=prolog)))


def test_xliff_1(write, read):
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">
      <file source-language="en-GB" target-language="az_AZ"><body><group>
        <trans-unit><source><g id="1">Open</g><x id="2"/>it</source><target>Aç<x id="2"/></target></trans-unit>
        <trans-unit><source>No</source><alt-trans><target>Yox</target></alt-trans></trans-unit>
        <trans-unit><source>New</source><target state="needs-translation">New</target></trans-unit>
        <trans-unit translate="no"><source>Logo</source><target>Logo</target></trans-unit>
        <trans-unit><source>Shut</source><target state="needs-review-translation">Aç</target></trans-unit>
      </group></body></file>
      <file source-language="en" target-language="tr"><body>
        <trans-unit><source>Yes</source><target>Evet</target></trans-unit>
      </body></file></xliff>"""
    assert read(write("a.xlf", content)) == (
        [("Aç", "Open it")],
        {"untranslated": 3, "fuzzy": 1, "in other languages": 1},
    )


def test_xliff_2(write, read):
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="az"><file><unit>
      <segment><source><pc id="1">One</pc>.</source><target>Bir<ph id="2"/>.</target></segment>
      <segment><source>Two.</source><target>İki.</target></segment></unit></file></xliff>"""
    path = write("a.xliff", content)
    assert read(path, ("en", "az"))[0] == [("One.", "Bir."), ("Two.", "İki.")]
    with pytest.raises(HfmtError, match=r"no tr-en text.*en: One"):
        read(path, ("tr", "en"))
    assert read(path, ("qaa", "en"), columns=["target", "source"])[0][0] == ("Bir.", "One.")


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
    with pytest.raises(HfmtError, match="charset"):
        read(write("a.po", PO.replace("UTF-8", "ISO-8859-9")))
