"""Judging goals on confidence limits, in their listed order."""

from collections.abc import Mapping
from typing import cast

from sequester.files import Json
from sequester.plan.evaluation import Criterion
from sequester.plan.plan import Plan
from sequester.plan.variants import where_of
from sequester.schema.places import entry_in
from sequester.schema.results import Assessment, JudgedCriterion, MetricEntry, SetResults

NOT_EVALUABLE = "not evaluable"


def judge_set(plan: Plan, name: str, results: Assessment) -> list[JudgedCriterion]:
    """Judge the criteria that concern one set."""
    return [
        _judged(plan, position, criterion, results)
        for position, criterion in plan.evaluation.criteria
        if criterion.set == name
    ]


def _judged(
    plan: Plan, position: int, criterion: Criterion, results: Assessment
) -> JudgedCriterion:
    where, difference = where_of(plan, criterion), criterion.difference
    entry = entry_in(results, where, criterion.metric, difference=difference)
    metric = cast(MetricEntry, entry) if entry else None
    low, high = (None, None) if metric is None else (metric["low"], metric["high"])
    clears_above = criterion.above is None or (low is not None and low > criterion.above)
    clears_below = criterion.below is None or (high is not None and high < criterion.below)
    return _unjudged(plan, position, criterion) | {
        "estimate": None if metric is None else metric["estimate"],
        "low": low,
        "high": high,
        "method": None if metric is None else metric["method"],
        "reason": "The metric does not apply to this set."
        if metric is None
        else metric.get("reason"),
        # An interval of no width shows a lack of information, never certainty.
        "met": clears_above and clears_below and low != high,
    }


def _unjudged(plan: Plan, position: int, criterion: Criterion) -> JudgedCriterion:
    asked: JudgedCriterion = {
        "goal": position,
        "set": criterion.set,
        "metric": criterion.metric,
        "difference": criterion.difference,
        "above": criterion.above,
        "below": criterion.below,
        "estimate": None,
        "low": None,
        "high": None,
        "method": None,
        "reason": None,
        "met": None,
    }
    where = where_of(plan, criterion)
    return asked | {"where": where} if where else asked


def verdicts(plan: Plan, sets: Mapping[str, SetResults]) -> list[Json]:
    """Give each goal its outcome and its weight.

    Testing in a fixed order controls multiplicity only while every earlier goal was met as
    planned. So a goal is `descriptive` after a miss or a post hoc result, and `waiting` while
    an earlier one is sealed. A goal on validation data is always descriptive, and gates nothing.
    One that is not evaluable gates as a miss does.
    """
    judged, gate = [], "primary"
    for position in range(1, len(plan.evaluation.goals) + 1):
        criteria = [
            _with_result(plan, position, criterion, sets.get(criterion.set))
            for its_position, criterion in plan.evaluation.criteria
            if its_position == position
        ]
        outcome = _outcome(criteria)
        is_post_hoc = any(criterion["standing"] == "post hoc" for criterion in criteria)
        on_validation = any(criterion["set"] == "validation" for criterion in criteria)
        weight = "descriptive" if on_validation else gate
        judged.append(
            {
                "goal": position,
                "outcome": outcome,
                "weight": weight,
                "post_hoc": is_post_hoc,
                "criteria": criteria,
            }
        )
        if weight == "descriptive":
            continue
        if outcome in ("missed", NOT_EVALUABLE) or is_post_hoc:
            gate = "descriptive"
        else:
            gate = "waiting" if outcome == "pending" or gate == "waiting" else "secondary"
    return judged


def _outcome(criteria: list[JudgedCriterion]) -> str:
    """One criterion that was judged and missed settles the goal, whatever the others lack."""
    unmet = [criterion for criterion in criteria if criterion["met"] is False]
    if unmet:
        return "missed" if any(map(_has_limits, unmet)) else NOT_EVALUABLE
    return "pending" if any(criterion["met"] is None for criterion in criteria) else "met"


def _has_limits(criterion: JudgedCriterion) -> bool:
    """An interval that is open on one side was still judged, and one of no width was not."""
    return criterion["low"] != criterion["high"]


def _with_result(
    plan: Plan, position: int, criterion: Criterion, results: SetResults | None
) -> JudgedCriterion:
    if results is None or results["state"] != "open":
        return _unjudged(plan, position, criterion) | {"standing": None}
    return _judged(plan, position, criterion, results) | {"standing": results.get("standing")}
