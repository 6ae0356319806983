"""The follow-up of a survival study: its length, how it ended, and the numbers at risk."""

from collections.abc import Iterator, Mapping
from typing import Any

from sequester.limits import FEWEST_VALUES
from sequester.report.blocks import Block, Cell, Heading, ReportTable, Row
from sequester.report.numbers import measure
from sequester.report.variables import time_title
from sequester.report.view import SetView, View

_OVER_TIME = {
    "at_risk": "At risk",
    "events": "Events so far",
    "competing_events": "Competing events so far",
    "censored": "Censored so far",
}


def blocks(view: View) -> Iterator[Block]:
    """Give the sets one table, and each of them its numbers at risk."""
    if not view.observed:
        return
    yield Heading("Follow-up")
    yield _length_and_end(view)
    notes = ["Events are counted up to and including each time, and censoring before it."]
    for each in (each for each in view.observed if "follow_up" in each.results):
        times: list[Mapping[str, Any]] = [*each.results["follow_up"]["over_time"]]
        rows: list[Row] = [
            [label, *(f"{at[key]:,}" for at in times)]
            for key, label in _OVER_TIME.items()
            if all(key in at for at in times)
        ]
        head = [time_title(view.plan["study"]), *(f"{at['time']:,.10g}" for at in times)]
        yield ReportTable(f"Numbers at risk in {each.title}", head, rows, notes, layout="matrix")
        notes = []


def _length_and_end(view: View) -> ReportTable:
    outcome = view.plan["outcome"]
    has_competing = bool(outcome.get("competing"))
    rows: list[Row] = []
    for each in view.observed:
        counts = each.results["counts"]
        ends = [_count(counts["events"], counts.get("events_by_horizon"), "by")]
        if has_competing:
            ends.append(
                _count(counts["competing_events"], counts.get("competing_by_horizon"), "by")
            )
        ends.append(_count(counts["non_events"], _censored_early(each), "before"))
        rows.append([each.label_with_n, *_length(each), *ends])
    unit = view.plan["study"].get("time_unit") or f"the unit of the column {outcome['time']}"
    head = ["", "Median follow-up (quartiles)", "Total follow-up", "Events"]
    head += [*["Competing events"] * has_competing, "Censored"]
    return ReportTable(f"Follow-up and censoring, in {unit}", head, rows, list(_notes(view)))


def _length(each: SetView) -> list[Cell]:
    if "follow_up" not in each.results:
        return [Cell("", "not given")] * 2
    found = each.results["follow_up"]
    q1, median, q3 = (
        "not reached" if time is None else measure(time)
        for time in (found["q1"], found["median"], found["q3"])
    )
    total = "undefined" if found["total"] is None else measure(found["total"])
    return [Cell(median, f"({q1} to {q3})"), Cell(total)]


def _censored_early(each: SetView) -> int | None:
    times = each.results["follow_up"]["over_time"] if "follow_up" in each.results else []
    return next((at["censored"] for at in times if at["time"] == each.results.get("horizon")), None)


def _count(in_all: int, early: int | None, when: str) -> Cell:
    return Cell(f"{in_all:,}", "" if early is None else f"({early:,} {when} the horizon)")


def _notes(view: View) -> Iterator[str]:
    yield (
        "The median and quartiles are by reverse Kaplan-Meier: they are of the time for which "
        "cases would have been followed with no event of any kind. The total adds the times seen."
    )
    if view.plan["outcome"].get("censor_at_horizon"):
        yield "Follow-up was cut at the horizon, so these describe no time beyond it."
    if any("follow_up" not in each.results for each in view.observed):
        yield (
            f"Its length is not given for fewer than {FEWEST_VALUES} cases, or in results that "
            "release 0.1.0 stored."
        )
