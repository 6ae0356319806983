"""The report of a multi-label task."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from sequester.errors import counted, listing
from sequester.files import Json
from sequester.report.blocks import Block, Cell, Figure, Heading, Panel, ReportTable
from sequester.report.figures import models as draw
from sequester.report.findings import transfer
from sequester.report.findings.catalogue import Finding, Severity
from sequester.report.findings.performance import RATIO_OFF, few_events
from sequester.report.layout import Layout
from sequester.report.numbers import Scale, joined
from sequester.report.sections.notes import metric_caveats
from sequester.report.view import SetView, View, excludes

_RANKING = ("auc", "average_precision", "brier", "calibration_slope", "oe_ratio")
_DECISIONS = ("sensitivity", "specificity", "ppv", "npv")


def _table(view: View, each: SetView, title: str, names: tuple[str, ...], key: str) -> ReportTable:
    labels = {name: view.task.class_metrics[name].label for name in names}
    classes: Mapping[str, Mapping[str, Any]] = each.results["classes"]
    rows = [
        [
            Cell(label, _about(found, has_threshold=names == _DECISIONS)),
            *(
                Scale(name, key == "difference").cell(found.get(key, {}).get(name))
                for name in names
            ),
        ]
        for label, found in classes.items()
    ]
    notes = metric_caveats(
        (label, labels[name], found.get(key, {}).get(name, {}))
        for label, found in classes.items()
        for name in names
    )
    caption = f"{title} in {each.title}, with {view.level} intervals"
    return ReportTable(caption, ["", *labels.values()], rows, notes)


def _about(found: Mapping[str, Any], *, has_threshold: bool) -> str:
    if has_threshold:
        return f"at {found['threshold']:.6g}"
    return f"{found['counts']['events']:,} of {found['n']:,}"


def _labels(view: View) -> Iterator[Block]:
    for each in view.observed:
        yield Heading(f"Labels in {each.title}")
        yield _table(view, each, "Each label", _RANKING, "metrics")
        yield _table(view, each, "Decisions", _DECISIONS, "metrics")
        if "against" in each.results:
            title = f"The model minus {view.evaluation['against']}"
            yield _table(view, each, title, ("auc", "brier", *_DECISIONS[:2]), "difference")


def _figures(view: View) -> Iterator[Block]:
    charts = {
        "roc": ("ROC curve of each label", draw.roc),
        "calibration": ("Calibration of each label", draw.calibration),
    }
    for kind, (caption, chart) in charts.items():
        sets = [each for each in view.observed if kind in each.curves]
        panels = []
        for name in dict.fromkeys(point["class"] for each in sets for point in each.curves[kind]):
            lines = [
                (each.style, own)
                for each in sets
                if (own := [point for point in each.curves[kind] if point["class"] == name])
            ]
            panels.append(Panel(name, partial(chart, lines)))
        if panels:
            more = len(panels) < len(view.plan["outcome"]["classes"])
            notes = ["The rarest labels have no curve."] * more
            yield Figure(caption, panels, [each.label() for each in sets], notes)


def _rarest_label(view: View, each: SetView) -> Iterator[Finding]:
    name, fewest = min(each.results["counts"]["classes"].items(), key=lambda pair: pair[1])
    yield from few_events(each, fewest, f"{counted(fewest, 'case')} with {name}", "its sensitivity")


def _mean_risks(view: View, each: SetView) -> Iterator[Finding]:
    for name, found in each.results["classes"].items():
        ratio = found["metrics"]["oe_ratio"]
        value = ratio["estimate"]
        if value and excludes(ratio, 1) and not 1 / RATIO_OFF < value < RATIO_OFF:
            side = "low" if value > 1 else "high"
            text = (
                f"Predicted risks of {name} are too {side} in {each.title}: observed/expected "
                f"{Scale('oe_ratio').text(ratio)}."
            )
            yield Finding(
                f"risks_too_{side}", Severity.CAUTION, each.name, text, max(value, 1 / value)
            )


def _outcome(plan: Json) -> str:
    return (
        joined(plan["classes"]) if len(plan["classes"]) <= 4 else f"{len(plan['classes'])} labels"
    )


def _methods(view: View) -> Iterator[str]:
    yield f"A case could have any of {listing(view.plan['outcome']['classes'], most=20)}."
    yield "An unknown label was left out of that label's results alone."
    yield "Macro averages weighted the labels equally, and micro averages pooled all known labels."
    own = view.evaluation["label_thresholds"]
    thresholds = [f"{value:g} for {name}" for name, value in own.items()]
    usual = view.evaluation["threshold"] or view.task.default_threshold
    if len(own) < len(view.plan["outcome"]["classes"]):
        thresholds.append(f"{usual:g} for the other labels" if own else f"{usual:g}")
    yield f"A label was predicted at a probability of at least {joined(thresholds)}."


LAYOUT = Layout(
    outcome=_outcome,
    rules=(_rarest_label, _mean_risks),
    study_rules=(transfer.resubstitution_gap,),
    figures=_figures,
    details=(_labels,),
    subgroup_metrics=("auc", "average_precision"),
    strata="the rarest label",
    methods=_methods,
)
