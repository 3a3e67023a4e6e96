import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import hfmt

DRAFT = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


def version_1(body, languages='source-language="en" target-language="az"'):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">'
        f'<file original="a" datatype="plaintext" {languages}><body>{body}</body></file></xliff>\n'
    )


def version_2(body, target=' trgLang="az"'):
    namespace = 'xmlns="urn:oasis:names:tc:xliff:document:2.0"'
    return f'<xliff {namespace} version="2.0" srcLang="en"{target}><file id="f">{body}</file></xliff>'


def unit(source, rest="", attributes=""):
    return f'<trans-unit id="1"{attributes}><source>{source}</source>{rest}</trans-unit>'


def target_of(document):
    return re.search(r"<target[^>]*>(.*)</target>", document, re.DOTALL)[1]


CONTENT = st.recursive(
    st.sampled_from(
        ["go ", "a &lt; b", "\n  ", '<x id="1"/>', '<ph id="2">%d</ph>', '<bx id="3"/>', '<ex id="3"/>', "<!--c-->"]
    ),
    lambda inner: st.lists(inner, min_size=1, max_size=4).map("".join) | inner.map('<g id="4">{}</g>'.format),
    max_leaves=8,
).map("Now {}".format)


@given(CONTENT, st.sampled_from(["\n", "\r\n"]))
def test_the_same_text_gives_the_same_content(through, content, newline):
    whole = version_1(unit(content, "<target>Bitdi</target>")).replace("\n", newline)
    assert through("a.xlf", whole) == whole
    before, after = version_1(unit(content)), version_1(unit(content, f"<target {DRAFT}>{content}</target>"))
    assert through("a.xlf", before.replace("\n", newline)) == after.replace("\n", newline)


@given(CONTENT, st.lists(st.text("ab <&]>\n\x01"), min_size=1))
def test_any_wording_keeps_the_codes(through, rewording, content, words):
    root = etree.fromstring(through("a.xlf", version_1(unit(content)).encode(), rewording(words)))
    source, target = (
        [(node.tag, node.get("id")) for node in root.find(f".//{{*}}{side}").iterdescendants("{*}*")]
        for side in ("source", "target")
    )
    assert source == target


def test_codes_read_as_in_a_memory_and_may_move(through):
    source = 'Hi <x id="n"/>, you have <ph id="1">%d</ph> <g id="2">new</g> <mrk mtype="protected">Foo</mrk> files'
    moved = {"Hi <x1/>, you have %d <g2>new</g2> <x3/> files": "<g2>Yeni</g2> %d <x3/> var, <x1/>"}
    assert target_of(through("a.xlf", version_1(unit(source)), moved)) == (
        '<g id="2">Yeni</g> <ph id="1">%d</ph> <mrk mtype="protected">Foo</mrk> var, <x id="n"/>'
    )


@pytest.mark.parametrize(
    "body",
    [
        unit("Go", attributes=' translate="no"'),
        f'<group translate="no">{unit("Go")}</group>',
        unit("Go", '<target state="new">Go</target>'),
        unit("Go", '<target state="final"/>'),
        unit("Go", '<target><x id="1"/></target>'),
        unit(" "),
    ],
)
def test_what_is_not_to_be_filled_stays(through, shout, body):
    assert through("a.xlf", version_1(body), shout) == version_1(body)


def test_segments_are_filled_one_by_one(through, shout):
    def cut(first, second):
        return f'<mrk mtype="seg" mid="1">{first}</mrk> <mrk mtype="seg" mid="2">{second}</mrk>'

    sources = f"<seg-source>{cut('Go.', 'Stay.')}</seg-source>"
    assert target_of(through("a.xlf", version_1(unit("Go. Stay.", sources)), shout)) == cut("GO.", "STAY.")
    half = unit("Go. Stay.", f"{sources}<target>{cut('Get.', '')}</target>")
    assert target_of(through("a.xlf", version_1(half), shout)) == cut("Get.", "STAY.")


def test_version_2(through, shout):
    source = 'Go <pc id="1">on</pc> <sm id="m" translate="no"/>as is<em startRef="m"/><ph id="2" dataRef="d"/>'
    data = '<originalData><data id="d">&lt;br&gt;</data></originalData>'
    kept = '<unit id="k" translate="no"><segment><source>Name</source></segment></unit>'
    before = version_2(f'<unit id="u">{data}<segment><source>{source}</source></segment></unit>{kept}', "")
    target = source.replace("Go", "GO").replace(">on", ">ON")
    state = 'state="initial" subState="hfmt:machine-translation"'
    segment = f"<segment {state}><source>{source}</source><target>{target}</target></segment>"
    assert through("a.xlf", before, shout) == version_2(f'<unit id="u">{data}{segment}</unit>{kept}')


def test_flags_become_notes(through):
    assert '</target><note from="hfmt">hfmt: copied</note>' in through("a.xlf", version_1(unit("Go")), lambda _: "")
    result = through("a.xlf", version_2('<unit id="u"><segment><source>Go</source></segment></unit>'), lambda _: "")
    assert '<unit id="u"><notes><note category="hfmt">hfmt: copied</note></notes><segment' in result


@pytest.mark.parametrize(
    "document", [version_1(unit("Go")), version_2('<unit id="u"><segment><source>Go</source></segment></unit>')]
)
def test_a_draft_is_never_read_as_a_finished_pair(through, shout, document):
    through("a.xlf", document, shout)
    with pytest.raises(hfmt.HfmtError, match="holds no az-en text"):
        hfmt.load_parallel(through.result, "az", "en")


@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-1"])
def test_the_declared_encoding_stays(through, encoding):
    result = through("a.xlf", version_1(unit("Go")).replace("UTF-8", encoding).encode(encoding), lambda _: "Gət")
    assert encoding in result.decode(encoding) and etree.fromstring(result).findtext(".//{*}target") == "Gət"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (version_1(unit("Go"), 'source-language="de"'), "from de, not from en"),
        (version_1(unit("<g>" * 300 + "Go" + "</g>" * 300)), "256 deep"),
        ('<!DOCTYPE xliff [<!ENTITY a "b">]><xliff>&a;</xliff>', "entities"),
        (version_1(unit("Go"))[:-20], "cannot be read as XML"),
        ("<tmx/>", "not XLIFF"),
    ],
)
def test_bad_files_are_refused(through, content, message):
    with pytest.raises(hfmt.HfmtError, match=message):
        through("a.xlf", content)
