"""Deciding whether a held-out set is open or sealed, and why. This reads no labels."""

from dataclasses import dataclass

from sequester.errors import counted
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.sealed import changed_since, not_registered
from sequester.study.labels.released import STALE
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.registration import Pins


@dataclass(frozen=True)
class Open:
    """A registration matches all of the present that is known."""

    freeze: Freeze
    pins: Pins
    look: Look


@dataclass(frozen=True)
class Sealed:
    """No registration opens the set."""

    freeze: Freeze | None
    reason: str


def decide_with_predictions(current: CurrentState, history: History, name: str) -> Open | Sealed:
    """Decide for a run that shows results, which needs the present predictions too."""
    decision = decide(current, history, name)
    if isinstance(decision, Open) and decision.pins.outputs is None:
        reason = "Its predictions are missing or out of date; run `dvc repro`."
        return Sealed(decision.freeze, reason)
    return decision


def decide(current: CurrentState, history: History, name: str) -> Open | Sealed:
    """Find the registration that matches the present plan, among all that the set has had."""
    freeze = current.freeze(history, name)
    if freeze is None:
        return Sealed(None, "It is not frozen yet; run `dvc repro`.")
    if current.is_behind_vault(freeze):
        return Sealed(freeze, f"Its copy in {STALE}")
    earlier = history.looks_of(name)
    if not earlier:
        return Sealed(freeze, not_registered(name))
    pins = current.pins(freeze)
    look = history.matching(name, pins)
    if look is None:
        return Sealed(freeze, changed_since(name, earlier[-1], earlier[-1].changes(pins)))
    used = history.most_looks(freeze.entry.id)
    if not look.is_spent and used >= look.max_looks:
        return Sealed(freeze, limit_reached(name, used))
    return Open(freeze, pins, look)


def limit_reached(name: str, used: int) -> str:
    """Say that a set's cases have no look left."""
    return (
        f"Cases of {name} have had {counted(used, 'look')}, which is all that max_looks allows. "
        f"Use new cases, or raise evaluation.max_looks and run "
        f'`sequester register {name} --reason "..."`.'
    )
