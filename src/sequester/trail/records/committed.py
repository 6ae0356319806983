"""The ledger as a checkout committed it, and what other branches have recorded since."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sequester.trail.ledger.branch import Branch
from sequester.trail.ledger.entry import Entry, in_order, short
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.records.history import History
from sequester.trail.records.log import Event, events
from sequester.trail.records.standing import standings
from sequester.trail.records.state import STATE_PATH, state_of


def committed_history(ledger: Ledger) -> History:
    """Return the history from which the checkout's `state.json` and reports were made.

    That is its entry files, and whatever its author had fetched but not restored as files.
    """
    entries = {entry.id: entry for entry in ledger.entries()}
    own = _with_ancestors(ledger.in_files(), entries)
    of_files = History(in_order([entries[key] for key in own]))
    wanted = _stored_digest(ledger)
    if len(own) == len(entries) or wanted in (None, state_of(of_files)["history"]):
        return of_files
    for fetched in _earlier_additions(ledger, entries.keys() - own):
        ids = _with_ancestors(own | fetched, entries)
        history = History(in_order([entries[key] for key in ids]))
        if state_of(history)["history"] == wanted:
            return history
    return of_files


def _with_ancestors(ids: Collection[str], entries: dict[str, Entry]) -> set[str]:
    """`entries` has parents first, so one pass backwards finds them all."""
    found = set(ids)
    for entry in reversed(entries.values()):
        if entry.id in found:
            found.update(entry.parents)
    return found


def _stored_digest(ledger: Ledger) -> object:
    try:
        state = json.loads((ledger.study / STATE_PATH).read_bytes())
    except (OSError, ValueError):
        return None
    return state.get("history") if isinstance(state, dict) else None


def _earlier_additions(ledger: Ledger, others: set[str]) -> Iterator[set[str]]:
    """Yield the part of `others` that the branch held at each of its commits, newest first."""
    seen = set()
    for held in Branch(ledger.location).earlier_contents(others):
        if frozenset(held) not in seen:
            seen.add(frozenset(held))
            yield held


@dataclass(frozen=True)
class News:
    """What the whole ledger holds beyond some of its entries."""

    events: list[Event]
    """Replays, signatures and timestamps are left out."""
    standings: list[str]
    """Each standing that these events change, as a sentence."""


def news(whole: History, known: Collection[str]) -> News:
    """Tell what someone who has only the `known` entries has missed."""
    entries = {entry.id: entry for entry in whole.entries}
    ids = _with_ancestors(known, entries)
    part = History([entry for entry in whole.entries if entry.id in ids])
    now = standings(whole)
    changed = [
        f"With them, {look.registration.set} under registration {short(look.registration.id)} is "
        f"{becomes}, and not {was}."
        for look, was in standings(part).items()
        if (becomes := now[whole.look_of[look.registration.id]]) != was
    ]
    missed = [event for event in events(whole) if event.id not in known and not event.is_routine]
    return News(missed, changed)
