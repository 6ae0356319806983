"""Charts that set several models side by side, on one set."""

from typing import TYPE_CHECKING

from sequester.report.figures import curves
from sequester.report.figures.curves import Lines, Points, stroke, unit_square, with_gaps

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def roc(lines: Lines, axes: "Axes") -> None:
    """Draw each model's ROC curve, or its one operating point."""
    dots = [
        (style, 1 - points[1]["fpr"], points[1]["tpr"])
        for style, points in lines
        if is_one_point(points)
    ]
    curves.roc([line for line in lines if not is_one_point(line[1])], dots, axes)


def is_one_point(roc: Points) -> bool:
    """Tell whether a ROC curve has only one point between its ends."""
    return len(roc) == 3


def calibration(lines: Lines, axes: "Axes") -> None:
    """Join each model's groups of cases."""
    unit_square(axes, "Predicted risk", "Observed risk")
    for style, points in lines:
        pairs = [(point["predicted"], point["observed"]) for point in points]
        axes.plot(*zip(*pairs, strict=True), marker="o", markersize=3, **stroke(style))
    curves.zoom_to_rare_risks(axes, [point for _, points in lines for point in points])


def decision(lines: Lines, axes: "Axes") -> None:
    """Draw each model's net benefit, beside that of treating all and treating none."""
    (style, points), *others = lines
    curves.decision(style.colour, points, axes)
    for style, points in others:
        benefits = with_gaps([point["model"] for point in points])
        axes.plot([point["threshold"] for point in points], benefits, **stroke(style))
