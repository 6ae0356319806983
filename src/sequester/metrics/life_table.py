"""Kaplan-Meier estimates, of the event and of censoring, under a block of weights."""

from typing import NamedTuple

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, ratio
from sequester.metrics.weighted import Weights, group_totals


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
        self.reaches_horizon = np.flatnonzero(time >= self.horizon)
        self.stage: IntArray = 2 * self.slot + ~event
        """Rises with the order of leaving. An event is compared with every later stage."""

    def table(self, weights: Weights, among: BoolArray | None = None) -> "LifeTable":
        """Return the life table of all cases, or of those marked."""
        stage, reaching = self.stage, self.reaches_horizon
        if among is not None:
            stage, reaching = np.where(among, stage, -1), reaching[among[reaching]]
        leaving = group_totals(weights, stage, 2 * self.n_slots)
        remaining = np.cumsum(leaving[::-1], axis=0)[::-1]
        followed = np.asarray(weights[reaching].any(axis=0))
        return LifeTable(leaving, remaining, followed, self.after_horizon)


class LifeTable(NamedTuple):
    """The weight that leaves at each stage, and that is still there when it begins."""

    leaving: FloatArray
    remaining: FloatArray
    followed_to_horizon: BoolArray
    after_horizon: int

    @property
    def total(self) -> FloatArray:
        return np.asarray(self.remaining[0])

    def _staying(self, first_stage: int) -> FloatArray:
        stages = slice(first_stage, 2 * self.after_horizon, 2)
        remaining = self.remaining[stages]
        return np.where(remaining > 0, 1 - ratio(self.leaving[stages], remaining), 1.0)

    def risk(self) -> FloatArray:
        """Return the chance of an event by the horizon; NaN if follow-up ends before it."""
        survival = self._staying(0).prod(axis=0)
        return np.where(self.followed_to_horizon | (survival == 0), 1 - survival, np.nan)

    def censoring_weights(self) -> FloatArray:
        """Return 1 over the chance of being uncensored as each slot opens, up to the horizon."""
        uncensored = np.ones((self.after_horizon + 1, self.leaving.shape[1]))
        np.cumprod(self._staying(1), axis=0, out=uncensored[1:])
        return np.where(uncensored > 0, ratio(1, uncensored), 0.0)
