"""Charts of a detector's curves, and of how a segmenter's results spread over the cases."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sequester.report.figures.curves import Lines, stroke, unit_square
from sequester.report.palette import Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RATES = {0.125: "1/8", 0.25: "1/4", 0.5: "1/2", 1: "1", 2: "2", 4: "4", 8: "8"}


def precision_at_recall(lines: Lines, iou: float, axes: "Axes") -> None:
    """Draw the best precision at each recall, for one overlap."""
    unit_square(axes, "Recall", "Precision, mean over classes", diagonal=False)
    for style, points in lines:
        own = [(point["recall"], point["precision"]) for point in points if point["iou"] == iou]
        axes.plot(*zip(*own, strict=True), **stroke(style))


def froc(lines: Lines, at_threshold: Sequence[tuple[Style, float, float]], axes: "Axes") -> None:
    """Draw sensitivity against false alarms, with a dot where a set stands at the threshold."""
    unit_square(axes, "False alarms per image", "Sensitivity", diagonal=False)
    axes.set_xlim(0.11, 9)
    axes.set_xscale("log")
    axes.set_xticks(list(_RATES), list(_RATES.values()))
    axes.minorticks_off()
    for style, points in lines:
        own = [(point["false_alarms"], point["sensitivity"]) for point in points]
        axes.plot(*zip(*own, strict=True), **stroke(style))
    for style, rate, sensitivity in at_threshold:
        if min(_RATES) <= rate <= max(_RATES):
            axes.plot(rate, sensitivity, "o", color=style.colour, markeredgecolor="white")


def spread(lines: Lines, classes: Sequence[str], label: str, axes: "Axes") -> None:
    """Draw a box for each structure and set: quartiles, median, and 10th to 90th centile."""
    step = 0.8 / len(lines)
    for number, (style, points) in enumerate(lines):
        for point in (point for point in points if point["class"] in classes):
            at = classes.index(point["class"]) + (number - (len(lines) - 1) / 2) * step
            width, height = min(0.75 * step, 0.12 * len(classes)), point["q3"] - point["q1"]
            axes.vlines(at, point["p10"], point["p90"], color=style.colour, linewidth=1)
            axes.bar(at, height, width, point["q1"], color=style.colour, alpha=0.35, linewidth=0)
            axes.hlines(point["median"], at - width / 2, at + width / 2, color=style.colour)
    axes.use_sticky_edges = False
    axes.set_xticks(range(len(classes)), classes)
    axes.set(xlabel="Structure", ylabel=label, xlim=(-0.5, len(classes) - 0.5))
