"""Counting what a copy of the study's folder, in the same repository, did with its cases.

The copy has a ledger of its own from then on, since its later freezes are not ours. Each of its
uses of our held-out cases enters our ledger as a disclosure that names it.
"""

from collections.abc import Iterator, Mapping, Sequence

from sequester.schema.entries import DisclosureBody
from sequester.trail.ledger.entry import Entry, in_order
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.records.history import History
from sequester.trail.records.registration import Pins

_DEEDS = {"attempt": "Looked at", "disclosure": "Disclosed", "development": "Used for development"}


def record_uses(
    ledger: Ledger, history: History, *, intended: Mapping[str, Pins] | None = None
) -> int:
    """Record the uses that our ledger lacks, and say how many there were."""
    bodies = unrecorded_uses(ledger, history, intended=intended)
    for body in bodies:
        ledger.append("disclosure", body)
    return len(bodies)


def unrecorded_uses(
    ledger: Ledger, history: History, *, intended: Mapping[str, Pins] | None = None
) -> list[DisclosureBody]:
    """Return the disclosures due before the `intended` looks, by freeze, or else due anyway.

    A look that pins the same as one of ours is that look, as it is between clones.
    """
    waiting = [look.registration.pins for look in history.looks if not look.is_spent]
    ours = waiting if intended is None else list(intended.values())
    freezes = list(reversed(history.freezes) if intended is None else intended)
    due: dict[tuple[str, str], DisclosureBody] = {}
    for folder, entries in ledger.neighbours(copies_only=True).items():
        both = History(in_order({each.id: each for each in [*history.entries, *entries]}.values()))
        for use, record in _uses(both, history, ours):
            for body in _disclosures(folder, use, record, both, history, freezes):
                if intended is not None or body["earlier"] or use.kind == "attempt":
                    due.setdefault((use.id, body["freeze"]), body)
    return list(due.values())


def _uses(both: History, ours: History, intended: Sequence[Pins]) -> Iterator[tuple[Entry, str]]:
    """Yield each use that only the copy knows of, with the record that holds its cases."""
    known = {entry.id for entry in ours.entries}
    for look in both.looks:
        is_ours = any(attempt.id in known for attempt in look.attempts)
        if look.is_spent and not is_ours and all(look.changes(pins) for pins in intended):
            yield look.attempts[0], look.registration.freeze_id
    for disclosure in both.of_kind("disclosure"):
        if disclosure.id not in known and "copy" not in disclosure.body:
            yield disclosure, disclosure.body["freeze"]
    yield from ((each, each.id) for each in both.of_kind("development") if each.id not in known)


def _disclosures(
    folder: str, use: Entry, record: str, both: History, ours: History, freezes: list[str]
) -> Iterator[DisclosureBody]:
    recorded = [
        entry.body["freeze"]
        for entry in ours.of_kind("disclosure")
        if "copy" in entry.body and entry.body["copy"]["entry"] == use.id
    ]
    for key in freezes:
        if not (both.shared(key, record) & (ours.uses(key, recorded) == 0)).any():
            continue
        recorded.append(key)
        began = [
            look.attempts[0].time
            for look in ours.looks
            if look.is_spent and ours.shared(key, look.registration.freeze_id).any()
        ]
        reason = f"{_DEEDS[use.kind]} in {folder}, a copy of this study"
        body = ours.freezes[key].disclosure(reason, earlier=use.time < min(began, default=""))
        body["copy"] = {"study": folder, "entry": use.id, "is_look": use.kind == "attempt"}
        yield body
