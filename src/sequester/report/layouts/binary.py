"""The report of a binary task."""

from collections.abc import Iterator
from functools import partial

from sequester.errors import counted
from sequester.files import Json
from sequester.report.analysis_notes import analysis_notes
from sequester.report.blocks import (
    MOST_SETS,
    Block,
    Cell,
    Heading,
    Paragraph,
    ReportTable,
    Row,
    batches,
)
from sequester.report.findings import performance, transfer
from sequester.report.findings.catalogue import Finding
from sequester.report.findings.performance import few_events
from sequester.report.layout import Layout
from sequester.report.layouts.risk_figures import (
    RISKS_TOO_LOW,
    Guided,
    calibration_panel,
    decision_panel,
    discrimination,
    distribution_panel,
    risk_figures,
)
from sequester.report.numbers import Scale
from sequester.report.sections import calibration
from sequester.report.view import SetView, View

_RATES = ("ppv", "npv", "sensitivity", "specificity", "accuracy")


def _two_by_two(view: View) -> Iterator[Block]:
    decided = [each for each in view.observed if "confusion" in each.results]
    if not decided:
        return
    yield Heading("Decisions at the threshold")
    thresholds = dict.fromkeys(f"{each.results['threshold']:.6g}" for each in decided)
    rule = f"A case is flagged when its score is at least {' or '.join(thresholds)}."
    if view.model.get("predicted"):
        rule = "A case is flagged when the model calls it positive."
    notes = [*analysis_notes(view)]
    if any("sampling" in each.results for each in decided):
        notes.append("The counts are of the sample, so the shares do not follow from them alone.")
    yield Paragraph(" ".join([rule, *notes]))
    for sets in batches(decided, MOST_SETS):
        rows: list[Row] = []
        for each in sets:
            cells = {key: f"{count:,}" for key, count in each.results["confusion"].items()}
            rate = {name: Scale(name).cell(each.metric(name) or None) for name in _RATES}
            rows += [
                [each.label()],
                ["Flagged", cells["tp"], cells["fp"], _named("PPV", rate["ppv"])],
                ["Cleared", cells["fn"], cells["tn"], _named("NPV", rate["npv"])],
                [
                    "",
                    _named("Sensitivity", rate["sensitivity"]),
                    _named("Specificity", rate["specificity"]),
                    _named("Accuracy", rate["accuracy"]),
                ],
            ]
        head = ["", "With the outcome", "Without it", "Share that is right"]
        yield ReportTable(
            f"Two-by-two tables, with {view.level} intervals", head, rows, layout="line"
        )


def _named(name: str, cell: Cell) -> Cell:
    return Cell(f"{name} {cell.text}", cell.remark)


def _outcome(plan: Json) -> str:
    is_plain = (plan["positive"] or "yes").casefold() in ("yes", "true", "1")
    return str(plan["column"]) if is_plain else f"{plan['column']} = {plan['positive']}"


def _few_of_a_class(view: View, each: SetView) -> Iterator[Finding]:
    positives, negatives = each.results["counts"]["events"], each.results["counts"]["non_events"]
    yield from few_events(each, positives, counted(positives, "positive"), "a sensitivity")
    yield from few_events(each, negatives, counted(negatives, "negative"), "a specificity")


def _panels(view: View, each: SetView) -> Iterator[Guided]:
    yield from calibration_panel(
        view, each, ("Predicted risk", "Observed frequency"), RISKS_TOO_LOW
    )
    score = "Predicted risk" if "calibration" in each.curves else "Score"
    yield from distribution_panel(
        each,
        "Scores by outcome",
        (score, "With the outcome", "Without it"),
        "Scores: the less the two halves overlap, the better. A dashed line is the threshold.",
    )
    yield from decision_panel(each)


LAYOUT = Layout(
    outcome=_outcome,
    rules=(*performance.RISK_RULES, *transfer.RISK_RULES, _few_of_a_class),
    study_rules=(transfer.resubstitution_gap,),
    figures=partial(risk_figures, together=discrimination, panels=_panels),
    details=(_two_by_two,),
    error_parts=(calibration.blocks,),
    outcome_headings=("With the outcome", "Events"),
    subgroup_metrics=("auc", "sensitivity", "specificity", "oe_ratio"),
    gap_metrics=("sensitivity", "specificity"),
    shift_titles={"prevalence": "Prevalence", "score": "Mean score"},
    recommended_figures={
        "roc": "ROC curve",
        "calibration": "calibration plot",
        "decision": "decision curve",
        "distribution": "plot of scores by outcome",
    },
    has_decision_table=True,
)
