"""Charts of a predicted quantity. A dot is a cell of a grid, and its area the cases in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sequester.report.figures.curves import Points
from sequester.report.palette import GREY, INK, LIGHT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHED = (0, (3, 2))
_LARGEST_DOT, _ONE_CASE, _SMALLEST_DOT = 70.0, 11.0, 2.0


def _dots(colour: str, cells: Points, x: str, y: str, axes: Axes) -> None:
    per_case = min(_ONE_CASE, _LARGEST_DOT / max(cell["n"] for cell in cells))
    areas = [max(_SMALLEST_DOT, per_case * cell["n"]) for cell in cells]
    axes.scatter(
        [cell[x] for cell in cells],
        [cell[y] for cell in cells],
        s=areas,
        color=colour,
        alpha=0.5,
        linewidths=0,
    )


def predicted_and_observed(colour: str, cells: Points, groups: Points, axes: Axes) -> None:
    """Draw the cases about the line of equality, and the mean outcome in groups of them."""
    values = [cell[key] for cell in cells for key in ("predicted", "observed")]
    ends = [min(values), max(values)]
    axes.plot(ends, ends, color=GREY, linewidth=0.8, zorder=0)
    _dots(colour, cells, "predicted", "observed", axes)
    predicted, observed, low, high = (
        [group[key] for group in groups] for key in ("predicted", "observed", "low", "high")
    )
    axes.vlines(predicted, low, high, color=INK, linewidth=0.8)
    axes.plot(predicted, observed, "s", color=INK, markersize=3.5, markerfacecolor="white")
    axes.set(xlabel="Predicted", ylabel="Observed")


def bland_altman(
    colour: str, cells: Points, lines: Sequence[Mapping[str, Any]], axes: Axes
) -> None:
    """Draw the errors against their cases' size. `lines` are the bias, then the two limits."""
    axes.axhline(0, color=LIGHT, linewidth=1, zorder=0)
    for place, line in enumerate(lines):
        if line.get("low") is not None and line.get("high") is not None:
            axes.axhspan(line["low"], line["high"], color=GREY, alpha=0.14, linewidth=0, zorder=0)
        if line.get("estimate") is not None:
            axes.axhline(
                line["estimate"], color=INK, linewidth=0.9, linestyle=_DASHED if place else "-"
            )
    _dots(colour, cells, "mean", "error", axes)
    axes.use_sticky_edges = False
    axes.set(xlabel="Mean of predicted and observed", ylabel="Predicted minus observed")
