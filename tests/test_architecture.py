"""Imports point down docs/architecture.md's list, and never in a circle."""

import ast
import graphlib
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    *("__main__", "cli", "api", "pipeline", "pipeline.stages", "pipeline.graph", "report", "documents", "augment"),
    *("training", "evaluation", "decoding", "model", "kernels", "data", "presets", "settings", "files", "terminal"),
    "errors",
]


def imports_of(path, *, for_types):
    def walk(node):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif for_types or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for child in ast.iter_child_nodes(node):
                yield from walk(child)

    return set(walk(ast.parse(path.read_text(encoding="utf-8"))))


def graph(*, for_types):
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("hfmt/**/*.py")}
    modules = {name.removesuffix(".__init__"): path for name, path in paths.items() if name != "hfmt.__init__"}
    return {name: imports_of(path, for_types=for_types) & set(modules) for name, path in modules.items()}


def depth(module):
    return max(place for place, layer in enumerate(LAYERS) if f"{module}.".startswith(f"hfmt.{layer}."))


def test_no_import_points_upward():
    found = graph(for_types=True)
    assert [(name, other) for name in found for other in found[name] if depth(other) < depth(name)] == []


def test_no_modules_import_each_other():
    found = graph(for_types=False)
    # A package's own modules may name it on their way to a sibling.
    edges = {name: {other for other in found[name] if not name.startswith(f"{other}.")} for name in found}
    assert set(graphlib.TopologicalSorter(edges).static_order()) == set(found)


def test_the_manual_lists_the_layers_in_this_order():
    manual = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    table = manual[manual.index("| In `hfmt/`") :]
    places = [table.index(f"`{layer.replace('.', '/')}") for layer in LAYERS[1:]]
    assert places == sorted(places)
