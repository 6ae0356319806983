"""Dividing the raw tables into sets, and comparing each held-out set with its freeze."""

from dataclasses import dataclass, field

import numpy as np

from sequester.files import Json
from sequester.plan.flat import flat_keys
from sequester.plan.plan import Plan
from sequester.schema.entries import FreezeCustody
from sequester.schema.results import SetSize
from sequester.study.labels.holdout import draw_test_set, meets_rule, recorded_members
from sequester.study.labels.raw import CaseTable, read_cases
from sequester.study.labels.released import read_released, refuse_other_custody, released_freezes
from sequester.study.sets.outcomes import outcome_in, reader_of
from sequester.study.sets.sources import outcome_columns
from sequester.study.study import Study
from sequester.tables import column_key
from sequester.trail.records.freeze import Freeze, changed_keys
from sequester.trail.records.history import History
from sequester.trail.records.rows import isin


@dataclass(frozen=True)
class HeldOut:
    """A held-out set as the raw data now gives it."""

    cases: CaseTable | None
    """None for a set that the plan now gives up, or that a vault keeps whole."""
    rule: Json
    freeze: Freeze | None
    changes: list[str]
    """How the set differs from its freeze."""
    custody: FreezeCustody | None = None
    """What a new freeze would say, where a vault is reading its own table."""
    edited: int | None = None
    """How many of the cases that remain have other values, where a vault has counted them."""

    @property
    def added_columns(self) -> dict[str, str]:
        """The digests of the columns that its freeze lacks."""
        if self.cases is None or self.freeze is None:
            return {}
        present = self.cases.rows.column_digests
        return {key: present[key] for key in present if key not in self.freeze.columns}


@dataclass(frozen=True)
class Partition:
    """Every set of the study."""

    development: CaseTable | None
    held_out: dict[str, HeldOut]
    withheld: int
    """Rows added since the freeze that belong with the test set, and so may not train."""
    classes: list[str] | None
    in_vault: dict[str, Freeze] = field(default_factory=dict)
    """The sets of which a vault keeps some columns, or all, from whoever is reading."""

    @property
    def columns(self) -> dict[str, dict[str, str]]:
        """By set, the digest of each column. That of a withheld one is the freeze's."""
        at_hand = {name: cases.rows.column_digests for name, cases in self.tables.items()}
        for name, freeze in self.in_vault.items():
            assert freeze.custody is not None
            withheld = freeze.custody["outcome"] if name in at_hand else freeze.columns
            every = at_hand.get(name, {}) | {key: freeze.columns[key] for key in withheld}
            at_hand[name] = dict(sorted(every.items()))
        return at_hand

    @property
    def sizes(self) -> dict[str, SetSize]:
        """By set, the numbers of rows and of subjects."""
        return {name: cases.size for name, cases in self.tables.items()} | {
            name: {"n": freeze.n, "subjects": len(np.unique(freeze.cases.subjects))}
            for name, freeze in self.in_vault.items()
        }

    @property
    def tables(self) -> dict[str, CaseTable]:
        """Each set that has cases, the development data first."""
        named = {name: held_out.cases for name, held_out in self.held_out.items()}
        named = {"development": self.development} | named
        return {name: cases for name, cases in named.items() if cases is not None}

    @property
    def changes(self) -> dict[str, list[str]]:
        """How each held-out set that has changed differs from its freeze."""
        return {name: each.changes for name, each in self.held_out.items() if each.changes}


def partition(study: Study, history: History, *, redraw: bool = False) -> Partition:
    """Read the raw tables and divide them. This records nothing."""
    plan = study.plan
    refuse_other_custody(plan, history)
    source = read_development(study)
    if plan.data.withhold:
        return _as_released(study, history, source)
    files = {name: (file, f"data.external.{name}") for name, file in plan.data.external.items()}
    if plan.split.test_file is not None:
        files = {"test": (plan.split.test_file, "split.test.file")} | files
    whole = {name: read_cases(study, file, key=key) for name, (file, key) in files.items()}
    classes = check_outcomes(source, list(whole.values()), plan)

    held_out, development, withheld = {}, source, 0
    test_freezes = study.freezes_in_force(history, "test")
    if "test" not in plan.held_out:
        if test_freezes:
            held_out["test"] = with_freeze(None, membership_rule(plan, "test"), test_freezes)
    elif "test" not in whole:
        assert source is not None
        held_out["test"] = test = _test_from(source, plan, test_freezes, redraw=redraw)
        assert test.cases is not None
        barred = isin(source.rows.subjects, test.cases.rows.subjects) | meets_rule(source, plan)
        development, withheld = source.take(~barred), int(barred.sum()) - len(test.cases.rows)
    for name, cases in whole.items():
        held_out[name] = with_freeze(
            cases, membership_rule(plan, name), study.freezes_in_force(history, name)
        )
    return Partition(development, held_out, withheld, classes)


def read_development(study: Study) -> CaseTable | None:
    """Read the development table, if the plan has one."""
    name = study.plan.data.development
    return None if name is None else read_cases(study, name, key="data.development")


def _as_released(study: Study, history: History, source: CaseTable | None) -> Partition:
    """Divide what a study holds of sets that are in a vault."""
    plan, freezes = study.plan, released_freezes(study, history)
    held_out = {}
    for name, freeze in freezes.items():
        changes = list(changed_keys(freeze.rule, membership_rule(plan, name)).values())
        cases = read_released(study, freeze) if name in plan.sets_with_features else None
        if cases is not None and not changes:
            changes = freeze.changes(cases.rows, withheld=outcome_columns(plan))
        held_out[name] = HeldOut(cases, freeze.rule, freeze, changes)
    development, withheld = without_test_rows(source, plan)
    classes = plan.outcome.classes if source is None else check_outcomes(source, [], plan)
    return Partition(development, held_out, withheld, classes, in_vault=freezes)


def without_test_rows(source: CaseTable | None, plan: Plan) -> tuple[CaseTable | None, int]:
    """Drop and count the rows from the sites or the period of a test set that is in a vault."""
    if source is None or not (barred := meets_rule(source, plan)).any():
        return source, 0
    return source.take(~barred), int(barred.sum())


def check_outcomes(
    source: CaseTable | None, others: list[CaseTable], plan: Plan
) -> list[str] | None:
    """Find mistakes in the labels now, before any of them could waste a look."""
    tables = [cases.table for cases in ([] if source is None else [source]) + others]
    defining = None if source is None else 1
    _, classes = reader_of(plan).read_all(tables, outcome_in(plan), defining=defining)
    return classes


def membership_rule(plan: Plan, name: str) -> Json:
    """Return the plan's keys that decide a set's membership. A file's name is not one."""
    columns = {"data.id": plan.data.id, "data.subject": plan.data.subject}
    rule: Json = {key: column_key(column) for key, column in columns.items() if column}
    if name != "test":
        return rule
    if plan.split.test_file is not None:
        return rule | {"split.test": "a file"}
    rule |= {key: value for key, value in flat_keys(plan).items() if key.startswith("split.test")}
    is_random = plan.split.test != 0 and "split.test.column" not in rule
    is_random &= plan.data.withhold is None  # a vault draws with its secret
    return rule | ({"split.seed": plan.split.seed} if is_random else {})


def _changes(cases: CaseTable | None, rule: Json, freeze: Freeze) -> list[str]:
    if cases is None and freeze.n == 0:
        return []
    changes = list(changed_keys(freeze.rule, rule).values())
    return changes if changes or cases is None else freeze.changes(cases.rows)


def with_freeze(cases: CaseTable | None, rule: Json, freezes: list[Freeze]) -> HeldOut:
    """Return a set with the freeze that it matches, or else the newest."""
    compared = [HeldOut(cases, rule, freeze, _changes(cases, rule, freeze)) for freeze in freezes]
    unfrozen = HeldOut(cases, rule, None, [])
    return min(compared, key=lambda each: bool(each.changes), default=unfrozen)


def _test_from(source: CaseTable, plan: Plan, freezes: list[Freeze], *, redraw: bool) -> HeldOut:
    """Reuse the recorded membership; where that fails, propose what a new freeze would hold."""
    rule = membership_rule(plan, "test")
    if not freezes or redraw:
        return with_freeze(source.take(draw_test_set(source, plan)), rule, freezes[:1])
    found = [
        with_freeze(source.take(recorded_members(source, each, follow_content=False)), rule, [each])
        for each in freezes
    ]
    best = min(found, key=lambda each: bool(each.changes))
    if not best.changes:
        return best
    members = np.zeros(len(source.rows), dtype=bool)
    if freezes[0].rule == rule:
        members = recorded_members(source, freezes[0], follow_content=True)
    if not members.any():
        members = draw_test_set(source, plan)
    return HeldOut(source.take(members), rule, freezes[0], best.changes)
