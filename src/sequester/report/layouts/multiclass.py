"""The report of a multiclass task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

from sequester.errors import counted, listing
from sequester.report.blocks import Block, Cell, Figure, Heading, Panel, ReportTable
from sequester.report.figures import curves as draw
from sequester.report.findings import performance, transfer
from sequester.report.findings.catalogue import Finding
from sequester.report.findings.performance import few_events
from sequester.report.layout import Layout
from sequester.report.layouts.risk_figures import (
    Guided,
    calibration_panel,
    distribution_panel,
    risk_figures,
)
from sequester.report.numbers import decimal
from sequester.report.sections import calibration
from sequester.report.sections.performance import metric_table
from sequester.report.view import SetView, View

MOST_IN_MATRIX = 12


MOST_CONFUSIONS = 15


def _by_class(view: View, each: SetView) -> ReportTable:
    found = each.results.get("classes", {})
    rows = [
        (Cell(name, f"n = {found[name]['n']:,}"), found[name])
        for name in each.results["confusion"]["classes"]
        if name in found
    ]
    names = ("sensitivity", "specificity", "ppv", "npv", "auc")
    table = metric_table(view, f"Each class against the rest in {each.title}", rows, names)
    # One class's AUC is no macro mean.
    return replace(
        table, head=["AUC" if text == view.label("auc") else text for text in table.head]
    )


def _confusions(each: SetView) -> ReportTable:
    classes, matrix = each.results["confusion"]["classes"], each.results["confusion"]["matrix"]
    if len(classes) <= MOST_IN_MATRIX:
        is_short = max(map(len, classes)) * len(classes) <= 60
        keys = classes if is_short else [f"({number})" for number in range(1, len(classes) + 1)]
        rows = [
            [name if is_short else f"{key} {name}", *(f"{count:,}" for count in counts)]
            for key, name, counts in zip(keys, classes, matrix, strict=True)
        ]
        caption = f"True class (rows) against predicted class (columns) in {each.title}"
        return ReportTable(caption, ["", *keys], rows, layout="matrix")
    mistakes = [
        (count, true, predicted, sum(counts))
        for true, counts in zip(classes, matrix, strict=True)
        for predicted, count in zip(classes, counts, strict=True)
        if count and true != predicted
    ]
    mistakes.sort(key=lambda mistake: -mistake[0])
    rows = [
        [true, predicted, f"{count:,}/{size:,}, {decimal(100 * count / size, 1)}%"]
        for count, true, predicted, size in mistakes[:MOST_CONFUSIONS]
    ]
    head = ["True class", "Predicted class", "Cases"]
    notes = ["The whole confusion matrix is in results.json."]
    return ReportTable(f"The commonest mistakes in {each.title}", head, rows, notes, layout="words")


def _roc_by_class(view: View, sets: Sequence[SetView]) -> Figure:
    classes = dict.fromkeys(point["class"] for each in sets for point in each.curves["roc"])
    panels = []
    for name in classes:
        lines = [
            (each.style, [point for point in each.curves["roc"] if point["class"] == name])
            for each in sets
        ]
        panels.append(Panel(f"Class {name}", partial(draw.roc, lines, [])))
    notes = []
    if len(classes) < max(len(each.results["counts"]["classes"]) for each in sets):
        notes.append("The smallest classes have no curve.")
    legend = [each.label() for each in sets]
    return Figure("ROC curve of each class against the rest", panels, legend, notes)


def _classes(view: View) -> Iterator[Block]:
    for each in (each for each in view.observed if each.results.get("classes")):
        yield Heading(f"Classes in {each.title}")
        yield _by_class(view, each)
        yield _confusions(each)


def _smallest_class(view: View, each: SetView) -> Iterator[Finding]:
    name, fewest = min(each.results["counts"]["classes"].items(), key=itemgetter(1))
    yield from few_events(
        each, fewest, f"{counted(fewest, 'case')} of class {name}", "its sensitivity"
    )


def _panels(view: View, each: SetView) -> Iterator[Guided]:
    chosen = "Probability of the chosen class"
    yield from calibration_panel(
        view, each, (chosen, "Share that is right"), "below the diagonal are overconfidence"
    )
    guide = "Confidence: a good model is less sure when it is wrong."
    yield from distribution_panel(each, "Confidence", (chosen, "Right", "Wrong"), guide)


def _methods(view: View) -> Iterator[str]:
    if view.observed:
        classes = list(view.observed[0].results["counts"]["classes"])
        yield f"It had {len(classes)} classes: {listing(classes, most=MOST_IN_MATRIX)}."
    yield "The predicted class was the one with the highest probability."
    yield "Macro averages weighted the classes equally, each taken against the rest."


LAYOUT = Layout(
    outcome=itemgetter("column"),
    rules=(*performance.RISK_RULES, *transfer.RISK_RULES, _smallest_class),
    study_rules=(transfer.resubstitution_gap,),
    figures=partial(risk_figures, together=_roc_by_class, panels=_panels),
    details=(_classes,),
    error_parts=(calibration.blocks,),
    outcome_headings=("Classes", "Classes"),
    subgroup_metrics=("auc", "accuracy", "balanced_accuracy"),
    methods=_methods,
    has_decision_table=True,
)
