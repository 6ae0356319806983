"""Each goal in words: what was asked, what was found, and how much that counts."""

from dataclasses import dataclass, replace

from sequester.files import Json
from sequester.report.amendments import as_judged_before
from sequester.report.net_benefit import beside_net_benefit
from sequester.report.numbers import Scale
from sequester.report.variables import with_time_unit
from sequester.report.variants import comparator_names, listed, view_of
from sequester.report.view import View
from sequester.schema.places import part_of, variant_in
from sequester.tasks import find_metric

_WEIGHTS = {
    "primary": "Primary goal",
    "secondary": "Secondary goal",
    "waiting": "Conditional goal",
    "descriptive": "Descriptive goal",
}


@dataclass(frozen=True)
class CriterionText:
    """One bound and its result."""

    claim: str
    result: str


@dataclass(frozen=True)
class GoalText:
    """A goal's row on the first screen."""

    number: int
    outcome: str
    """`met`, `not met`, `not evaluable` or `pending`."""
    weight: str
    tag: str
    counts: bool
    """Whether it confirms anything."""
    criteria: list[CriterionText]


def goal_texts(view: View) -> list[GoalText]:
    """Word the goals, in the order in which they are judged."""
    return [
        GoalText(
            number=goal["goal"],
            outcome="not met" if goal["outcome"] == "missed" else goal["outcome"],
            weight=_WEIGHTS[goal["weight"]],
            tag=tag_of(view, goal),
            counts=goal["weight"] in ("primary", "secondary") and not goal["post_hoc"],
            criteria=[
                CriterionText(claim(view, each), _result(view, each)) for each in goal["criteria"]
            ],
        )
        for goal in view.summary["goals"]
    ]


def tag_of(view: View, goal: Json) -> str:
    """Gather the tags of the held-out sets that a goal rests on."""
    names = [each["set"] for each in goal["criteria"] if each["set"] != "validation"]
    tags = [view.sets[name].tag for name in names if name in view.sets]
    return ", ".join(dict.fromkeys(filter(None, tags)))


def margin_of(criterion: Json) -> str:
    """Return `non-inferiority` or `equivalence` for a criterion that lets the model be worse."""
    above, below, metric = criterion["above"], criterion["below"], find_metric(criterion["metric"])
    if not criterion["difference"] or metric is None:
        return ""
    if above is not None and below is not None:
        return "equivalence" if above < 0 < below else ""
    allows_worse = above < 0 if below is None else below > 0
    return "non-inferiority" if allows_worse and metric.higher_is_better == (below is None) else ""


def outcome_of(criterion: Json) -> str:
    """Word the outcome of a criterion whose set is open."""
    if criterion["met"]:
        return "met"
    return "not evaluable" if criterion["low"] == criterion["high"] else "not met"


def claim(view: View, criterion: Json, *, of_earlier_plan: bool = False) -> str:
    """Word a criterion, as in `AUC in test above 0.7`."""
    scale = Scale(criterion["metric"], criterion["difference"])
    above, below = criterion["above"], criterion["below"]
    place = "the pooled cohorts" if criterion["set"] == "external" else criterion["set"]
    where = criterion.get("where", {})
    subject = f"{measure_of(view, criterion, of_earlier_plan=of_earlier_plan)} in {place}"
    subject += subgroup_of(criterion)
    remark = margin_of(criterion) or _of_sign(criterion)
    margin = f" ({remark})" if remark else ""
    if criterion["difference"]:
        against = "the comparator" if of_earlier_plan else view.evaluation["against"]
        against = where.get("against", against)
        against += "" if of_earlier_plan else _own_threshold(view, criterion, against)
        if (above, below) in ((0, None), (None, 0)) and not remark:
            return f"{subject} {'higher' if below is None else 'lower'} than that of {against}"
        subject = f"{subject}, minus that of {against},"
    if above is not None and below is not None:
        return f"{subject} between {scale.bound(above)} and {scale.bound(below)}{margin}"
    side, bound = ("above", above) if below is None else ("below", below)
    return f"{subject} {side} {scale.bound(bound)}{margin}"


def measure_of(view: View, criterion: Json, *, of_earlier_plan: bool = False) -> str:
    """Name a criterion's metric with its class, its horizon and, of several, its threshold."""
    where, name = criterion.get("where", {}), criterion["metric"]
    metric = (view.task.class_metrics if "class" in where else view.metrics).get(name)
    text = view.label(name, with_period=False)
    if "class" in where:
        text = f"{name if metric is None else metric.label} of class {where['class']}"
    elif "horizon" in where or not of_earlier_plan:
        outcome = view.plan["outcome"] | {key: where[key] for key in where if key == "horizon"}
        period = with_time_unit(view.plan["study"], view.layout.period(outcome, name))
        text = f"{text} {period}".strip()
    threshold = where.get("threshold")
    if listed(view, "threshold") and not of_earlier_plan and metric and "threshold" in metric.needs:
        threshold = view.evaluation["threshold"] if threshold is None else threshold
    if isinstance(threshold, dict):
        return f"{text} at the fitted threshold"
    return text if threshold is None else f"{text} at threshold {threshold:.6g}"


def subgroup_of(criterion: Json) -> str:
    """Word a criterion's subgroup, as in ` where sex is female`. Without one it is empty."""
    subgroup = criterion.get("where", {}).get("subgroup", {})
    return "".join(f" where {column} is {level}" for column, level in subgroup.items())


def _own_threshold(view: View, criterion: Json, against: str) -> str:
    """Among several thresholds, say where a comparator keeps its own."""
    given = [
        view.evaluation["against_threshold"],
        *view.evaluation.get("further_against_thresholds", ()),
    ]
    own = dict(zip(comparator_names(view), given, strict=False)).get(against)
    metric = view.metrics.get(criterion["metric"])
    is_used = listed(view, "threshold") and metric and "threshold" in metric.needs
    return f" at {own:.6g}" if is_used and own is not None else ""


def _of_sign(criterion: Json) -> str:
    """Keep a lower bias, or a higher slope, from being read as a better one."""
    metric = find_metric(criterion["metric"])
    is_one_sided = None in (criterion["above"], criterion["below"])
    if metric is None or metric.ideal is None or not (criterion["difference"] and is_one_sided):
        return ""
    return f"which need not mean nearer to {metric.ideal:g}"


def judgement(criterion: Json) -> str:
    """Give a judged criterion's estimate, and say how its limits stand to the bounds."""
    scale = _telling_scale(criterion)
    found = ("Difference " if criterion["difference"] else "") + scale.text(criterion)
    if criterion["estimate"] is None:
        return f"It has no value. {criterion['reason'] or ''}".strip()
    if criterion["low"] is None and criterion["high"] is None:
        return f"{found}. {criterion['reason'] or 'There is no interval to judge.'}"
    if criterion["low"] == criterion["high"]:
        return f"{found}: an interval of no width shows a lack of information."
    clauses = []
    for side, limit, word, sign in (("above", "low", "lower", 1), ("below", "high", "upper", -1)):
        if (bound := criterion[side]) is not None:
            clears = criterion[limit] is not None and sign * (criterion[limit] - bound) > 0
            verb = "is" if clears else "is not"
            clauses.append(f"the {word} limit {verb} {side} {scale.bound(bound)}")
    return f"{found}: {', and '.join(clauses)}."


def _result(view: View, criterion: Json) -> str:
    each = view.sets.get(criterion["set"])
    if each is None:
        is_awaited = criterion["set"] in ("external", *view.plan["data"].get("awaited", ()))
        return "Its data has yet to arrive." if is_awaited else "The set has no results."
    if criterion["met"] is None:
        waits = view.is_waiting(each.name)
        return "The set waits for the custodian." if waits else "The set is sealed."
    sentences = [judgement(criterion)]
    where = criterion.get("where", {})
    is_of_all_cases = where == variant_in(where)
    if criterion["metric"] == "net_benefit" and not criterion["difference"] and is_of_all_cases:
        sentences.append(beside_net_benefit(view_of(view, where).sets[each.name]))
    if where:
        part = part_of(each.results, where)
        size = part["against"].get("n") if criterion["difference"] and "against" in part else None
        if (n := size or part.get("n")) not in (None, each.results["n"]):
            sentences.append(f"It rests on n = {n:,}.")
    elif (
        criterion["difference"]
        and each.is_open
        and each.n_compared not in (None, each.results["n"])
    ):
        sentences.append(f"Both scored {each.n_compared:,} of the {each.results['n']:,} cases.")
    return " ".join(filter(None, [*sentences, *_before(view, criterion)]))


def _before(view: View, criterion: Json) -> list[str]:
    return [
        f"{name.capitalize()}, {outcome_of(was)}: {_telling_scale(was).text(was)}."
        for name, was in as_judged_before(view, criterion)
    ]


def _telling_scale(criterion: Json) -> Scale:
    """Show enough digits to tell a limit from the bound that it is judged against."""
    scale = Scale(criterion["metric"], criterion["difference"])
    pairs = [(criterion["low"], criterion["above"]), (criterion["high"], criterion["below"])]
    distinct = [pair for pair in pairs if None not in pair and pair[0] != pair[1]]
    while scale.more_digits < 9 and any(scale.bare(a) == scale.bare(b) for a, b in distinct):
        scale = replace(scale, more_digits=scale.more_digits + 1)
    return scale
