"""The ledger told as a history that a person can follow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sequester.errors import counted, listing
from sequester.files import Json
from sequester.schema.entries import (
    AttemptBody,
    DevelopmentBody,
    DisclosureBody,
    PooledBody,
    RegistrationBody,
    ResultBody,
)
from sequester.schema.results import LEADING_METRICS, Measured
from sequester.trail.ledger.entry import Entry, short
from sequester.trail.records.corrections import reasons
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.replay import diverging
from sequester.trail.records.standing import standings


@dataclass(frozen=True)
class Event:
    """One entry, in words."""

    id: str
    time: str
    actor: str
    commit: str | None
    kind: str
    """The entry's kind, except that an attempt is a `look` or a `replay`."""
    set: str | None
    text: str
    reason: str | None
    standing: str | None
    is_routine: bool
    """True of what changes no conclusion: a replay that agrees, a signature, a timestamp."""


def events(history: History) -> list[Event]:
    """Tell each entry, oldest first."""
    teller = _Teller(history)
    return [teller.tell(entry) for entry in history.entries]


class _Teller:
    def __init__(self, history: History) -> None:
        self.history = history
        self.standings = standings(history)
        self.answered = {entry.body["attempt"] for entry in history.of_kind("result")}
        self.first_runs: dict[tuple[str, str, str], str] = {}

    def tell(self, entry: Entry) -> Event:
        kind, is_routine = entry.kind, False
        look = self.history.look_of.get(entry.body.get("registration", entry.id))
        if kind == "attempt":
            is_routine = not self._is_first(entry)
            kind = "replay" if is_routine else "look"
            text = self._attempt(entry, is_replay=is_routine)
        elif kind == "result":
            is_news = entry.body["agreement"] == "diverged" and "results" in entry.body
            is_routine = not (self._is_first(entry) or is_news)
            text = _result(entry.body, look)
        elif kind == "registration":
            text = self._registration(entry)
        elif kind in _TEXTS:
            text = _TEXTS[kind](entry.body)
        else:
            text, is_routine = entry.body.get("summary", kind), True
        return Event(
            id=entry.id,
            time=entry.time,
            actor=entry.actor,
            commit=entry.commit,
            kind=kind,
            set=entry.body.get("set"),
            text=text,
            reason=entry.body.get("reason"),
            standing=None if look is None or self._is_abandoned(look) else self.standings[look],
            is_routine=is_routine,
        )

    def _is_abandoned(self, look: Look) -> bool:
        """A registration that gave way before any look has no result, and so no standing."""
        return not look.is_spent and look is not self.history.looks_of(look.registration.set)[-1]

    def _is_first(self, entry: Entry) -> bool:
        look = self.history.look_of[entry.body["registration"]]
        key = look.registration.id, entry.kind, entry.body["stage"]
        return self.first_runs.setdefault(key, entry.id) == entry.id

    def _attempt(self, entry: Entry[AttemptBody], *, is_replay: bool) -> str:
        registration = entry.body["registration"]
        purpose = "estimates" if entry.body["stage"] == "evaluate" else "intervals"
        text = (
            f"Labels opened{' again' if is_replay else ''} for {purpose}, "
            f"under registration {short(registration)}"
        )
        if not is_replay and entry is not self.history.look_of[registration].attempts[0]:
            text = f"The same look, continued for {purpose}"
        return text if entry.id in self.answered else f"{text}; no result was recorded"

    def _registration(self, entry: Entry[RegistrationBody]) -> str:
        plan = entry.body["pins"]["plan"]
        text = f"Registered {plan['evaluation.model']}"
        if "evaluation.against" in plan:
            text += f" against {plan['evaluation.against']}"
            text += "".join(f", {name}" for name in plan.get("evaluation.further_comparators", ()))
        text += f" on {counted(self.history.freezes[entry.body['freeze']].n, 'case')}"
        if entry.body["amends"] is not None:
            text += f", amending {short(entry.body['amends'])}"
        return "; ".join([text, *entry.body["changes"]])


def _development(body: DevelopmentBody) -> str:
    return f"{counted(body['n'], 'case')} released for training and validation"


def _freeze(body: Json) -> str:
    if "extends" in body:
        return f"Added to the freeze: {listing(body['columns'])}"
    if body["n"] == 0:
        return "Given up: its cases may now be used for development"
    verb = "Froze again" if body["replaces"] else "Froze"
    size = f"{counted(body['n'], 'case')} in {counted(len(body['columns']), 'column')}"
    return "; ".join([f"{verb} {size}", *body["changes"]])


def _disclosure(body: DisclosureBody) -> str:
    when = ", before any recorded look" if body["earlier"] else ""
    where = "in a copy of the study" if "copy" in body else "outside the pipeline"
    return f"Labels or results were seen {where}{when}"


def _pooled(body: PooledBody) -> str:
    return f"Pooled over {listing(body['cohorts'])}: {headline(body['results'])}"


def _result(body: ResultBody, look: Look | None) -> str:
    if body["agreement"] is None:
        return headline(body["results"])
    if "corrected" in body and "results" in body:
        return f"Corrected, since {reasons(body['corrected'])}: {headline(body['results'])}"
    if body["agreement"] == "diverged" and "results" in body and look is not None:
        places = diverging(look.recorded(body["stage"])[0].body["results"], body["results"])
        return f"Replay diverged from the look, in {listing(places)}: {headline(body['results'])}"
    if "corrected" in body:
        return "Replay identical to the corrected result"
    return f"Replay {body['agreement']}"


def headline(results: Measured) -> str:
    """Word a result's leading metric.

    >>> headline({"metrics": {"auc": {"estimate": 0.8, "low": 0.7, "high": 0.875}}})
    'AUC 0.800 (0.700 to 0.875)'
    """
    for name, label in LEADING_METRICS.items():
        metric = results["metrics"].get(name)
        if metric is not None and metric["estimate"] is not None:
            text = f"{label} {metric['estimate']:.3f}"
            if metric.get("low") is None or metric.get("high") is None:
                return text
            return f"{text} ({metric['low']:.3f} to {metric['high']:.3f})"
    return "Recorded, with discrimination undefined"


_TEXTS: dict[str, Callable[[Any], str]] = {
    "development": _development,
    "freeze": _freeze,
    "disclosure": _disclosure,
    "pooled": _pooled,
}
