"""The chrF of drafts against real translations: python benchmarks/drafts.py DRAFTS REAL --lang wo

Both are folders of USFM books, which pair by verse, or of PO files, which pair by name and message.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import polib

import hfmt
from hfmt.data.loading import make_request
from hfmt.data.readers import scripture, usfm, verses
from hfmt.data.readers.listing import visible_files
from hfmt.data.text import iter_blocks


def verse_pairs(drafts: Path, real: Path) -> Iterator[tuple[str, str]]:
    """hfmt's own loaders leave drafts out."""
    sides: list[scripture.Verses] = [{}, {}]
    for side, folder in zip(sides, (drafts, real), strict=True):
        for file in filter(usfm.is_usfm, visible_files(folder)):
            side |= scripture.usfm_verses(usfm.parse_book("".join(iter_blocks(file)), str(file)))
    request = make_request(("draft", "real"), None)
    columns = verses.join_ranges(scripture.paired_columns(*sides, request), request)
    return zip(*(column.to_pylist() for column in columns), strict=True)


def message_pairs(drafts: Path, real: Path) -> Iterator[tuple[str, str]]:
    for file in sorted(drafts.rglob("*.po")):
        known = {(one.msgctxt, one.msgid): one.msgstr for one in polib.pofile(real / file.relative_to(drafts))}
        yield from ((one.msgstr, known[one.msgctxt, one.msgid]) for one in polib.pofile(file).fuzzy_entries())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drafts", type=Path)
    parser.add_argument("real", type=Path)
    parser.add_argument("--lang", required=True)
    options = parser.parse_args()
    pairs = [pair for read in (verse_pairs, message_pairs) for pair in read(options.drafts, options.real) if all(pair)]
    hypotheses, references = map(list, zip(*pairs, strict=True))
    print(f"chrF {hfmt.score(hypotheses, references, lang=options.lang)['chrf']:.1f} on {len(pairs):,} segments")


if __name__ == "__main__":
    main()
