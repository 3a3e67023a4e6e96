"""How the report orders, describes and draws recipes."""

import zlib
from typing import NamedTuple

BASELINES = ("multilingual", "bilingual")


class Look(NamedTuple):
    description: str
    colour: str
    marker: str = "o"
    line: str = "-"


# A family of methods shares a colour; its variants differ in marker and line.
KNOWN = {
    "bilingual": Look("The pair alone", "#9aa5b1", "s"),
    "multilingual": Look("With the related pairs", "#46505e"),
    "bt_train": Look("Back-translating the training set", "#4db2d9"),
    "bt_mono_lrl": Look("Back-translation, low-resource language only", "#2563c9", "^", "--"),
    "bt_mono_hrl": Look("Back-translation, related languages only", "#2563c9", "v", ":"),
    "bt_mono": Look("Back-translating monolingual text", "#2563c9"),
    "st_mono_lrl": Look("Self-training, low-resource language only", "#e08414", "^", "--"),
    "st_mono_hrl": Look("Self-training, related languages only", "#e08414", "v", ":"),
    "st_mono": Look("Self-training on monolingual text", "#e08414"),
    "bt_st": Look("Back-translation, then self-training", "#c2455f", "D"),
    "mbart": Look("Denoising pre-training", "#8a55c7"),
    "mbart_bt": Look("Denoising, then back-translation", "#8a55c7", "D", "--"),
    "best": Look("hfmt's own combination", "#12936a", "P"),
}
OWN_COLOURS = ("#8c6d1f", "#d154b4", "#0f7c8a", "#7a9a1e", "#a33b14")


def look(recipe: str) -> Look:
    if recipe in KNOWN:
        return KNOWN[recipe]
    marker, colour = divmod(zlib.crc32(recipe.encode()), len(OWN_COLOURS))
    return Look("Your own recipe", OWN_COLOURS[colour], "Xph<>"[marker % 5], "-.")


def recipe_rank(recipe: str) -> tuple[int, str]:
    return list(KNOWN).index(recipe) if recipe in KNOWN else len(KNOWN), recipe
