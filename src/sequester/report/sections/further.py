"""The results at further thresholds and horizons, and every model on one plot."""

from collections.abc import Iterator
from functools import partial

from sequester.files import Json
from sequester.report.analysis_notes import comparators_threshold
from sequester.report.blocks import Block, Cell, Figure, Heading, Panel
from sequester.report.figures import models as draw
from sequester.report.palette import nth_style
from sequester.report.sections import comparisons
from sequester.report.sections.performance import Labelled, metric_table
from sequester.report.variables import with_time_unit
from sequester.report.variants import (
    combinations,
    comparator_names,
    further_views,
    in_words,
    listed,
    view_of,
)
from sequester.report.view import View
from sequester.schema.places import curve_name
from sequester.schema.results import Curve

_AT_A_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv", "net_benefit", "false_alarms")
_CHARTS = {
    "roc": ("ROC curve", draw.roc),
    "calibration": ("Calibration", draw.calibration),
    "decision": ("Decision curve", draw.decision),
}


def thresholds(view: View) -> Iterator[Block]:
    """Set the decisions at every threshold side by side."""
    views = [view, *further_views(view, "threshold")]
    if len(views) == 1 or not view.open:
        return
    rows = [
        (each.label(f"at {each.results['threshold']:.6g}"), each.results)
        for name in view.sets
        for own in views
        if (each := own.sets[name]).is_open and "threshold" in each.results
    ]
    asked = [each["metric"] for own in views[1:] for each in own.criteria]
    names = [*dict.fromkeys([*_AT_A_THRESHOLD, *asked])]
    yield metric_table(view, "Decisions at each threshold", rows, names)
    if compared := [row for row in rows if {*names} & {*row[1].get("difference", ())}]:
        title = f"Differences from {view.evaluation['against']} at each threshold"
        notes = list(comparators_threshold(views[-1]))
        yield metric_table(view, title, compared, names, notes, difference=True)


def horizons(view: View) -> Iterator[Block]:
    """Give each further horizon its results, differences and figures."""
    for own in further_views(view, "horizon") if view.open else ():
        yield Heading(_title(view, {"horizon": own.plan["outcome"]["horizon"]}))
        yield from _results(own)
        yield from own.layout.figures(own)


def _title(view: View, variant: Json) -> str:
    return with_time_unit(view.plan["study"], in_words(variant))


def combined(view: View) -> Iterator[Block]:
    """Give the results behind each goal that joins items of several lists."""
    for variant in combinations(view) if view.open else ():
        own = view_of(view, variant)
        yield Heading(_title(view, variant))
        yield from _results(own)


def _results(view: View) -> Iterator[Block]:
    rows = [(each.label_with_n, each.results) for each in view.open]
    yield metric_table(view, "Results", rows, view.headline)
    yield from _decisions(view, rows)
    yield from comparisons.comparator(view)


def _decisions(view: View, rows: Labelled) -> Iterator[Block]:
    """Add what the headline results leave out of the decisions at the threshold."""
    _, results = rows[0]
    names = [name for name in _AT_A_THRESHOLD if name in results["metrics"]]
    if "threshold" in results and not set(names) <= set(view.headline):
        yield metric_table(view, f"Decisions at threshold {results['threshold']:.6g}", rows, names)


def comparators(view: View) -> Iterator[Block]:
    """Show the differences from each comparator, and then all the models together."""
    for own in (view, *further_views(view, "against")):
        blocks = list(comparisons.comparator(own))
        if blocks and listed(view, "against"):
            yield Heading(f"Against {own.evaluation['against']}")
        yield from blocks
    yield from _all_models(view)


def _all_models(view: View) -> Iterator[Block]:
    model = view.evaluation["model"]
    names = [model, *comparator_names(view)]
    styles = {name: nth_style(position) for position, name in enumerate(names)}
    for each in view.looked or view.observed:
        panels, shown = [], set()
        rocs: list[Curve] = []
        for kind, (title, chart) in _CHARTS.items():
            keys = {
                name: kind if name == model else curve_name(kind, against=name) for name in names
            }
            curves = {name: each.curves[key] for name, key in keys.items() if key in each.curves}
            if len(curves) > 1 and all("class" not in own[0] for own in curves.values()):
                lines = [(styles[name], own) for name, own in curves.items()]
                panels.append(Panel(title, partial(chart, lines)))
                shown |= set(curves)
                rocs += curves.values() if kind == "roc" else ()
        if panels:
            legend = [Cell(name, style=styles[name]) for name in names if name in shown]
            note = "Each model is drawn on the cases that it scored, as far as its scores allow."
            if any(map(draw.is_one_point, rocs)):
                note += " In the ROC plot, a dot is a model that gives only two values."
            yield Figure(f"All models in {each.title}", panels, legend, [note])
