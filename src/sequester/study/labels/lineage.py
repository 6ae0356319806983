"""Recognising today's rows as cases that the ledger already knows."""

from collections.abc import Iterable

import numpy as np

from sequester.errors import counted
from sequester.plan.plan import Plan
from sequester.study.labels.partition import Partition
from sequester.study.sets.sources import identity_columns, outcome_columns
from sequester.terminal import warn
from sequester.trail.records.cases import CaseDigests, names_in
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.rows import NormalisedRows, isin


def cohort_of(
    name: str, rows: NormalisedRows, sets: Partition, plan: Plan, history: History
) -> str:
    """Name the source within which a held-out set's ids mean one person each."""
    if plan.data.shared_ids == "same" or (name == "test" and plan.split.test_file is None):
        return "development"
    before = sets.held_out[name].freeze
    if before is not None and _shared_ids(rows, before.cases):
        return before.cases.cohort
    for freeze in reversed(history.freezes.values()):
        if freeze.set not in plan.held_out and _is_renamed(freeze, rows, plan):
            warn(
                f"{name} shares {counted(_shared_ids(rows, freeze.cases), 'id')} with the earlier "
                f"set {freeze.set}, and nothing shows that they are other people, so they count "
                "as the same cases."
            )
            return freeze.cases.cohort
    development = sets.development
    if name == "test" and development is not None:
        return name if isin(rows.subjects, development.rows.subjects).any() else "development"
    return name


def moved_from(
    name: str, rows: NormalisedRows, cohort: str, sets: Partition, plan: Plan, history: History
) -> tuple[str, ...]:
    """Name the other cohorts that have lost ids which a set now has.

    Where such a cohort still has some of these ids, the two are merely numbered alike. Where it
    has no cases left, the content has the last word, if it can be compared.
    """
    if plan.data.shared_ids == "unrelated" or len(rows) == 0:
        return ()
    present = {each: freeze.cases.subjects for each, freeze in sets.in_vault.items()}
    present |= {each: cases.rows.subjects for each, cases in sets.tables.items()}
    found = []
    for other in sorted({cases.cohort for cases in history.cases.values()} - {cohort}):
        earlier = [cases for cases in history.cases.values() if cases.cohort == other]
        remaining = [
            subjects
            for each, subjects in present.items()
            if each != name and _cohort_now(each, sets, plan) == other
        ]
        subjects = names_in(earlier, rows).subjects
        if any(isin(subjects, kept).any() for kept in remaining):
            continue
        sharing = [cases for cases in earlier if isin(subjects, cases.subjects).any()]
        if sharing and (remaining or _may_be_same(sharing, rows)):
            found.append(other)
    return tuple(found)


def _cohort_now(name: str, sets: Partition, plan: Plan) -> str:
    if name == "development" or (name == "test" and plan.split.test_file is None):
        return "development"
    freeze = sets.held_out[name].freeze
    return name if freeze is None else freeze.cases.cohort


def _may_be_same(earlier: list[CaseDigests], rows: NormalisedRows) -> bool:
    return any(
        2 * _shared_ids(rows, cases) > min(len(rows), len(cases))
        and not any(map(rows.has, cases.contents))
        for cases in earlier
    )


def _shared_ids(rows: NormalisedRows, cases: CaseDigests) -> int:
    names = names_in([cases], rows)
    return int((isin(names.ids, cases.ids) | isin(names.subjects, cases.subjects)).sum())


def _is_renamed(freeze: Freeze, rows: NormalisedRows, plan: Plan) -> bool:
    """Take a dropped set's ids for the same people, unless the content can say otherwise.

    It cannot when the rows held too little to tell apart, or a column has since been removed.
    """
    if 2 * _shared_ids(rows, freeze.cases) <= min(len(rows), freeze.n):
        return False
    varying = [name for name, share in rows.agreement.items() if share < 1]
    if any(freeze.columns.get(name) == rows.column_digests[name] for name in varying):
        return True
    can_compare = any(rows.has(columns) for columns in freeze.cases.contents)
    return not can_compare and plan.data.shared_ids != "unrelated"


def unrecorded_development(history: History, sets: Partition) -> NormalisedRows | None:
    """Return the development rows that no entry shows as such, if there are any."""
    if sets.development is None:
        return None
    rows = sets.development.rows
    is_new = np.ones(len(rows), dtype=bool)
    contents = {}
    for entry in history.of_kind("development"):
        earlier = history.cases[entry.id]
        is_known = isin(rows.ids, earlier.ids) & isin(rows.subjects, earlier.subjects)
        for columns in filter(rows.has, earlier.contents):
            if columns not in contents:
                contents[columns] = rows.contents(columns)
            is_known &= isin(contents[columns], earlier.contents[columns].digests)
        is_new &= ~is_known
    if not is_new.any():
        return None
    return rows if is_new.all() else rows.take(is_new)


def frozen_among(
    development: NormalisedRows, freezes: Iterable[Freeze], plan: Plan, history: History
) -> Freeze | None:
    """Return the first of the freezes that has cases among these development rows."""
    candidates = [freeze for freeze in freezes if freeze.n]
    if not candidates:
        return None
    cases = CaseDigests.of(development, cohort="development", earlier=history.cases.values())
    people, _ = history.people_with({"today": cases})
    for freeze in candidates:
        is_dropped = freeze.set not in plan.held_out
        if np.isin(people["today"], people[freeze.entry.id]).any() or (
            is_dropped and _is_renamed(freeze, development, plan)
        ):
            return freeze
    return None


def used_in(other: History, rows: NormalisedRows, plan: Plan) -> int:
    """Count the rows that another study has used, whose ids alone say nothing about ours."""
    used = [look.registration.freeze_id for look in other.looks if look.is_spent]
    used += [entry.body["freeze"] for entry in other.of_kind("disclosure")]
    named = [*identity_columns(plan)[:1], *outcome_columns(plan)]
    ours = {rows.column_digests[key] for key in named}
    if any(ours <= set(other.freezes[key].columns.values()) for key in used):
        return len(rows)
    used += [entry.id for entry in other.of_kind("development")]
    cases = CaseDigests.of(rows, cohort="another study", earlier=other.cases.values())
    people, _ = other.people_with({"ours": cases})
    is_used = np.zeros(len(rows), dtype=bool)
    for key in used:
        is_used |= np.isin(people["ours"], people[key])
    return int(is_used.sum())
