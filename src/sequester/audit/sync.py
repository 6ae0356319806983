"""Restoring a ledger's missing entries, and rebuilding its summary. This needs no plan."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sequester.audit.running import Audit
from sequester.trail.ledger.entry_files import read_entry_files
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.ledger.restore import Restored, restore
from sequester.trail.records.folder_copies import record_uses
from sequester.trail.records.history import History
from sequester.trail.records.state import STATE_PATH, write_state


@dataclass(frozen=True)
class Synced:
    """What a sync did, and what it could not fix."""

    restored: Restored
    state_changed: bool
    problems: list[str]
    uses_in_copies: int = 0


def sync(root: Path) -> Synced:
    """Restore entries to files and branch, and rebuild `state.json` if the ledger is then sound."""
    ledger = Ledger.open(root)
    with ledger.locked():
        restored, before, audit = restore(ledger), _state(ledger.study), Audit()
        uses = 0
        if not restored.problems:
            history = audit.read_history(read_entry_files(ledger.location.entries_folder))
            with audit.failing_as("state"):
                if history is not None:
                    if uses := record_uses(ledger, history):
                        history = History(ledger.entries())
                    write_state(history, ledger.study)
        problems = restored.problems + audit.problems
        return Synced(restored, _state(ledger.study) != before, problems, uses)


def _state(study: Path) -> bytes | None:
    with suppress(OSError):
        return (study / STATE_PATH).read_bytes()
    return None
