"""Comments in the margin of a Word document."""

from functools import cached_property
from itertools import count

from hfmt.data.readers.localisation.xml_stream import Element, local_name
from hfmt.documents.package import DECLARATION, Package
from hfmt.documents.xml_file import child, new_like, qualified

_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.comments+xml"


class Comments:
    def __init__(self, package: Package) -> None:
        self._package = package

    def add(self, part: str, paragraph: Element, text: str) -> None:
        """Word shows them in the body alone, and not in its text boxes."""
        if part != self._package.main or "txbxContent" in map(local_name, paragraph.iterancestors()):
            return
        self._package.root_to_change(part)
        number = str(next(self._free_numbers))

        def element(name: str, *content: Element, **attributes: str) -> Element:
            new = new_like(paragraph, name, **{qualified(paragraph, key): value for key, value in attributes.items()})
            new.extend(content)
            return new

        words = element("t")
        words.text = text
        self._root.append(element("comment", element("p", element("r", words)), id=number, author="hfmt"))
        properties = child(paragraph, "pPr")
        paragraph.insert(
            0 if properties is None else paragraph.index(properties) + 1, element("commentRangeStart", id=number)
        )
        paragraph.extend([element("commentRangeEnd", id=number), element("r", element("commentReference", id=number))])

    @cached_property
    def _root(self) -> Element:
        package = self._package
        if not package.related(package.main, "comments"):
            namespace = qualified(package.root(package.main), "").strip("{}")
            empty = f'{DECLARATION}<w:comments xmlns:w="{namespace}"/>'
            package.add(package.main, "comments", "comments{}.xml", _CONTENT_TYPE, empty)
        return package.root_to_change(next(iter(package.related(package.main, "comments").values())))

    @cached_property
    def _free_numbers(self) -> "count[int]":
        """Comments share their numbers with bookmarks and tracked changes."""
        roots = self._root, self._package.root(self._package.main)
        taken = (node.get(qualified(root, "id"), "") for root in roots for node in root.iter("{*}*"))
        return count(max(map(int, filter(str.isdecimal, taken)), default=0) + 1)
