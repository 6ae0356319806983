"""The Cox coefficient of one predictor, with Efron's rule for ties, under a block of weights."""

import math
from functools import cached_property

import numpy as np

from sequester.metrics.arrays import FloatArray, IntArray, ratio
from sequester.metrics.compiled import Kernel
from sequester.metrics.life_table import Timeline
from sequester.metrics.weighted import Weights

_MOST_STEPS = 60
_LONGEST_STEP = 2.0
_CONVERGED = 1e-5
"""A last Newton step this short, in standard deviations of the predictor, errs by its square."""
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
        start = self._observed if weights.shape[1] > 1 and np.isfinite(self._observed) else 0.0
        return self._solve(weights, start) / self._scale

    def standard_error(self) -> float:
        """Return the Wald standard error, for independent cases."""
        ones = np.ones((len(self._x), 1), dtype=np.uint8)
        information = self._derivatives(ones, np.array([self._observed]))[1, 0]
        return float(information**-0.5 / self._scale)

    @cached_property
    def _observed(self) -> float:
        return float(self._solve(np.ones((len(self._x), 1), dtype=np.uint8), 0.0)[0])

    def _solve(self, weights: Weights, start: float) -> FloatArray:
        """Newton's method, bisecting when a step leaves the bracket around the root."""
        n_weightings = weights.shape[1]
        slope, result = np.full(n_weightings, start), np.full(n_weightings, np.nan)
        low, high = np.full(n_weightings, -np.inf), np.full(n_weightings, np.inf)
        steepest = _LARGEST_EXPONENT / np.abs(self._x).max()  # Beyond it, hazards overflow.
        for count in range(_MOST_STEPS):
            score, information, events = self._derivatives(weights, slope)
            flat = ~np.isnan(slope) & ~(information > _FLAT * events)
            if count:
                result[flat] = np.copysign(np.inf, slope[flat])
            reach = _LONGEST_STEP + np.abs(slope) / 2
            step = np.clip(ratio(score, information), -reach, reach)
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

    def _derivatives(self, weights: Weights, slope: FloatArray) -> FloatArray:
        derivatives, sums = np.zeros((3, len(slope))), np.zeros((7, len(slope)))
        _differentiate(weights, self._order, self._stage, self._x, slope, sums, derivatives)
        return derivatives


_AT_RISK, _TIED, _TIED_WEIGHT = 0, 3, 6


@Kernel
def _differentiate(
    weights: Weights,
    order: IntArray,
    stage: IntArray,
    x: FloatArray,
    slope: FloatArray,
    sums: FloatArray,
    derivatives: FloatArray,
) -> None:
    """Fill in the score, the information and the weight of events. NaN weightings are skipped."""
    for place in range(len(order)):
        row, value = order[place], x[place]
        event = stage[place] % 2 == 0
        target = _TIED if event else _AT_RISK
        for weighting in range(len(slope)):
            weight = weights[row, weighting]
            if weight == 0 or math.isnan(slope[weighting]):
                continue
            hazard = math.exp(slope[weighting] * value) * weight
            sums[target, weighting] += hazard
            sums[target + 1, weighting] += hazard * value
            sums[target + 2, weighting] += hazard * value * value
            if event:
                sums[_TIED_WEIGHT, weighting] += weight
                derivatives[0, weighting] += value * weight
        if not event or (place + 1 < len(order) and stage[place + 1] == stage[place]):
            continue
        for weighting in range(len(slope)):
            tied = left = sums[_TIED_WEIGHT, weighting]
            while left > 0:  # Efron: the tied events leave the risk set by equal parts.
                part, share = min(left, 1.0), left / tied
                scale = 1 / (sums[_AT_RISK, weighting] + share * sums[_TIED, weighting])
                mean = (sums[_AT_RISK + 1, weighting] + share * sums[_TIED + 1, weighting]) * scale
                square = (
                    sums[_AT_RISK + 2, weighting] + share * sums[_TIED + 2, weighting]
                ) * scale
                derivatives[0, weighting] -= part * mean
                derivatives[1, weighting] += part * (square - mean * mean)
                left -= 1
            derivatives[2, weighting] += tied
            sums[_TIED_WEIGHT, weighting] = 0.0
            for power in range(3):
                sums[_AT_RISK + power, weighting] += sums[_TIED + power, weighting]
                sums[_TIED + power, weighting] = 0.0
