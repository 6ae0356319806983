"""How long the cases of a survival task were followed, and how their follow-up ended."""

from typing import NotRequired

from typing_extensions import TypedDict


class AtTime(TypedDict):
    """Those at risk at a time, the events up to and including it, and the censoring before it."""

    time: float
    at_risk: int
    events: int
    competing_events: NotRequired[int]
    censored: int


class FollowUp(TypedDict):
    """Quartiles are by reverse Kaplan-Meier, and null if not reached. `total` sums the times."""

    q1: float | None
    median: float | None
    q3: float | None
    total: float | None
    over_time: list[AtTime]
