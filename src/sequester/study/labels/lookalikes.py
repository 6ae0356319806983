"""Stopping where a set's cases are new by id and content, yet could be a used set's."""

import numpy as np

from sequester.errors import RefusedError, counted
from sequester.plan.plan import Plan
from sequester.study.models.in_data import prediction_keys
from sequester.study.sets.sources import outcome_columns
from sequester.tables import Table
from sequester.trail.records.cases import CaseDigests
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.rows import NormalisedRows

_SIZE_TOLERANCE = 0.25


def same_cases_as(
    name: str,
    rows: NormalisedRows,
    cases: CaseDigests,
    plan: Plan,
    history: History,
    *,
    declared: bool | None,
) -> list[str] | None:
    """Return the freezes whose history a new one takes over, or None where that is no question.

    `declared` is the user's word on whether the cases are the same.
    """
    used = {look.registration.freeze_id for look in history.looks if look.is_spent}
    used |= {entry.body["freeze"] for entry in history.of_kind("disclosure")}
    earlier = [
        freeze
        for key, freeze in history.freezes.items()
        if key in used and (freeze.set == name or freeze.set not in plan.held_out)
    ]
    if not earlier or len(rows) == 0:
        return None
    people, _ = history.people_with({"today": cases})
    today = people.pop("today")
    earlier = [each for each in earlier if 2 * np.isin(people[each.entry.id], today).sum() < each.n]
    alike = [
        each
        for each in earlier
        if _has_outcomes_of(each, rows, plan, history)
        or (each.set == name and not _can_tell_apart(each, rows, plan))
    ]
    if declared is not None:
        own = [each for each in earlier if each.set == name]
        return [each.entry.id for each in alike or own[-1:] or earlier[-1:] if declared]
    if alike and 2 * np.isin(today, np.concatenate(list(people.values()))).sum() < len(rows):
        raise RefusedError(_question(name, alike[-1]))
    return None


def _can_tell_apart(freeze: Freeze, rows: NormalisedRows, plan: Plan) -> bool:
    """Unlike rows are other people only if they are compared without any model's scores."""
    header = Table("", rows.cells[:0], {})
    supplied = [name for name, model in plan.models.items() if model.kind == "table"]
    scores = {key for name in supplied for key in prediction_keys(plan, name, header)}
    return any(
        rows.has(columns) and scores.isdisjoint(columns) for columns in freeze.cases.contents
    )


def _has_outcomes_of(freeze: Freeze, rows: NormalisedRows, plan: Plan, history: History) -> bool:
    """Ask for the same outcomes in order, or for their counts give or take a few cases."""
    outcome, added = outcome_columns(plan)[-1], len(rows) - freeze.n
    if freeze.columns.get(outcome) == rows.column_digests[outcome]:
        return True
    if abs(added) > _SIZE_TOLERANCE * freeze.n:
        return False
    before, now = _recorded_counts(freeze, history), sorted(rows.cells[outcome].value_counts())
    if sum(before) != freeze.n or len(before) != len(now):
        return added == 0
    return bool(np.abs(np.subtract(now, before)).sum() <= abs(added) + 2 * (freeze.n // 100))


def _recorded_counts(freeze: Freeze, history: History) -> list[int]:
    for look in history.looks:
        if look.registration.freeze_id == freeze.entry.id and look.recorded("evaluate"):
            counts = look.recorded("evaluate")[0].body["results"].get("counts", {})
            if "events" in counts and "non_events" in counts:
                competing = filter(None, [counts.get("competing_events")])
                return sorted([counts["events"], counts["non_events"], *competing])
            return sorted(filter(None, counts.get("classes", {}).values()))
    return []


def _question(name: str, earlier: Freeze) -> str:
    return (
        f"Most ids of {name} are new, but its cases could be the "
        f"{counted(earlier.n, 'case')} of {earlier.set} that were used before, and nothing shows "
        f'whether they are the same people. Run `sequester freeze {name} --reason "..."` with '
        "--same-cases, which carries their history over, or with --new-cases."
    )
