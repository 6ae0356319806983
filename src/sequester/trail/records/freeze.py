"""A freeze: the recorded membership and content of a held-out set."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sequester.errors import counted, listing
from sequester.files import Json
from sequester.schema.entries import DisclosureBody, FreezeBody, FreezeCustody, PartBody
from sequester.trail.digests import digest_of
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.case_parts import joined
from sequester.trail.records.cases import CaseDigests, names_in
from sequester.trail.records.rows import Digests, NormalisedRows, isin


@dataclass
class Freeze:
    """One freeze entry, with the columns that later entries added to it."""

    entry: Entry[FreezeBody]
    added_columns: dict[str, str] = field(default_factory=dict)
    parts: Mapping[str, Entry[PartBody]] = field(default_factory=dict)

    @property
    def set(self) -> str:
        """The held-out set's name."""
        return self.entry.body["set"]

    @property
    def n(self) -> int:
        """The number of cases; 0 records that the set was given up."""
        return self.entry.body["n"]

    @property
    def rule(self) -> Json:
        """The plan's keys that decided the membership."""
        return dict(self.entry.body["rule"])

    @property
    def columns(self) -> dict[str, str]:
        """Each frozen column's digest."""
        return {**self.entry.body["columns"], **self.added_columns}

    @property
    def custody(self) -> FreezeCustody | None:
        """Who holds the set, if it is in a vault."""
        return self.entry.body.get("custody")

    @cached_property
    def cases(self) -> CaseDigests:
        """The digests of the cases."""
        return CaseDigests.from_json(joined(self.entry.body["cases"], self.parts))

    def digest(self, used_columns: Iterable[str] = ()) -> str:
        """Identify the frozen content. A column added later counts only where it is used."""
        added = {
            name: self.added_columns[name] for name in self.added_columns.keys() & used_columns
        }
        return digest_of(self.entry.body["columns"] | added)

    def disclosure(self, reason: str, *, earlier: bool = False) -> DisclosureBody:
        """Return the record that these cases were seen outside the pipeline."""
        return {"set": self.set, "freeze": self.entry.id, "earlier": earlier, "reason": reason}

    def changes(self, rows: NormalisedRows, *, withheld: Collection[str] = ()) -> list[str]:
        """Say how rows differ from this freeze, with no value shown.

        A column that the first freeze lacked may come and go, as it does between git branches,
        but once it is recorded its values may not change.
        """
        gone = int((~isin(self.cases.ids, rows.ids)).sum())
        new = int((~isin(rows.ids, self.cases.ids)).sum())
        if gone or new:
            respelled = int((names_in([self.cases], rows).ids != rows.ids).sum())
            counts = {
                "missing": gone - respelled,
                "added": new - respelled,
                "with an id spelled another way, such as 1.0 for 1": respelled,
            }
            return [f"{counted(count, 'case')} {how}" for how, count in counts.items() if count > 0]
        present = {name: self.columns[name] for name in withheld} | rows.column_digests
        dropped = [name for name in self.entry.body["columns"] if name not in present]
        edited = [name for name, was in self.columns.items() if present.get(name, was) != was]
        columns = {"values changed in": edited, "missing": dropped}
        return [
            f"{how} {'column' if len(names) == 1 else 'columns'} {listing(names, most=10)}"
            for how, names in columns.items()
            if names
        ]

    def edited(self, rows: NormalisedRows) -> int | None:
        """Count the cases that remain and have other values, if the rows' digests can tell."""
        columns = next(iter(self.cases.contents), None)
        if columns is None or self.custody is not None or not rows.has(columns):
            return None
        ids = names_in([self.cases], rows).ids
        return count_edited(
            self.cases.ids, self.cases.contents[columns].digests, ids, rows.contents(columns)
        )


def count_edited(ids: Digests, digests: Digests, ids_now: Digests, digests_now: Digests) -> int:
    """Count the ids that both have, and with another digest."""
    return int((isin(ids_now, ids) & ~isin(ids_now ^ digests_now, ids ^ digests)).sum())


def changed_keys(before: Json, after: Json) -> dict[str, str]:
    """Word each difference between two flat mappings of plan keys.

    >>> changed_keys({"split.seed": 0}, {"split.seed": 1})
    {'split.seed': 'split.seed changed from 0 to 1'}
    """
    changes = {}
    for key in sorted(before.keys() | after.keys()):
        if key not in before:
            changes[key] = f"{key} is now set, to {after[key]}"
        elif key not in after:
            changes[key] = f"{key} is no longer set to {before[key]}"
        elif before[key] != after[key]:
            changes[key] = f"{key} changed from {before[key]} to {after[key]}"
    return changes
