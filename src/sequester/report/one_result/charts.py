"""The charts that a result has. They follow from its curves, whatever its task."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from sequester.report.blocks import Cell, Panel
from sequester.report.figures import agreement, confusion, imaging, models
from sequester.report.figures import curves as draw
from sequester.report.one_result.counts import as_matrix
from sequester.report.one_result.view import ResultView
from sequester.report.palette import Style, nth_style
from sequester.schema.results import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TOGETHER = {
    "roc": ("ROC curve", models.roc),
    "precision_recall": ("Precision and recall", draw.precision_recall),
    "calibration": ("Calibration", models.calibration),
    "decision": ("Decision curve", models.decision),
    "froc": ("FROC", lambda lines, axes: imaging.froc(lines, [], axes)),
}
_IOU = 0.5


@dataclass(frozen=True)
class Chart:
    """A panel, the names of its lines if it has several, and how to read it."""

    panel: Panel
    legend: Sequence[Cell] = ()
    note: str = ""


Charts = Iterator[tuple[str, Chart]]


def own_charts(view: ResultView, style: Style) -> dict[str, Chart]:
    """Return the model's charts by kind, the most telling first."""
    parts = (_ranking, _risks, _over_time, _agreement, _detection, _segmentation, _confusion)
    return {kind: _marked(view, chart) for part in parts for kind, chart in part(view, style)}


def _marked(view: ResultView, chart: Chart) -> Chart:
    """Curves are not pooled, and a chart that travels alone must say so."""
    if "imputations" not in view.results:
        return chart
    title = f"{chart.panel.title}, first imputation"
    return replace(chart, panel=replace(chart.panel, title=title))


def paired_charts(view: ResultView) -> dict[str, Chart]:
    """Return the charts that hold the model and the comparator."""
    legend = [Cell("Model", style=nth_style(0)), Cell("Comparator", style=nth_style(1))]
    charts = {}
    for kind, (title, chart) in _TOGETHER.items():
        both = [each[kind] for each in (view.curves, view.against_curves) if kind in each]
        if len(both) == 2 and "class" not in both[0][0]:
            if "iou" in both[0][0]:
                title, chart = f"{title} at IoU {_IOU}", _precision_at_recall
            lines = [(nth_style(place), points) for place, points in enumerate(both)]
            charts[kind] = _marked(view, Chart(Panel(title, partial(chart, lines)), legend))
    return charts


def _precision_at_recall(lines: draw.Lines, axes: "Axes") -> None:
    imaging.precision_at_recall(lines, _IOU, axes)


def _dot(view: ResultView, style: Style, x: str, y: str) -> list[tuple[Style, float, float]]:
    """Return the point at the threshold, if both of its metrics have a value."""
    across, up = (view.results["metrics"].get(name, {}).get("estimate") for name in (x, y))
    return [] if across is None or up is None else [(style, across, up)]


def _by_class(title: str, chart: Callable[..., None], points: Curve) -> Chart:
    names = dict.fromkeys(point["class"] for point in points)
    styles = {name: nth_style(place) for place, name in enumerate(names)}
    lines = [(styles[name], [each for each in points if each["class"] == name]) for name in names]
    panel = Panel(title, partial(chart, lines))
    return Chart(panel, [Cell(name, style=styles[name]) for name in names])


def _ranking(view: ResultView, style: Style) -> Charts:
    if (points := view.curves.get("roc")) and "class" in points[0]:
        yield "roc", _by_class("ROC curve of each class", models.roc, points)
    elif points:
        dot = _dot(view, style, "specificity", "sensitivity")
        title = "ROC curve at the horizon" if _has_times(view) else "ROC curve"
        panel = Panel(title, partial(draw.roc, [(style, points)], dot))
        yield "roc", Chart(panel, note="The ROC curve's dot is the threshold." * bool(dot))
    if (points := view.curves.get("precision_recall")) and "iou" not in points[0]:
        chart = partial(draw.precision_recall, [(style, points)])
        yield "precision_recall", Chart(Panel("Precision and recall", chart))


def _has_times(view: ResultView) -> bool:
    return view.task is not None and "horizon" in view.task.options


def _risks(view: ResultView, style: Style) -> Charts:
    curves, counts = view.curves, view.results.get("counts", {})
    score = "Predicted risk" if "calibration" in curves else "Score"
    observed, sides = "Observed frequency", ("With the outcome", "Without it")
    if "classes" in counts:
        score, observed = "Probability of the chosen class", "Share that is right"
        sides = ("Right", "Wrong")
    elif _has_times(view):
        score, observed = "Predicted risk by the horizon", "Observed risk"
    if (groups := curves.get("calibration")) and "class" in groups[0]:
        yield "calibration", _by_class("Calibration of each class", models.calibration, groups)
    elif groups:
        chart = partial(draw.calibration, style.colour, dict(curves), (score, observed))
        note = "Calibration: circles are groups of cases, and a line is a smooth fit."
        yield "calibration", Chart(Panel("Calibration", chart), note=note)
    if points := curves.get("decision"):
        chart = partial(draw.decision, style.colour, points)
        note = "Decision curve: the dashed line is treating all, and zero is treating none."
        yield "decision", Chart(Panel("Decision curve", chart), note=note)
    if bins := curves.get("distribution"):
        threshold = view.results.get("threshold")
        chart = partial(draw.distribution, style.colour, bins, (score, *sides), threshold)
        title = "Confidence" if "classes" in counts else "Scores by outcome"
        yield "distribution", Chart(Panel(title, chart))


def _over_time(view: ResultView, style: Style) -> Charts:
    kinds = {
        "kaplan_meier": ("Survival by risk group", draw.kaplan_meier),
        "cumulative_incidence": ("Incidence by risk group", draw.incidence),
    }
    for kind, (title, figure) in kinds.items():
        if points := draw.while_followed(view.curves.get(kind, [])):
            chart = partial(figure, style.colour, points, view.results.get("horizon"))
            note = "Risk groups: 1 has the lowest predicted risk. Estimates are at the dots only."
            yield kind, Chart(Panel(title, chart), note=note)


def _agreement(view: ResultView, style: Style) -> Charts:
    curves = view.curves
    if cells := curves.get("scatter"):
        groups = curves.get("group_means", [])
        chart = partial(agreement.predicted_and_observed, style.colour, cells, groups)
        note = "A dot's area shows the cases in a cell of a grid. Squares are means of groups."
        yield "scatter", Chart(Panel("Predicted against observed", chart), note=note)
    if cells := curves.get("bland_altman"):
        lines = [view.results["metrics"].get(name, {}) for name in ("bias", "loa_low", "loa_high")]
        chart = partial(agreement.bland_altman, style.colour, cells, lines)
        note = "Bland-Altman: a solid line is the bias, and dashed ones the limits of agreement."
        yield "bland_altman", Chart(Panel("Bland-Altman plot", chart), note=note)


def _detection(view: ResultView, style: Style) -> Charts:
    if (points := view.curves.get("precision_recall")) and "iou" in points[0]:
        chart = partial(_precision_at_recall, [(style, points)])
        yield "precision_recall", Chart(Panel(f"Precision and recall at IoU {_IOU}", chart))
    if points := view.curves.get("froc"):
        dot = _dot(view, style, "false_alarms", "sensitivity")
        yield "froc", Chart(Panel("FROC", partial(imaging.froc, [(style, points)], dot)))


def _segmentation(view: ResultView, style: Style) -> Charts:
    distance = ", ".join(filter(None, ("HD95", view.results.get("unit"))))
    for kind, label in (("dice", "Dice"), ("hd95", distance)):
        if points := view.curves.get(f"{kind}_by_case"):
            classes = [point["class"] for point in points]
            chart = partial(imaging.spread, [(style, points)], classes, label)
            note = "A box spans the quartiles, and its line the 10th to the 90th centile."
            yield kind, Chart(Panel(f"{view.label(kind)} over the cases", chart), note=note)


def _confusion(view: ResultView, style: Style) -> Charts:
    if table := view.results.get("confusion"):
        chart = partial(confusion.matrix, style.colour, *as_matrix(table))
        yield "confusion", Chart(Panel("Confusion matrix", chart))
