"""Judging a checkout against the ledger that it committed, and telling what it has missed."""

from dataclasses import replace

from sequester.errors import RefusedError, counted, listing
from sequester.trail.checks import Check
from sequester.trail.ledger.copies import LedgerCopies, find_ledger_copies
from sequester.trail.ledger.entry import in_order
from sequester.trail.ledger.integrity import readable_entries
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.records.committed import committed_history, news
from sequester.trail.records.history import History


def as_committed(everywhere: LedgerCopies) -> LedgerCopies:
    """Leave out the sound entries that only other branches know of."""
    found = find_ledger_copies(everywhere.location, revisions=["HEAD"])
    try:
        known = {entry.id for entry in committed_history(Ledger(found.location)).entries}
    except RefusedError:
        known = set(found.files)  # the checks that follow name the damage
    known |= {seen.id for seen in found.in_history}
    return replace(
        found,
        originals={key: each for key, each in found.originals.items() if key in known},
        on_branches=[
            seen for seen in found.on_branches if seen.id in found.files or not seen.is_sound
        ],
    )


def as_news(check: Check) -> Check:
    """Tell, without failing, of a use that may lie on another branch."""
    return Check(check.name, unchecked=[*check.problems, *check.unchecked])


def verify_news(everywhere: LedgerCopies) -> Check:
    """Say what other branches have recorded. That is no fault of this one."""
    whole = History(in_order(readable_entries(everywhere.originals)))
    missed = news(whole, everywhere.files.keys())
    if not missed.events:
        return Check("news", notes=["No other branch has recorded anything that this one lacks."])
    kinds = dict.fromkeys(
        f"{event.kind} of {event.set}" if event.set else event.kind for event in missed.events
    )
    told = (
        f"Other branches have recorded {counted(len(missed.events), 'event')} that this one lacks: "
        f"{listing(kinds)}. To take them in, run `git fetch`, `sequester sync` and `dvc repro`."
    )
    return Check("news", unchecked=[told, *missed.standings])
