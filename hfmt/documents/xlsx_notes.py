"""Notes on a workbook's cells. Each needs its text in one part, and a hidden box to show it in another."""

import re

from xlsxwriter.utility import xl_rowcol_to_cell

from hfmt.data.readers.localisation.xml_stream import Element, local_name
from hfmt.documents.package import DECLARATION, Package
from hfmt.documents.xml_file import child, new_like, qualified

_NOTES_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.comments+xml"
_DRAWING_TYPE = "application/vnd.openxmlformats-officedocument.vmlDrawing"
_NAMESPACES = (
    'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office" '
    'xmlns:x="urn:schemas-microsoft-com:office:excel"'
)
_BOX_TYPE = (
    f'<v:shapetype {_NAMESPACES} id="_x0000_t202" coordsize="21600,21600" o:spt="202" path="m,l,21600r21600,l21600,xe">'
    '<v:stroke joinstyle="miter"/><v:path gradientshapeok="t" o:connecttype="rect"/></v:shapetype>'
)
_BOX = (
    f'<v:shape {_NAMESPACES} id="_x0000_s{{number}}" type="#_x0000_t202" fillcolor="#ffffe1" '
    'style="position:absolute;width:144pt;height:48pt;visibility:hidden"><v:textbox/>'
    '<x:ClientData ObjectType="Note"><x:MoveWithCells/><x:SizeWithCells/><x:AutoFill>False</x:AutoFill>'
    "<x:Row>{row}</x:Row><x:Column>{column}</x:Column></x:ClientData></v:shape>"
)
_FIRST_BOX = 1025
# A sheet's elements have a fixed order.
_AFTER_THE_DRAWING = {
    *("legacyDrawingHF", "drawingHF", "picture", "oleObjects", "controls", "AlternateContent"),
    *("webPublishItems", "tableParts", "extLst"),
}


def add_notes(package: Package, sheet: str, notes: dict[tuple[int, int], str]) -> None:
    """By row and column, from 0. A cell that has a note keeps it."""
    if not notes:
        return
    root = _notes_root(package, sheet)
    authors, listed = root.find("{*}authors"), root.find("{*}commentList")
    taken = {note.get("ref") for note in listed}
    notes = {cell: text for cell, text in notes.items() if xl_rowcol_to_cell(*cell) not in taken}
    authors.append(new_like(root, "author"))
    authors[-1].text = "hfmt"
    for cell, text in notes.items():
        note = new_like(root, "comment", ref=xl_rowcol_to_cell(*cell), authorId=str(len(authors) - 1))
        note.append(new_like(root, "text"))
        note[0].append(new_like(root, "t"))
        note[0][0].text = text
        listed.append(note)
    _add_boxes(package, _drawing_part(package, sheet), list(notes))


def _notes_root(package: Package, sheet: str) -> Element:
    if not package.related(sheet, "comments"):
        namespace = qualified(package.root(sheet), "").strip("{}")
        empty = f'{DECLARATION}<comments xmlns="{namespace}"><authors/><commentList/></comments>'
        package.add(sheet, "comments", "comments{}.xml", _NOTES_TYPE, empty)
    return package.root_to_change(next(iter(package.related(sheet, "comments").values())))


def _drawing_part(package: Package, sheet: str) -> str:
    root, id_attribute = package.root(sheet), f"{{{package.relation_namespace}}}id"
    if (reference := child(root, "legacyDrawing")) is not None:
        return package.related(sheet, "vmlDrawing").get(reference.get(id_attribute), "the drawing of its notes")
    new_id, name = package.add(
        sheet, "vmlDrawing", "drawings/vmlDrawing{}.vml", _DRAWING_TYPE, f"<xml {_NAMESPACES}></xml>"
    )
    reference = new_like(root, "legacyDrawing", **{id_attribute: new_id})
    later = (node for node in root.find("{*}sheetData").itersiblings("{*}*") if local_name(node) in _AFTER_THE_DRAWING)
    root.insert(next(map(root.index, later), len(root)), reference)
    return name


def _add_boxes(package: Package, part: str, cells: list[tuple[int, int]]) -> None:
    """As text, since Excel's own drawings are not always well-formed XML."""
    before, end, after = package.read(part).rpartition(b"</xml>")
    if not end:
        raise package.damaged(f"{part} is cut short")
    first = max(map(int, re.findall(rb"_x0000_s(\d{1,9})", before)), default=_FIRST_BOX - 1) + 1
    boxes = [_BOX.format(number=number, row=row, column=column) for number, (row, column) in enumerate(cells, first)]
    box_type = "" if b'id="_x0000_t202"' in before else _BOX_TYPE
    package.replace(part, before + "".join([box_type, *boxes]).encode() + end + after)
