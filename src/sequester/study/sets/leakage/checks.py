"""Checks that a held-out set shares no person, file or row with other data.

No message here tells anything about a held-out outcome.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from sequester.errors import RefusedError, counted, listing
from sequester.study.sets.leakage.compared import ComparedColumn, ComparedTable, among, person_keys
from sequester.study.sets.leakage.copies import find_copies
from sequester.study.sets.leakage.shared_ids import agreeing_columns, just_numbered
from sequester.study.sets.leakage.undeclared_ids import crossing_ids
from sequester.tables import Table, column_key
from sequester.tables.table import UNNAMED_PREFIX

Relation = Literal["split", "test_file", "cohort"]
SharedIds = Literal["auto", "same", "unrelated"]


def check_leakage(
    first: Table,
    second: Table,
    *,
    names: tuple[str, str],
    id: str,
    subject: str | None,
    outcome: Sequence[str],
    file_columns: Sequence[str],
    relation: Relation,
    shared_ids: SharedIds,
    allow_copies: bool = False,
) -> list[str]:
    """Refuse a held-out set, `second`, that overlaps `first`; return warnings about lesser signs.

    `relation` says whether both are parts of one table, two files from one population, or two
    cohorts. The cells of `file_columns` must be digests of the files' bytes.
    """
    first, second = ComparedTable.of(first), ComparedTable.of(second)
    _refuse_shared_files(first, second, names, file_columns)
    left_out = {column_key(name) for name in (id, subject or id, *file_columns)}
    columns = [
        key
        for key in first.columns
        if key in second.columns
        and key not in left_out
        and not _is_bookkeeping(first.columns[key], second.columns[key], relation)
    ]
    outcome_keys = {column_key(name) for name in outcome}
    person = subject if subject and first.has(subject) and second.has(subject) else id
    noun = "id" if person == id and not subject else "subject"
    warnings = _check_parts(first, second, names, person, noun) if relation == "split" else []
    warnings += _check_rows(first, second, names, columns, outcome_keys, relation, allow_copies)
    if relation == "split" or shared_ids != "unrelated":
        warnings += _check_other_ids(first, second, names, [*left_out, *outcome], relation)
    if relation == "split":
        return warnings
    if shared_ids == "unrelated" or not (first.has(person) and second.has(person)):
        return warnings
    ours, theirs = (table.columns[column_key(person)].people for table in (first, second))
    if not among(theirs, ours).any():
        return warnings
    overlap = _Overlap(first, second, names, person, noun)
    return warnings + overlap.check(columns, outcome_keys, relation, shared_ids)


def _refuse_shared_files(
    first: Table, second: Table, names: tuple[str, str], file_columns: Sequence[str]
) -> None:
    known = [first.cells[column_key(name)] for name in file_columns if first.has(name)]
    if not known:
        return
    digests = pd.concat(known)
    shared = np.zeros(len(second.cells), dtype=bool)
    for name in filter(second.has, file_columns):
        shared |= _isin(second.cells[column_key(name)], digests[digests != ""])
    if shared.any():
        raise RefusedError(
            f"Leakage: {counted(int(shared.sum()), 'row')} of {names[1]} "
            f"({_rows(second, shared)}) with a file whose content is also in {names[0]}. Remove "
            "the copies; if they are one person's files, name that person in data.subject."
        )


def shared_pictures(sets: Mapping[str, Table]) -> Iterator[str]:
    """Name the rows whose image another set has. Cells are digests of pixels, or empty."""
    for (first, ours), (second, theirs) in itertools.combinations(sets.items(), 2):
        known = list(set(ours.cells.to_numpy().flat) - {""})
        if (shared := theirs.cells.isin(known).any(axis=1).to_numpy()).any():
            yield (
                f"{counted(int(shared.sum()), 'row')} of {second} ({_rows(theirs, shared)}) with "
                f"an image that {first} has too, saved with another header or format."
            )


def _isin(values: "pd.Series[str]", known: "pd.Series[str]") -> np.ndarray:
    return np.asarray(pd.Index(known.unique()).get_indexer(pd.Index(values)) >= 0)


def _rows(table: Table, where: np.ndarray) -> str:
    numbers = table.cells.index[where]
    return f"{table.source}, {'row' if len(numbers) == 1 else 'rows'} {listing(numbers)}"


def _is_bookkeeping(first: ComparedColumn, second: ComparedColumn, relation: Relation) -> bool:
    """Tell a row number, or a site's name, which a copied row need not keep."""
    if str(first.cells.name).startswith(UNNAMED_PREFIX):
        return True
    parts = [first, second]
    if relation == "split":
        parts = [ComparedColumn(pd.concat([first.cells, second.cells]))]
    if all(part.counts_rows for part in parts):
        return True
    return first.holds_names and not among(second.spelled, first.spelled).any()


def _check_other_ids(
    first: ComparedTable,
    second: ComparedTable,
    names: tuple[str, str],
    known: list[str],
    relation: Relation,
) -> list[str]:
    advice = (
        'set data.subject to it, and run `sequester freeze test --redraw --reason "..."`'
        if relation == "split"
        else "remove those people from one of the two, and set data.subject to it"
    )
    found = crossing_ids(first, second, names=names, known=known, may_renumber=relation != "split")
    return [f"{each} If it names people, results will be too good: {advice}." for each in found]


def _check_rows(
    first: ComparedTable,
    second: ComparedTable,
    names: tuple[str, str],
    columns: list[str],
    outcome: set[str],
    relation: Relation,
    allow_copies: bool,
) -> list[str]:
    """Compare without the outcome, which a copy may have recoded, and then with it."""
    features = [key for key in columns if key not in outcome]
    one_table = relation == "split"
    copies = find_copies(first, second, features, one_table=one_table)
    if features and not copies.rows.any():
        return []
    where = f" ({_rows(second, copies.rows)})"
    undecided = copies.rows.any() and not copies.beyond_chance
    if len(features) < len(columns) and (undecided or not features):
        whole = find_copies(first, second, columns, one_table=one_table)
        if whole.beyond_chance:
            copies, where = whole, ""  # a named row would be known to have its twin's outcome
    if copies.beyond_chance:
        finding = (
            f"{int(copies.rows.sum()):,} of the {counted(len(second.cells), 'row')} of "
            f"{names[1]}{where} also occur in {names[0]}, ids aside, which is more than chance "
            "explains."
        )
        if allow_copies:
            return [f"{finding} The plan accepts that, with data.identical_rows."]
        raise RefusedError(
            f"Leakage: {finding} Remove the copies; if they are one person's rows, name that "
            "person in data.subject; if they truly are other people, set data.identical_rows to "
            "'warn', which the report will state."
        )
    if copies.unlikely.any():
        return [
            f"{names[1]} has {counted(int(copies.unlikely.sum()), 'row')} "
            f"({_rows(second, copies.unlikely)}) with the same values as a row of {names[0]}. "
            "So few may be chance; check that no person was entered twice."
        ]
    return []


def _check_parts(
    first: Table, second: Table, names: tuple[str, str], person: str, noun: str
) -> list[str]:
    """Within one table, an id is always one person."""
    ours, theirs = (table.column(person, setting=f"data.{noun}") for table in (first, second))
    shared = theirs[_isin(theirs, ours)].unique()
    if len(shared):
        raise RefusedError(
            f"Leakage: {names[0]} and {names[1]} share {counted(len(shared), noun)} "
            f"({listing(shared)}). Change split.test, or remove rows, so that all the rows of a "
            "person fall on one side."
        )
    alike = theirs[_isin(person_keys(theirs), person_keys(ours))].unique()
    if len(alike):
        return [
            f"{names[1]} has {counted(len(alike), noun)} ({listing(alike)}) that {names[0]} has "
            "in another spelling. They count as different people; if not, spell them alike."
        ]
    return []


class _Overlap:
    """The ids that two files share, which may or may not be the same people."""

    def __init__(
        self, first: Table, second: Table, names: tuple[str, str], person: str, noun: str
    ) -> None:
        self.tables, self.names, self.person, self.noun = (first, second), names, person, noun
        self.keys = [person_keys(table.cells[column_key(person)]) for table in self.tables]
        typed = second.cells[column_key(person)]
        self.shared = typed[_isin(self.keys[1], self.keys[0])].drop_duplicates()

    def check(
        self, columns: list[str], outcome: set[str], relation: Relation, shared_ids: SharedIds
    ) -> list[str]:
        """Refuse the overlap unless it is mere numbering."""
        if shared_ids == "same":
            raise RefusedError(
                f"Leakage: {self._summary()}, and data.shared_ids says that they are the same "
                "people. Remove them from one of the two."
            )
        if relation == "test_file" and not all(map(just_numbered, self.keys)):
            raise self._refusal("")
        if self.noun == "subject" and not self.keys[1].str.fullmatch("[0-9]+").all():
            raise self._refusal("")
        if agreeing := agreeing_columns(*self.tables, self.person, columns):
            named = [self.tables[1].header(key) for key in agreeing if key not in outcome]
            example = f" (on {listing(named)})" if named else ""
            raise self._refusal(f", and their rows agree far beyond chance{example}")
        return [
            f"{self._summary()}. Their rows look unrelated, so they count as different people. "
            "Set data.shared_ids to 'unrelated' to confirm that, or to 'same' if it is wrong."
        ]

    def _summary(self) -> str:
        count = counted(len(self.shared), self.noun)
        return f"{self.names[0]} and {self.names[1]} share {count} ({listing(self.shared)})"

    def _refusal(self, evidence: str) -> RefusedError:
        return RefusedError(
            f"Leakage: {self._summary()}{evidence}. Remove those people from one of the two; or, "
            "if each file numbers different people in its own way, set data.shared_ids to "
            "'unrelated'."
        )
