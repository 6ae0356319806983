"""Intervals from halves of the sample, for a statistic that is biased and not smooth, as AP is.

A half varies about the whole as the whole does about the population, and shows how the bias grows
as cases are removed. The bootstrap would add to that bias, and the jackknife is too noisy.
"""

import math
from dataclasses import dataclass

import numpy as np

from sequester.intervals.bootstrap import NO_LIMITS, Limits, student_quantile
from sequester.intervals.means import bounded_mean
from sequester.metrics.arrays import BoolArray, FloatArray

MOST_GROUPS = 127
"""Beyond this many units, random groups of them go into a half together."""


def balanced_halves(n_groups: int, rng: np.random.RandomState) -> BoolArray:
    """Mark, as (groups, halves), the columns of a Hadamard matrix and their complements.

    Any two groups then share a half as often as chance would have it, which makes the variance of a
    mean exact.

    >>> halves = balanced_halves(7, np.random.RandomState(0))
    >>> halves.shape, set(halves.sum(axis=1).tolist())
    ((7, 14), {7})
    """
    numbers = np.arange(1, 2 ** n_groups.bit_length())
    chosen = np.bitwise_count(rng.permutation(numbers)[:n_groups, None] & numbers) % 2 == 0
    return np.hstack([chosen, ~chosen])


@dataclass(frozen=True)
class Halves:
    """A statistic in each half. Its bias falls as the number of units to the power `bias_order`."""

    values: FloatArray
    n_groups: int
    bias_order: float
    size: float
    """How many successes and failures it rests on."""

    @property
    def defined(self) -> FloatArray:
        return self.values[~np.isnan(self.values)]

    @property
    def se(self) -> float:
        if self.n_groups < 2 or len(self.defined) < 2:
            return np.nan
        return float(np.sqrt(self.defined.var() * self.n_groups / (self.n_groups - 1)))

    def bias(self, estimate: float) -> float:
        """Estimate how far the estimate lies above the population's value, on average."""
        return float((self.defined.mean() - estimate) / (2**self.bias_order - 1))

    def limits(self, estimate: float, bounds: Limits, level: float) -> Limits:
        """Return Jeffreys' limits about the estimate less its bias, widened to hold it."""
        if math.isnan(self.se):
            return NO_LIMITS
        centre = float(np.clip(estimate - self.bias(estimate), *bounds))
        t = student_quantile(level, self.n_groups - 1)
        low, high = bounded_mean(centre, self.se, self.size, bounds, t)
        return min(low, estimate), max(high, estimate)
