"""Intervals for a mean, a share or a risk, when a subject may give several rows."""

import numpy as np

from sequester.intervals.bootstrap import Limits, normal_quantile, student_quantile, upper_tail
from sequester.intervals.proportions import wilson
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray
from sequester.metrics.life_table import Timeline
from sequester.schema.results import EntryExtras, MetricEntry


def totals_by(groups: IntArray, values: FloatArray) -> FloatArray:
    """Sum the values in each group. Groups are numbered from 0."""
    return np.asarray(np.bincount(groups, weights=values), dtype=float)


def mean_interval(values: FloatArray, units: IntArray, *, level: float) -> MetricEntry:
    """Student's interval, with errors summed within each unit. Units are numbered from 0."""
    sizes = np.bincount(units)
    if not np.isfinite(values).all():
        return no_estimate("A value is infinite.")
    mean = float(values.mean())
    if len(sizes) < 2:
        return no_interval(mean, "There is only one subject.")
    variance = _jackknife_variance(totals_by(units, values - mean), sizes)
    margin = student_quantile(level, len(sizes) - 1) * float(np.sqrt(variance))
    method = "t" if len(sizes) == len(units) else "cluster_t"
    return {"estimate": mean, "low": mean - margin, "high": mean + margin, "method": method}


def share_interval(members: BoolArray, units: IntArray, *, level: float) -> MetricEntry:
    """Wilson's interval; when subjects repeat, at the size that gives the share's variance."""
    sizes = np.bincount(units)
    share = float(members.mean())
    counts: EntryExtras = {"numerator": int(members.sum()), "denominator": len(members)}
    if len(sizes) == len(members):
        return {**wilson_at_size(share, len(members), level=level), **counts}
    if len(sizes) < 2:
        return {**no_interval(share, "There is only one subject."), **counts}
    variance = _jackknife_variance(totals_by(units, members.astype(float) - share), sizes)
    most = len(members) if 0 < share < 1 else len(sizes)
    size = effective_size(share, variance, degrees=len(sizes) - 1, most=most, level=level)
    return {**wilson_at_size(share, size, level=level, method="cluster_wilson"), **counts}


def risk_interval(
    time: FloatArray, event: FloatArray, units: IntArray, *, horizon: float, level: float
) -> MetricEntry:
    """The risk by the horizon, with Wilson's interval at its effective size.

    It is Kaplan and Meier's or, where an `event` of 2 marks competing ones, Aalen and Johansen's.
    The variance sums each case's influence within units. With one row a unit it is Greenwood's.
    """
    timeline = Timeline(time, event == 1, horizon, event == 2)
    risk = float(timeline.observed.risk[0])
    if np.isnan(risk):
        return no_estimate("Follow-up ends before the horizon.")
    n_units = int(units.max()) + 1
    if n_units < 2:
        return no_interval(risk, "There is only one subject.")
    if 0 < risk < 1:
        variance = float(np.sum(totals_by(units, timeline.risk_influence()) ** 2))
        degrees = n_units - 1 if n_units < len(units) else np.inf
        size = effective_size(risk, variance, degrees=degrees, most=len(units), level=level)
    else:
        size = len(np.unique(units[(time >= horizon) | (event > 0)]))
    estimator = "aalen_johansen" if timeline.competing.any() else "kaplan_meier"
    return wilson_at_size(risk, size, level=level, method=f"{estimator}_wilson")


def effective_size(
    share: float, variance: float, *, degrees: float, most: float, level: float
) -> float:
    """The independent cases that would give this variance, less for its degrees of freedom."""
    size = min(most, share * (1 - share) / variance) if variance > 0 and 0 < share < 1 else most
    return float(size * (normal_quantile(level) / student_quantile(level, degrees)) ** 2)


def wilson_at_size(
    share: float, size: float, *, level: float, method: str = "wilson"
) -> MetricEntry:
    """Wilson's interval for a share, as if it came from `size` independent cases."""
    low, high = wilson(share * size, size, normal_quantile(level))
    return {"estimate": share, "low": float(low), "high": float(high), "method": method}


def bounded_mean(estimate: float, se: float, size: float, bounds: Limits, z: float) -> Limits:
    """Jeffreys' interval, extended to a mean of `size` values that lie within bounds.

    Half a case is added at each bound, and a beta distribution is matched to the mean and variance
    of the Bayesian bootstrap. So the limits allow for a rare failure that the sample has not met.

    >>> np.round(bounded_mean(1.0, 0.0, 10, (0, 1), 1.959964), 4).tolist()
    [0.7828, 1.0]
    """
    from scipy.special import betaincinv

    lowest, span = bounds[0], bounds[1] - bounds[0]
    mean = (estimate - lowest) / span
    centre = (size * mean + 0.5) / (size + 1)
    squares = (size * se / span) ** 2 + size * (mean - centre) ** 2
    squares += (centre**2 + (1 - centre) ** 2) / 2
    total = max(centre * (1 - centre) * (size + 1) * (size + 2) / squares - 1, 1)
    tails = upper_tail(z), upper_tail(-z)
    low, high = lowest + span * betaincinv(centre * total, (1 - centre) * total, tails)
    return min(float(low), estimate), max(float(high), estimate)


def mean_count(estimate: float, se: float, size: int, z: float) -> Limits:
    """The exact Poisson interval for a mean of counts, widened if they vary more than Poisson's.

    >>> np.round(mean_count(0.0, 0.0, 100, 1.959964), 4).tolist()
    [0.0, 0.0369]
    """
    from scipy.special import gammaincinv

    total = estimate * size
    dispersion = max(1, (se * size) ** 2 / total * size / max(size - 1, 1)) if total else 1
    count, unit = total / dispersion, dispersion / size
    low = gammaincinv(count, upper_tail(z)) if count else 0
    return float(low * unit), float(gammaincinv(count + 1, upper_tail(-z)) * unit)


def no_interval(estimate: float | None, reason: str | None = None) -> MetricEntry:
    """Return the entry of an estimate that has no limits, or of an undefined one."""
    entry: MetricEntry = {"estimate": estimate, "low": None, "high": None, "method": "none"}
    return entry if reason is None else {**entry, "reason": reason}


def no_estimate(reason: str) -> MetricEntry:
    return no_interval(None, reason)


def _jackknife_variance(residuals: FloatArray, sizes: IntArray) -> float:
    """The variance of a mean, from each unit's summed residuals, leaving out a unit at a time."""
    return float((len(sizes) - 1) * np.var(residuals / (sizes.sum() - sizes)))
