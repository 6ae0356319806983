"""Findings about one set's results."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from sequester.errors import counted
from sequester.report.findings.catalogue import Finding, Severity, serious_if
from sequester.report.numbers import Scale, joined, percent
from sequester.report.view import SetView, View, excludes, has_interval

FEW, VERY_FEW = 30, 10
"""With 30 cases a rate near 80% is known to within about 14 points, and with 10 to within 23."""
RATIO_OFF, RATIO_FAR_OFF = 1.15, 1.5
ODDS_OFF, ODDS_FAR_OFF = 2.0, 3.0
SLOPE_OFF = 1.25
CALIBRATION_ERROR = 0.05
INCOMPLETE_SHARE = 0.05


def chance(view: View, each: SetView) -> Iterator[Finding]:
    """Discrimination whose interval reaches down to a coin toss."""
    metric = each.metric(view.lead)
    if not has_interval(metric) or metric["low"] > 0.5:
        return
    how = "worse than" if metric["high"] < 0.5 else "not clearly better than"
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
    if each.metric("calibration_intercept"):  # Without censoring, the share is known.
        observed = each.results["counts"]["events"] / each.results["n"]
        evidence = (
            f"the model expected the outcome in {percent(observed / ratio['estimate'])} of cases, "
            f"and {percent(observed)} had it"
        )
    text = f"Predicted risks are {'far ' if is_far else ''}too {side} in {each.title}: {evidence}."
    if view.plan["intervals"]["resample"] == "class":
        text += " The design fixed the class sizes, which alone can cause this."
    size = max(by_ratio, by_odds)
    yield Finding(f"risks_too_{side}", serious_if(is_far), each.name, text, size)


def spread_of_risks(view: View, each: SetView) -> Iterator[Finding]:
    """A calibration slope away from 1."""
    slope = each.metric("calibration_slope")
    if not excludes(slope, 1) or 1 / SLOPE_OFF <= slope["estimate"] <= SLOPE_OFF:
        return
    code, how = "risks_too_modest", "differ less than the real ones do"
    if slope["estimate"] < 1:
        code, how = "risks_too_extreme", "differ more than the real ones do"
    text = (
        f"In {each.title} the predicted risks {how}: "
        f"calibration slope {Scale('calibration_slope').text(slope)}, where 1 is right."
    )
    yield Finding(code, Severity.CAUTION, each.name, text, abs(slope["estimate"] - 1))


def calibration_error(view: View, each: SetView) -> Iterator[Finding]:
    """More calibration error than chance gives, which neither the mean nor the slope explains."""
    error = each.metric("ece")
    by_chance = error.get("if_calibrated", {})
    if error.get("estimate") is None or by_chance.get("high") is None:
        return
    if error["estimate"] <= max(by_chance["high"], by_chance["mean"] + CALIBRATION_ERROR):
        return
    if any(mean_risk(view, each)) or any(spread_of_risks(view, each)):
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
    sizes = counts.get("classes") or {key: counts[key] for key in ("events", "non_events")}
    share = max(sizes.values()) / each.results["n"]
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


def comparator(view: View, each: SetView) -> Iterator[Finding]:
    """A difference in the leading metric that is unclear, or that favours the comparator."""
    difference = each.metric(view.lead, difference=True)
    if not has_interval(difference):
        return
    sign = 1 if view.metrics[view.lead].higher_is_better else -1
    gains = [sign * difference["low"], sign * difference["high"]]
    if min(gains) > 0:
        return
    against = view.evaluation["against"]
    found = f"{view.noun(view.lead)} differs by {Scale(view.lead).text(difference)}"
    if max(gains) < 0:
        text = f"In {each.title} the model does worse than {against}: {found}."
        size = abs(difference["estimate"])
        yield Finding("worse_than_comparator", Severity.SERIOUS, each.name, text, size)
    else:
        text = f"In {each.title} the model cannot be told from {against}: {found}."
        yield Finding("difference_within_noise", Severity.CAUTION, each.name, text)


def subgroup_gap(view: View, each: SetView) -> Iterator[Finding]:
    """Two levels of a planned subgroup whose intervals do not even touch."""
    names = [view.lead, *view.layout.gap_metrics]
    for column in each.results.get("subgroups", ()):
        levels = each.levels(column)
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
    if not any(lacks.values()):
        return
    parts = joined(f"{count:,} had no {thing}" for thing, count in lacks.items() if count)
    text = f"Of {counted(counts['rows'], 'case')} in {each.title}, {parts}."
    worst = each.results.get("worst_case", {}).get("metrics", {})
    name = next((key for key in (view.lead, "accuracy") if key in worst), None)
    if name and worst[name]["estimate"] is not None:
        own, at_worst = (
            Scale(name).value(m.get("estimate")) for m in (each.metric(name), worst[name])
        )
        text += f" At worst, {view.noun(name)} is {at_worst} rather than {own}."
    share = 1 - each.results["n"] / counts["rows"]
    yield Finding("incomplete_cases", serious_if(share >= INCOMPLETE_SHARE), each.name, text, share)


RULES = (comparator, subgroup_gap, incomplete)
RISK_RULES = (chance, mean_risk, spread_of_risks, calibration_error, majority)
