"""The first screen: the question, the verdict, and one result per set."""

from collections import Counter
from dataclasses import dataclass, replace

from sequester.errors import counted, listing
from sequester.files import Json
from sequester.report.blocks import Forest, Mark
from sequester.report.forests import forest_of, set_marks
from sequester.report.goals import tag_of
from sequester.report.view import View

_STANDINGS = {
    "pre-specified": "the plan was registered before any recorded look",
    "amended": "the same plan, on corrected or withdrawn cases",
    "post hoc": "the cases had been looked at or disclosed, so the result confirms nothing",
}


@dataclass(frozen=True)
class Verdict:
    """The answer. Its `tone` is `good`, `bad`, `doubtful` or `neutral`."""

    headline: str
    detail: str
    tone: str


def question(view: View) -> str:
    """Return the plan's question, or word one from the plan."""
    if asked := view.plan["study"]["question"]:
        return str(asked)
    against = view.evaluation["against"]
    return (
        f"How well does the model “{view.evaluation['model']}” predict {outcome(view)} in cases "
        f"that it has not seen{f', and does it beat “{against}”' if against else ''}?"
    )


def outcome(view: View) -> str:
    """Name what is predicted."""
    return view.layout.outcome(view.plan["outcome"])


def verdict(view: View) -> Verdict:
    """Answer by the primary goal."""
    if not view.held_out:
        detail = "The plan has no test set and no external cohort, so nothing here is confirmed."
        return Verdict("Validation results only.", detail, "neutral")
    if not view.looked:
        seen = "These are validation results only." if view.open else ""
        return Verdict("No held-out result: every held-out set is sealed.", seen, "neutral")
    goals = view.summary["goals"]
    primary = next((goal for goal in goals if goal["weight"] == "primary"), None)
    if primary is None:
        detail = "The results describe the model, and pass or fail nothing."
        return Verdict("No goal was set on held-out data.", detail, "neutral")
    others = _other_goals([goal for goal in goals if goal is not primary])
    tag = tag_of(view, primary)
    marked = f" ({tag})" if tag else ""
    if primary["outcome"] == "pending":
        return Verdict("The primary goal is not yet judged.", others, "neutral")
    if primary["outcome"] == "missed":
        return Verdict(f"The primary goal was not met{marked}.", others, "bad")
    if primary["post_hoc"]:
        headline = "The primary goal was met only post hoc, which confirms nothing."
        return Verdict(headline, others, "doubtful")
    return Verdict(f"The primary goal was met{marked}.", others, "doubtful" if tag else "good")


def _other_goals(goals: list[Json]) -> str:
    counts = Counter(map(_fate, goals))
    if not counts:
        return ""
    return f"Other goals: {', '.join(f'{count} {fate}' for fate, count in counts.items())}."


def _fate(goal: Json) -> str:
    if goal["outcome"] != "met":
        return "not met" if goal["outcome"] == "missed" else "pending"
    if goal["post_hoc"]:
        return "met post hoc"
    return "met" if goal["weight"] == "secondary" else "met without confirming"


def standing(view: View) -> str:
    """Say how far the open results were planned."""
    by_standing: dict[str, list[str]] = {}
    for each in view.looked:
        by_standing.setdefault(each.results["standing"], []).append(each.name)
    if len(by_standing) == 1:
        only = next(iter(by_standing))
        return f"{only.capitalize()}: {_STANDINGS.get(only, 'see the trail')}."
    return " ".join(
        f"{name.capitalize()}: {listing(sets, most=3)}." for name, sets in by_standing.items()
    )


def looks(view: View) -> str:
    """Count the looks, those at sets that have left the plan included."""
    spent = [look for look in view.summary["looks"] if look["looked"]]
    limit = view.evaluation["max_looks"]
    if not spent:
        return f"None yet. Each held-out case may have {limit}."
    sets = counted(len({look["set"] for look in spent}), "held-out set")
    text = f"{counted(len(spent), 'look')} at {sets}"
    if superseded := sum(look["superseded"] for look in spent):
        text += f", {superseded} superseded"
    most = max((freeze["looks"] for freeze in view.summary["freezes"].values()), default=0)
    return f"{text}. No case has had more than {most} of the {limit} allowed."


def ways_on(view: View) -> list[str]:
    """Say why each sealed set is sealed and how to open it. New sets share one sentence."""
    registered = {look["set"] for look in view.summary["looks"]}
    sealed = [each for each in view.held_out if not each.is_open]
    new = [each for each in sealed if each.name not in registered]
    lines = [f"{each.name} is sealed. {each.reason}" for each in sealed if each not in new]
    if not new:
        return lines
    names = [each.name for each in new]
    cohorts = list(view.plan["data"]["external"])
    if len(cohorts) > 1 and set(cohorts) <= set(names):
        names = [*(name for name in names if name not in cohorts), "external"]
    command = f"`sequester register {' '.join(names)}`"
    return [f"When the plan is final, run {command}, commit, and run `dvc repro`.", *lines]


def main_forest(view: View) -> Forest:
    """Plot the metric of the primary goal, or else the leading one, over the sets."""
    goals = view.summary["goals"]
    criteria = [each for goal in goals for each in goal["criteria"] if not each["difference"]]
    primary = {goal["goal"] for goal in goals if goal["weight"] == "primary"}
    metric = next((each["metric"] for each in criteria if each["goal"] in primary), view.lead)
    bounds: dict[str, list[float]] = {}
    for each in criteria:
        if each["metric"] == metric:
            limits = [each[side] for side in ("above", "below") if each[side] is not None]
            bounds.setdefault(each["set"], []).extend(limits)
    rows: list[Mark | str] = []
    for each in view.sets.values():
        own, *originals = set_marks(view, each, metric)
        rows += [replace(own, goals=bounds.get(each.name, ())), *originals]
    notes = [view.metrics[metric].meaning]
    notes += ["An upright bar marks a goal." if bounds else ""]
    forest = forest_of(view, metric, rows, f"{view.label(metric)} in each set")
    return replace(forest, notes=[" ".join(notes).strip()])


def call_for_caution(phrases: list[str]) -> str:
    """Point from the verdict to the serious findings, which a met goal does not cancel."""
    if not phrases:
        return ""
    more = f"; and {len(phrases) - 3} more" if len(phrases) > 3 else ""
    return f"Read with care: {'; '.join(phrases[:3])}{more}."
