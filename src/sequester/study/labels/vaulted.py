"""Held-out tables as a vault reads them: whole, and with digests under its secret."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from sequester.errors import InputError, RefusedError
from sequester.files import write_atomically
from sequester.outcomes.reader import Opener
from sequester.plan.data import ReadPlan
from sequester.plan.plan import Plan
from sequester.schema.entries import FreezeCustody
from sequester.study.labels.freezing import changes_in_words
from sequester.study.labels.giveaways import giveaways
from sequester.study.labels.holdout import draw_test_set
from sequester.study.labels.overlap import refuse_leakage
from sequester.study.labels.partition import (
    HeldOut,
    Partition,
    check_outcomes,
    membership_rule,
    read_development,
    with_freeze,
    without_test_rows,
)
from sequester.study.labels.raw import CaseTable, cases_of, in_order_of_ids
from sequester.study.labels.released import write_release
from sequester.study.labels.stage import write_sets
from sequester.study.sets.outcomes import reader_of
from sequester.study.sets.sources import (
    as_typed,
    file_columns,
    identity_columns,
    normalised_rows,
    outcome_columns,
    path_columns,
    plain_csv,
)
from sequester.study.study import Study
from sequester.tables import ReadOptions, Table
from sequester.trail.records.cases import CaseDigests
from sequester.trail.records.freeze import Freeze, count_edited
from sequester.trail.records.history import History
from sequester.trail.records.rows import Digests, Keying, keyed_digests

DRAWN_TABLE = "test.csv"
"""The vault's table of a test set that was taken from the development table."""


@dataclass(frozen=True)
class VaultTables:
    """A vault's folder of tables, and what it takes to read them."""

    folder: Path
    read: Mapping[str, ReadPlan]
    """Reading settings, by file name."""
    secret: bytes = field(repr=False)

    def cases(self, plan: Plan, file: str) -> CaseTable:
        """Read one set's table."""
        path = self.folder / file
        if not path.is_file():
            raise InputError(f"The vault has no table {file}. Put it in {self.folder}.")
        opener = Opener(
            options=ReadOptions(**self.read.get(file, ReadPlan()).model_dump()),
            id=plan.data.id,
            as_typed=[*identity_columns(plan)[1:], *file_columns(plan)],
            hint=f"read_by_file.{file.replace('{', '{{').replace('}', '}}')}.{{}} in policy.yaml",
        )
        cases = cases_of(reader_of(plan).open_cases(path, opener), plan, folder=self.folder)
        withheld = set(outcome_columns(plan))
        if plan.data.withhold == "all":
            withheld = set(cases.rows.cells.columns) - set(identity_columns(plan))
        keying = Keying(frozenset(withheld), self.secret)
        return replace(cases, rows=replace(cases.rows, keying=keying))

    def changes(self, plan: Plan, freeze: Freeze) -> list[str]:
        """Say how a set's table differs from its freeze, with no value shown."""
        assert freeze.custody is not None
        return freeze.changes(self.cases(plan, freeze.custody["table"]).rows)

    def partition(self, study: Study, history: History, custody: FreezeCustody) -> Partition:
        """Read the study's development table, and the vault's table of every held-out set."""
        plan, source = study.plan, read_development(study)
        files = {"test": plan.split.test_file or DRAWN_TABLE, **plan.data.external}
        whole = {name: self.cases(plan, files[name]) for name in plan.held_out}
        classes = check_outcomes(source, list(whole.values()), plan)
        held_out = {}
        for name, cases in whole.items():
            freezes = history.freezes_in_force(name, checked_out=())
            each = with_freeze(cases, membership_rule(plan, name), freezes)
            was = each.freeze and each.freeze.custody and each.freeze.custody["table"]
            moved = [f"its table is now {files[name]}"] if was and was != files[name] else []
            own: FreezeCustody = {**custody, "table": files[name]}
            edited = self._edited(each.freeze, cases) if each.freeze and each.changes else None
            held_out[name] = replace(each, changes=each.changes + moved, custody=own, edited=edited)
        development, withheld = without_test_rows(source, plan)
        return Partition(development, held_out, withheld, classes)

    def release(self, study: Study, sets: Partition) -> None:
        """Give the study what it may have of sets that match their freezes."""
        history, plan = study.history(), study.plan
        freezes = {
            name: history.freezes_in_force(name, checked_out=())[0] for name in plan.held_out
        }
        tables = {name: sets.tables[name].table for name in plan.sets_with_features}
        write_release(study, freezes, tables, source=self.folder)
        for name, freeze in freezes.items():
            if not self._digests_of(freeze).is_file():
                digests = _whole_rows(sets.tables[name], freeze)
                write_atomically(self._digests_of(freeze), digests.astype(">u8").tobytes())

    def _digests_of(self, freeze: Freeze) -> Path:
        """Return the file of a freeze's row digests. Unlike the ledger's, they cover outcomes."""
        return self.folder.with_name("freezes") / freeze.entry.id

    def _edited(self, freeze: Freeze, cases: CaseTable) -> int | None:
        path = self._digests_of(freeze)
        if not path.is_file() or freeze.entry.body["columns"].keys() - set(cases.rows.cells):
            return None
        before = np.frombuffer(path.read_bytes(), ">u8").astype(np.uint64)
        return count_edited(freeze.cases.ids, before, cases.rows.ids, _whole_rows(cases, freeze))


def _whole_rows(cases: CaseTable, freeze: Freeze) -> Digests:
    """Digest each row with its outcome. The digests never leave the vault, so they need no key."""
    return replace(cases.rows, keying=Keying()).contents(sorted(freeze.entry.body["columns"]))


def warnings_of_release(sets: Partition, plan: Plan, names: list[str]) -> list[str]:
    """Warn of what the study is to be given of these sets, and that tells their outcomes."""
    return [
        warning
        for name in names
        if name in sets.tables
        for warning in giveaways(name, sets.tables[name].table, plan, sets.classes)
    ]


@dataclass(frozen=True)
class PlainTable:
    """A table in the order of its ids, and the paths of the files that it names."""

    content: bytes
    files: list[str]

    @classmethod
    def of(cls, table: Table, plan: Plan) -> "PlainTable":
        """Write a table as plain CSV."""
        paths = {
            str(PurePosixPath(path.replace("\\", "/")))
            for key in path_columns(plan)
            for path in filter(None, as_typed(table, plan).cells[key])
        }
        return cls(plain_csv(in_order_of_ids(table, plan), plan), sorted(paths))


def drawn_apart(table: Table, plan: Plan, secret: bytes) -> tuple[Table, Table]:
    """Return the development rows and the test set.

    The secret orders the subjects. Under a known order, who was drawn would tell their strata.
    """
    table = in_order_of_ids(table, plan)
    rows = normalised_rows(table, plan, columns=())
    subjects = table.cells[identity_columns(plan)[-1]].tolist()
    hidden = keyed_digests((f"draw {subject}" for subject in subjects), secret)
    is_test = draw_test_set(CaseTable(table, replace(rows, subjects=hidden)), plan)
    return table.take(~is_test), table.take(is_test)


@dataclass(frozen=True)
class Placed:
    """What came of putting one set in a workspace."""

    leakage_warnings: list[str]
    was_developed_on: bool


def place_for_look(
    workspace: Study,
    tables: VaultTables,
    freeze: Freeze,
    development: Table | None,
    *,
    folder: Path,
) -> Placed:
    """Write the split stage's files for one set, from the vault's table and the study's rows."""
    assert freeze.custody is not None
    plan, name = workspace.plan, freeze.set
    cases = tables.cases(plan, freeze.custody["table"])
    if changes := freeze.changes(cases.rows):
        raise ChangedInVaultError(changes_in_words({name: changes}, plan))
    source = (
        None
        if development is None
        else CaseTable(development, normalised_rows(development, plan), folder)
    )
    held_out = {name: HeldOut(cases, freeze.rule, freeze, [])}
    sets = Partition(source, held_out, 0, check_outcomes(source, [cases], plan))
    placed = Placed([], was_developed_on=False)
    if name not in plan.sets_with_features:
        was_used = _was_developed_on(cases, freeze, plan, workspace.history())
        placed = Placed(refuse_leakage(workspace, sets), was_used)
    write_sets(workspace, sets, notes=[], with_held_out_labels=True)
    workspace.keying = cases.rows.keying
    return placed


class ChangedInVaultError(RefusedError):
    """A vault's table is not the frozen one. The message shows no value."""


def _was_developed_on(cases: CaseTable, freeze: Freeze, plan: Plan, history: History) -> bool:
    """Tell whether a set's cases are in any development data that the ledger has recorded.

    The freeze's own digests are keyed, so they cannot be compared with those records.
    """
    records = [entry.id for entry in history.of_kind("development")]
    ours = CaseDigests.of(
        replace(cases.rows, keying=Keying()),
        cohort=freeze.cases.cohort,
        earlier=[history.cases[key] for key in records],
    )
    people, _ = history.people_with({"ours": ours})
    used = np.zeros(len(cases.rows), dtype=bool)
    for key in records:
        used |= np.isin(people["ours"], people[key])
    return bool(2 * used.sum() >= len(used) if plan.data.identical_rows == "warn" else used.any())
