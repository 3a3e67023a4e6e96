import re
import shutil
import subprocess

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfmt import HfmtError


def header(lang="az", plurals="nplurals=2; plural=(n != 1);", charset="UTF-8"):
    fields = f"Language: {lang}", f"Content-Type: text/plain; charset={charset}", f"Plural-Forms: {plurals}"
    return 'msgid ""\nmsgstr ""\n' + "".join(f'"{field}\\n"\n' for field in fields)


def entry(message, flags="", translation=""):
    comment = f"#, {flags}\n" if flags else ""
    return f'\n{comment}msgid "{polib.escape(message)}"\nmsgstr "{polib.escape(translation)}"\n'


def results(text):
    return [found.msgstr or list(found.msgstr_plural.values()) for found in polib.pofile(text)]


PLURAL = '\n#, c-format\nmsgid "{}"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
RUSSIAN = "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);"


@given(
    st.lists(
        st.tuples(st.text('ab _~&%s{}"\\\n\tü', min_size=1), st.booleans()), unique_by=lambda row: row[0], max_size=5
    ),
    st.sampled_from(["", "c-format", "python-brace-format"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_same_text_fills_the_gaps_and_changes_nothing_else(through, rows, flags, newline):
    def catalogue(entries):
        return (header() + entry("_Open", "", "Aç") + "".join(entries)).replace("\n", newline)

    whole = catalogue(entry(message, flags, "done") for message, _ in rows)
    assert through("a.po", whole) == whole
    result = through("a.po", catalogue(entry(message, flags, "done" * is_done) for message, is_done in rows))
    found = [(one.msgid, one.msgstr, one.fuzzy) for one in polib.pofile(result.replace("\r", ""))[1:]]
    assert found == [(message, "done" if is_done else message, not is_done) for message, is_done in rows]
    assert result.count("\n") == result.count(newline)


def test_only_untranslated_entries_change(through, shout):
    before = (
        f"# A note\n{header()}\n"
        '#~ msgid "Old"\n#~ msgstr ""\n\n'
        '# Mind the tone\n#. For the menu\n#: a.c:1\n#| msgid "Goes"\n'
        'msgctxt "verb"\nmsgid ""\n"\\nGo "\n"on\\n"\nmsgstr ""\n\n'
        '#, fuzzy\nmsgid   "Stay"\nmsgstr "Q"\n"al"\n\n'
        'msgid "translator-credits"\nmsgstr ""\n\n'
        '#, c-format\nmsgid "Open %s"\nmsgstr ""'
    )
    after = (
        before.replace("#| msgid", "#, fuzzy\n#| msgid")
        .replace('"on\\n"\nmsgstr ""', '"on\\n"\nmsgstr ""\n"\\n"\n"GO ON\\n"')
        .replace('#, c-format\nmsgid "Open %s"\nmsgstr ""', '#, fuzzy, c-format\nmsgid "Open %s"\nmsgstr "OPEN %s"')
    )
    assert through("a.po", before, shout) == after


@pytest.mark.parametrize(
    ("plurals", "singular", "forms"),
    [
        ("nplurals=1; plural=0;", "One file", ["%d FILES"]),
        ("nplurals=2; plural=(n != 1);", "One file", ["ONE FILE", "%d FILES"]),
        (RUSSIAN, "%d file", ["%d FILE", "%d FILES", "%d FILES"]),
        (RUSSIAN, "One file", ["%d FILES"] * 3),
    ],
)
def test_plurals_follow_the_header(through, shout, plurals, singular, forms):
    assert results(through("a.po", header("az", plurals) + PLURAL.format(singular), shout)) == [forms]


@pytest.mark.parametrize(("lang", "forms"), [("km", 1), ("ar", 6), ("qaa", 2)])
@pytest.mark.parametrize("top", ["", header("", "nplurals=INTEGER; plural=EXPRESSION;", "CHARSET")])
def test_a_template_gets_its_language(through, top, lang, forms):
    result = through("a.pot", top + PLURAL.format("%d file"), lambda _: "%d ə", ("en", lang))
    metadata = polib.pofile(result).metadata
    assert (metadata["Language"], metadata["Content-Type"]) == (lang, "text/plain; charset=UTF-8")
    assert metadata["Plural-Forms"].startswith(f"nplurals={forms};") and results(result) == [["%d ə"] * forms]


@pytest.mark.parametrize(
    ("message", "read", "written", "result"),
    [
        ("_Open", "Open", "Faylı oxu", "Faylı _oxu"),
        ("Aft_er:", "After:", "Sonra:", "_Sonra:"),
        ("~Save...", "Save...", "រក្សាទុក...", "រក្សាទុក(~S)..."),
        ("_Send %s", "Send %s", "%s ver", "%s _ver"),
        ("_Open", "Open", "A_ç (_A)", "_Aç"),
        ("Bad file_name", "Bad file_name", "Pis file_name", "Pis file_name"),
        ("Set LC_ALL", "Set LC_ALL", "LC_ALL seç", "LC_ALL seç"),
        ("R&D", "R&D", "R&D", "R&D"),
    ],
)
def test_accelerators_go_around_the_model(through, message, read, written, result):
    done = "".join(entry(other, "", "done") for other in ("_File", "~Edit", "The name of the file"))
    assert results(through("a.po", header() + done + entry(message), {read: written}))[-1] == result


@pytest.mark.parametrize(
    ("flags", "message", "written", "result"),
    [
        ("c-format", "Open %s", "100% aç %s", "100 aç %s"),
        ("c-format", "Up to 5%i and % d", "<x1/> və <x2/> qədər", "%i və % d qədər"),
        ("c-format", "Open %s", "Aç", "Open %s"),
        ("python-brace-format", "Open {name}", "{name} aç }", "{name} aç "),
        ("no-c-format", "Half", "50%", "50%"),
    ],
)
def test_format_strings_keep_their_directives(through, flags, message, written, result):
    assert results(through("a.po", header() + entry(message, flags), lambda _: written)) == [result.strip()]


def test_flags_become_a_comment(through):
    result = through("a.po", header() + '\n#: a.c:1\nmsgid "Go"\nmsgstr ""\n', lambda _: "")
    assert result.endswith('\n# hfmt: copied\n#: a.c:1\n#, fuzzy\nmsgid "Go"\nmsgstr "Go"\n')


@pytest.mark.parametrize(("written", "charset"), [("Gät", "ISO-8859-1"), ("Gət", "UTF-8")])
def test_a_legacy_charset_stays_while_it_can(through, written, charset):
    before = header(charset="ISO-8859-1") + entry("Day", "", "Gün") + entry("Go")
    result = through("a.po", before.encode("latin-1"), lambda _: written).decode(charset)
    assert f"charset={charset}" in result and re.findall('msgstr "(.+)"', result) == ["Gün", written]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (header("km") + entry("Go"), "into km, not into az"),
        (header() + '\nmsgid "Go\nmsgstr ""\n', "no closing quote"),
        (header() + '\nmsgid "Go"\n', "not a valid PO"),
        (header("az", "nplurals=2; plural=n/0;") + PLURAL.format("A file"), "Plural-Forms"),
    ],
)
def test_bad_catalogues_are_refused(through, content, message):
    with pytest.raises(HfmtError, match=message):
        through("a.po", content)


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="Needs gettext.")
def test_gettext_accepts_whatever_the_model_writes(through):
    entries = [entry("%s of %d\n", "c-format"), entry("{a} and {b}", "python-brace-format"), PLURAL.format("One file")]
    through("a.po", header("az", RUSSIAN) + "".join(entries), lambda text: f'{text} 5% "d" \\ {{ %s')
    command = ["msgfmt", "--check-format", "--use-fuzzy", "--statistics", "-o", "-", through.result]
    assert subprocess.run(command, capture_output=True, check=True).stderr.startswith(b"0 translated messages, 3 fuzzy")
