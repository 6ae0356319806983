"""A model's versions under a change plan."""

from collections.abc import Iterator

from sequester.errors import counted
from sequester.files import Json
from sequester.report.blocks import Cell, ReportTable, Row
from sequester.report.goals import claim, outcome_of
from sequester.report.numbers import Scale
from sequester.report.view import SetView, View
from sequester.trail.ledger.entry import short

WEAKER = "That is weaker than new data, because the developers had seen the earlier results."

_MET = {True: "met", False: "not all met", None: "not all judged yet"}


def versions_at(view: View, name: str) -> list[Json]:
    """Return the looks at a set under a change plan, oldest first, each with its version."""
    looks = {look["registration"]: look for look in view.summary["looks"] if look["set"] == name}
    versions = view.summary.get("versions", ())
    return [
        looks[each["registration"]] | each for each in versions if each["registration"] in looks
    ]


def own_version(view: View, each: SetView) -> Json | None:
    """Return the version that a set's numbers are of, if they are under a change plan."""
    return next((one for one in versions_at(view, each.name) if not one["superseded"]), None)


def as_an_update(view: View, each: SetView) -> str:
    """Say which planned update a set's result is, and what became of those before it."""
    updates = [one for one in versions_at(view, each.name) if one["standing"] == "planned reuse"]
    number = next(at for at, one in enumerate(updates, start=1) if not one["superseded"])
    missed = sum(one["met"] is False for one in updates[: number - 1])
    text = (
        f"The result in {each.name} is planned update {number} of {updates[0]['count']}, on cases "
        "that earlier versions had used."
    )
    return f"{text} Of the updates before it, {missed} missed a goal." if missed else text


def tables(view: View) -> Iterator[ReportTable]:
    """List every version, once there is more than one."""
    by_set = [versions_at(view, each.name) for each in view.held_out]
    by_set = [versions for versions in by_set if any(one["against"] for one in versions[1:])]
    if not by_set:
        return
    rows: list[Row] = [
        [
            Cell(one["model"], f"{one['set']}, {short(one['registration'])}"),
            short(one["against"] or ""),
            one["standing"],
            Cell(_MET[one["met"]], _goals(view, one)),
        ]
        for versions in by_set
        for one in versions
    ]
    count = next(one["count"] for versions in by_set for one in versions)
    note = (
        f"The change plan allows {counted(count, 'update')}, and divides the error rate over "
        f"them. Each reuses the held-out cases. {WEAKER}"
    )
    head = ["Version", "Against", "Standing", "Its goals"]
    yield ReportTable("Versions under the change plan", head, rows, [note], layout="words")


def _goals(view: View, version: Json) -> str:
    text = "; ".join(
        f"{claim(view, goal, of_earlier_plan=True)}: {outcome_of(goal)}, "
        f"{Scale(goal['metric'], goal['difference']).text(goal)}"
        for goal in (version["results"] or {}).get("goals") or ()
    )
    return text and f"({text})"
