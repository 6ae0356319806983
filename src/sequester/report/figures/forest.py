"""A forest plot on matplotlib's axes. The report's page draws its own, as text."""

from typing import TYPE_CHECKING

from sequester.report.axis import axis_of
from sequester.report.blocks import Forest, Mark, text_of
from sequester.report.palette import GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def forest(colour: str, plot: Forest, axes: "Axes") -> None:
    """Draw a row for each estimate. An interval with no limit runs to the edge."""
    axis, marks = axis_of(plot), [row for row in plot.rows if isinstance(row, Mark)]
    first, last = axis.ticks[0], axis.ticks[-1]
    if plot.reference is not None:
        axes.axvline(plot.reference, color=GREY, linewidth=0.8, linestyle=(0, (3, 2)))
    for place, mark in enumerate(marks):
        if mark.low is not None or mark.high is not None:
            ends = first if mark.low is None else mark.low, last if mark.high is None else mark.high
            axes.hlines(place, *ends, color=colour)
        if mark.estimate is not None:
            axes.plot(mark.estimate, place, "o", color=colour, clip_on=False)
    axes.set_xticks(axis.ticks, [axis.text(tick) for tick in axis.ticks])
    axes.set_yticks(range(len(marks)), [text_of(mark.label) for mark in marks], parse_math=False)
    axes.set(xlim=(first, last), ylim=(len(marks) - 0.5, -0.5))
    axes.set_xlabel(plot.caption + ", %" * plot.percent)
