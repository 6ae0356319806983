"""The risk of an event and the Kaplan-Meier curve of censoring, under a block of weights.

The risk is Aalen and Johansen's, which with no competing event is 1 minus Kaplan and Meier's.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, ratio
from sequester.metrics.compiled import LaneKernel
from sequester.metrics.lanes import bands, choose, filled, load, store
from sequester.metrics.weighted import Weights, group_totals

CENSORED, EVENT, COMPETING = range(3)
"""How follow-up ends."""


class LifeTable(NamedTuple):
    """What each weighting shows by the horizon."""

    total: FloatArray
    beyond_horizon: FloatArray
    event_free: FloatArray
    """The chance of no event of any kind by the horizon."""
    risk: FloatArray
    """The chance of the event by the horizon; NaN if follow-up ends before it."""
    censoring_weights: FloatArray
    """1 over the chance of being uncensored as each slot opens, up to the first after it."""


class Timeline:
    """Follow-up cut into slots, each of which opens with the events of one time, of either kind.

    A slot also holds those censored from then until the next one opens: at a tied time events
    leave first. Slot 0 precedes every event, and a new slot opens just after the horizon.
    """

    def __init__(
        self,
        time: FloatArray,
        event: BoolArray,
        horizon: float | None,
        competing: BoolArray | None = None,
    ) -> None:
        self.event = event
        self.competing = np.zeros(len(time), dtype=bool) if competing is None else competing
        self.ending: IntArray = (EVENT * event + COMPETING * self.competing).astype(np.intp)
        self.horizon = np.inf if horizon is None else horizon
        censored = self.ending == CENSORED
        self.opens = np.unique(np.append(time[~censored], np.nextafter(self.horizon, np.inf)))
        self.slot = np.searchsorted(self.opens, time, side="right")
        self.n_slots = len(self.opens) + 1
        self.after_horizon = int(np.searchsorted(self.opens, self.horizon, side="right")) + 1
        """The first slot after the horizon."""
        self.horizon_slot: IntArray = np.minimum(self.slot, self.after_horizon)
        """The slot, with all those after the horizon as one."""
        self.reaches_horizon = time >= self.horizon
        self.stage: IntArray = 2 * self.slot + censored
        """Rises with the order of leaving. An event is compared with every later stage."""

    @cached_property
    def latest_first(self) -> IntArray:
        return np.argsort(-self.stage, kind="stable")

    def table(self, weights: Weights, among: BoolArray | None = None) -> LifeTable:
        """Return the life table of all cases or, with no censoring weights, of those marked."""
        n_weightings, order = weights.shape[1], self.latest_first
        order = order if among is None else order[among[order]]
        state = np.empty((4, n_weightings))
        inverse = np.empty((self.after_horizon + 1 if among is None else 0, n_weightings))
        inverse[:2] = 1
        _go_back(weights, order, self.horizon_slot, self.ending, self.after_horizon, state, inverse)
        total, beyond, event_free, risk = state
        is_known = (beyond > 0) | (event_free == 0)
        if not is_known.all():
            reaching = self.reaches_horizon if among is None else self.reaches_horizon & among
            is_known |= group_totals(weights, np.where(reaching, 0, -1), 1)[0] > 0
        return LifeTable(total, beyond, event_free, np.where(is_known, risk, np.nan), inverse)

    def weigh(self, weights: Weights, table: LifeTable, among: BoolArray) -> FloatArray:
        """Return the marked cases' weights times their censoring weights, and 0 for the others."""
        product = np.empty(weights.shape)
        _multiply(weights, table.censoring_weights, self.horizon_slot, among, product)
        return product

    @cached_property
    def observed(self) -> LifeTable:
        """The life table in which each case counts once."""
        return self.table(np.ones((len(self.slot), 1), dtype=np.uint8))

    def influence(self, values: FloatArray) -> FloatArray:
        """Return each case's effect on the sum of values times their censoring weights.

        It adds its own term, and moves the weight of everyone who leaves after it was at risk.
        """
        slot, size = self.horizon_slot, self.after_horizon + 1
        terms = values * self.observed.censoring_weights[slot, 0]
        is_censored = (self.ending == CENSORED) & (slot < self.after_horizon)
        later, later_terms = (_after(np.bincount(slot, each, size)) for each in (None, terms))
        exposed = later + np.bincount(slot, is_censored, size)
        if_censored = ratio(later_terms, np.maximum(exposed, 1))
        if_later = if_censored - ratio(later_terms, np.maximum(later, 1))
        passed = np.append(0, np.cumsum(if_later))
        return np.asarray(terms + passed[slot] + is_censored * if_censored[slot])

    def risk_influence(self) -> FloatArray:
        """Return each case's infinitesimal jackknife value for the risk by the horizon."""
        is_case = self.event & (self.slot < self.after_horizon)
        effects = self.influence(is_case.astype(np.float64))
        return np.asarray((effects - self.observed.risk[0]) / len(effects))


def _after(totals: FloatArray | IntArray) -> FloatArray:
    return np.append(np.cumsum(totals[:0:-1])[::-1], 0.0)


@LaneKernel
def _multiply(
    weights: Weights, inverse: FloatArray, slot: IntArray, among: BoolArray, product: FloatArray
) -> None:
    for row in range(len(weights)):
        kept = 1.0 if among[row] else 0.0
        for band in bands(weights):
            weight = load(inverse, slot[row], band) * load(weights, row, band)
            store(product, row, band, weight * kept)


@LaneKernel
def _go_back(
    weights: Weights,
    order: IntArray,
    slot: IntArray,
    ending: IntArray,
    after_horizon: int,
    state: FloatArray,
    inverse: FloatArray,
) -> None:
    """Go back in time, adding up those at risk; then forwards, multiplying censoring's factors.

    The state takes the first four fields of a `LifeTable`.
    """
    for band in bands(weights):
        beyond = risk = zero = filled(weights, 0.0)
        event_free, place = filled(weights, 1.0), 0
        while place < len(order) and slot[order[place]] == after_horizon:
            beyond = beyond + load(weights, order[place], band)
            place += 1
        later = beyond
        while place < len(order):
            now = slot[order[place]]
            censored = events = competing = zero
            while place < len(order) and slot[order[place]] == now:
                weight, leaving = load(weights, order[place], band), ending[order[place]]
                if leaving == CENSORED:
                    censored = censored + weight
                elif leaving == EVENT:
                    events = events + weight
                else:
                    competing = competing + weight
                place += 1
            staying = later + censored
            if len(inverse):
                store(inverse, now + 1, band, choose(later > 0, staying / later, 0.0))
            later = staying + events + competing
            risk = choose(later > 0, (events + staying * risk) / later, 0.0)
            event_free = event_free * choose(later > 0, staying / later, 1.0)
        store(state, 0, band, later)
        store(state, 1, band, beyond)
        store(state, 2, band, event_free)
        store(state, 3, band, risk)
        for now in range(1, len(inverse)):
            store(inverse, now, band, load(inverse, now, band) * load(inverse, now - 1, band))
