"""Findings about one set's results, and about the goals that judge them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from sequester.analysis.subjects import MIXED_GROUP
from sequester.errors import counted
from sequester.files import Json
from sequester.report.findings.catalogue import Finding, Severity, serious_if
from sequester.report.net_benefit import of_treating_all
from sequester.report.numbers import Scale, joined, percent
from sequester.report.view import SetView, View, excludes, has_interval

FEW, VERY_FEW = 30, 10
"""With 30 cases a rate near 80% is known to within about 14 points, and with 10 to within 23."""
RATIO_OFF, RATIO_FAR_OFF = 1.15, 1.5
ODDS_OFF, ODDS_FAR_OFF = 2.0, 3.0
SLOPE_OFF = 1.25
CALIBRATION_ERROR = 0.05
INCOMPLETE_SHARE = 0.05
ROUNDING = 1e-9
SUSPECT = ("probability_against_score", "threshold_off_scale", "stray_scores", "constant_scores")
"""The warnings that put a set's numbers as a whole in doubt."""


def warned(each: SetView, *codes: str) -> Iterator[str]:
    """Yield a set's warnings of these codes, each with the set's name."""
    for warning in each.results.get("warnings", ()):
        if warning["code"] in codes:
            yield f"In {each.title}: {warning['message']}"


def suspect(view: View, each: SetView) -> Iterator[Finding]:
    """Warnings that must not stay under a table."""
    for text in warned(each, *SUSPECT):
        yield Finding("predictions_suspect", Severity.CAUTION, each.name, text)


def chance(view: View, each: SetView) -> Iterator[Finding]:
    """Discrimination whose interval reaches down to a coin toss."""
    metric, by_chance = each.metric(view.lead), view.metrics[view.lead].chance
    if not has_interval(metric) or not isinstance(by_chance, float) or metric["low"] > by_chance:
        return
    how = "worse than" if metric["high"] < by_chance else "not clearly better than"
    text = (
        f"In {each.title} the model's ranking is {how} chance: "
        f"{view.noun(view.lead)} {Scale(view.lead).text(metric)}."
    )
    yield Finding("no_better_than_chance", Severity.SERIOUS, each.name, text, -metric["estimate"])


def mean_risk(view: View, each: SetView) -> Iterator[Finding]:
    """Risks that are off on average, clearly and by enough to matter.

    The ratio cannot grow large when the outcome is common, so the odds are judged too.
    """
    ratio = each.metric("oe_ratio")
    if not excludes(ratio, 1) or not ratio["estimate"]:
        return
    by_ratio = abs(math.log(ratio["estimate"]))
    by_odds = abs(each.metric("calibration_intercept").get("estimate") or 0)
    if by_ratio < math.log(RATIO_OFF) and by_odds < math.log(ODDS_OFF):
        return
    is_far = by_ratio >= math.log(RATIO_FAR_OFF) or by_odds >= math.log(ODDS_FAR_OFF)
    side = "low" if ratio["estimate"] > 1 else "high"
    evidence = f"observed/expected {Scale('oe_ratio').text(ratio)}"
    is_censored = "events_by_horizon" in each.results["counts"]
    if each.metric("calibration_intercept") and not is_censored:  # Then the share is known.
        observed = each.prevalence
        evidence = (
            f"the model expected the outcome in {percent(observed / ratio['estimate'])} of cases, "
            f"and {percent(observed)} had it"
        )
    text = f"Predicted risks are {'far ' if is_far else ''}too {side} in {each.title}: {evidence}."
    if view.plan["intervals"]["resample"] == "class":
        text += " The design fixed the class sizes, which alone can cause this."
    size = max(by_ratio, by_odds)
    yield Finding(f"risks_too_{side}", serious_if(is_far), each.name, text, size)


def reversed_predictions(view: View, each: SetView) -> Iterator[Finding]:
    """A calibration slope of 0 or less, which no shrinking of the predictions would fix."""
    slope = each.metric("calibration_slope")
    if excludes(slope, 1) and slope["estimate"] <= 0:
        how = "run against" if slope["high"] < 0 else "show no clear relation to"
        text = (
            f"In {each.title} the predictions {how} the outcomes: {view.noun('calibration_slope')} "
            f"{Scale('calibration_slope').text(slope)}, where 1 is right."
        )
        severity = serious_if(slope["high"] < 0)
        yield Finding("predictions_reversed", severity, each.name, text, -slope["estimate"])


def has_wrong_spread(slope: Mapping[str, Any]) -> bool:
    """Tell whether a calibration slope is positive, but clearly and notably away from 1."""
    if not excludes(slope, 1) or slope["estimate"] <= 0:
        return False
    return not 1 / SLOPE_OFF <= slope["estimate"] <= SLOPE_OFF


def spread_of_risks(view: View, each: SetView) -> Iterator[Finding]:
    """A calibration slope away from 1."""
    slope = each.metric("calibration_slope")
    if not has_wrong_spread(slope):
        return
    code, how = "risks_too_modest", "differ less than the real ones do"
    if slope["estimate"] < 1:
        code, how = "risks_too_extreme", "differ more than the real ones do"
    text = (
        f"In {each.title} the predicted risks {how}: "
        f"{view.noun('calibration_slope')} {Scale('calibration_slope').text(slope)}, where 1 is "
        "right."
    )
    if each.warns_of("risk_read_as_log_hazard"):
        text += " This holds only if the score is a log hazard."
    yield Finding(code, Severity.CAUTION, each.name, text, abs(slope["estimate"] - 1))


def calibration_error(view: View, each: SetView) -> Iterator[Finding]:
    """More calibration error than chance gives, which neither the mean nor the slope explains."""
    error = each.metric("ece")
    by_chance = error.get("if_calibrated", {})
    if error.get("estimate") is None or by_chance.get("high") is None:
        return
    if error["estimate"] <= max(by_chance["high"], by_chance["mean"] + CALIBRATION_ERROR):
        return
    if any(any(rule(view, each)) for rule in (mean_risk, spread_of_risks, reversed_predictions)):
        return
    text = (
        f"In {each.title} the probabilities miss the observed rates by "
        f"{100 * error['estimate']:.1f} points on average, where chance would give "
        f"{100 * by_chance['mean']:.1f}."
    )
    yield Finding("miscalibrated", Severity.CAUTION, each.name, text, error["estimate"])


def majority(view: View, each: SetView) -> Iterator[Finding]:
    """Accuracy that a constant answer could reach."""
    accuracy, counts = each.metric("accuracy"), each.results["counts"]
    if not has_interval(accuracy):
        return
    if "classes" in counts:
        share = max(counts["classes"].values()) / each.results["n"]
    else:
        share = max(each.prevalence, 1 - each.prevalence)
    if accuracy["low"] > share or share == 1:
        return
    how = "no" if accuracy["estimate"] <= share else "not clearly"
    text = (
        f"Accuracy in {each.title} is {Scale('accuracy').text(accuracy)}, {how} better than the "
        f"{percent(share)} of always naming the commonest outcome."
    )
    size = share - accuracy["estimate"]
    yield Finding("no_better_than_majority", Severity.CAUTION, each.name, text, size)


def few_events(each: SetView, count: int, cases: str, metric: str) -> Iterator[Finding]:
    """Too few `cases` of some kind for the `metric` that rests on them."""
    if count < FEW:
        how = "cannot support" if count < VERY_FEW else "can only roughly support"
        text = f"In {each.title} the {cases} {how} {metric}."
        if count == 0:
            text = f"There are {cases} in {each.title}, so nothing can support {metric}."
        yield Finding("too_few_events", serious_if(count < VERY_FEW), each.name, text, -count)


def net_benefit(view: View, each: SetView) -> Iterator[Finding]:
    """Net benefit that treating all or treating none matches.

    The interval is not paired with treating all, so it is used only where a goal rests on it.
    """
    benefit, treat_all = each.metric("net_benefit"), of_treating_all(each)
    if treat_all is None:
        return
    rival, best = ("all", treat_all) if treat_all > 0 else ("none", 0.0)
    decides = any(criterion["metric"] == "net_benefit" for criterion in view.criteria_of(each))
    if each.has_only_decisions and view.evaluation["threshold"] is None and not decides:
        return  # Nobody chose the threshold that weighs the two errors.
    is_no_better = benefit["estimate"] <= best + ROUNDING
    if is_no_better or (decides and has_interval(benefit) and benefit["low"] <= best):
        scale = Scale("net_benefit")
        text = (
            f"In {each.title}, {view.noun('net_benefit')} is {scale.text(benefit)}, "
            f"{'no better than' if is_no_better else 'an interval that includes'} the "
            f"{scale.value(best)} of treating {rival}."
        )
        severity = serious_if(decides and is_no_better)
        yield Finding("no_net_benefit", severity, each.name, text, best - benefit["estimate"])


def subgroup_gap(view: View, each: SetView) -> Iterator[Finding]:
    """Two levels of a planned subgroup whose intervals do not even touch."""
    names = dict.fromkeys([*view.deciding_metrics(each), view.lead, *view.layout.gap_metrics])
    for column in each.results.get("subgroups", ()):
        levels = each.levels(column)
        if view.evaluation["combine"]:
            levels.pop(MIXED_GROUP, None)
        for name in names:
            found: dict[str, Mapping[str, Any]] = {
                level: results["metrics"][name]
                for level, results in levels.items()
                if name in results["metrics"] and has_interval(results["metrics"][name])
            }
            if len(found) < 2:
                continue
            worst = min(found, key=lambda level: found[level]["high"])
            best = max(found, key=lambda level: found[level]["low"])
            if (gap := found[best]["low"] - found[worst]["high"]) > 0:
                low, high = (Scale(name).text(found[key]) for key in (worst, best))
                text = (
                    f"In {each.title}, {view.noun(name)} is {low} where {column} is {worst}, "
                    f"and {high} where it is {best}."
                )
                yield Finding("subgroup_gap", Severity.CAUTION, each.name, text, gap)


def incomplete(view: View, each: SetView) -> Iterator[Finding]:
    """Cases with no prediction or no label."""
    counts = each.results["counts"]
    lacks = {"prediction": counts["unscored"], "label": counts["unlabelled"]}
    lacks["determinate result"] = counts.get("indeterminate", 0)
    if not any(lacks.values()):
        return
    parts = joined(f"{count:,} had no {thing}" for thing, count in lacks.items() if count)
    text = f"Of {counted(counts['rows'], 'case')} in {each.title}, {parts}."
    worst = each.results.get("worst_case", {}).get("metrics", {})
    bounded = {name: entry for name, entry in worst.items() if entry["estimate"] is not None}
    deciding = view.deciding_metrics(each)
    names = [name for name in deciding if name in bounded]
    if unbounded := [view.noun(name) for name in deciding if name not in bounded]:
        text += f" No worst case is given for {joined(unbounded)}."
    names = names or [name for name in (view.lead, *bounded) if name in bounded][:1]
    if names:
        clauses = (
            f"{view.noun(name)} is {Scale(name).value(bounded[name]['estimate'])} rather than "
            f"{Scale(name).value(each.metric(name).get('estimate'))}"
            for name in names
        )
        text += f" At worst, {joined(clauses)}."
    would_miss = any(
        _would_miss(criterion, bounded[criterion["metric"]])
        for criterion in view.criteria
        if criterion["set"] == each.name and criterion["metric"] in bounded
    )
    text += " A goal that is met would then be missed." if would_miss else ""
    share = 1 - each.results["n"] / counts["rows"]
    severity = serious_if(would_miss or share >= INCOMPLETE_SHARE)
    yield Finding("incomplete_cases", severity, each.name, text, share)


def _would_miss(criterion: Json, worst: Mapping[str, Any]) -> bool:
    """Every metric that has a worst case is one in which higher is better."""
    if not criterion["met"] or criterion["difference"] or criterion["above"] is None:
        return False
    return bool(worst["estimate" if worst["low"] is None else "low"] <= criterion["above"])


def reversed_goals(view: View) -> Iterator[Finding]:
    """A goal that a worse model would meet more easily."""
    for asked in view.all_criteria:
        name = asked["metric"]
        metrics = view.task.class_metrics if "class" in asked.get("where", ()) else view.metrics
        if why := metrics[name].wrong_side(asked["above"], asked["below"], asked["difference"]):
            text = f"Goal {asked['goal']} is about {view.noun(name)}, {why.replace('`', '')}"
            yield Finding("goal_reversed", serious_if(bool(asked["met"])), asked["set"], text)


STUDY_RULES = (reversed_goals,)
RULES = (suspect, subgroup_gap, incomplete, reversed_predictions)
RISK_RULES = (chance, mean_risk, spread_of_risks, calibration_error, majority, net_benefit)
