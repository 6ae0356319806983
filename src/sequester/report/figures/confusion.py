"""The confusion matrix as a chart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sequester.report.palette import INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_WITH_COUNTS, _LETTERS_ACROSS = 12, 30


def matrix(colour: str, classes: Sequence[str], counts: list[list[int]], axes: "Axes") -> None:
    """Shade each cell by its share of the true class, and write the counts where they fit."""
    from matplotlib.colors import LinearSegmentedColormap

    shares = [[count / (sum(row) or 1) for count in row] for row in counts]
    shades = LinearSegmentedColormap.from_list("shades", ["white", colour])
    axes.imshow(shares, cmap=shades, vmin=0, vmax=1)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(classes) > _MOST_WITH_COUNTS:
        return
    is_crowded = max(map(len, classes)) * len(classes) > _LETTERS_ACROSS
    axes.set_xticks(range(len(classes)), classes, rotation=90 * is_crowded, parse_math=False)
    axes.set_yticks(range(len(classes)), classes, parse_math=False)
    for y, row in enumerate(counts):
        for x, count in enumerate(row):
            ink = "white" if shares[y][x] > 0.6 else INK
            axes.text(x, y, f"{count:,}", ha="center", va="center", color=ink)
