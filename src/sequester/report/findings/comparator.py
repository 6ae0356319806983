"""Findings about the comparator, in the metrics that the goals name."""

from collections.abc import Iterator

from sequester.report.findings.catalogue import Finding, Severity, serious_if
from sequester.report.findings.performance import INCOMPLETE_SHARE
from sequester.report.goals import margin_of
from sequester.report.numbers import Scale, joined
from sequester.report.view import SetView, View, excludes, has_interval
from sequester.trail.ledger.entry import short


def differences(view: View, each: SetView) -> Iterator[Finding]:
    """A difference that favours the comparator, or one that is unclear where a goal rests on it."""
    deciding = [name for name in view.compared_metrics(each) if _has_direction(view, name)]
    for name in dict.fromkeys([*deciding, *view.deciding_metrics(each), view.lead]):
        difference = each.metric(name, difference=True)
        if not has_interval(difference) or not _has_direction(view, name):
            continue
        if not excludes(difference, 0):
            yield from _unclear(view, each, name) if name in deciding else ()
        elif (difference["low"] > 0) != view.metrics[name].higher_is_better:
            yield _worse(view, each, name)


def _has_direction(view: View, name: str) -> bool:
    return view.metrics[name].higher_is_better is not None


def _found(each: SetView, name: str) -> str:
    return Scale(name, difference=True).text(each.metric(name, difference=True))


def _margin(view: View, each: SetView, name: str) -> tuple[str, bool]:
    """Return the kind of margin that a goal sets on this difference, if any, and if it holds."""
    for criterion in view.criteria:
        is_own = (criterion["set"], criterion["metric"]) == (each.name, name)
        if is_own and (margin := margin_of(criterion)):
            return margin, bool(criterion["met"])
    return "", False


def _worse(view: View, each: SetView, name: str) -> Finding:
    text = (
        f"In {each.title} the model does worse than {view.evaluation['against']}: "
        f"{view.noun(name)} differs by {_found(each, name)}."
    )
    margin, holds = _margin(view, each, name)
    if margin:
        text += f" That is {'' if holds else 'not shown to be '}within the {margin} margin."
    size = abs(each.metric(name, difference=True)["estimate"])
    return Finding("worse_than_comparator", serious_if(not holds), each.name, text, size)


def _unclear(view: View, each: SetView, name: str) -> Iterator[Finding]:
    margin, holds = _margin(view, each, name)
    asked = [one for one in view.criteria if one["difference"] and one["metric"] == name]
    if holds or (asked and not margin and all(map(margin_of, asked))):
        return  # Where only a margin is claimed, no difference is needed.
    text = (
        f"In {view.noun(name)}, the model cannot be told from {view.evaluation['against']} in "
        f"{each.title}: the difference is {_found(each, name)}."
    )
    if margin:
        text += f" Nor is {margin} shown."
    clear = [other for other in view.headline if excludes(each.metric(other, difference=True), 0)]
    if clear:
        text += f" They do differ in {joined(map(view.noun, clear))}."
    yield Finding("difference_within_noise", Severity.CAUTION, each.name, text)


def pooled_differences(view: View) -> Iterator[Finding]:
    """The same of the pooled cohorts, where a goal rests on them."""
    pooled = view.pooled
    if pooled and any(criterion["set"] == pooled.name for criterion in view.criteria):
        yield from differences(view, pooled)


def changed(view: View, each: SetView) -> Iterator[Finding]:
    """A comparator that is not what was registered under its name before."""
    change = (view.look_of(each) or {}).get("comparator_change")
    if not change:
        return
    text = (
        f"In {each.title} the comparator, {view.evaluation['against']}, differs in its "
        f"{change['what']} from registration {short(change['registration'])}."
    )
    name = view.compared_metrics(each)[0]
    now = each.results["against"]["metrics"] if "against" in each.results else {}
    if name in change["metrics"] and name in now:
        before, after = (Scale(name).text(metrics[name]) for metrics in (change["metrics"], now))
        text += f" Its {view.noun(name)} was {before}, and is {after}."
    decides = any(criterion["difference"] for criterion in view.criteria_of(each))
    yield Finding("comparator_changed", serious_if(decides), each.name, text)


def fewer_compared(view: View, each: SetView) -> Iterator[Finding]:
    """Cases that the model scored and the comparator did not."""
    n, compared = each.results["n"], each.n_compared
    if compared is not None and compared < n:
        text = (
            f"In {each.title} the comparison rests on {compared:,} of {n:,} cases, since "
            f"{view.evaluation['against']} had no prediction for the rest."
        )
        share = 1 - compared / n
        decides = any(criterion["difference"] for criterion in view.criteria_of(each))
        severity = serious_if(decides and share >= INCOMPLETE_SHARE)
        yield Finding("incomplete_cases", severity, each.name, text, share)


RULES = (differences, changed, fewer_compared)
STUDY_RULES = (pooled_differences,)
