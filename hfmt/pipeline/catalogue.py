"""The recipes by name. It imports nothing heavy, so that listing them is instant."""

import difflib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hfmt.errors import HfmtError
from hfmt.evaluation.names import UNTUNED
from hfmt.pipeline import recipes

if TYPE_CHECKING:
    from hfmt.pipeline.study import Study, System

Recipe = Callable[["Study"], "System"]
PAPER: list[Recipe] = [
    recipes.bilingual,
    recipes.multilingual,
    recipes.bt_train,
    recipes.bt_mono,
    recipes.bt_mono_lrl,
    recipes.bt_mono_hrl,
    recipes.st_mono,
    recipes.st_mono_lrl,
    recipes.st_mono_hrl,
    recipes.bt_st,
    recipes.mbart,
    recipes.mbart_bt,
]
RECIPES: dict[str, Recipe] = {
    recipe.__name__: recipe for recipe in (recipes.best, *PAPER, recipes.scratch, recipes.distill)
}


def describe(recipe: Recipe) -> str:
    """The first line of its docstring, which `hfmt recipes` and the report both show."""
    return (recipe.__doc__ or "").strip().partition("\n")[0]


def split_names(names: str | Recipe | Sequence[str | Recipe]) -> list[str | Recipe]:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    return [names] if callable(names) else list(names)


def find(names: Sequence[str | Recipe]) -> dict[str, Recipe]:
    """`paper` stands for the paper's twelve recipes, and `file.py:function` for one of the user's own."""
    found: dict[str, Recipe] = {}
    for name in names:
        for recipe in PAPER if name == "paper" else [name if callable(name) else _find_one(name)]:
            label = getattr(recipe, "__name__", "recipe").strip("<>_")
            if label == UNTUNED or found.setdefault(label, RECIPES.get(label, recipe)) is not recipe:
                raise HfmtError(f"Another recipe is already called {label}. Rename your function.")
    return found


def _find_one(name: str) -> Recipe:
    file, colon, function = name.rpartition(":")
    if colon:
        return _from_file(Path(file), function)
    if name not in RECIPES:
        (nearest,) = difflib.get_close_matches(name, [*RECIPES, "paper"], n=1, cutoff=0)
        raise HfmtError(
            f"There is no recipe {name!r}. Did you mean {nearest!r}? Your own is given as file.py:function."
        )
    return RECIPES[name]


def _from_file(path: Path, function: str) -> Recipe:
    specification = importlib.util.spec_from_file_location(f"hfmt_recipe_{path.stem}", path)
    if not path.is_file() or specification is None:
        raise HfmtError(f"There is no Python file {path}.")
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    # Compiled here, since cached bytecode misses an edit of equal size within the same second.
    exec(compile(path.read_bytes(), path.absolute(), "exec"), module.__dict__)
    if not callable(getattr(module, function, None)):
        raise HfmtError(f"{path} has no function {function!r}.")
    return getattr(module, function)
