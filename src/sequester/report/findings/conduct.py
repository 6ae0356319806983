"""Findings about how the study was run."""

from collections.abc import Iterator, Mapping
from typing import Any

from sequester.errors import counted, listing
from sequester.files import Json
from sequester.report.amendments import became_met, changed_cases, earlier_questions
from sequester.report.custody import why_lowered
from sequester.report.findings.catalogue import Finding, Severity, serious_if
from sequester.report.goals import outcome_of
from sequester.report.numbers import Scale, joined
from sequester.report.versions import WEAKER, as_an_update, own_version, versions_at
from sequester.report.view import SetView, View

USES = {
    "looked_at": "had been looked at",
    "disclosed": "had been seen outside this study's looks",
    "developed_on": "had served for training or validation",
}


def earlier_uses(view: View, each: SetView) -> str:
    """Say why a set is post hoc. A look on another branch leaves no count, so any may be why."""
    reuse: Mapping[str, Any] = each.results.get("reuse", {})
    if why := why_lowered(view, each.results.get("registration", "")):
        return f"the vault found that {why}"
    unplanned = (own_version(view, each) or {}).get("unplanned")
    if uses := [words for use, words in USES.items() if reuse.get(use)]:
        return f"cases in it {joined(uses)}" + (f", and {unplanned}" if unplanned else "")
    return "cases in it had been seen, or used in development, elsewhere or under another plan"


def post_hoc(view: View, each: SetView) -> Iterator[Finding]:
    """A result whose plan was fixed after its cases had been seen or used."""
    if each.results.get("standing") == "post hoc":
        text = f"The result in {each.name} is post hoc: {earlier_uses(view, each)}."
        yield Finding("post_hoc", Severity.SERIOUS, each.name, text)


def pooled_post_hoc(view: View) -> Iterator[Finding]:
    """Cohorts that were chosen for pooling when a result was already known."""
    if view.pooled_after_a_look:
        text = "The pooled result is post hoc: the list of cohorts changed after a look."
        yield Finding("post_hoc", Severity.SERIOUS, "external", text)


def amended(view: View, each: SetView) -> Iterator[Finding]:
    """The same plan on corrected or fewer cases."""
    if each.results.get("standing") == "amended":
        has_turned = any(became_met(view, criterion) for criterion in view.criteria_of(each))
        effect = ", which turned a miss into a pass" if has_turned else ""
        text = f"After a look, {changed_cases(view, each)}{effect}.{_both(view, each, 0)}"
        yield Finding("amended", serious_if(has_turned), each.name, text)


def planned_reuse(view: View, each: SetView) -> Iterator[Finding]:
    """A later version on used cases, under a change plan that the first look pinned."""
    if each.results.get("standing") == "planned reuse":
        text = f"{as_an_update(view, each)} {WEAKER}"
        yield Finding("planned_reuse", Severity.CAUTION, each.name, text)


def unwrapped(view: View, each: SetView) -> Iterator[Finding]:
    """A model that could have read the vault, in this look or in an earlier one."""
    looks = view.custody["looks"] if view.custody and each.is_held_out else ()
    if any(look["model_run"] == "unwrapped" for look in looks):
        text = (
            f"The vault that holds {each.name} ran the developers' code with no wrapper, so that "
            "code could have read the labels."
        )
        yield Finding("model_unwrapped", Severity.CAUTION, each.name, text)


def question_changed(view: View) -> Iterator[Finding]:
    """A question that is not the one under which a result was registered."""
    sets: dict[str | None, list[str]] = {}
    for name, question in earlier_questions(view).items():
        sets.setdefault(question, []).append(name)
    for question, names in sets.items():
        was = f"the question was “{question}”" if question else "the plan stated no question."
        text = f"At the registration of {joined(names)}, {was}"
        yield Finding("question_changed", Severity.CAUTION, None, text)


def diverged(view: View, each: SetView) -> Iterator[Finding]:
    """A replay that did not give the look's numbers, by accident or as a correction."""
    if "diverged_from" not in each.results:
        return
    replay = (view.look_of(each) or {}).get("replay") or {}
    if why := replay.get("corrected"):
        text = f"The result in {each.name} is corrected: {why}.{_both(view, each, -1)}"
        yield Finding("corrected", Severity.SERIOUS, each.name, text)
        return
    places = f" It differs in {listing(replay['differs_in'])}." if replay.get("differs_in") else ""
    text = (
        f"A replay of {each.name} did not give all the numbers of its look, and this report "
        f"shows the replay.{places}{_both(view, each, -1)}"
    )
    yield Finding("replay_diverged", Severity.SERIOUS, each.name, text)


def standing_corrected(view: View, each: SetView) -> Iterator[Finding]:
    """A standing that an earlier release gave wrongly."""
    look = view.look_of(each) or {}
    if found := look.get("standing_corrected"):
        text = (
            f"The standing of {each.name} is corrected from {found['was']} to {look['standing']}: "
            f"{found['why']}."
        )
        yield Finding("corrected", Severity.CAUTION, each.name, text)


def _both(view: View, each: SetView, which: int) -> str:
    originals, name = view.originals(each), view.deciding_metrics(each)[0]
    if not originals:
        return ""
    was = Scale(name).text(originals[which][1]["metrics"].get(name))
    now = Scale(name).text(each.metric(name))
    return f" {view.label(name)} " + (
        f"is still {now}." if was == now else f"was {was}, and is {now}."
    )


def reused(view: View, each: SetView) -> Iterator[Finding]:
    """Cases that were not new when the look began. An amendment or an update is meant to."""
    reuse: Mapping[str, Any] = each.results.get("reuse", {})
    counts = {use: reuse[use] for use in USES if reuse.get(use)}
    if each.results.get("standing") in ("amended", "planned reuse"):
        counts.pop("looked_at", None)
    if not counts:
        return
    uses = joined(f"{count:,} {USES[use]}" for use, count in counts.items())
    text = f"Of {counted(each.results['counts']['rows'], 'case')} in {each.title}, {uses}."
    if "new" in reuse:
        name = view.deciding_metrics(each)[0]
        alone = Scale(name).text(reuse["new"]["metrics"].get(name))
        text += f" On the new cases alone, {view.noun(name)} is {alone}."
    severity = serious_if("developed_on" in counts)
    yield Finding("cases_reused", severity, each.name, text, max(counts.values()))


def disclosed(view: View) -> Iterator[Finding]:
    """A recorded sight of held-out labels or results."""
    events = view.summary["events"]
    for name in dict.fromkeys(event["set"] for event in events if event["kind"] == "disclosure"):
        text = (
            f"Labels or results of {name} were seen outside this study's own looks; the trail "
            "says how."
        )
        yield Finding("disclosed", Severity.CAUTION, name, text)


def superseded(view: View) -> Iterator[Finding]:
    """Looks that this report's results do not come from, but for originals and earlier versions."""
    looks = view.summary["looks"]
    beside = {key for look in looks if not look["superseded"] for key in look["amends"]}
    for each in view.looked:
        if each.results["standing"] == "planned reuse":
            versions = versions_at(view, each.name)
            beside |= {one["registration"] for one in versions if one["standing"] != "post hoc"}
    earlier: dict[str, list[Json]] = {}
    for look in looks:
        if look["looked"] and look["superseded"] and look["registration"] not in beside:
            earlier.setdefault(look["set"], []).append(look)
    for name, own in earlier.items():
        has_left = name not in view.sets
        goals = [goal for look in own for goal in (look["results"] or {}).get("goals") or ()]
        has_missed = any(outcome_of(goal) == "not met" for goal in goals)
        fate = ", and has since left the plan" if has_left else " under another registration"
        if not has_left and not view.sets[name].is_open:
            fate = ", and is sealed again"
        text = f"The set {name} had {counted(len(own), 'look')}{fate}."
        text += " A goal was missed then." if has_missed else ""
        yield Finding("superseded_look", serious_if(has_left or has_missed), name, text, len(own))


def data_notes(view: View) -> Iterator[Finding]:
    """What splitting and training warned of."""
    for note in view.summary["notes"]:
        yield Finding("data_note", Severity.CAUTION, None, note)


RULES = (post_hoc, amended, planned_reuse, unwrapped, diverged, standing_corrected, reused)
STUDY_RULES = (pooled_post_hoc, question_changed, disclosed, superseded, data_notes)
