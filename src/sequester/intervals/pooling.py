"""Random-effects pooling of estimates from independent cohorts."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sequester.intervals.bootstrap import student_quantile
from sequester.metrics.arrays import FloatArray

FEWEST_FOR_PREDICTION = 3


@dataclass(frozen=True)
class Pooled:
    """The mean over cohorts and their spread, on the scale of the estimates given."""

    estimate: float
    low: float
    high: float
    tau2: float
    i2: float
    q: float
    q_p: float
    prediction: tuple[float, float] | None
    weights: FloatArray


def pool(estimates: FloatArray, variances: FloatArray, *, level: float = 0.95) -> Pooled:
    """What is the mean over cohorts, and where might a new cohort fall?

    The variance between cohorts, tau2, is the REML estimate. The interval is Hartung-Knapp's, on
    k - 1 degrees of freedom, with its variance factor kept at 1 or more: cohorts that agree by
    chance would otherwise give an interval of no width. The prediction interval adds tau2 to the
    plain Hartung-Knapp variance, and is never narrower than the confidence interval. It takes two
    or more cohorts, each with a positive variance.

    >>> pooled = pool(np.array([1.0, 2.0, 3.0]), np.array([0.25, 0.25, 0.25]))
    >>> round(pooled.estimate, 6), round(pooled.tau2, 6), round(pooled.i2, 6)
    (2.0, 0.75, 0.75)
    """
    degrees = len(estimates) - 1
    tau2 = _reml(estimates, variances)
    weights = 1 / (variances + tau2)
    mean = float(np.average(estimates, weights=weights))
    factor = _weighted_squares(estimates, weights) / degrees
    t = student_quantile(level, degrees)
    margin = t * float(np.sqrt(max(factor, 1) / weights.sum()))
    reach = max(margin, t * float(np.sqrt(tau2 + factor / weights.sum())))
    enough = len(estimates) >= FEWEST_FOR_PREDICTION
    q = _weighted_squares(estimates, 1 / variances)
    return Pooled(
        estimate=mean,
        low=mean - margin,
        high=mean + margin,
        tau2=tau2,
        i2=tau2 / (tau2 + _typical_variance(variances)),
        q=q,
        q_p=float(special.chdtrc(degrees, q)),
        prediction=(mean - reach, mean + reach) if enough else None,
        weights=weights / weights.sum(),
    )


def _weighted_squares(estimates: FloatArray, weights: FloatArray) -> float:
    return float(weights @ (estimates - np.average(estimates, weights=weights)) ** 2)


def _typical_variance(variances: FloatArray) -> float:
    """The within-cohort variance against which I2 measures tau2."""
    weights = 1 / variances
    # Summed pair by pair, since (sum w)^2 - sum w^2 cancels to 0 when one weight dwarfs the rest.
    pairs = 2 * weights[1:] @ np.cumsum(weights)[:-1]
    return float((len(weights) - 1) * weights.sum() / pairs)


def _reml(estimates: FloatArray, variances: FloatArray) -> float:
    """Maximise the restricted likelihood by refining a grid, since it can have two peaks."""
    largest = 10 * (np.ptp(estimates) ** 2 + variances.max())
    grid = np.append(0, np.geomspace(variances.min() * 1e-6, largest, 200))
    for _ in range(5):
        best = int(np.argmax(_restricted_likelihood(grid, estimates, variances)))
        if grid[best] == 0:
            return 0.0
        tau2 = float(grid[best])
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 201)
    return tau2


def _restricted_likelihood(
    tau2: FloatArray, estimates: FloatArray, variances: FloatArray
) -> FloatArray:
    """Twice the restricted log-likelihood at each tau2, up to a constant."""
    weights = 1 / (variances + tau2[:, None])
    totals = weights.sum(axis=1)
    residuals = estimates - (weights @ estimates / totals)[:, None]
    return np.asarray((np.log(weights) - weights * residuals**2).sum(axis=1) - np.log(totals))
