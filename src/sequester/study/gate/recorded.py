"""Showing a look's recorded result in a run that records nothing. This reads no labels."""

from sequester.schema.results import AboutOpenSet, SetResults, as_open
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.decision import Sealed, decide_with_predictions
from sequester.study.labels.released import refuse_other_custody
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.standing import standings

AWAITS_LOOK = "It is registered, and awaits its look."
AWAITS_POOLING = "Pooling waits for a `dvc repro` that can record it."


def about_record(history: History, look: Look, record: Entry) -> AboutOpenSet:
    """Return what stands beside an open set's numbers: its standing and its ledger entries."""
    return {
        "state": "open",
        "standing": standings(history)[look],
        "registration": look.registration.id,
        "record": record.id,
    }


def recorded_result(current: CurrentState, name: str, *, stage: str) -> SetResults:
    """Return a stage's results as the ledger holds them, or why there are none."""
    history = current.study.history()
    refuse_other_custody(current.study.plan, history)
    decision = decide_with_predictions(current, history, name)
    if isinstance(decision, Sealed):
        return {"state": "sealed", "reason": decision.reason}
    look = decision.look
    if not look.is_complete:
        return {"state": "sealed", "reason": AWAITS_LOOK}
    first, *later = look.recorded(stage)
    shown = next((entry for entry in later if "corrected" in entry.body), first)
    about = about_record(history, look, shown)
    if shown is not first:
        about["diverged_from"] = first.id
    return as_open(about, shown.body["results"])
