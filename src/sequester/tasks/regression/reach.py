"""How far a studentized limit may go: no further than errors of the size seen could take a metric.

Resamples that miss a lone outlier have tiny standard errors, which would put a limit many orders
of magnitude away. No value lies over √n standard deviations from the mean of n (Samuelson's
inequality). That bounds the errors by what the estimates already say, so it shows no case's value.
"""

from math import inf, sqrt

import numpy as np

from sequester.intervals.bootstrap import Limits
from sequester.metrics.arrays import FloatArray
from sequester.metrics.regression import RegressionCases

_FEWEST = 50
"""Fewer cases are given the reach of this many, or their ordinary intervals would be cut."""


def _radius(values: FloatArray) -> float:
    return float(values.std()) * sqrt(max(len(values), _FEWEST))


def signed_error(cases: RegressionCases) -> Limits:
    """For the bias and the limits of agreement."""
    radius = _radius(cases.error)
    return cases.mean_error - radius, cases.mean_error + radius


def absolute_error(cases: RegressionCases) -> Limits:
    """For MAE and RMSE, which lie between the smallest and the largest absolute error."""
    absolute = np.abs(cases.error)
    mean, radius = float(absolute.mean()), _radius(absolute)
    return max(0.0, mean - radius), mean + radius


def r2(cases: RegressionCases) -> Limits:
    """R² would be this low if every error were the largest, and the outcomes' SD halved."""
    return 1 - absolute_error(cases)[1] ** 2 / float(cases.observed.var() / 4), inf


def slope(cases: RegressionCases) -> Limits:
    """The slope differs from 1 by at most the errors' SD over the predictions' SD."""
    radius = _radius(cases.error) / float(cases.predicted.std())
    return 1 - radius, 1 + radius


def icc(cases: RegressionCases) -> Limits:
    """The ICC of a population is at least -1, though that of a few cases need not be."""
    return -1.0, inf
