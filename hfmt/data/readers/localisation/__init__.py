"""Translation memories and message catalogues: TMX, XLIFF and gettext."""

from hfmt.data.readers.localisation.catalogues import read_mo, read_po
from hfmt.data.readers.localisation.tmx import read_tmx
from hfmt.data.readers.localisation.xliff import read_xliff

READERS = {
    ".tmx": read_tmx,
    **dict.fromkeys((".xliff", ".xlf", ".sdlxliff", ".mxliff", ".mqxliff"), read_xliff),
    ".po": read_po,
    ".mo": read_mo,
}
