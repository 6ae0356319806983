"""Charts of the stored curves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sequester.files import Json
from sequester.report.palette import GREY, INK, LIGHT, Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Points = Sequence[Json]
Lines = Sequence[tuple[Style, Points]]

_QUARTERS = ([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])
_RISK_GROUP_DASHES = ((1, 1.2), (2.5, 1.3), (6, 1.5), ())
_LABEL_HEIGHT = 0.055
_FEWEST_AT_RISK = 5


def stroke(style: Style) -> dict[str, Any]:
    """Return matplotlib's keywords for a style."""
    return {"color": style.colour, "linestyle": (0, style.dashes) if style.dashes else "-"}


def with_gaps(values: Sequence[float | None]) -> list[float]:
    """Turn what is undefined into a gap in the line."""
    return [float("nan") if value is None else value for value in values]


def _columns(points: Points, *keys: str) -> list[list[float]]:
    return [with_gaps([point.get(key) for point in points]) for key in keys]


def unit_square(axes: Axes, x_label: str, y_label: str, *, diagonal: bool = True) -> None:
    """Set up axes that both run from 0 to 1."""
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x_label, ylabel=y_label)
    axes.set_xticks(*_QUARTERS)
    axes.set_yticks(*_QUARTERS)
    if diagonal:
        axes.plot([0, 1], [0, 1], color=LIGHT, linewidth=1)


def roc(lines: Lines, at_threshold: Sequence[tuple[Style, float, float]], axes: Axes) -> None:
    """Draw ROC curves, with a dot where each set stands at the threshold."""
    unit_square(axes, "1 - specificity", "Sensitivity")
    for style, points in lines:
        axes.plot(*_columns(points, "fpr", "tpr"), **stroke(style))
    for style, specificity, sensitivity in at_threshold:
        axes.plot(1 - specificity, sensitivity, "o", color=style.colour, markersize=6)


def precision_recall(lines: Lines, axes: Axes) -> None:
    """Draw precision against recall, in the steps that average precision adds up."""
    unit_square(axes, "Recall (sensitivity)", "Precision (PPV)", diagonal=False)
    for style, points in lines:
        ordered = sorted(points, key=lambda point: point["recall"])
        axes.plot(*_columns(ordered, "recall", "precision"), drawstyle="steps-pre", **stroke(style))


def calibration(colour: str, curves: Json, labels: tuple[str, str], axes: Axes) -> None:
    """Draw the smooth curve with its band, and groups of cases with their intervals."""
    unit_square(axes, *labels)
    keys = ("predicted", "observed", "low", "high")
    if smooth := curves.get("calibration_smooth"):
        predicted, observed, low, high = _columns(smooth, *keys)
        axes.fill_between(predicted, low, high, color=colour, alpha=0.16, linewidth=0)
        axes.plot(predicted, observed, color=colour)
    if groups := curves.get("calibration"):
        predicted, observed, low, high = _columns(groups, *keys)
        axes.vlines(predicted, low, high, color=colour, linewidth=0.7, alpha=0.7)
        axes.plot(predicted, observed, "o", color=colour, markersize=4, markerfacecolor="white")
    zoom_to_rare_risks(axes, [*(smooth or ()), *(groups or ())])


def zoom_to_rare_risks(axes: Axes, points: Points) -> None:
    values = [point.get(key) or 0 for point in points for key in ("predicted", "observed")]
    top = next((top for top in (0.02, 0.04, 0.1, 0.2, 0.4) if max(values) <= 0.9 * top), None)
    if top is not None:
        ticks = [0, top / 2, top]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))


def distribution(
    colour: str, bins: Points, labels: tuple[str, str, str], threshold: float | None, axes: Axes
) -> None:
    """Draw the scores of one class upwards and of the other downwards, each as its own share."""
    x_label, upper, lower = labels
    edges = [bins[0]["from"], *(each["to"] for each in bins)]
    tallest = 1.0
    for key, sign, opacity in (("positives", 1, 0.85), ("negatives", -1, 0.3)):
        total = sum(each[key] for each in bins) or 1
        heights = [sign * 100 * each[key] / total for each in bins]
        axes.stairs(heights, edges, fill=True, color=colour, alpha=opacity, linewidth=0)
        tallest = max(tallest, *map(abs, heights))
    axes.axhline(0, color=INK, linewidth=0.6)
    if threshold is not None and edges[0] <= threshold <= edges[-1]:
        axes.axvline(threshold, 0.09, 0.91, color=INK, linewidth=0.8, linestyle=(0, (3, 2)))
    axes.set(xlabel=x_label, ylabel="Share of the group, %", ylim=(-1.3 * tallest, 1.3 * tallest))
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    axes.text(0.03, 0.94, upper, transform=axes.transAxes)
    axes.text(0.03, 0.025, lower, transform=axes.transAxes)


def decision(colour: str, points: Points, axes: Axes) -> None:
    """Draw net benefit beside that of treating all and treating none."""
    thresholds, model, treat_all = _columns(points, "threshold", "model", "treat_all")
    top = max(0.01, *(point[key] or 0 for point in points for key in ("model", "treat_all")))
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.plot(thresholds, treat_all, color=GREY, linewidth=1, linestyle=(0, (3, 2)))
    axes.plot(thresholds, model, color=colour)
    axes.set(xlabel="Risk threshold", ylabel="Net benefit", ylim=(-0.15 * top, 1.08 * top))
    axes.set_xlim(left=0)


def while_followed(points: Points) -> Points:
    """Keep each risk group's estimates while enough cases are at risk."""
    return [point for point in points if point["at_risk"] >= _FEWEST_AT_RISK]


def kaplan_meier(
    colour: str, points: Points, horizon: float | None, axes: Axes, *, title: str = "Time"
) -> None:
    """Draw survival in each risk group, numbered at its end.

    The estimates are on a grid, which dots mark. Between two of them survival may fall at any
    time, so the band runs from the earlier upper limit down to the later lower one.
    """
    _steps_by_group(colour, points, horizon, axes, key="survival", top=1.0)
    axes.set(xlabel=title, ylabel="Share without an event")
    axes.set_yticks(*_QUARTERS)


def incidence(
    colour: str, points: Points, horizon: float | None, axes: Axes, *, title: str = "Time"
) -> None:
    """Draw the cumulative incidence in each risk group, in the same way."""
    highest = max(point["high"] for point in points)
    top = next(top for top in (0.1, 0.2, 0.4, 0.6, 1.0) if highest <= top)
    _steps_by_group(colour, points, horizon, axes, key="incidence", top=top)
    axes.set(xlabel=title, ylabel="Cumulative incidence")
    axes.set_yticks([0, top / 2, top], ["0", f"{top / 2:g}", f"{top:g}"])


def _steps_by_group(
    colour: str, points: Points, horizon: float | None, axes: Axes, *, key: str, top: float
) -> None:
    groups = sorted({point["group"] for point in points})
    end = max(point["time"] for point in points) or 1
    ends = []
    for group, dashes in zip(groups, _RISK_GROUP_DASHES[-len(groups) :], strict=True):
        own = [point for point in points if point["group"] == group]
        time, share, low, high = _columns(own, "time", key, "low", "high")
        if key == "survival":
            low = [*low[1:], low[-1]]
        else:
            high = [*high[1:], high[-1]]
        axes.fill_between(time, low, high, step="post", color=colour, alpha=0.08, linewidth=0)
        axes.plot(time, share, drawstyle="steps-post", **stroke(Style(colour, dashes)))
        axes.plot(time, share, "o", color=colour, markersize=2.5)
        ends.append((share[-1], time[-1], group))
    height = float("inf")
    for last, time_of_last, group in sorted(ends, key=lambda each: -each[0]):
        height = min(last, height - _LABEL_HEIGHT * top)
        axes.text(time_of_last + 0.02 * end, height, f"{group:.0f}", va="center")
    if horizon is not None and horizon <= end:
        axes.axvline(horizon, color=LIGHT, linewidth=1, zorder=0)
    axes.set(xlim=(0, 1.07 * end), ylim=(-0.04 * top, 1.02 * top))


def grouping(colour: str, bins: Points, axes: Axes) -> None:
    """Draw each score bin's outcome rate, and the rates of the groups found within it."""
    unit_square(axes, "Predicted risk", "Observed frequency")
    groups = [group | {"score": each["score"]} for each in bins for group in each["groups"]]
    score, rate, low, high = _columns(groups, "score", "rate", "low", "high")
    axes.vlines(score, low, high, color=colour, linewidth=0.7, alpha=0.7)
    axes.plot(score, rate, "o", color=colour, markersize=4, markerfacecolor="white")
    axes.plot(*_columns(bins, "score", "rate"), "s-", color=INK, markersize=3, linewidth=1)
