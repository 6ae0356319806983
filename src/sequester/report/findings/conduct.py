"""Findings about how the study was run."""

from collections.abc import Iterator, Mapping
from typing import Any

from sequester.errors import counted
from sequester.files import Json
from sequester.report.findings.catalogue import Finding, Severity, serious_if
from sequester.report.numbers import Scale, joined
from sequester.report.view import SetView, View

USES = {
    "looked_at": "had been looked at",
    "disclosed": "had been disclosed",
    "developed_on": "had served for training or validation",
}


def post_hoc(view: View, each: SetView) -> Iterator[Finding]:
    """A result whose plan was fixed after its cases had been seen."""
    if each.results.get("standing") == "post hoc":
        text = (
            f"The result in {each.name} is post hoc: its cases were looked at under another plan, "
            "or disclosed."
        )
        yield Finding("post_hoc", Severity.SERIOUS, each.name, text)


def amended(view: View, each: SetView) -> Iterator[Finding]:
    """The same plan on corrected or fewer cases."""
    if each.results.get("standing") == "amended":
        text = f"The cases of {each.name} were changed after a look.{_both(view, each, 0)}"
        yield Finding("amended", Severity.CAUTION, each.name, text)


def diverged(view: View, each: SetView) -> Iterator[Finding]:
    """A replay that did not give the look's numbers."""
    if "diverged_from" in each.results:
        text = (
            f"A replay of {each.name} did not give all the numbers of its look, and this report "
            f"shows the replay.{_both(view, each, -1)}"
        )
        yield Finding("replay_diverged", Severity.SERIOUS, each.name, text)


def _both(view: View, each: SetView, which: int) -> str:
    originals, scale = view.originals(each), Scale(view.lead)
    if not originals:
        return ""
    was = scale.text(originals[which][1]["metrics"].get(view.lead))
    return f" {view.label(view.lead)} was {was}, and is {scale.text(each.metric(view.lead))}."


def reused(view: View, each: SetView) -> Iterator[Finding]:
    """Cases that were not new when the look began. An amendment reuses them by definition."""
    reuse: Mapping[str, Any] = each.results.get("reuse", {})
    counts = {use: reuse[use] for use in USES if reuse.get(use)}
    if each.results.get("standing") == "amended":
        counts.pop("looked_at", None)
    if not counts:
        return
    uses = joined(f"{count:,} {USES[use]}" for use, count in counts.items())
    text = f"Of {counted(each.results['counts']['rows'], 'case')} in {each.title}, {uses}."
    if "new" in reuse:
        alone = Scale(view.lead).text(reuse["new"]["metrics"].get(view.lead))
        text += f" On the new cases alone, {view.noun(view.lead)} is {alone}."
    severity = serious_if("developed_on" in counts)
    yield Finding("cases_reused", severity, each.name, text, max(counts.values()))


def disclosed(view: View) -> Iterator[Finding]:
    """A recorded sight of held-out labels or results."""
    events = view.summary["events"]
    for name in dict.fromkeys(event["set"] for event in events if event["kind"] == "disclosure"):
        text = f"Labels or results of {name} were seen outside the pipeline; the trail says why."
        yield Finding("disclosed", Severity.CAUTION, name, text)


def superseded(view: View) -> Iterator[Finding]:
    """Looks that this report's results do not come from, other than the originals of amendments."""
    looks = view.summary["looks"]
    beside = {key for look in looks if not look["superseded"] for key in look["amends"]}
    earlier: dict[str, list[Json]] = {}
    for look in looks:
        if look["looked"] and look["superseded"] and look["registration"] not in beside:
            earlier.setdefault(look["set"], []).append(look)
    for name, own in earlier.items():
        has_left = name not in view.sets
        goals = [goal for look in own for goal in (look["results"] or {}).get("goals") or ()]
        has_missed = not all(goal["met"] for goal in goals)
        fate = ", and has since left the plan" if has_left else " under another registration"
        text = f"The set {name} had {counted(len(own), 'look')}{fate}."
        text += " A goal was missed then." if has_missed else ""
        yield Finding("superseded_look", serious_if(has_left or has_missed), name, text, len(own))


def data_notes(view: View) -> Iterator[Finding]:
    """What splitting and training warned of."""
    for note in view.summary["notes"]:
        yield Finding("data_note", Severity.CAUTION, None, note)


RULES = (post_hoc, amended, diverged, reused)
STUDY_RULES = (disclosed, superseded, data_notes)
