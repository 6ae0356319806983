"""Intervals that assume independent, normal errors. They are the `parametric` method."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sequester.analysis.closed_forms import ClosedForm
from sequester.intervals.bootstrap import Limits, normal_quantile, student_quantile, upper_tail
from sequester.metrics import regression
from sequester.metrics.regression import Moments, RegressionCases
from sequester.metrics.weighted import unweighted


def parametric(
    limits: Callable[[Moments, float, float], Limits],
) -> Callable[[RegressionCases, float], ClosedForm]:
    """Offer limits that follow from the moments, the estimate and the chance in each tail."""
    return partial(_closed_form, limits)


def _closed_form(
    limits: Callable[[Moments, float, float], Limits], cases: RegressionCases, estimate: float
) -> ClosedForm:
    def interval(z: float) -> Limits:
        with np.errstate(all="ignore"):
            low, high = np.ravel(
                limits(regression.moments(unweighted(cases)), estimate, upper_tail(z))
            )
        return float(low), float(high)

    return ClosedForm(math.nan, {"parametric": interval})


def _student(estimate: float, se: Any, degrees: Any, tail: float) -> Limits:
    margin = student_quantile(1 - 2 * tail, np.ravel(degrees)[0]) * se
    return estimate - margin, estimate + margin


def bias(moments: Moments, estimate: float, tail: float) -> Limits:
    """Student's interval for a mean."""
    return _student(estimate, moments.error_sd / np.sqrt(moments.n), moments.n - 1, tail)


def slope(moments: Moments, estimate: float, tail: float) -> Limits:
    """The interval of ordinary least squares."""
    residual = moments.observed_variance - estimate * moments.covariance
    se = np.sqrt(residual / moments.predicted_variance / (moments.n - 2))
    return _student(estimate, se, moments.n - 2, tail)


def loa_high(moments: Moments, estimate: float, tail: float) -> Limits:
    """The exact interval of a normal quantile, from the noncentral t distribution."""
    from scipy.stats import nct

    root = np.sqrt(moments.n)
    low, high = nct.ppf([[tail], [1 - tail]], moments.n - 1, regression.AGREEMENT_Z * root)
    return (
        moments.bias + moments.error_sd * low / root,
        moments.bias + moments.error_sd * high / root,
    )


def loa_low(moments: Moments, estimate: float, tail: float) -> Limits:
    """The upper limit's interval, mirrored in the bias."""
    low, high = loa_high(moments, estimate, tail)
    return 2 * moments.bias - high, 2 * moments.bias - low


def ccc(moments: Moments, estimate: float, tail: float) -> Limits:
    """Lin's interval, on Fisher's z scale."""
    scale = np.sqrt(moments.observed_variance * moments.predicted_variance)
    correlation, shift = moments.covariance / scale, moments.bias**2 / scale
    rest = np.float64(1 - estimate**2)
    variance = (
        (1 - correlation**2) * estimate**2 / (rest * correlation**2)
        + 2 * estimate**3 * (1 - estimate) * shift / (correlation * rest**2)
        - estimate**4 * shift**2 / (2 * correlation**2 * rest**2)
    ) / (moments.n - 2)
    margin = normal_quantile(1 - 2 * tail) * np.sqrt(variance)
    return np.tanh(np.arctanh(estimate) - margin), np.tanh(np.arctanh(estimate) + margin)


def icc(moments: Moments, estimate: float, tail: float) -> Limits:
    """Shrout and Fleiss's interval, from F with Satterthwaite's degrees of freedom."""
    from scipy.special import fdtri

    n, (cases, raters, residual) = moments.n, regression.mean_squares(moments)
    of_raters = 2 * estimate * raters / residual
    of_residual = n * (1 + estimate) - 2 * estimate
    degrees = (n - 1) * (of_raters + of_residual) ** 2 / ((n - 1) * of_raters**2 + of_residual**2)
    low, high = (
        n * (cases - f * residual) / (f * (2 * raters + (n - 2) * residual) + n * cases)
        for f in (fdtri(n - 1, degrees, 1 - tail), fdtri(n - 1, degrees, tail))
    )
    return low, high


def paired_mae(first: RegressionCases, second: RegressionCases, difference: float) -> ClosedForm:
    """The paired t interval of the absolute errors."""
    gaps = np.abs(first.error) - np.abs(second.error)
    influence = (gaps - gaps.mean()) / len(gaps)
    se = math.sqrt((influence**2).sum() * len(gaps) / max(1, len(gaps) - 1))

    def interval(z: float) -> Limits:
        return _student(difference, se, len(gaps) - 1, upper_tail(z))

    return ClosedForm(se, {"parametric": interval}, influence=influence)
