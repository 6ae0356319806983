"""Which rows of the development table are the test set: a new draw, or the recorded members."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sequester.errors import InputError, RefusedError, counted, listing
from sequester.plan.data import HoldOutRule
from sequester.plan.plan import Plan
from sequester.study.labels.raw import CaseTable
from sequester.study.sets.outcomes import outcome_in, reader_of
from sequester.study.sets.sources import is_categorical, missing_codes
from sequester.study.sets.splits import Subjects
from sequester.tables import canonical, dates, feature
from sequester.trail.records.cases import names_in
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.rows import Mask, isin


def draw_test_set(cases: CaseTable, plan: Plan) -> Mask:
    """Apply `split.test` afresh."""
    rule = plan.split.rule
    if rule is not None and rule.column is not None:
        return _whole_subjects(cases, meets_rule(cases, plan), rule)
    if isinstance(plan.split.test, HoldOutRule):
        return _isolating(cases, plan.split.test, plan)
    draw = f"test {plan.split.seed}"
    return _subjects(cases, plan).share(plan.split.test, draw=draw, setting="split.test")


def meets_rule(cases: CaseTable, plan: Plan) -> Mask:
    """Tell which rows are from the test set's sites or period, if that is how it is chosen."""
    rule, table = plan.split.rule, cases.table
    if rule is None or rule.column is None:
        return np.zeros(len(cases.rows), dtype=bool)
    if rule.start is not None:
        days = dates(table, rule.column, setting="split.test.column")
        if np.isnat(days).any():
            raise InputError(
                f"{table.source}, row {table.cells.index[np.isnat(days)][0]}, column "
                f"{rule.column}: the date is missing, so split.test cannot place the row. "
                "Fill it in, or remove the row."
            )
        return np.asarray(days >= np.datetime64(rule.start))
    typed = table.column(rule.column, setting="split.test.column")
    cells, wanted = canonical(typed), canonical(type(typed)(rule.values, dtype=typed.dtype))
    for value, found in zip(rule.values or (), wanted.isin(cells.unique()), strict=True):
        if not found:
            raise InputError(
                f"split.test.values names {value!r}, which no row of {table.source} has in "
                f"{rule.column}. It holds: {listing(sorted(set(typed)), most=10)}."
            )
    return cells.isin(wanted).to_numpy(dtype=bool)


def _whole_subjects(cases: CaseTable, chosen: Mask, rule: HoldOutRule) -> Mask:
    subjects = cases.rows.subjects
    held_out = isin(subjects, subjects[chosen])
    straddling = len(np.unique(subjects[held_out & ~chosen]))
    if straddling and not rule.whole_subjects:
        raise RefusedError(
            f"Leakage: split.test would put rows of {counted(straddling, 'subject')} in both the "
            "development data and the test set. Add `whole_subjects: true` to split.test to hold "
            "out all their rows, or remove one side from the table."
        )
    if not held_out.any() or held_out.all():
        raise InputError(
            f"split.test picks {'every' if held_out.any() else 'no'} row of {cases.table.source}; "
            "change the rule so that both sides have cases."
        )
    return held_out


def _isolating(cases: CaseTable, rule: HoldOutRule, plan: Plan) -> Mask:
    from sequester.analysis.generalisation.confounding import confound_isolating_test

    assert rule.size is not None
    subjects, confounder = _subjects(cases, plan), _confounder(cases, plan)
    chosen = confound_isolating_test(
        subjects.strata, confounder[subjects.first_row], size=rule.size, rng=plan.split.seed
    )
    return np.asarray(chosen, dtype=bool)[subjects.of_row]


def isolation_achieved(development: CaseTable, test: CaseTable, plan: Plan) -> list[str]:
    """Say how much less the confounder tells of the outcome in the test set, if it is isolated."""
    if plan.split.rule is None or plan.split.rule.isolate is None:
        return []

    from sequester.analysis.generalisation.confounding import mutual_information

    nats = []
    for cases in (development, test):
        subjects = _subjects(cases, plan)
        confounder = _confounder(cases, plan)[subjects.first_row]
        nats.append(mutual_information(subjects.strata, confounder))
    return [
        f"the mutual information of {plan.split.rule.isolate} and the outcome is {nats[1]:.3f} "
        f"nats, against {nats[0]:.3f} in the development data"
    ]


def _subjects(cases: CaseTable, plan: Plan) -> Subjects:
    reader, outcome = reader_of(plan), outcome_in(plan)
    truth = reader.read(
        cases.table, outcome.with_classes(reader.find_classes([cases.table], outcome))
    )
    return Subjects(cases.rows.subjects, plan.task.strata(truth))


def _confounder(cases: CaseTable, plan: Plan) -> NDArray[Any]:
    assert plan.split.rule is not None and plan.split.rule.isolate is not None
    column = plan.split.rule.isolate
    return feature(
        cases.table,
        column,
        setting="split.test.isolate",
        missing=missing_codes(plan, column),
        numeric=False if is_categorical(plan, column) else None,
    ).to_numpy()


def recorded_members(cases: CaseTable, freeze: Freeze, *, follow_content: bool) -> Mask:
    """Find a freeze's cases by id or, if asked, also by a respelled id or by their content."""
    if not follow_content:
        return isin(cases.rows.ids, freeze.cases.ids)
    by_id = isin(names_in([freeze.cases], cases.rows).ids, freeze.cases.ids)
    for columns, content in freeze.cases.contents.items():
        if cases.rows.has(columns):
            by_content = isin(cases.rows.contents(columns), content.digests)
            if (by_content & ~by_id).sum() > (by_content & by_id).sum():
                return by_content
    return by_id
