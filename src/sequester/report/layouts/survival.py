"""The report of a survival task."""

from collections.abc import Iterator
from functools import partial

from sequester.errors import counted
from sequester.files import Json
from sequester.report.blocks import Block, Panel, ReportTable, Row
from sequester.report.figures import curves as draw
from sequester.report.findings import performance, transfer
from sequester.report.findings.catalogue import Finding, Severity
from sequester.report.findings.performance import few_events, warned
from sequester.report.layout import Layout
from sequester.report.layouts import follow_up
from sequester.report.layouts.risk_figures import (
    RISKS_TOO_LOW,
    Guided,
    calibration_panel,
    decision_panel,
    discrimination,
    risk_figures,
)
from sequester.report.numbers import joined, measure
from sequester.report.variables import time_title
from sequester.report.view import SetView, View
from sequester.schema.results import Curve

TIMES_AT_RISK = 5
_OVER_FOLLOW_UP = ("c_index", "calibration_slope")


def _outcome(plan: Json) -> str:
    event = f"event {plan['positive'] or 1}" if plan.get("competing") else "the event"
    named = plan.get("event_label") or f"{event} in “{plan['event']}”"
    return f"the time to {named}{' (with competing risks)' * bool(plan.get('competing'))}"


def _period(outcome: Json, metric: str) -> str:
    horizon = outcome["horizon"]
    if horizon is not None and outcome.get("competing"):
        return f"{'up to' if metric in ('c_index', 'uno_c') else 'at'} time {horizon:.10g}"
    if horizon is None or (metric in _OVER_FOLLOW_UP and not outcome.get("censor_at_horizon")):
        return "over all follow-up"
    return f"{'up to' if metric in (*_OVER_FOLLOW_UP, 'uno_c') else 'at'} time {horizon:.10g}"


def _methods(view: View) -> Iterator[str]:
    outcome = view.plan["outcome"]
    unit = view.plan["study"].get("time_unit") or f"the unit of the column {outcome['time']}"
    yield f"Time was measured in {unit}."
    if outcome["horizon"] is None:
        yield "No horizon was set, so every metric covers all follow-up."
    else:
        fate = "censored there" if outcome.get("censor_at_horizon") else "not cut off there"
        yield f"The horizon was {outcome['horizon']:.10g}, and follow-up was {fate}."
    if any("follow_up" in each.results for each in view.observed):
        yield "Median follow-up was estimated by the reverse Kaplan-Meier method."
    if outcome["horizon"] is not None:
        yield (
            "The time-dependent AUC, the Brier score, the smooth calibration curve and any "
            "sensitivity, specificity and predictive values weight cases by the inverse of the "
            "chance of being uncensored, which was taken to be the same at every predicted risk."
        )
    if outcome.get("competing"):
        yield from _competing_methods(outcome)
    else:
        yield "Censoring was taken to be non-informative, and competing risks were not modelled."


def _competing_methods(outcome: Json) -> Iterator[str]:
    yield (
        f"Events coded {joined(outcome['competing'])} in the column {outcome['event']} were "
        "competing risks, and a stratum of their own wherever cases were stratified by outcome. "
        "Censoring was taken to be non-informative."
    )
    yield (
        "Observed risks are Aalen-Johansen estimates. Wolbers' C compares a case that had the "
        "event with those who outlasted it and with those who had a competing event."
    )
    if outcome["horizon"] is not None:
        yield (
            "At the horizon, cases with a competing event by then counted as not having the event. "
            "Where there were probabilities, the calibration slope and intercept came from "
            "pseudo-values with a complementary log-log link."
        )


def _over_time(each: SetView) -> Curve:
    return each.curves.get("kaplan_meier") or each.curves.get("cumulative_incidence", [])


def _at_risk(title: str, each: SetView) -> Iterator[Block]:
    if not (points := _over_time(each)):
        return
    grid = sorted({point["time"] for point in points})
    times = grid[:: -(-len(grid) // TIMES_AT_RISK)]
    at_risk = {(point["group"], point["time"]): point["at_risk"] for point in points}
    rows: list[Row] = [
        [f"Group {group:.0f}", *(f"{at_risk.get((group, time), 0):,.0f}" for time in times)]
        for group in sorted({point["group"] for point in points})
    ]
    head = [title, *map(measure, times)]
    yield ReportTable(
        f"Numbers at risk in {each.title}, by risk group", head, rows, layout="matrix"
    )


def _few_events(view: View, each: SetView) -> Iterator[Finding]:
    counts = each.results["counts"]
    events = counts.get("events_by_horizon", counts["events"])
    when = " by the horizon" if "events_by_horizon" in counts else ""
    yield from few_events(each, events, counted(events, "event") + when, "its estimates")
    for text in warned(each, "few_controls", "no_competing_events"):
        yield Finding("too_few_events", Severity.CAUTION, each.name, text)


def _panels(view: View, each: SetView) -> Iterator[Guided]:
    if points := draw.while_followed(_over_time(each)):
        horizon = view.plan["outcome"]["horizon"]
        if horizon is not None and horizon > max(point["time"] for point in points):
            horizon = None
        title, estimator, figure = "Survival by risk group", "Kaplan-Meier", draw.kaplan_meier
        if "cumulative_incidence" in each.curves:
            title, estimator, figure = "Incidence by risk group", "Aalen-Johansen", draw.incidence
        chart = partial(
            figure, each.style.colour, points, horizon, title=time_title(view.plan["study"])
        )
        guide = (
            f"{estimator} estimates while five or more are at risk, with {view.level} limits. "
            "They are kept only at round times (dots). Between dots the true steps come earlier "
            "than drawn, so the band there spans both dots' limits. Group 1 has the lowest "
            "predicted risk."
        )
        guide += "" if horizon is None else " An upright line is the horizon."
        yield Panel(title, chart), guide
    yield from calibration_panel(
        view, each, ("Predicted risk by the horizon", "Observed risk"), RISKS_TOO_LOW
    )
    yield from decision_panel(each)


def _figures(view: View) -> Iterator[Block]:
    return risk_figures(
        view,
        together=partial(discrimination, title="ROC curve at the horizon"),
        panels=_panels,
        after=partial(_at_risk, time_title(view.plan["study"])),
        no_calibration="It needs outcome.horizon."
        if view.plan["outcome"]["horizon"] is None
        else None,
    )


LAYOUT = Layout(
    outcome=_outcome,
    rules=(*performance.RISK_RULES, *transfer.RISK_RULES, _few_events),
    study_rules=(transfer.resubstitution_gap,),
    figures=_figures,
    cases=(follow_up.blocks,),
    outcome_headings=("Events", "Events"),
    subgroup_metrics=("c_index", "auc", "oe_ratio"),
    gap_metrics=("sensitivity", "specificity"),
    shift_titles={"prevalence": "Risk by the horizon", "score": "Mean score"},
    period=_period,
    strata="whether the event was observed",
    methods=_methods,
    threshold_use="For decisions, a predicted risk of at least {} by the horizon was positive",
)
