"""Showing the result of a look that a vault made. This reads no labels, and records nothing."""

from collections.abc import Iterable, Iterator

from sequester.errors import RefusedError, listing
from sequester.schema.results import SetResults, as_open
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.decision import Sealed, decide_with_predictions
from sequester.study.gate.recorded import about_record
from sequester.study.gate.sealed import waiting_reason
from sequester.study.labels.released import refuse_other_custody
from sequester.trail.attest.vault_signatures import is_signed_by
from sequester.trail.ledger.entry import Entry, short
from sequester.trail.records.looks import Look
from sequester.trail.records.order import NOT_OURS

VAULTS_OWN = ("freeze", "attempt", "result")
"""The kinds of entry that only the vault may write, in a study that has one."""


def signed_result(current: CurrentState, name: str, *, stage: str) -> SetResults:
    """Return a stage's results as the vault signed them, or why there are none."""
    history = current.study.history()
    refuse_other_custody(current.study.plan, history)
    decision = decide_with_predictions(current, history, name)
    if isinstance(decision, Sealed):
        return {"state": "sealed", "reason": decision.reason}
    look, custody = decision.look, history.custody
    if not look.is_complete or custody is None:
        return {"state": "sealed", "reason": waiting_reason(name)}
    entries: list[Entry] = [decision.freeze.entry, *look.attempts, *look.results]
    for problem in (*unsigned(entries, custody["key"]), *merged(look)):
        raise RefusedError(problem)
    record = look.recorded(stage)[0]
    return as_open(about_record(history, look, record), record.body["results"])


def unsigned(entries: Iterable[Entry], key: str) -> Iterator[str]:
    """Name each entry that should bear the vault's signature and does not."""
    for entry in entries:
        if entry.kind in VAULTS_OWN and not is_signed_by(entry, key):
            yield (
                f"The {entry.kind} {short(entry.id)}, by {entry.actor}, lacks the vault's "
                f"signature, so it was forged, changed or moved. {NOT_OURS}"
            )


def merged(look: Look) -> Iterator[str]:
    """Find two of a vault's looks that a planted registration, resembling both, makes into one."""
    named = sorted({short(attempt.body["registration"]) for attempt in look.attempts})
    if len(named) > 1:
        yield f"A registration passes off the looks under {listing(named)} as one. {NOT_OURS}"
