"""What the ledger's entries add up to: the freezes, the looks and the use of each case."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, overload

import numpy as np
from numpy.typing import NDArray

from sequester.schema.entries import (
    AttemptBody,
    DevelopmentBody,
    DisclosureBody,
    FreezeCustody,
    PooledBody,
    RegistrationBody,
    ResultBody,
)
from sequester.tables import column_key
from sequester.trail.ledger.entry import Entry, validate_body
from sequester.trail.records.case_linkage import People, link_cases
from sequester.trail.records.case_parts import joined
from sequester.trail.records.cases import CaseDigests
from sequester.trail.records.corrections import CORRECTED_RELEASE
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.looks import Look
from sequester.trail.records.pin_changes import changes
from sequester.trail.records.registration import Pins, Registration
from sequester.trail.records.rows import Mask, isin

_OUTCOME_KEYS = ("outcome.column", "outcome.time", "outcome.event")


class History:
    """A reading of entries that are given parents first.

    `as_released` reads them by the rules of 0.1.0, which tells its mistakes from tampering.
    """

    def __init__(self, entries: Sequence[Entry], *, as_released: bool = False) -> None:
        self.entries, self.as_released = list(entries), as_released
        self.freezes: dict[str, Freeze] = {}
        self.looks: list[Look] = []
        self.look_of: dict[str, Look] = {}
        """By the id of a registration."""
        self._parts = {entry.id: entry for entry in entries if entry.kind == "part"}
        for entry in entries:
            validate_body(entry)
            if entry.kind == "freeze":
                self._add_freeze(entry)
            elif entry.kind == "registration":
                self._add_registration(Registration(entry))
            elif entry.kind == "attempt":
                self.look_of[entry.body["registration"]].attempts.append(entry)
            elif entry.kind == "result":
                self.look_of[entry.body["registration"]].results.append(entry)

    def _add_freeze(self, entry: Entry) -> None:
        if "extends" in entry.body:
            self.freezes[entry.body["extends"]].added_columns.update(entry.body["columns"])
        else:
            self.freezes[entry.id] = Freeze(entry, parts=self._parts)

    def _add_registration(self, registration: Registration) -> None:
        look = self.matching(registration.set, registration.pins)
        if look is None:
            look = Look([])
            self.looks.append(look)
        look.registrations.append(registration)
        self.look_of[registration.id] = look

    @overload
    def of_kind(self, kind: Literal["development"]) -> list[Entry[DevelopmentBody]]: ...
    @overload
    def of_kind(self, kind: Literal["registration"]) -> list[Entry[RegistrationBody]]: ...
    @overload
    def of_kind(self, kind: Literal["attempt"]) -> list[Entry[AttemptBody]]: ...
    @overload
    def of_kind(self, kind: Literal["result"]) -> list[Entry[ResultBody]]: ...
    @overload
    def of_kind(self, kind: Literal["pooled"]) -> list[Entry[PooledBody]]: ...
    @overload
    def of_kind(self, kind: Literal["disclosure"]) -> list[Entry[DisclosureBody]]: ...
    def of_kind(self, kind: str) -> list[Entry]:
        """Return the entries of one kind, oldest first."""
        return [entry for entry in self.entries if entry.kind == kind]

    def freezes_in_force(self, name: str, *, checked_out: Collection[str]) -> list[Freeze]:
        """Return a set's freezes that nothing has replaced, newest first.

        After them come those in force among the entries that are checked out as files, so that
        an earlier commit can still be reproduced.
        """
        whole = [freeze for freeze in reversed(self.freezes.values()) if freeze.set == name]
        in_force: dict[str, Freeze] = {}
        for view in (whole, [freeze for freeze in whole if freeze.entry.id in checked_out]):
            replaced = {key for freeze in view for key in freeze.entry.body["replaces"]}
            in_force |= {each.entry.id: each for each in view if each.entry.id not in replaced}
        return list(in_force.values())

    @property
    def custody(self) -> FreezeCustody | None:
        """What the first freeze by a vault says, if there is one."""
        return next(filter(None, (freeze.custody for freeze in self.freezes.values())), None)

    @property
    def is_from_0_1(self) -> bool:
        """Whether there are looks or registrations, and release 0.1.0 made them all."""
        return {look.release for look in self.looks} == {CORRECTED_RELEASE}

    def looks_of(self, name: str) -> list[Look]:
        """Return a set's commitments, spent or not, oldest first."""
        return [look for look in self.looks if look.registration.set == name]

    def matching(self, name: str, pins: Pins) -> Look | None:
        """Return the set's commitment that pins the same as `pins`, a spent one if possible."""
        # Predictions are slow to compare, so all else comes first.
        looks = [
            look for look in self.looks_of(name) if not look.changes(replace(pins, outputs=None))
        ]
        if self.as_released:
            return next((look for look in looks if not changes(look.registration.pins, pins)), None)
        looks.sort(key=lambda look: not look.is_spent)
        return next((look for look in looks if not look.changes(pins)), None)

    def named(self, start: str) -> list[Registration]:
        """Return the registrations whose ids start so."""
        every = (each for look in self.looks for each in look.registrations)
        return [each for each in every if each.id.startswith(start)]

    def ancestors(self, entry: Entry) -> set[str]:
        """Return the ids of the entries that were known when `entry` was written."""
        known = set(entry.parents)
        for earlier in reversed(self.entries):
            if earlier.id in known:
                known.update(earlier.parents)
        return known

    @cached_property
    def cases(self) -> dict[str, CaseDigests]:
        """The cases of each freeze and each record of development data, by entry."""
        development = self.of_kind("development")
        records = {
            entry.id: CaseDigests.from_json(joined(entry.body["cases"], self._parts))
            for entry in development
        }
        return records | {key: freeze.cases for key, freeze in self.freezes.items()}

    @cached_property
    def _people(self) -> tuple[dict[str, People], int]:
        return self.people_with({})

    @cached_property
    def _people_by_name(self) -> tuple[dict[str, People], int]:
        return link_cases(self.cases, by_content=False)

    def people_with(self, more: Mapping[str, CaseDigests]) -> tuple[dict[str, People], int]:
        """Number the people of the ledger's records, and of others that it does not hold."""
        declared = [
            (earlier, key)
            for key, freeze in self.freezes.items()
            for earlier in freeze.entry.body.get("same_cases_as", ())
        ]
        inferred = [] if self.as_released else list(self._renumbered())
        return link_cases({**self.cases, **more}, same_rows=inferred, same_cases=declared)

    def _renumbered(self) -> Iterator[tuple[str, str]]:
        """Find each refreeze of a used set that changed the ids and kept the outcomes."""
        used = {look.registration.freeze_id for look in self.looks if look.is_spent}
        for key, freeze in self.freezes.items():
            body = freeze.entry.body
            for earlier in () if "same_cases_as" in body else used.intersection(body["replaces"]):
                before = self.freezes[earlier]
                outcome = self._outcome_columns(earlier)
                if (
                    outcome
                    and all(
                        before.columns.get(name) == freeze.columns.get(name) for name in outcome
                    )
                    and 2 * isin(freeze.cases.ids, before.cases.ids).sum() < freeze.n == before.n
                ):
                    yield earlier, key

    def _outcome_columns(self, freeze_id: str) -> set[str]:
        plans = [each.body["pins"]["plan"] for each in self.of_kind("registration")]
        named = {plan[key] for plan in plans for key in _OUTCOME_KEYS if key in plan}
        return {column_key(name) for name in named} & self.freezes[freeze_id].columns.keys()

    def shared(self, record: str, other: str, *, by_content: bool = True) -> Mask:
        """Tell which cases of one record are also in another."""
        people, count = self._people if by_content else self._people_by_name
        in_other = np.zeros(count, dtype=bool)
        in_other[people[other]] = True
        return in_other[people[record]]

    def developed_on(self, freeze_id: str, records: Sequence[str], *, allow_copies: bool) -> Mask:
        """Tell which cases of a freeze are in these records of development data.

        With `allow_copies`, a row that is alike in content alone is another person, unless most
        rows are: that is a renumbered table.
        """
        used = self.uses(freeze_id, records) > 0
        if allow_copies and 0 < 2 * used.sum() < len(used):
            by_name = [self.shared(freeze_id, record, by_content=False) for record in records]
            return np.asarray(np.any(by_name, axis=0))
        return used

    def uses(self, freeze_id: str, records: Sequence[str]) -> NDArray[np.int64]:
        """Count, for each case of a freeze, the given records that hold it."""
        counts = np.zeros(self.freezes[freeze_id].n, dtype=np.int64)
        for record in records:
            counts += self.shared(freeze_id, record)
        return counts

    @cached_property
    def spent_looks(self) -> list[Look]:
        """The looks that have begun, in that order."""
        attempts = self.of_kind("attempt")
        return list(dict.fromkeys(self.look_of[entry.body["registration"]] for entry in attempts))

    def most_looks(self, freeze_id: str) -> int:
        """Return the number of looks that the most used case of a freeze has had."""
        spent = [look.registration.freeze_id for look in self.looks if look.is_spent]
        in_copies: dict[str, list[str]] = {}
        for entry in self.of_kind("disclosure"):
            if (use := entry.body.get("copy")) and use["is_look"]:
                in_copies.setdefault(use["entry"], []).append(entry.body["freeze"])
        counts = self.uses(freeze_id, spent)
        # Two folders' ledgers join when one is removed, and then the look itself is here.
        for attempt in in_copies.keys() - {entry.id for entry in self.entries}:
            counts += self.uses(freeze_id, in_copies[attempt]) > 0
        return int(counts.max(initial=0))

    def earlier_use(self, freeze_id: str, *, before: Entry | None = None) -> dict[str, Mask]:
        """Tell which cases had been looked at, disclosed, or trained or validated on."""
        known = {entry.id for entry in self.entries} if before is None else self.ancestors(before)
        records = {
            "looked_at": [
                look.registration.freeze_id
                for look in self.looks
                if any(attempt.id in known for attempt in look.attempts)
            ],
            "disclosed": [
                entry.body["freeze"] for entry in self.of_kind("disclosure") if entry.id in known
            ],
            "developed_on": [
                entry.id for entry in self.of_kind("development") if entry.id in known
            ],
        }
        return {use: self.uses(freeze_id, keys) > 0 for use, keys in records.items()}
