"""Where each held-out set stands."""

from sequester.files import Json
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.decision import Sealed, decide
from sequester.study.gate.recorded import AWAITS_LOOK
from sequester.study.gate.sealed import waiting_reason
from sequester.study.study import Study
from sequester.trail.ledger.read_only import is_read_only
from sequester.trail.records.standing import standings


def status(study: Study) -> dict[str, Json]:
    """Describe each held-out set. `looks` is the count for its most used case."""
    current, history = CurrentState(study), study.history()
    standing = standings(history)
    sets = {}
    for name in study.plan.held_out:
        decision = decide(current, history, name)
        freeze = decision.freeze
        sets[name] = {
            "state": "sealed" if isinstance(decision, Sealed) else "open",
            "n": None if freeze is None else freeze.n,
            "looks": 0 if freeze is None else history.most_looks(freeze.entry.id),
            "replays": sum(look.replays for look in history.looks_of(name)),
        }
        if isinstance(decision, Sealed):
            sets[name] |= {"standing": None, "registration": None, "note": decision.reason}
            continue
        note = None
        if study.plan.data.withhold and not decision.look.is_complete:
            sets[name]["state"], note = "waiting", waiting_reason(name)
        elif is_read_only() and not decision.look.is_complete:
            sets[name]["state"], note = "waiting", AWAITS_LOOK
        elif decision.pins.outputs is None:
            note = "The plan matches; `dvc repro` makes the predictions and checks them."
        elif not decision.look.is_spent:
            note = "Registered. The next `dvc repro` is the look."
        sets[name] |= {
            "standing": standing[decision.look],
            "registration": decision.look.registration.id,
            "note": note,
        }
    return sets
