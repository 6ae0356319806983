"""Drawing a result's chart on a user's own matplotlib axes."""

from functools import partial

from matplotlib.axes import Axes

from sequester.errors import InputError, suggestion
from sequester.report.blocks import Cell, Panel
from sequester.report.figures.curves import stroke
from sequester.report.figures.forest import forest
from sequester.report.one_result import tables
from sequester.report.one_result.charts import Chart, own_charts, paired_charts
from sequester.report.one_result.view import ResultView
from sequester.report.palette import Style, nth_style

_INCHES = (4.8, 4.0)
_ALONE = ("forest", "confusion")
_KEY = "sequester-key"
"""Marks the empty line that stands for a chart in the legend."""


def kinds_of(view: ResultView, *, paired: bool) -> list[str]:
    """Name the charts that can be drawn."""
    return list(_charts(view, nth_style(0), None, paired=paired))


def _charts(
    view: ResultView, style: Style, metric: str | None, *, paired: bool
) -> dict[str, Chart]:
    charts = paired_charts(view) if paired else own_charts(view, style)
    names = list(view.results["difference" if paired else "metrics"])
    if metric is not None and metric not in names:
        raise InputError(f"{metric!r} was not computed. {suggestion(str(metric), names)}")
    if names:
        plot = tables.forest(view, metric or view.leading(names)[0], difference=paired)
        title = f"Estimates with {view.interval}s"
        charts["forest"] = Chart(Panel(title, partial(forest, style.colour, plot)))
    return charts


def plot(
    view: ResultView,
    kind: str | None,
    axes: Axes | None,
    label: str | None,
    metric: str | None,
    *,
    paired: bool,
) -> Axes:
    """Draw one chart. On axes that hold an earlier one, it takes the next colour."""
    earlier = sum(line.get_gid() == _KEY for line in axes.lines) if axes else 0
    style = nth_style(earlier)
    charts = _charts(view, style, metric, paired=paired)
    if kind is None:
        kind = "forest" if metric else next(iter(charts), "forest")
    if kind not in charts:
        raise InputError(
            f"This result has no {kind!r} plot: each task has its own, and some need "
            f"probabilities, a horizon or more cases. Its plots are: {', '.join(charts) or 'none'}."
        )
    if metric and kind != "forest":
        raise InputError(f"metric is for the 'forest' plot; leave it out for {kind!r}.")
    if earlier and kind in _ALONE:
        raise InputError(f"A {kind!r} plot would hide the one on these axes; give it its own.")
    chart, axes = charts[kind], axes or _new_axes()
    chart.panel.draw(axes)
    axes.set_title(chart.panel.title)
    for entry in chart.legend or [Cell("", style=style)]:
        name = ", ".join(filter(None, (label, entry.text)))
        (key,) = axes.plot([], [], gid=_KEY, **stroke(entry.style or style))
        key.set_label(name)
    _add_legend(axes)
    return axes


def _add_legend(axes: Axes) -> None:
    """Names stay as typed, though matplotlib hides `_this` and reads `$this$` as a formula."""
    keys = [line for line in axes.lines if line.get_gid() == _KEY and line.get_label()]
    if keys:
        texts = axes.legend(keys, [" "] * len(keys), frameon=False).get_texts()
        for text, key in zip(texts, keys, strict=True):
            text.set(text=key.get_label(), parse_math=False)


def _new_axes() -> Axes:
    from matplotlib import pyplot

    axes = pyplot.figure(figsize=_INCHES, layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes
