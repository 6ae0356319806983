"""Confidence limits from bootstrap replicates. `z` is the normal quantile of the upper limit."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from sequester.metrics.arrays import FloatArray, expit

Limits = tuple[float, float]
NO_LIMITS: Limits = (math.nan, math.nan)

_NORMAL = NormalDist()
_TIE = 1e-10
"""A replicate this near the estimate ties with it, so that rounding cannot move a limit."""


def normal_quantile(level: float) -> float:
    """Return z for a two-sided interval.

    >>> round(normal_quantile(0.95), 3)
    1.96
    """
    return -_NORMAL.inv_cdf((1 - level) / 2)


def student_quantile(level: float, degrees: float) -> float:
    """Return Student's t for a two-sided interval."""
    from scipy.special import stdtrit

    return float(-stdtrit(degrees, (1 - level) / 2))


def upper_tail(z: float) -> float:
    """Return the chance that a standard normal variable exceeds z."""
    return math.erfc(z / math.sqrt(2)) / 2


def standard_error(replicates: FloatArray) -> float:
    """Return the replicates' standard deviation, which an infinite one leaves undefined."""
    if len(replicates) < 2 or not np.isfinite(replicates).all():
        return math.nan
    return float(replicates.std(ddof=1))


def normal(estimate: float, se: float, z: float) -> Limits:
    """Return the estimate plus and minus z standard errors, with no correction for bias."""
    return estimate - z * se, estimate + z * se


def percentile(replicates: FloatArray, z: float) -> Limits:
    """Return quantiles of the replicates. An infinite replicate keeps its place in the order."""
    return _quantiles(replicates, -z, z)


def bca(estimate: float, replicates: FloatArray, acceleration: float, z: float) -> Limits:
    """Return the bias-corrected and accelerated limits. A tie with the estimate counts half.

    They are undefined when every replicate lies on one side of the estimate.
    """
    tolerance = _TIE * max(1.0, abs(estimate))
    sides = (replicates < estimate - tolerance).sum() + (replicates <= estimate + tolerance).sum()
    if not 0 < sides < 2 * len(replicates):
        return NO_LIMITS
    bias = _NORMAL.inv_cdf(float(sides / (2 * len(replicates))))

    def adjusted(point: float) -> float:
        stretch = 1 - acceleration * (bias + point)
        return bias + (bias + point) / stretch if stretch > 0 else math.copysign(math.inf, point)

    return _quantiles(replicates, adjusted(-z), adjusted(z))


def studentized(
    estimate: float, se: float, replicates: FloatArray, errors: FloatArray, bounds: Limits, z: float
) -> Limits:
    """Return bootstrap-t limits, given the standard error in the data and in each resample.

    They are found on the scale that takes the metric's finite bounds to infinity: the logarithm
    for one bound, and the logit for two. They are undefined for an estimate that lies on a bound.
    """
    lowest, highest = bounds
    if not (lowest < estimate < highest and se > 0):
        return NO_LIMITS
    with np.errstate(all="ignore"):
        values = np.append(estimate, replicates)
        scaled, slopes = _unbounded(values, bounds)
        pivots = (scaled[1:] - scaled[0]) / (errors * slopes[1:])
        quantiles = np.array(_quantiles(pivots[~np.isnan(pivots)], z, -z))
        low, high = _bounded(scaled[0] - se * slopes[0] * quantiles, bounds)
    return float(low), float(high)


def _unbounded(values: FloatArray, bounds: Limits) -> tuple[FloatArray, FloatArray]:
    """Return the values on the unbounded scale, and that scale's slope at each."""
    ends = [(end, sign) for end, sign in zip(bounds, (1, -1), strict=True) if math.isfinite(end)]
    if not ends:
        return values, np.ones(len(values))
    gaps = np.array([sign * (values - end) for end, sign in ends])
    return np.array([sign for _, sign in ends]) @ np.log(gaps), (1 / gaps).sum(axis=0)


def _bounded(scaled: FloatArray, bounds: Limits) -> FloatArray:
    lowest, highest = bounds
    if math.isinf(lowest):
        return scaled if math.isinf(highest) else highest - np.exp(-scaled)
    return lowest + (np.exp(scaled) if math.isinf(highest) else (highest - lowest) * expit(scaled))


def acceleration(left_out: Sequence[FloatArray]) -> float:
    """Return a sixth of the skewness that each stratum's jackknife values imply."""
    squares = cubes = 0.0
    for values in left_out:
        finite = values[np.isfinite(values)]
        if len(finite) > 1 and np.ptp(finite) > 1e-14:
            influence = (1 - 1 / len(finite)) * (finite.mean() - finite)
            squares += float((influence**2).sum())
            cubes += float((influence**3).sum())
    return cubes / (6 * math.pow(squares, 1.5)) if squares > 0 else 0.0


def _quantiles(replicates: FloatArray, low: float, high: float) -> Limits:
    if not len(replicates):
        return NO_LIMITS
    ordered = np.sort(replicates)

    def at(point: float) -> float:
        place = upper_tail(-point) * (len(ordered) - 1)
        below, above = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
        if math.isinf(below) or math.isinf(above):
            return below if math.isinf(below) else above
        return below + (place % 1) * (above - below)

    return at(low), at(high)
