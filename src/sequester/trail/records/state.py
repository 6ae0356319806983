"""`ledger/state.json`: a derived summary that tells DVC when the ledger has news for a stage."""

from pathlib import Path

from sequester.files import Json, json_text, write_atomically
from sequester.trail.digests import digest_of
from sequester.trail.ledger.entry import short
from sequester.trail.records.history import History
from sequester.trail.records.log import events
from sequester.trail.records.standing import standings

STATE_PATH = Path("ledger/state.json")


def state_of(history: History) -> Json:
    """Summarise the ledger in a few lines, which `dvc params diff` shows.

    A role's key holds nothing that its own look changes, or every look would make its stage
    stale. A vault's look is news, since no stage made it. The history leaves out replays and
    signatures, so that neither makes the report stale.
    """
    standing = standings(history)
    state: Json = {"format": 1, "validation": "not held out", "test": {}, "external": {}}
    for freeze in history.freezes.values():
        looks = history.looks_of(freeze.set)
        registered = [
            f"registration {short(look.registrations[-1].id)} ({standing[look]})" for look in looks
        ]
        if freeze.custody is not None:
            registered += [
                f"look {short(look.registration.id)}" for look in looks if look.is_complete
            ]
        role = "test" if freeze.set == "test" else "external"
        state[role][freeze.set] = ", ".join([f"freeze {short(freeze.entry.id)}", *registered])
    milestones = [event.id for event in events(history) if not event.is_routine]
    state["history"] = f"{len(milestones)} events, digest {digest_of(milestones)[:12]}"
    return state


def write_state(history: History, study: Path) -> None:
    """Rebuild the summary in a study's folder."""
    write_atomically(study / STATE_PATH, json_text(state_of(history)))
