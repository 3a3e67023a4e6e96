"""The report's figures, as SVG. Each is drawn from plain values alone, so that those can key its cache."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

from hfmt.report.looks import look, recipe_rank

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 11.0
INK, MUTED, GRID = "#1c2430", "#5d6877", "#e6e9ee"
LEGEND_WIDTH, LEGEND_ROW = 2.05, 0.215
LONGEST_LABEL = 22
STYLE = {
    # Text stays text: the browser finds a font for any script, and `$` is not mathematics.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "hfmt",
    "font.sans-serif": ["Inter", "Segoe UI", "Helvetica Neue", "Arial", "DejaVu Sans"],
    "font.size": 9.5,
    "text.color": INK,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.01,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": GRID,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
}


class Bar(NamedTuple):
    score: float
    interval: float | None
    paper: float | None


Point = tuple[float, float]
# Panel title, then recipe, then what is drawn for it.
BarPanels = list[tuple[str, dict[str, Bar]]]
PointPanels = list[tuple[str, dict[str, list[Point]]]]


def svg(draw: Callable[["Figure", Any], None]) -> Callable[[Any], str]:
    @wraps(draw)
    def as_svg(panels: Any) -> str:
        import matplotlib.style
        from matplotlib.figure import Figure

        with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure, text = Figure(), io.StringIO()
            draw(figure, panels)
            figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()

    return as_svg


@svg
def score_bars(figure: "Figure", panels: BarPanels) -> None:
    recipes = _recipes(panels)
    left = 0.3 + 0.08 * max(len(_label(recipe)) for recipe in recipes)
    grid = _panels(figure, panels, height=0.27 * len(recipes) + 0.1, left=left, right=0.2, gap=0.35, below=0.35)
    for column, (axes, (_, bars)) in enumerate(zip(grid, panels, strict=True)):
        ends = [max(bar.score + (bar.interval or 0), bar.paper or 0) for bar in bars.values()]
        longest = max(*ends, 1)
        places = [recipes.index(recipe) for recipe in bars]
        colours = [look(recipe).colour for recipe in bars]
        axes.barh(places, [bar.score for bar in bars.values()], height=0.66, color=colours, alpha=0.85)
        for place, bar, end in zip(places, bars.values(), ends, strict=True):
            if bar.interval:
                axes.plot([bar.score - bar.interval, bar.score + bar.interval], [place] * 2, color=INK, linewidth=1.1)
            if bar.paper is not None:
                axes.plot(bar.paper, place, "D", color="white", markeredgecolor=INK, markersize=5.5)
            axes.text(end + 0.025 * longest, place, f"{bar.score:.2f}", va="center", size=9)
        axes.set(xlim=(0, 1.14 * longest), ylim=(len(recipes) - 0.4, -0.6), yticks=[])
        if column % 2 == 0:
            axes.set_yticks(range(len(recipes)), map(_label, recipes), color=INK)
        axes.grid(False, axis="y")


@svg
def bertscore_against_bleu(figure: "Figure", panels: PointPanels) -> None:
    style = {"linestyle": "", "markersize": 8.5, "markeredgecolor": "white", "markeredgewidth": 0.7}
    for axes in _plot_recipes(figure, panels, 3.0, lambda recipe, _: {"marker": look(recipe).marker, **style}):
        axes.set(xlabel="BLEU", ylabel="BERTScore")
        axes.margins(0.08)


@svg
def learning_curves(figure: "Figure", panels: PointPanels) -> None:
    def style(recipe: str, points: list[Point]) -> dict[str, Any]:
        return {"linestyle": look(recipe).line, "linewidth": 1.4, "marker": "." if len(points) < 4 else ""}

    for axes in _plot_recipes(figure, panels, 2.4, style):
        axes.set(xlabel="Step", xlim=(0, None))
        axes.locator_params(axis="x", integer=True, nbins=5)
        axes.xaxis.set_major_formatter("{x:,.0f}")


def _plot_recipes(
    figure: "Figure", panels: PointPanels, height: float, style: Callable[[str, list[Point]], dict[str, Any]]
) -> list[Any]:
    recipes = _recipes(panels)
    height = max(height, LEGEND_ROW * len(recipes) / _row_count(panels) - 0.5)
    grid = _panels(figure, panels, height=height, left=0.75, right=LEGEND_WIDTH + 0.25, gap=0.8, below=0.55)
    lines = {}
    for axes, (_, series) in zip(grid, panels, strict=True):
        for recipe, points in series.items():
            (lines[recipe],) = axes.plot(*zip(*points, strict=True), color=look(recipe).colour, **style(recipe, points))
        axes.locator_params(nbins=6)
    corner = (1 - (LEGEND_WIDTH + 0.15) / WIDTH, 1 - 0.25 / figure.get_figheight())
    legend = figure.legend([lines[r] for r in recipes], ["-"] * len(recipes), loc="upper left", bbox_to_anchor=corner)
    # Set afterwards, because a legend hides labels that begin with an underscore.
    for text, recipe in zip(legend.get_texts(), recipes, strict=True):
        text.set_text(_label(recipe))
    return grid


def _panels(
    figure: "Figure", panels: list[Any], *, height: float, left: float, right: float, gap: float, below: float
) -> list[Any]:
    """Titled axes, two to a row. Sizes are inches, set by hand because automatic layout doubles the time."""
    above = 0.42
    columns, row_height = min(2, len(panels)), above + height + below
    total = _row_count(panels) * row_height
    width = (WIDTH - left - right - gap * (columns - 1)) / columns
    figure.set_size_inches(WIDTH, total)
    grid = []
    for index, (title, _) in enumerate(panels):
        row, column = divmod(index, columns)
        x, y = left + column * (width + gap), total - (row + 1) * row_height + below
        axes = figure.add_axes((x / WIDTH, y / total, width / WIDTH, height / total))
        axes.set_title(_label(title, 44))
        grid.append(axes)
    return grid


def _row_count(panels: list[Any]) -> int:
    return (len(panels) + 1) // 2


def _recipes(panels: list[Any]) -> list[str]:
    return sorted({recipe for _, series in panels for recipe in series}, key=recipe_rank)


def _label(text: str, longest: int = LONGEST_LABEL) -> str:
    """Short enough to fit, and free of the control characters that XML forbids. Names differ most at their ends."""
    text = "".join(character if character >= " " else " " for character in text)
    return text if len(text) <= longest else f"{text[: longest // 2 - 1]}…{text[-longest // 2 :]}"
