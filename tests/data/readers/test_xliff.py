import pytest

from hfmt.errors import HfmtError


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
        [("Aç<x2/>", "<g1>Open</g1><x2/>it")],
        {"untranslated": 3, "fuzzy": 1, "in other languages": 1},
    )


def test_xliff_2(write, read):
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="az"><file><unit>
      <segment><source><pc id="1">One</pc>.</source><target>Bir<ph id="2"/>.</target></segment>
      <segment><source>Two.</source><target>İki.</target></segment></unit></file></xliff>"""
    path = write("a.xliff", content)
    assert read(path, ("en", "az"))[0] == [("<g1>One</g1>.", "Bir<x2/>."), ("Two.", "İki.")]
    with pytest.raises(HfmtError, match=r"no tr-en text.*en: <g1>One"):
        read(path, ("tr", "en"))
    assert read(path, ("qaa", "en"), columns=["target", "source"])[0][0] == ("Bir<x2/>.", "<g1>One</g1>.")


NAMESPACES = (
    'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff" xmlns:m="http://www.memsource.com/mxlf/2.0"'
)


@pytest.fixture
def read_1(write, read):
    def read_1(*units, header="", datatype="plaintext"):
        file = f'<file source-language="en" target-language="az" datatype="{datatype}">'
        content = f"<xliff {NAMESPACES}>{file}<header>{header}</header><body>{''.join(units)}</body></file></xliff>"
        return read(write("a.xlf", content), ("en", "az"))

    return read_1


@pytest.fixture
def read_2(write, read):
    def read_2(units):
        return read(write("a.xlf", f'<xliff srcLang="en" trgLang="az"><file>{units}</file></xliff>'), ("en", "az"))

    return read_2


def unit(source, target, on_unit="", on_target="", after=""):
    return f"<trans-unit {on_unit}><source>{source}</source><target {on_target}>{target}</target>{after}</trans-unit>"


def mark(name, text):
    return f'<mrk mtype="seg" mid="{name}">{text}</mrk>'


def segmented(source, target, after=""):
    return unit("All of it", target, after=f"<seg-source>{source}</seg-source>{after}")


def segment(source, target, attributes=""):
    return f"<segment {attributes}><source>{source}</source><target>{target}</target></segment>"


GOOD = unit("Yes", "Bəli")
GOOD_PAIR = ("Yes", "Bəli")


@pytest.mark.parametrize(
    ("on_unit", "on_target", "reason"),
    [
        ("", 'state-qualifier="mt-suggestion"', "machine-translated"),
        ("", 'state="translated" state-qualifier="fuzzy-match"', "fuzzy"),
        ("", 'state-qualifier="rejected-grammar"', "rejected"),
        ("", 'equiv-trans="no"', "not equivalent"),
        ('restype="x-gettext-domain-header"', "", "catalogue header"),
        ('mq:status="PreTranslated"', "", "unconfirmed"),
        ('mq:status="Rejected"', "", "rejected"),
        ('m:confirmed="0"', "", "unconfirmed"),
        ("", 'state="final" state-qualifier="leveraged-mt"', None),
        ('approved="yes"', 'state-qualifier="fuzzy-match"', None),
        ("", 'state-qualifier="exact-match"', None),
        ('approved="no"', "", None),
        ('mq:status="ManuallyConfirmed"', "", None),
        ('m:confirmed="2"', "", None),
    ],
)
def test_review_states(read_1, on_unit, on_target, reason):
    expected = ([GOOD_PAIR], {reason: 1}) if reason else ([GOOD_PAIR, ("No", "Yox")], {})
    assert read_1(GOOD, unit("No", "Yox", on_unit, on_target)) == expected


def test_a_converted_catalogue_loses_its_fuzzy_entries_and_credits(read_1):
    units = GOOD, unit("No", "Bəlkə", 'approved="no"'), unit("translator-credits", "A. Name")
    assert read_1(*units, datatype="po") == ([GOOD_PAIR], {"fuzzy": 1, "translator credits": 1})


def test_the_nearest_translate_attribute_wins(read_1):
    group = unit("Logo", "Logo") + unit(*GOOD_PAIR, 'translate="yes"')
    assert read_1(f'<group translate="no">{group}</group>', GOOD) == ([GOOD_PAIR] * 2, {"untranslated": 1})


def test_segments_pair_by_name_not_place(read_1):
    source = f'<g id="1">{mark(1, "One.")} {mark(2, "Two.")}</g> {mark(3, "Three.")} {mark(4, "Four.")}'
    target = mark(3, "Üç.") + mark(1, "Bir.") + mark(2, "")
    assert read_1(segmented(source, target)) == ([("One.", "Bir."), ("Three.", "Üç.")], {"untranslated": 2})


def test_sides_that_are_cut_differently_pair_whole_or_not_at_all(read_1):
    uncut = segmented(mark(1, "All") + mark(2, "of it"), "Hamısı")
    half_done = unit("One. Two.", mark(1, "Bir.") + mark(2, ""))
    assert read_1(uncut, half_done) == ([("All of it", "Hamısı")], {"untranslated": 1})


def test_trados_confirms_each_segment(read_1):
    levels = {"1": "ApprovedSignOff", "2 a": "Draft", "2 b": "Translated", "3": "RejectedSignOff"}
    definitions = "".join(f'<sdl:seg id="{name}" conf="{level}"/>' for name, level in levels.items())
    names = ["1", "2_x0020_a", "2_x0020_b", "3", "4"]
    source, target = ("".join(map(mark, names, letters)) for letters in ("abcde", "ABCDE"))
    layout = '<trans-unit translate="no"><source><x id="9"/></source></trans-unit>'
    text = segmented(source, target, f'<sdl:seg-defs>{definitions}<sdl:seg id="4"/></sdl:seg-defs>')
    assert read_1(layout, text) == ([("a", "A"), ("c", "C")], {"unconfirmed": 2, "rejected": 1})


@pytest.mark.parametrize(
    ("deleted", "added"),
    [
        ('mtype="x-sdl-deleted"', 'mtype="x-sdl-added"'),
        ('mtype="x-sdl-feedback-deleted"', 'mtype="x-sdl-comment"'),
        ('mtype="x-mq-tc" mq:tctype="del"', 'mtype="x-mq-tc" mq:tctype="ins"'),
    ],
)
def test_tracked_changes_are_accepted(read_1, deleted, added):
    target = f'Çay <mrk {deleted}>soyuq<x id="1"/></mrk><mrk {added}>isti</mrk>dir'
    assert read_1(unit("Tea is hot", target))[0] == [("Tea is hot", "Çay istidir")]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ('a <ph id="1">%1$s</ph>', '<x id="1"/> b', ("a %1$s", "%1$s b")),
        ('a <x id="1" equiv-text="{n}"/>', '<x id="1"/> b', ("a {n}", "{n} b")),
        ('a <x id="1" equiv-text="{{ n | date }}"/>', '<x id="1"/> b', ("a <x1/>", "<x1/> b")),
        ('a <x id="p"/> <x id="q"/>', '<x id="q"/> b <x id="p"/>', ("a <x1/> <x2/>", "<x2/> b <x1/>")),
        ('a <x id="locked1"/>', '<x id="locked2"/> b', ("a <x1/>", "<x1/> b")),
        ('caf<ph id="1">&amp;eacute;</ph>', "b", ("café", "b")),
        ('a<ph id="1">&amp;brand;</ph>', "b", ("a<x1/>", "b")),
        ('<bx id="1"/>a<ex id="2"/>', '<bx id="1"/>b<ex id="2"/>', ("<g1>a</g1>", "<g1>b</g1>")),
        (
            '<bpt id="1" rid="p"/>a<bpt id="2" rid="q"/>b<ept id="3" rid="p"/>c<ept id="4" rid="q"/>',
            "d",
            ("<g1>a<g2>b</g1>c</g2>", "d"),
        ),
        (
            'a<ph id="1">[i]</ph><ph id="2">[j]</ph>',
            '<ph id="1">[j]</ph>b<ph id="2">[i]</ph>',
            ("a<x1/><x2/>", "<x2/>b<x1/>"),
        ),
        (
            '<g id="7">a</g>',
            '<g id="7" sdl:end="false">b</g><g id="7" sdl:start="false">c</g>',
            ("<g1>a</g1>", "<g1>bc</g1>"),
        ),
        ('a <ph id="1">&lt;mq:rxt displaytext="n" val="%d" /&gt;</ph>', "b", ("a %d", "b")),
    ],
)
def test_inline_codes(read_1, source, target, expected):
    assert read_1(unit(source, target))[0] == [expected]


def test_trados_keeps_its_codes_in_the_header(read_1):
    header = '<sdl:tag-defs><sdl:tag id="5"><sdl:ph name="n">%s</sdl:ph></sdl:tag></sdl:tag-defs>'
    assert read_1(unit('Hi <x id="5"/>', 'Salam <x id="5"/>'), header=header)[0] == [("Hi %s", "Salam %s")]


def test_phrase_writes_its_codes_as_text(read_1):
    marks = '<m:tunit-metadata><m:mark id="3"><m:content>%d</m:content></m:mark></m:tunit-metadata>'
    text = unit("{b>Eat&lt;b}{j} {2} {3}", "{3} {2} {b>ye&lt;b}", 'm:confirmed="1"', after=marks)
    assert read_1(text, unit("Eat {2}", "{2} ye"))[0] == [
        ("<g1>Eat</g1> <x2/> %d", "%d <x2/> <g1>ye</g1>"),
        ("Eat {2}", "{2} ye"),
    ]


def test_version_2_takes_only_finished_segments(read_2):
    matches = "<matches><match><source>Yes</source><target>Hə</target></match></matches>"
    space = "<ignorable><source> </source><target> </target></ignorable>"
    segments = segment(*GOOD_PAIR) + space + segment("No", "No", 'state="initial"')
    units = f'<unit>{matches}{segments}</unit><unit translate="no">{segment("Logo", "Logo")}</unit>'
    assert read_2(units) == ([GOOD_PAIR], {"untranslated": 2})


def test_version_2_original_data_serves_every_segment(read_2):
    data = (
        '<originalData><data id="1">&amp;apos;</data><data id="2">$(N)</data><data id="3">&lt;br></data></originalData>'
    )
    segments = (
        segment('I<ph id="a" dataRef="1"/>m <ph id="1"/>', 'Mən <ph id="1"/>'),
        segment('Hi <ph id="b" dataRef="2"/>', '<ph id="b" dataRef="2"/>, salam <ph id="c" copyOf="b" dataRef="2"/>'),
        segment('a<ph id="d" dataRef="3" equiv=" "/>b<ph id="e" equiv="-"/>c', "d"),
        segment('<sc id="f"/>a<cp hex="000B"/>b', '<sc id="f"/>c'),
        segment('a<ec startRef="f"/>', 'b<ec startRef="f"/>'),
        segment('a<cp hex="0001"/>', "b"),
        segment('a<cp hex="none"/>', "b"),
    )
    assert read_2(f"<unit>{data}{''.join(segments)}</unit>") == (
        [
            ("I'm <x1/>", "Mən <x1/>"),
            ("Hi $(N)", "$(N), salam $(N)"),
            ("a<x1/>b-c", "d"),
            ("<g1>a b", "<g1>c"),
            ("a</g1>", "b</g1>"),
        ],
        {"garbled": 2},
    )
