"""The Cox coefficient of one predictor, with Efron's rule for ties, under a block of weights."""

import math
from functools import cached_property

import numpy as np

from sequester.metrics.arrays import FloatArray, IntArray, aligned_zeros, ratio
from sequester.metrics.compiled import Kernel, inlined
from sequester.metrics.life_table import Timeline
from sequester.metrics.weighted import Weights

_MOST_STEPS = 60
_LONGEST_STEP = 2.0
_CONVERGED = 1e-5
"""A last Newton step this short, in standard deviations of the predictor, errs by its square."""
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
            return self._solve(weights, self._observed, self._bend) / self._scale
        return self._solve(weights, 0.0) / self._scale

    def standard_error(self) -> float:
        """Return the Wald standard error, for independent cases."""
        information = self._information(self._observed)
        return float(information**-0.5 / self._scale)

    def _information(self, slope: float) -> np.float64:
        ones = np.ones((len(self._x), 1), dtype=np.uint8)
        return np.float64(self._derivatives(ones, np.array([slope]), slope)[1, 0])

    @cached_property
    def _bend(self) -> float:
        """How fast the log of the information grows with the slope, in the cases as seen."""
        below, above = (self._information(self._observed + step) for step in (-_NEAR, _NEAR))
        return float(np.nan_to_num(ratio(above - below, _NEAR * (above + below))))

    @cached_property
    def _observed(self) -> float:
        return float(self._solve(np.ones((len(self._x), 1), dtype=np.uint8), 0.0)[0])

    def _solve(self, weights: Weights, start: float, bend: float = 0.0) -> FloatArray:
        """Newton's method, bisecting when a step leaves the bracket around the root.

        A short first step allows for the `bend`, so that in a large table the second is the last.
        """
        n_weightings = weights.shape[1]
        slope, result = np.full(n_weightings, start), np.full(n_weightings, np.nan)
        low, high = np.full(n_weightings, -np.inf), np.full(n_weightings, np.inf)
        steepest = _LARGEST_EXPONENT / np.abs(self._x).max()  # Beyond it, hazards overflow.
        for count in range(_MOST_STEPS):
            score, information, events = self._derivatives(weights, slope, start)
            flat = ~np.isnan(slope) & ~(information > _FLAT * events)
            if count:
                result[flat] = np.copysign(np.inf, slope[flat])
            reach = _LONGEST_STEP + np.abs(slope) / 2
            step = np.clip(ratio(score, information), -reach, reach)
            if not count:
                step -= np.where(np.abs(bend * step) < _NEAR, bend * step**2 / 2, 0)
            done = ~flat & (np.abs(step) < _CONVERGED)
            result[done] = (slope + step)[done]
            low, high = np.where(score > 0, slope, low), np.where(score < 0, slope, high)
            slope = slope + step
            outside = (slope < low) | (slope > high)
            slope[outside] = (low[outside] + high[outside]) / 2
            slope[flat | done | (np.abs(slope) > steepest)] = np.nan
            if np.isnan(slope).all():
                break
        return result

    def _derivatives(self, weights: Weights, slope: FloatArray, start: float) -> FloatArray:
        """Return the score, the information and the weight of events; 0 where a slope is NaN."""
        active = ~np.isnan(slope)
        weights = weights if active.all() else weights.compress(active, axis=1)
        shift, sums = slope[active] - start, aligned_zeros(11, int(active.sum()))
        widest = np.abs(shift).max()
        _differentiate(weights, self._order, self._stage, self._x, start, shift, widest, sums)
        derivatives = np.zeros((3, len(slope)))
        derivatives[:, active] = sums[_SCORE:]
        return derivatives


_AT_RISK, _TIED, _TIED_WEIGHT, _HAZARD, _SCORE, _INFORMATION, _EVENTS = 0, 3, 6, 7, 8, 9, 10
"""Rows of the sums. The first two each begin three: of the hazard times 1, x and x squared."""
_TINY = 1e-300
_SERIES = tuple(1 / math.factorial(power) for power in range(10, -1, -1))
_SERIES_REACH = 0.2
"""Up to here, that much of the exponential's series is exact to the last digit or two."""


@inlined
def _exp_near_zero(x: float) -> float:
    """Unlike `math.exp`, this runs on many weightings at once."""
    total = 0.0
    for coefficient in _SERIES:
        total = total * x + coefficient
    return total


@inlined
def _add_hazard(sums: FloatArray, first: int, lane: int, value: float) -> None:
    hazard = sums[_HAZARD, lane]
    sums[first, lane] += hazard
    sums[first + 1, lane] += hazard * value
    sums[first + 2, lane] += hazard * value * value


@Kernel
def _differentiate(
    weights: Weights,
    order: IntArray,
    stage: IntArray,
    x: FloatArray,
    start: float,
    shift: FloatArray,
    widest: float,
    sums: FloatArray,
) -> None:
    """Go back in time. Each weighting's slope is `start` plus its shift, of `widest` at most."""
    n_weightings = len(shift)
    for place in range(len(order)):
        row, value = order[place], x[place]
        common = math.exp(start * value)
        if widest == 0:
            for lane in range(n_weightings):
                sums[_HAZARD, lane] = common * weights[row, lane]
        elif widest * abs(value) < _SERIES_REACH:
            for lane in range(n_weightings):
                own = _exp_near_zero(shift[lane] * value)
                sums[_HAZARD, lane] = common * own * weights[row, lane]
        else:
            for lane in range(n_weightings):
                sums[_HAZARD, lane] = math.exp((start + shift[lane]) * value) * weights[row, lane]
        if stage[place] % 2:
            for lane in range(n_weightings):
                _add_hazard(sums, _AT_RISK, lane, value)
            continue
        for lane in range(n_weightings):
            _add_hazard(sums, _TIED, lane, value)
            sums[_TIED_WEIGHT, lane] += weights[row, lane]
            sums[_SCORE, lane] += value * weights[row, lane]
        if place + 1 < len(order) and stage[place + 1] == stage[place]:
            continue
        gone, unfinished = 0.0, 1
        while unfinished:  # Efron: the tied events leave the risk set by equal parts.
            unfinished = 0
            for lane in range(n_weightings):
                tied = sums[_TIED_WEIGHT, lane]
                left = tied - gone
                at_risk = tied * sums[_AT_RISK, lane] + left * sums[_TIED, lane]
                first = tied * sums[_AT_RISK + 1, lane] + left * sums[_TIED + 1, lane]
                second = tied * sums[_AT_RISK + 2, lane] + left * sums[_TIED + 2, lane]
                part = min(left, 1.0)
                scale = 1 / at_risk if (left > 0) & (at_risk > _TINY) else 0.0
                mean = first * scale
                sums[_SCORE, lane] -= part * mean
                sums[_INFORMATION, lane] += part * (second * scale - mean * mean)
                unfinished += left > 1
            gone += 1
        for lane in range(n_weightings):
            sums[_EVENTS, lane] += sums[_TIED_WEIGHT, lane]
            sums[_TIED_WEIGHT, lane] = 0.0
            for moment in range(3):
                sums[_AT_RISK + moment, lane] += sums[_TIED + moment, lane]
                sums[_TIED + moment, lane] = 0.0
