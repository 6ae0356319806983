"""Kaplan-Meier estimates, of the event and of censoring, under a block of weights."""

from typing import NamedTuple

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray
from sequester.metrics.compiled import Kernel
from sequester.metrics.weighted import Weights, group_totals


class LifeTable(NamedTuple):
    """What each weighting shows by the horizon."""

    total: FloatArray
    beyond_horizon: FloatArray
    risk: FloatArray
    """The chance of an event by the horizon; NaN if follow-up ends before it."""
    censoring_weights: FloatArray
    """1 over the chance of being uncensored as each slot opens, up to the first after it."""


class Timeline:
    """Follow-up cut into slots, each of which opens with the events of one time.

    A slot also holds those censored from then until the next one opens: at a tied time events
    leave first. Slot 0 precedes every event, and a new slot opens just after the horizon.
    """

    def __init__(self, time: FloatArray, event: BoolArray, horizon: float | None) -> None:
        self.event = event
        self.horizon = np.inf if horizon is None else horizon
        self.opens = np.unique(np.append(time[event], np.nextafter(self.horizon, np.inf)))
        self.slot = np.searchsorted(self.opens, time, side="right")
        self.n_slots = len(self.opens) + 1
        self.after_horizon = int(np.searchsorted(self.opens, self.horizon, side="right")) + 1
        """The first slot after the horizon."""
        self.reaches_horizon = time >= self.horizon
        self.stage: IntArray = 2 * self.slot + ~event
        """Rises with the order of leaving. An event is compared with every later stage."""

    def table(self, weights: Weights, among: BoolArray | bool = True) -> LifeTable:
        """Return the life table of all cases, or of those marked."""
        last = 2 * self.after_horizon
        stage = np.where(among, np.minimum(self.stage, last), -1)
        leaving = group_totals(weights, stage, last + 1)
        followed = group_totals(weights, np.where(among & self.reaches_horizon, 0, -1), 1)[0] > 0
        total, survival = leaving[last].copy(), np.ones(weights.shape[1])
        inverse = np.ones((self.after_horizon + 1, weights.shape[1]))
        _multiply_out(leaving, total, survival, inverse)
        risk = np.where(followed | (survival == 0), 1 - survival, np.nan)
        return LifeTable(total, leaving[last].copy(), risk, inverse)


@Kernel
def _multiply_out(
    leaving: FloatArray, remaining: FloatArray, survival: FloatArray, inverse: FloatArray
) -> None:
    """Go back in time, adding up those at risk; then forwards, multiplying censoring's factors."""
    n_weightings = leaving.shape[1]
    for slot in range(len(inverse) - 2, -1, -1):
        for weighting in range(n_weightings):
            later = remaining[weighting]
            after_events = later + leaving[2 * slot + 1, weighting]
            at_risk = after_events + leaving[2 * slot, weighting]
            inverse[slot + 1, weighting] = after_events / later if later > 0 else 0.0
            survival[weighting] *= after_events / at_risk if at_risk > 0 else 1.0
            remaining[weighting] = at_risk
    for slot in range(1, len(inverse)):
        for weighting in range(n_weightings):
            inverse[slot, weighting] *= inverse[slot - 1, weighting]
