"""The first screen: the question, the verdict, and one result per set."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sequester.errors import counted, listing
from sequester.files import Json
from sequester.report.amendments import (
    amended_sets,
    became_met,
    changed_cases,
    earlier_questions,
    replaced_a_missed_goal,
)
from sequester.report.analysis_notes import analysis_notes
from sequester.report.blocks import Cell, Forest, Mark
from sequester.report.forests import difference_forest, forest_of, mark, set_marks
from sequester.report.goals import margin_of, measure_of, subgroup_of, tag_of
from sequester.report.numbers import Scale, joined
from sequester.report.variables import given_label
from sequester.report.variants import comparator_names, view_of
from sequester.report.view import View
from sequester.schema.places import entry_in, part_of, variant_in

_STANDINGS = {
    "pre-specified": "registered before any recorded look at these cases",
    "amended": "the same plan, on corrected or withdrawn cases",
    "planned reuse": "a later version on the same cases, under a change plan fixed beforehand",
    "post hoc": "cases had been seen or used before, so the result confirms nothing",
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
    rivals = comparator_names(view)
    verb = "how does it compare with" if any(map(margin_of, view.all_criteria)) else "does it beat"
    compared = f", and {verb} {joined(f'“{name}”' for name in rivals)}" if rivals else ""
    return (
        f"How well does the model “{view.evaluation['model']}” predict {outcome(view)} in cases "
        f"that it has not seen{compared}?"
    )


def outcome(view: View) -> str:
    """Name what is predicted."""
    planned = view.plan["outcome"]
    label = given_label(view.plan["study"], planned.get("event") or "")
    return view.layout.outcome(planned | {"event_label": label})


def verdict(view: View) -> Verdict:
    """Answer by the primary goal, and say what changed after the look."""
    answer = _answer(view)
    if made_up := view.summary.get("made_up"):
        headline = f"A rehearsal: the outcomes in {listing(made_up)} are made up."
        detail = f"They show the report's form, and foretell nothing. With them: {answer.headline}"
        return Verdict(headline, detail, "doubtful")
    changes = list(_changes_since_the_look(view))
    tone = "doubtful" if changes and answer.tone == "good" else answer.tone
    return Verdict(" ".join([answer.headline, *changes]), answer.detail, tone)


def _answer(view: View) -> Verdict:
    if not view.held_out:
        detail = "The plan has no test set and no external cohort, so nothing here is confirmed."
        headline = "Validation results only." if view.open else "No estimate of performance."
        return Verdict(headline, detail, "neutral")
    if not view.looked:
        seen = "These are validation results only." if view.open else ""
        if waiting := [each.name for each in view.held_out if view.is_waiting(each.name)]:
            headline = (
                f"No held-out result: waiting for the custodian's look at {listing(waiting)}."
            )
            return Verdict(headline, seen, "neutral")
        return Verdict("No held-out result: every held-out set is sealed.", seen, "neutral")
    primary = view.primary_goal
    if primary is None:
        detail = "The results describe the model, and pass or fail nothing."
        alone = " alone" if any(each["set"] != "validation" for each in view.all_criteria) else ""
        return Verdict(f"No goal was set on held-out data{alone}.", detail, "neutral")
    others = _other_goals([goal for goal in view.summary["goals"] if goal is not primary])
    tag = tag_of(view, primary)
    marked = f" ({tag})" if tag else ""
    if primary["outcome"] == "pending":
        return Verdict("The primary goal is not yet judged.", others, "neutral")
    if primary["outcome"] == "not evaluable":
        headline = f"The primary goal is not evaluable{marked}: it has no interval to judge."
        return Verdict(headline, others, "doubtful")
    if primary["outcome"] == "missed":
        return Verdict(f"The primary goal was not met{marked}.", others, "bad")
    if primary["post_hoc"]:
        headline = "The primary goal was met only post hoc, which confirms nothing."
        return Verdict(headline, others, "doubtful")
    return Verdict(f"The primary goal was met{marked}.", others, "doubtful" if tag else "good")


def _changes_since_the_look(view: View) -> Iterator[str]:
    if amended := amended_sets(view):
        clauses = [changed_cases(view, each) for each in amended[:2]]
        if amended[2:]:
            clauses.append(f"{counted(len(amended) - 2, 'more set')} changed")
        turned = [
            "the primary goal" if goal is view.primary_goal else f"goal {goal['goal']}"
            for goal in view.summary["goals"]
            if goal["outcome"] == "met" and any(became_met(view, each) for each in goal["criteria"])
        ]
        effect = f", which turned a miss of {joined(turned)} into a pass" if turned else ""
        yield f"After the look, {joined(clauses)}{effect}."
    if replaced_a_missed_goal(view):
        yield "An earlier primary goal was missed, and then replaced."
    if earlier_questions(view):
        yield "The question has changed since registration."


def _other_goals(goals: list[Json]) -> str:
    counts = Counter(map(_fate, goals))
    if not counts:
        return ""
    return f"Other goals: {', '.join(f'{count} {fate}' for fate, count in counts.items())}."


def _fate(goal: Json) -> str:
    if goal["outcome"] != "met":
        return "not met" if goal["outcome"] == "missed" else str(goal["outcome"])
    if goal["post_hoc"]:
        return "met post hoc"
    return "met" if goal["weight"] == "secondary" else "met without confirming"


def standing(view: View) -> str:
    """Say how far the open results were planned."""
    by_standing: dict[str, list[str]] = {}
    for each in view.looked:
        by_standing.setdefault(each.results["standing"], []).append(each.name)
    if view.pooled_after_a_look:
        by_standing.setdefault("post hoc", []).append("the choice of cohorts to pool")
    if len(by_standing) == 1 and not view.pooled_after_a_look:
        only = next(iter(by_standing))
        return f"{only.capitalize()}: {_STANDINGS.get(only, 'see the trail')}."
    return " ".join(
        f"{name.capitalize()}: {listing(sets, most=3)}." for name, sets in by_standing.items()
    )


def looks(view: View) -> str:
    """Count the looks, those at sets that have left the plan included."""
    spent = [look for look in view.summary["looks"] if look["looked"]]
    limit = view.evaluation["max_looks"]
    limit = min(limit, view.custody["max_looks"]) if view.custody else limit
    if not spent:
        return f"None yet. Each held-out case may have {limit}."
    sets = counted(len({look["set"] for look in spent}), "held-out set")
    text = f"{counted(len(spent), 'look')} at {sets}"
    if superseded := sum(look["superseded"] for look in spent):
        text += f", {superseded} superseded"
    most = max((freeze["looks"] for freeze in view.summary["freezes"].values()), default=0)
    if most > limit:
        allows = "the limit is" if view.custody else "the plan allows"
        return f"{text}. Some cases have had {most}, though {allows} {limit}."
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
    then = "ask the custodian for the look" if view.custody else "run `dvc repro`"
    return [f"When the plan is final, run {command}, commit, and {then}.", *lines]


def main_forest(view: View) -> Forest:
    """Plot what the primary goal judges, or else the leading metric, over the sets."""
    primary = view.primary_goal
    if primary and (where := primary["criteria"][0].get("where")):
        if variant := variant_in(where):
            return main_forest(view_of(view, variant))
        return _forest_of_part(view, primary["criteria"][0])
    metric, difference = view.lead, False
    if primary:
        metric, difference = (primary["criteria"][0][key] for key in ("metric", "difference"))
    bounds: dict[str, list[float]] = {}
    for asked in view.criteria:
        if (asked["metric"], asked["difference"]) == (metric, difference):
            bounds.setdefault(asked["set"], []).extend(_bounds(asked))
    rows: list[Mark | str] = []
    for each in view.sets.values():
        own, *originals = set_marks(view, each, metric, difference=difference)
        rows += [replace(own, goals=bounds.get(each.name, ())), *originals]
    if difference:
        forest = difference_forest(view, metric, rows)
    else:
        forest = forest_of(
            view, metric, rows, f"{measure_of(view, {'metric': metric})} in each set"
        )
    notes = [*(forest.notes or [view.metrics[metric].meaning])]
    notes += [*analysis_notes(view), "An upright bar marks a goal." if bounds else ""]
    return replace(forest, notes=[" ".join(notes).strip()])


def _bounds(criterion: Json) -> list[float]:
    return [criterion[side] for side in ("above", "below") if criterion[side] is not None]


def _forest_of_part(view: View, asked: Json) -> Forest:
    """Plot a subgroup's or a class's value over the sets."""
    where, name, difference = asked["where"], asked["metric"], asked["difference"]
    rows: list[Mark | str] = []
    for each in (each for each in view.sets.values() if each.name != "external"):
        row = Mark(each.label(), Cell("", "sealed"))
        if each.is_open:
            label = each.label(f"n = {part_of(each.results, where).get('n', 0):,}")
            entry = entry_in(each.results, where, name, difference=difference)
            row = mark(label, entry, Scale(name, difference), shape=each.shape)
        rows.append(replace(row, goals=_bounds(asked) if each.name == asked["set"] else ()))
    title = measure_of(view, asked) + subgroup_of(asked)
    title += f", minus that of {view.evaluation['against']}" if difference else ""
    return Forest(
        f"{title}, with {view.level} intervals",
        rows,
        reference=0 if difference else None,
        percent=Scale(name).is_percent,
        notes=["An upright bar marks a goal."],
    )


def call_for_caution(phrases: list[str]) -> str:
    """Point from the verdict to the serious findings, which a met goal does not cancel."""
    if not phrases:
        return ""
    more = f"; and {len(phrases) - 3} more" if len(phrases) > 3 else ""
    return f"Read with care: {'; '.join(phrases[:3])}{more}."
