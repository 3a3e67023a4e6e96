import pytest

from hfmt.data.readers.localisation import xml_stream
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
    assert read(write("a.tmx", content)) == (
        [("Aç.", "<g1>Open</g1> it."), ("bir<x1/>iki", "one & <two>")],
        {"untranslated": 1},
    )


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
        (tmx(unit(az="a&nbsp;b", en="b")), "nbsp"),
        ("", "must be whole"),
        (tmx(unit(az="a", en="b")).encode("utf-16")[:-1], "must be whole"),
        (tmx(unit(az="<hi>" * 300 + "a" + "</hi>" * 300, en="b")), "at most 256 deep"),
        (tmx(unit(az="a", en="b"))[:-9], "must be whole"),
        (tmx(unit(az="çox", en="b")).encode("cp1254"), "UTF-8"),
    ],
    ids=range(8),
)
def test_xml_limits(write, read, content, message):
    with pytest.raises(HfmtError, match=message):
        read(write("a.tmx", content))


def test_an_external_entity_is_never_read(write, read):
    prolog = f'<!DOCTYPE tmx [<!ENTITY a SYSTEM "{write("other.txt", "private").as_uri()}">]>'
    with pytest.raises(HfmtError, match="declares XML entities"):
        read(write("a.tmx", tmx(unit(az="&a;", en="b"), prolog=prolog)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "iso-8859-9"])
@pytest.mark.parametrize("character", ["&#xB;", "&#31;", "&#0;", "&#xD83D;", "\x0c", "\x1b"])
def test_a_character_that_xml_forbids_costs_only_its_unit(write, read, encoding, character):
    units = unit(az="&#231;ay", en="tea"), unit(az=f"a{character}b", en="c"), unit(az="üç", en="three")
    content = tmx(*units, prolog=f'<?xml version="1.0" encoding="{encoding.removesuffix("-be")}"?>')
    assert read(write("a.tmx", content.encode(encoding))) == ([("çay", "tea"), ("üç", "three")], {"garbled": 1})


@pytest.mark.parametrize("chunk_bytes", [5, 7, 16])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_references_and_letters_may_straddle_chunks(write, read, monkeypatch, chunk_bytes, encoding):
    monkeypatch.setattr(xml_stream, "_CHUNK_BYTES", chunk_bytes)
    content = tmx(unit(az="a&#x000B;", en="b"), unit(az="&#x259;l 🙂", en="hand"))
    assert read(write("a.tmx", content.encode(encoding))) == ([("əl 🙂", "hand")], {"garbled": 1})


def test_an_encoding_made_of_control_bytes_is_left_alone(write, read):
    content = tmx(unit(ja="水", en="water"), prolog='<?xml version="1.0" encoding="ISO-2022-JP"?>')
    assert read(write("a.tmx", content.encode("iso-2022-jp")), ("ja", "en"))[0] == [("水", "water")]


def test_tmx_respects_scripts_and_prefers_regions(write, read):
    content = tmx(
        unit(en="water", uz_Cyrl="сув", uz_Latn="suv", zh_CN="水", pt_PT="a água", pt_BR="água"),
        unit(en="horse", uz_Cyrl="от", zh_TW="馬"),
    )
    path = write("a.tmx", content)
    assert read(path, ("uz-Latn", "en")) == ([("suv", "water")], {"untranslated": 1})
    assert read(path, ("zh-Hant", "en"))[0] == [("馬", "horse")]
    assert read(path, ("por-BR", "en"))[0] == [("água", "water")]


def test_tmx_codes_keep_their_numbers_when_words_move(write, read):
    def styled(i, x, words):
        return f'<bpt i="{i}" x="{x}">{{\\b </bpt>{words}<ept i="{i}">}}</ept>'

    path = write(
        "a.tmx",
        tmx(unit(en=f"{styled(1, 1, 'Eat')} {styled(2, 2, 'it')}", az=f"{styled(1, 2, 'Onu')} {styled(2, 1, 'ye')}")),
    )
    az, en = "<g2>Onu</g2> <g1>ye</g1>", "<g1>Eat</g1> <g2>it</g2>"
    assert read(path)[0] == [(az, en)]
    assert read(path, ("en", "az"))[0] == [(en, az)]


def test_tmx_sub_flows_and_isolated_codes(write, read):
    note = "<ph>{{\\footnote <sub>{}</sub>}}</ph>"
    content = tmx(
        unit(en=f"Elk{note.format('A deer.')} run.", az=f"Sığın{note.format('Maral.')} qaçır."),
        unit(en='End<it pos="end">&lt;/i&gt;</it> <ut>\\tab</ut>', az='Son<it pos="end">&lt;/i&gt;</it>'),
        unit(en="<ph>&lt;hr&gt;</ph>", az="<ph>&lt;hr&gt;</ph>"),
    )
    assert read(write("a.tmx", content)) == (
        [("Sığın<x1/> qaçır.", "Elk<x1/> run."), ("Son</g1>", "End</g1> <x2/>")],
        {"inside an inline code": 1, "only inline codes": 1},
    )
