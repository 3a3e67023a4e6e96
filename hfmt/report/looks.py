"""How the report orders and draws recipes."""

import zlib
from typing import NamedTuple

from hfmt.evaluation.names import UNTUNED

BASELINES = ("multilingual", "bilingual", UNTUNED)


class Look(NamedTuple):
    colour: str
    marker: str = "o"
    line: str = "-"


# A family of methods shares a colour; its variants differ in marker and line.
KNOWN = {
    UNTUNED: Look("#b8a88a", "X"),
    "bilingual": Look("#9aa5b1", "s"),
    "multilingual": Look("#46505e"),
    "bt_train": Look("#4db2d9"),
    "bt_mono_lrl": Look("#2563c9", "^", "--"),
    "bt_mono_hrl": Look("#2563c9", "v", ":"),
    "bt_mono": Look("#2563c9"),
    "st_mono_lrl": Look("#e08414", "^", "--"),
    "st_mono_hrl": Look("#e08414", "v", ":"),
    "st_mono": Look("#e08414"),
    "bt_st": Look("#c2455f", "D"),
    "mbart": Look("#8a55c7"),
    "mbart_bt": Look("#8a55c7", "D", "--"),
    "best": Look("#12936a", "P"),
    "scratch": Look("#12936a", "s", ":"),
    "distill": Look("#0f7c8a", "v", "--"),
}
OWN_COLOURS = ("#8c6d1f", "#d154b4", "#0f7c8a", "#7a9a1e", "#a33b14")
OWN_MARKERS = "Xph<>"


def look(recipe: str) -> Look:
    if recipe in KNOWN:
        return KNOWN[recipe]
    marker, colour = divmod(zlib.crc32(recipe.encode()), len(OWN_COLOURS))
    return Look(OWN_COLOURS[colour], OWN_MARKERS[marker % len(OWN_MARKERS)], "-.")


def recipe_rank(recipe: str) -> tuple[int, str]:
    return list(KNOWN).index(recipe) if recipe in KNOWN else len(KNOWN), recipe
