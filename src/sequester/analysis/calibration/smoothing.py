"""A smooth calibration curve: a logistic fit of the outcome on a spline of the log odds."""

import math

import numpy as np

from sequester.analysis.curves import design_factor
from sequester.intervals.bootstrap import normal_quantile, student_quantile
from sequester.intervals.means import totals_by
from sequester.intervals.profile import LogisticLikelihood
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, expit, logit

FEWEST_IN_CLASS = 10
_KNOTS = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95), 5: (0.05, 0.275, 0.5, 0.725, 0.95)}
_EDGE = 1e-4
"""Probabilities nearer than this to 0 or 1 are drawn at the same place, and fitted there."""
_BINS = 200
"""Cases are pooled in this many steps of the log odds, so the fit costs the same at any size."""


def smooth_calibration(
    happened: BoolArray,
    probability: FloatArray,
    level: float,
    cluster: IntArray | None,
    weights: FloatArray | None = None,
) -> dict[str, FloatArray] | None:
    """Return the curve and its pointwise profile-likelihood band, over the middle 98% of cases.

    The restricted cubic spline has 3 to 5 knots, by the size of the smaller class. There is no
    curve when a class is too small, or when the fit does not converge. With `weights`, each
    case stands for so many, and the band allows for that.
    """
    smaller = int(min(happened.sum(), (~happened).sum()))
    if smaller < FEWEST_IN_CLASS or (cluster is not None and cluster.max() < FEWEST_IN_CLASS):
        return None
    x = logit(np.clip(probability, _EDGE, 1 - _EDGE))
    knots = np.unique(np.quantile(x, _KNOTS[3 if smaller < 50 else 4 if smaller < 200 else 5]))
    grid = _grid(*np.quantile(probability, [0.01, 0.99]))
    if len(knots) < 2 or len(grid) < 2:
        return None
    place = np.unique(np.floor((x - x.min()) / np.ptp(x) * _BINS), return_inverse=True)[1]
    each_is = np.ones(len(x)) if weights is None else weights
    trials = totals_by(place, each_is)
    basis, wanted = (
        _basis(totals_by(place, x * each_is) / trials, knots),
        _basis(logit(grid), knots),
    )
    likelihood = LogisticLikelihood(basis, totals_by(place, happened * each_is), trials)
    best = likelihood.maximum()
    if best is None:
        return None
    z = np.full(len(grid), normal_quantile(level))
    residuals = each_is * (happened - expit(basis @ best)[place])
    effects = wanted @ np.linalg.solve(likelihood.information(best), basis.T)
    if cluster is not None:
        factors = np.array([design_factor(each[place] * residuals, cluster) for each in effects])
        z = student_quantile(level, cluster.max()) * factors
    if weights is not None:  # The variance as it is, over what it would be for so many cases.
        actual, if_repeated = (totals_by(place, residuals**2 / each) for each in (1, weights))
        z = z * np.sqrt((effects**2 @ actual) / (effects**2 @ if_repeated))
    low, high = -likelihood.highest(-wanted, best, z), likelihood.highest(wanted, best, z)
    limits = {"low": expit(low), "high": expit(high)}
    return {"predicted": grid, "observed": expit(wanted @ best), **limits}


def _grid(low: float, high: float) -> FloatArray:
    """Return up to 100 round probabilities, so that none of them is a case's own."""
    step = next((step for step in (0.001, 0.002, 0.005) if high - low < 99 * step), 0.01)
    grid = np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
    return np.asarray(grid[(grid > _EDGE) & (grid < 1 - _EDGE)], dtype=np.float64)


def _basis(x: FloatArray, knots: FloatArray) -> FloatArray:
    span = knots[-1] - knots[0]
    x, knots = (x - knots[0]) / span, (knots - knots[0]) / span

    def bend(knot: float) -> FloatArray:
        return np.asarray((np.maximum(x - knot, 0) ** 3 - np.maximum(x - 1, 0) ** 3) / (1 - knot))

    curved = [bend(knot) - bend(knots[-2]) for knot in knots[:-2]]
    return np.column_stack([np.ones(len(x)), x, *curved])
