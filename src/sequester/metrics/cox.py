"""The Cox coefficient of one predictor, with Efron's rule for ties, under a block of weights."""

import math
from functools import cached_property

import numpy as np

from sequester.metrics.arrays import FloatArray, IntArray, ratio
from sequester.metrics.compiled import LaneKernel, inlined
from sequester.metrics.lanes import Lanes, anywhere, bands, choose, exp, filled, load, store
from sequester.metrics.life_table import Timeline
from sequester.metrics.weighted import Weights, group_sums

_MOST_STEPS = 60
_LONGEST_STEP = 2.0
_CONVERGED = 1e-5
"""A last Newton step this short, in standard deviations of the predictor, errs by its square."""
_FEW_EVENTS = 25
"""With more, a resample bends ever more like the observed cases, so a longer step may be last."""
_LARGE_TABLE = 10_000
_NEAR = 0.05
_LARGEST_EXPONENT = 600.0
_FLAT = 1e-9
"""With this little information for each event, the likelihood has no finite maximum."""


class CoxFit:
    """A weight counts as that many repeated cases."""

    def __init__(self, timeline: Timeline, predictor: FloatArray) -> None:
        self._order = timeline.latest_first
        self._stage = timeline.stage[self._order]
        self._scale = float(predictor.std())
        self._x = (predictor[self._order] - predictor.mean()) / self._scale

    def slope(self, weights: Weights) -> FloatArray:
        """Return the coefficient, which is infinite where risk orders the events perfectly."""
        if weights.shape[1] > 1 and np.isfinite(self._observed):
            return self._solve(weights, self._start(weights), self._bend) / self._scale
        return self._solve(weights, np.zeros(weights.shape[1])) / self._scale

    def standard_error(self) -> float:
        """Return the Wald standard error, for independent cases."""
        information = self._information(self._observed)
        return float(information**-0.5 / self._scale)

    def _start(self, weights: Weights) -> FloatArray:
        """In a large table, the cases' influence gives the slope to within one Newton step."""
        if len(weights) < _LARGE_TABLE:
            return np.full(weights.shape[1], self._observed)
        everyone = np.zeros(len(weights), dtype=np.intp)
        ((moves,),) = group_sums(weights, everyone, 1, self._influence)
        return np.asarray(self._observed + np.where(np.abs(moves) < _NEAR, moves, 0))

    def _information(self, slope: float) -> np.float64:
        ones = np.ones((len(self._x), 1), dtype=np.uint8)
        return np.float64(self._derivatives(ones, np.array([slope]))[1, 0])

    @cached_property
    def _bend(self) -> float:
        """How fast the log of the information grows with the slope, in the cases as seen."""
        below, above = (self._information(self._observed + step) for step in (-_NEAR, _NEAR))
        return float(np.nan_to_num(ratio(above - below, _NEAR * (above + below))))

    @cached_property
    def _observed(self) -> float:
        return float(self._solve(np.ones((len(self._x), 1), dtype=np.uint8), np.zeros(1))[0])

    @cached_property
    def _influence(self) -> FloatArray:
        """About how far each case's weight moves the slope, as a column. It ignores ties."""
        x, is_event = self._x, self._stage % 2 == 0
        hazard = np.exp(self._observed * x)
        at_risk = np.cumsum(hazard)
        mean = np.cumsum(hazard * x) / at_risk
        exposure = np.cumsum((is_event / at_risk)[::-1])[::-1]
        centre = np.cumsum((is_event / at_risk * mean)[::-1])[::-1]
        residual = np.empty((len(x), 1))
        residual[self._order, 0] = is_event * (x - mean) - hazard * (x * exposure - centre)
        return ratio(residual - residual.mean(), self._information(self._observed))

    def _solve(self, weights: Weights, slope: FloatArray, bend: float = 0.0) -> FloatArray:
        """Newton's method, bisecting when a step leaves the bracket around the root.

        A short first step allows for the `bend`, so that in a large table it is also the last.
        """
        n_weightings = weights.shape[1]
        result = np.full(n_weightings, np.nan)
        low, high = np.full(n_weightings, -np.inf), np.full(n_weightings, np.inf)
        steepest = _LARGEST_EXPONENT / np.abs(self._x).max()  # Beyond it, hazards overflow.
        for count in range(_MOST_STEPS):
            score, information, events = self._derivatives(weights, slope)
            flat = ~np.isnan(slope) & ~(information > _FLAT * events)
            if count:
                result[flat] = np.copysign(np.inf, slope[flat])
            reach = _LONGEST_STEP + np.abs(slope) / 2
            step = np.clip(ratio(score, information), -reach, reach)
            allowed = np.full(n_weightings, _CONVERGED)
            if bend and not count:
                step -= np.where(np.abs(bend * step) < _NEAR, bend * step**2 / 2, 0)
                if len(weights) >= _LARGE_TABLE:
                    allowed *= np.maximum(1, np.sqrt(events / _FEW_EVENTS))
            done = ~flat & (np.abs(step) < allowed)
            result[done] = (slope + step)[done]
            low, high = np.where(score > 0, slope, low), np.where(score < 0, slope, high)
            slope = slope + step
            outside = (slope < low) | (slope > high)
            slope[outside] = (low[outside] + high[outside]) / 2
            slope[flat | done | (np.abs(slope) > steepest)] = np.nan
            if np.isnan(slope).all():
                break
        return result

    def _derivatives(self, weights: Weights, slope: FloatArray) -> FloatArray:
        """Return the score, the information and the weight of events; 0 where a slope is NaN."""
        active = ~np.isnan(slope)
        weights = weights if active.all() else weights.compress(active, axis=1)
        middle = (slope[active].min() + slope[active].max()) / 2
        shift, sums = slope[None, active] - middle, np.empty((3, int(active.sum())))
        common, widest = np.exp(middle * self._x), np.abs(shift).max()
        _differentiate(weights, self._order, self._stage, self._x, common, shift, widest, sums)
        derivatives = np.zeros((3, len(slope)))
        derivatives[:, active] = sums
        return derivatives


_TINY = 1e-300
_SERIES = tuple(1 / math.factorial(power) for power in range(10, -1, -1))
_SERIES_REACH = 0.2
"""Up to here, that much of the exponential's series is exact to the last digit or two."""


@inlined
def _exp_near_zero(x: Lanes) -> Lanes:
    """Unlike `math.exp`, this runs on many weightings at once."""
    total = _SERIES[0] * x + _SERIES[1]
    for power in range(2, len(_SERIES)):
        total = total * x + _SERIES[power]
    return total


@LaneKernel
def _differentiate(
    weights: Weights,
    order: IntArray,
    stage: IntArray,
    x: FloatArray,
    common: FloatArray,
    shifts: FloatArray,
    widest: float,
    sums: FloatArray,
) -> None:
    """Go back in time. Slopes are shifted, by `widest` at most, from that of the `common` hazards.

    Those at risk and the tied events each have three sums: of the hazard times 1, x and x squared.
    """
    for band in bands(weights):
        shift, zero = load(shifts, 0, band), filled(weights, 0.0)
        at_risk = first = second = score = information = events = zero
        tied = tied_0 = tied_1 = tied_2 = zero
        for place in range(len(order)):
            weight, value = load(weights, order[place], band), x[place]
            hazard = common[place] * weight
            if widest * abs(value) >= _SERIES_REACH:
                hazard = hazard * exp(shift * value)
            elif widest > 0:
                hazard = hazard * _exp_near_zero(shift * value)
            if stage[place] % 2:
                at_risk, first = at_risk + hazard, first + hazard * value
                second = second + hazard * value * value
                continue
            tied, score = tied + weight, score + value * weight
            tied_0, tied_1 = tied_0 + hazard, tied_1 + hazard * value
            tied_2 = tied_2 + hazard * value * value
            if place + 1 < len(order) and stage[place + 1] == stage[place]:
                continue
            left = tied
            while anywhere(left > 0):  # Efron: the tied events leave the risk set by equal parts.
                total = tied * at_risk + left * tied_0
                scale = choose(total > _TINY, 1 / total, 0.0)
                part = choose(left > 1, 1.0, left)
                mean = (tied * first + left * tied_1) * scale
                square = (tied * second + left * tied_2) * scale
                score = score - part * mean
                information = information + part * (square - mean * mean)
                left = left - part
            at_risk, first, second = at_risk + tied_0, first + tied_1, second + tied_2
            events = events + tied
            tied = tied_0 = tied_1 = tied_2 = zero
        store(sums, 0, band, score)
        store(sums, 1, band, information)
        store(sums, 2, band, events)
