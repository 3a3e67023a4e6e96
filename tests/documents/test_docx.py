import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from hfmt import HfmtError
from hfmt.documents import package

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
KINDS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, result):
    marks = [f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")]
    return f"{marks[0]}<w:r><w:instrText>{instruction}</w:instrText></w:r>{marks[1]}{run(result)}{marks[2]}"


def docx(body, **others):
    def relations(targets):
        listed = (
            f'<Relationship Id="{kind}" Type="{KINDS}/{kind}" Target="{name}"/>' for kind, name in targets.items()
        )
        return f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(listed)}</Relationships>'

    parts = {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types"/>',
        "_rels/.rels": relations({"officeDocument": "word/document.xml"}),
        "word/_rels/document.xml.rels": relations({kind: f"{kind}.xml" for kind in others}),
        "word/document.xml": f'<w:document xmlns:w="{W}"><w:body>{body}</w:body></w:document>',
        "word/media/picture.png": "pixels",
        **{f"word/{kind}.xml": f'<w:{kind} xmlns:w="{W}">{inner}</w:{kind}>' for kind, inner in others.items()},
    }
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return output.getvalue()


def part(raw, name="document"):
    return etree.fromstring(zipfile.ZipFile(io.BytesIO(raw)).read(f"word/{name}.xml"))


def shown(raw, name="document"):
    """Bold text between stars, links in brackets, and tabs and note marks."""

    def piece(node):
        text = node.text or {"tab": "\t", "footnoteReference": "^"}.get(etree.QName(node).localname, "")
        text = f"*{text}*" if text and node.getparent().find("{*}rPr/{*}b") is not None else text
        return f"[{text}]" if text and next(node.iterancestors("{*}hyperlink"), None) is not None else text

    return "".join(map(piece, part(raw, name).iter("{*}t", "{*}tab", "{*}footnoteReference")))


BOLD, NOTE = "<w:b/>", '<w:r><w:footnoteReference w:id="1"/></w:r>'
PARAGRAPHS = st.lists(
    st.sampled_from(
        [
            run("we went "),
            run("home. ", BOLD),
            run(" ", "<w:i/>"),
            NOTE,
            f"<w:hyperlink>{run('link ')}{run('here ', BOLD)}</w:hyperlink>",
            "<w:r><w:t>left </w:t><w:tab/><w:t>right </w:t></w:r>",
            field("PAGE", "7"),
        ]
    ),
    max_size=6,
).map(lambda runs: f"<w:p>{''.join(runs)}</w:p>")


@given(PARAGRAPHS)
def test_only_the_words_change(through, shout, paragraph):
    before = docx(paragraph)
    assert through("a.docx", before) == before
    after = through("a.docx", before, shout)
    assert [node.tag for node in part(after).iter()] == [node.tag for node in part(before).iter()]
    assert shown(after).replace(" ", "") == shown(before).upper().replace(" ", "")


@given(PARAGRAPHS)
def test_words_come_in_the_order_of_the_translation(through, rewording, paragraph):
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    for text in shown(through("a.docx", docx(paragraph), rewording(letters))).split("\t"):
        assert letters.startswith("".join(filter(str.isupper, text)))


@pytest.mark.parametrize(
    ("runs", "read", "written", "result"),
    [
        ([run("Open", BOLD), run(" the file")], "<g1>Open</g1> the file", "Faylı <g1>aç</g1>", "Faylı *aç*"),
        ([run("Op"), run("en", '<w:lang w:val="x"/>'), run(" it")], "Open it", "Aç", "Aç"),
        ([run("All bold", BOLD)], "All bold", "Qalın", "*Qalın*"),
        ([run("One two,"), NOTE, run(" three")], "One two, three", "Bir iki, üç", "Bir iki,^ üç"),
        ([run("Page "), field("PAGE", "7")], "Page <x1/>", "<x1/> səhifə", "7 səhifə"),
        ([field('HYPERLINK "a"', "Click")], "Click", "Bas", "Bas"),
        (
            [run("Please see "), f"<w:hyperlink>{run('this')}</w:hyperlink>"],
            "Please see <g1>this</g1>",
            "<g1>Buna</g1> bax",
            "[Buna] bax",
        ),
    ],
)
def test_formatting_follows_its_words(through, runs, read, written, result):
    assert shown(through("a.docx", docx(f"<w:p>{''.join(runs)}</w:p>"), {read: written})) == result


def test_tables_headers_and_notes_are_translated_and_comments_are_not(through, shout):
    paragraph = f"<w:p>{run('words')}</w:p>"
    others = dict.fromkeys(("header", "footer", "footnotes", "endnotes", "comments"), paragraph)
    after = through("a.docx", docx(f"<w:tbl><w:tr><w:tc>{paragraph}</w:tc></w:tr></w:tbl>", **others), shout)
    assert [shown(after, name) for name in ("document", *others)] == [*["WORDS"] * 5, "words"]
    assert zipfile.ZipFile(io.BytesIO(after)).read("word/media/picture.png") == b"pixels"


@pytest.mark.parametrize(
    ("others", "name", "number"), [({}, "comments1", "1"), ({"comments": '<w:comment w:id="4"/>'}, "comments", "5")]
)
def test_flags_become_comments(through, others, name, number):
    after = through("a.docx", docx(f"<w:p><w:pPr/>{run('Go')}</w:p>", **others), lambda _: "")
    assert shown(after, name) == "copied" and part(after, name)[-1].get(f"{{{W}}}id") == number
    paragraph = part(after).find(".//{*}p")
    assert [etree.QName(node).localname for node in paragraph] == [
        "pPr",
        "commentRangeStart",
        "r",
        "commentRangeEnd",
        "r",
    ]
    assert paragraph[-1][0].get(f"{{{W}}}id") == number


def test_damage_and_limits(through, monkeypatch):
    for content, message in [
        (docx("")[:-30], "cannot be read as DOCX"),
        (docx("<w:p>" * 300 + "</w:p>" * 300), "256 deep"),
    ]:
        with pytest.raises(HfmtError, match=message):
            through("a.docx", content)
    large = docx(" " * 2**21)
    monkeypatch.setattr(package, "MAX_TEXT_BYTES", 2**20)
    with pytest.raises(HfmtError, match="over 1 MiB of XML"):
        through("a.docx", large)
    monkeypatch.setattr(package, "MAX_PACKAGE_BYTES", 2**20)
    with pytest.raises(HfmtError, match="unpacks to 2 MiB"):
        through("a.docx", large)
