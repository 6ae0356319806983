"""A look: the evaluations made under one registration, or under several that pin the same."""

from collections import Counter
from dataclasses import dataclass, field, replace

from sequester.schema.entries import AttemptBody, ResultBody
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.pin_changes import FIT, changes
from sequester.trail.records.registration import COHORT_LIST, Pins, Registration

STAGES = ("evaluate", "bootstrap_ci")


@dataclass(eq=False)
class Look:
    """A commitment and what has come of it. It is spent once it has an attempt."""

    registrations: list[Registration]
    """More than one only when clones registered the same thing apart."""
    attempts: list[Entry[AttemptBody]] = field(default_factory=list)
    results: list[Entry[ResultBody]] = field(default_factory=list)

    @property
    def registration(self) -> Registration:
        """The one that a vault's signature names, or else the first."""
        if self.attempts and "custody" in self.attempts[0].body:
            signed = self.attempts[0].body["registration"]
            return next(each for each in self.registrations if each.id == signed)
        return self.registrations[0]

    @property
    def is_spent(self) -> bool:
        """Whether the labels were opened, even if no result came of it."""
        return bool(self.attempts)

    @property
    def release(self) -> str | None:
        """The version of Sequester that made the look, or else the registration."""
        first = self.attempts[0] if self.attempts else self.registration.entry
        return first.body["software"].get("sequester")

    @property
    def max_looks(self) -> int:
        """The highest limit that a registration recorded."""
        return max(registration.max_looks for registration in self.registrations)

    @property
    def replays(self) -> int:
        """How often a stage was run again. One run of both stages is one evaluation."""
        runs = Counter(attempt.body["stage"] for attempt in self.attempts)
        return max(runs.values(), default=1) - 1

    def changes(self, present: Pins) -> dict[str, str]:
        """Word each difference from the present.

        After the look another cohort is none, and nor is an equal fit saved as other bytes.
        """
        found = changes(self.registration.pins, present)
        if not self.is_spent:
            return found
        if COHORT_LIST in found:
            plan = present.plan | {COHORT_LIST: self.registration.pins.plan.get(COHORT_LIST)}
            if None not in (plan[COHORT_LIST], present.plan.get(COHORT_LIST)):
                found = changes(self.registration.pins, replace(present, plan=plan))
        return {key: words for key, words in found.items() if key != FIT}

    @property
    def is_complete(self) -> bool:
        """Whether both stages have their results."""
        return all(map(self.recorded, STAGES))

    def recorded(self, stage: str) -> list[Entry[ResultBody]]:
        """Return a stage's entries that hold results in full: the look's own comes first."""
        return [
            entry
            for entry in self.results
            if entry.body["stage"] == stage and "results" in entry.body
        ]
