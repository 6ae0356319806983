"""Findings about why results change from one set to the next."""

from collections.abc import Iterator

from sequester.errors import listing
from sequester.report.findings.catalogue import Finding, Severity, serious_if
from sequester.report.findings.performance import (
    calibration_error,
    mean_risk,
    reversed_predictions,
    spread_of_risks,
)
from sequester.report.numbers import Scale, decimal, joined, percent
from sequester.report.view import SetView, View, excludes, has_interval

CLEAR_DROP, LARGE_DROP = 0.05, 0.1
USEFUL_RANKING = 0.7
RATE_DROP = 0.1
PLAIN_SITE = 0.65
PREVALENCE_CHANGE = 0.1
INCONSISTENCY, INCONSISTENCY_P = 0.5, 0.05
GROUPING_LOSS = 0.005


def _has_fallen(view: View, name: str, metric: str, *, by: float) -> bool:
    drop = view.drop(name, metric)
    return drop.get("verdict") == "worse" and drop["estimate"] >= by


def discrimination_drop(view: View, each: SetView) -> Iterator[Finding]:
    """Discrimination that is clearly below that of the step before."""
    if not each.is_held_out or not _has_fallen(view, each.name, view.lead, by=CLEAR_DROP):
        return
    earlier = view.sets.get(view.rungs[each.name]["from"])
    if earlier is None:
        return
    drop, scale = view.drop(each.name, view.lead), Scale(view.lead)
    before, after = (scale.value(one.metric(view.lead)["estimate"]) for one in (earlier, each))
    text = (
        f"{view.label(view.lead)} falls from {before} in {earlier.title} to {after} in "
        f"{each.title}, a drop of {scale.text(drop)}."
    )
    code, rule = "discrimination_drop", view.plan["split"]["test"]
    if each.name == "test" and isinstance(rule, dict) and rule["isolate"]:
        code = "isolated_test_drop"
        text += f" The test set was drawn so that {rule['isolate']} says nothing of the outcome."
    elif revealing := _revealing_features(each):
        text += f" Its cases differ from development chiefly in {revealing}."
    severity = serious_if(drop["estimate"] >= LARGE_DROP)
    yield Finding(code, severity, each.name, text, drop["estimate"])


def _revealing_features(each: SetView) -> str:
    """Name the features that give the set away, if any do."""
    site = each.diagnosis("shift").get("site", {})
    if not has_interval(site) or site["low"] < PLAIN_SITE or not site["features"]:
        return ""
    return joined(site["features"][:3])


def only_ranking_holds(view: View, each: SetView) -> Iterator[Finding]:
    """A cohort that is still ranked well, while its threshold or risks fail."""
    ranking, drop = each.metric(view.lead), view.drop(each.name, view.lead)
    if not each.is_cohort or not has_interval(ranking) or ranking["low"] <= 0.5:
        return
    if _has_fallen(view, each.name, view.lead, by=CLEAR_DROP):
        return
    if any(reversed_predictions(view, each)):  # Those need turning round, not recalibrating.
        return
    is_as_before = drop.get("estimate") is not None and drop["estimate"] < CLEAR_DROP
    holds = is_as_before or ranking["estimate"] >= USEFUL_RANKING
    failures = [
        f"{name} at the threshold is {100 * view.drop(each.name, name)['estimate']:.0f} points "
        f"lower than in {view.step_before(each.name)}"
        for name in ("sensitivity", "specificity")
        if _has_fallen(view, each.name, name, by=RATE_DROP)
    ]
    if any(any(rule(view, each)) for rule in (mean_risk, spread_of_risks, calibration_error)):
        failures.append("its risks are miscalibrated")
    if holds and failures:
        text = (
            f"In {each.title} the model still ranks cases, with {view.noun(view.lead)} "
            f"{Scale(view.lead).text(ranking)}, but {joined(failures)}."
        )
        yield Finding("only_ranking_holds", Severity.CAUTION, each.name, text, len(failures))


def site_shortcut(view: View, each: SetView) -> Iterator[Finding]:
    """The site predicts the outcome, and the features reveal the site."""
    shift, revealing = each.diagnosis("shift"), _revealing_features(each)
    rates = {f"Class {name}": change for name, change in shift.get("classes", {}).items()}
    rates |= {"The outcome": shift["prevalence"]} if "prevalence" in shift else {}
    changes = {
        name: abs(rate["change"]["estimate"])
        for name, rate in rates.items()
        if excludes(rate["change"], 0)
    }
    if not revealing or max(changes.values(), default=0) < PREVALENCE_CHANGE:
        return
    name = max(changes, key=changes.__getitem__)
    here, there = (percent(rates[name][key]["estimate"]) for key in ("here", "development"))
    text = (
        f"{name} occurs in {here} of {each.title} and {there} of development, and the features "
        f"tell the two apart (AUC {decimal(shift['site']['estimate'], 2)}), chiefly {revealing}."
    )
    yield Finding("site_shortcut", Severity.CAUTION, each.name, text, changes[name])


def confounded(view: View, each: SetView) -> Iterator[Finding]:
    """Performance that shrinks when only cases of one level of the confounder are compared."""
    confounder, name = each.diagnosis("confounder"), view.task.level_metrics[0]
    within = confounder.get("within", {}).get(name, {})
    overall = confounder.get("overall", {}).get(name)
    if overall is None or not has_interval(within) or within["high"] >= overall:
        return
    chance = view.metrics[name].chance
    if isinstance(chance, float) and overall <= chance:  # There is no result to explain.
        return
    if (gap := overall - within["estimate"]) >= CLEAR_DROP:
        text = (
            f"In {each.title}, {view.noun(name)} is {decimal(overall)} overall but "
            f"{Scale(name).text(within)} among cases with the same {confounder['name']}."
        )
        yield Finding("confounded", serious_if(gap >= LARGE_DROP), each.name, text, gap)


def grouping_loss(view: View, each: SetView) -> Iterator[Finding]:
    """A lower bound on the grouping loss that is above its noise."""
    loss = each.diagnosis("grouping_loss")
    if loss.get("estimate") is not None and loss["estimate"] > max(loss["noise"], GROUPING_LOSS):
        text = (
            f"In {each.title}, cases with the same score differ in risk: the grouping loss is at "
            f"least about {decimal(loss['estimate'])}."
        )
        yield Finding("grouping_loss", Severity.NOTE, each.name, text, loss["estimate"])


def resubstitution_gap(view: View) -> Iterator[Finding]:
    """A model that ranks its own training rows much better than others."""
    if _has_fallen(view, "validation", view.lead, by=CLEAR_DROP):
        gap = view.drop("validation", view.lead)["estimate"]
        text = (
            f"{view.label(view.lead)} is {decimal(gap)} higher on the rows that the model was "
            "fitted to than in validation."
        )
        yield Finding("resubstitution_gap", Severity.CAUTION, "validation", text)


def cohorts_differ(view: View) -> Iterator[Finding]:
    """More variation between the cohorts than chance explains."""
    pooled = view.sets.get("external")
    if pooled is None:
        return
    varying = [
        f"{view.noun(name)} (I² {100 * metric['i2']:.0f}%)"
        for name in view.headline
        if (metric := pooled.metric(name)).get("i2") is not None
        and metric["i2"] >= INCONSISTENCY
        and metric["q_p"] < INCONSISTENCY_P
    ]
    if varying:
        marked = f" ({pooled.tag})" if pooled.tag else ""
        text = f"The cohorts{marked} differ by more than chance in {listing(varying, most=6)}."
        yield Finding("cohorts_differ", Severity.CAUTION, "external", text)


RULES = (confounded,)
RISK_RULES = (discrimination_drop, only_ranking_holds, site_shortcut, grouping_loss)
STUDY_RULES = (cohorts_differ,)
