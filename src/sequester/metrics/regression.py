"""Metrics of a predicted quantity. The error is the prediction minus the truth.

Every metric but the share within a tolerance is a smooth function of seven weighted sums. So one
pass over the cases serves them all, and their standard errors follow by the delta method.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, ratio
from sequester.metrics.weighted import Weighted, group_sums, group_totals, shared

AGREEMENT_Z = 1.959963984540054
"""The limits of agreement hold 95% of normal errors, whatever the level of the intervals."""
_ROUNDING = 1e-12
"""A variance this small, beside the squares that it came from, is zero."""
_STEP = 1e-60
_PAIRS = np.triu_indices(7)


@dataclass(frozen=True, eq=False)
class RegressionCases:
    """True and predicted values, the tolerance if there is one, and the subject of each row."""

    observed: FloatArray
    predicted: FloatArray
    within: float | None = None
    cluster: IntArray | None = None
    n_weightings: ClassVar[int] = 64

    def __len__(self) -> int:
        return len(self.observed)

    @cached_property
    def unmet(self) -> dict[str, str]:
        varies = [len(self) and np.ptp(values) > 0 for values in (self.observed, self.predicted)]
        checks = {
            "within": (self.within is not None, "No tolerance was given."),
            "two cases": (len(self) > 1, "There is only one case."),
            "outcomes": (varies[0], "Every case has the same outcome."),
            "spread": (varies[1], "Every case has the same prediction."),
        }
        return {need: reason for need, (met, reason) in checks.items() if not met}

    @cached_property
    def error(self) -> FloatArray:
        return self.predicted - self.observed

    @cached_property
    def mean_error(self) -> float:
        return float(self.error.mean())

    @cached_property
    def mean_absolute_error(self) -> float:
        return float(np.abs(self.error).mean())

    @cached_property
    def correct(self) -> BoolArray:
        """Which errors are within the tolerance. In floating point, 3.6 - 3.3 exceeds 0.3."""
        assert self.within is not None
        slack = 1e-13 * np.maximum(np.abs(self.observed), np.abs(self.predicted))
        return np.asarray(np.abs(self.error) <= self.within + slack)

    @cached_property
    def terms(self) -> FloatArray:
        """What is summed. Errors and outcomes are centred first, so that no digits cancel."""
        error, observed = self.error - self.mean_error, self.observed - self.observed.mean()
        ones, absolute = np.ones(len(self)), np.abs(self.error) - self.mean_absolute_error
        return np.column_stack(
            [ones, absolute, error, error**2, observed, observed**2, error * observed]
        )

    @cached_property
    def n_units(self) -> int:
        return len(self) if self.cluster is None else int(self.cluster.max()) + 1

    @cached_property
    def products(self) -> FloatArray:
        """The products of each pair of a subject's summed terms, in that subject's first row."""
        totals = self.terms
        if self.cluster is not None:
            first_rows = np.unique(self.cluster, return_index=True)[1]
            totals = np.zeros_like(totals)
            np.add.at(totals, first_rows[self.cluster], self.terms)
        products = np.empty((len(self), len(_PAIRS[0])))
        for column, (first, second) in enumerate(zip(*_PAIRS, strict=True)):
            products[:, column] = totals[:, first] * totals[:, second]
        return products


WeightedCases = Weighted[RegressionCases]


class Moments:
    """Means, and variances with divisor n, under each weighting. The sums may be complex."""

    def __init__(self, sums: Any, cases: RegressionCases) -> None:
        self.n = sums[0]
        absolute, error, error_squared, observed, observed_squared, product = sums[1:] / self.n
        self.mae = cases.mean_absolute_error + absolute
        self.bias = cases.mean_error + error
        self.error_variance = _or_zero(error_squared - error**2, beside=error_squared)
        self.observed_variance = _or_zero(observed_squared - observed**2, beside=observed_squared)
        with_error = product - error * observed
        self.covariance = self.observed_variance + with_error
        both = self.observed_variance + self.error_variance
        self.predicted_variance = _or_zero(both + 2 * with_error, beside=both)
        self.mse = self.error_variance + self.bias**2
        self.sample_factor = self.n / (self.n - 1)
        self.error_sd = np.sqrt(self.error_variance * self.sample_factor)


def _or_zero(variance: Any, *, beside: Any) -> Any:
    return np.where(variance.real > _ROUNDING * beside.real, variance, 0)


def _over(numerator: Any, denominator: Any) -> Any:
    return np.where(denominator.real > 0, numerator / denominator, np.nan)


def _summed(sample: WeightedCases, values: FloatArray) -> FloatArray:
    everyone = np.zeros(len(values), dtype=np.intp)
    return np.asarray(group_sums(sample.weights, everyone, 1, values)[0])


@shared
def _sums(sample: WeightedCases) -> FloatArray:
    return _summed(sample, sample.cases.terms)


@shared
def moments(sample: WeightedCases) -> Moments:
    with np.errstate(all="ignore"):
        return Moments(_sums(sample), sample.cases)


@shared
def _stepped_moments(sample: WeightedCases) -> Moments:
    """The moments after a tiny imaginary step in each sum, which gives exact derivatives."""
    steps = 1j * _STEP * np.eye(7)[:, :, None]
    with np.errstate(all="ignore"):
        return Moments(_sums(sample)[:, None, :] + steps, sample.cases)


@shared
def _product_sums(sample: WeightedCases) -> FloatArray:
    """Each pair stands for both of its places in the symmetric matrix."""
    return _summed(sample, sample.cases.products) * np.where(np.equal(*_PAIRS), 1, 2)[:, None]


@dataclass(frozen=True)
class Smooth:
    """A metric that is a smooth function of the moments."""

    formula: Callable[[Moments], Any]

    def __call__(self, sample: WeightedCases) -> FloatArray:
        with np.errstate(all="ignore"):
            return np.asarray(self.formula(moments(sample)), dtype=np.float64)

    def standard_error(self, sample: WeightedCases) -> FloatArray:
        """The root of the sum of each subject's squared influence, with divisor k - 1."""
        units = sample.cases.n_units
        with np.errstate(all="ignore"):
            gradient = self.formula(_stepped_moments(sample)).imag / _STEP
            variance = (gradient[_PAIRS[0]] * gradient[_PAIRS[1]] * _product_sums(sample)).sum(
                axis=0
            )
            return np.asarray(np.sqrt(np.maximum(variance, 0) * ratio(units, units - 1)))


def mae(moments: Moments) -> Any:
    """The mean absolute error, which rounding must not take below 0."""
    return np.where(moments.mae.real < 0, 0, moments.mae)


def rmse(moments: Moments) -> Any:
    """The root of the mean squared error."""
    return np.sqrt(moments.mse)


def r2(moments: Moments) -> Any:
    """1 - SSE/SST, about the mean of these cases. It may be negative."""
    return 1 - _over(moments.mse, moments.observed_variance)


def bias(moments: Moments) -> Any:
    """The mean error. Above 0, predictions are too high."""
    return moments.bias


def calibration_slope(moments: Moments) -> Any:
    """The slope of the truth on the prediction. Below 1, predictions are too extreme."""
    return _over(moments.covariance, moments.predicted_variance)


def loa_low(moments: Moments) -> Any:
    """Bland and Altman's lower limit of agreement: the bias less 1.96 SD of the errors."""
    return moments.bias - AGREEMENT_Z * moments.error_sd


def loa_high(moments: Moments) -> Any:
    """Bland and Altman's upper limit of agreement."""
    return moments.bias + AGREEMENT_Z * moments.error_sd


def ccc(moments: Moments) -> Any:
    """Lin's concordance correlation, with divisor n."""
    spread = moments.observed_variance + moments.predicted_variance + moments.bias**2
    return _over(2 * moments.covariance, spread)


def mean_squares(moments: Moments) -> tuple[Any, Any, Any]:
    """Of the cases, of truth against prediction, and of what is left, in a two-way analysis."""
    of_sum = moments.observed_variance + moments.predicted_variance + 2 * moments.covariance
    half = moments.sample_factor / 2
    return of_sum * half, moments.n * moments.bias**2 / 2, moments.error_variance * half


def icc(moments: Moments) -> Any:
    """ICC(2,1): two-way, absolute agreement, single measure."""
    cases, raters, residual = mean_squares(moments)
    return _over(cases - residual, cases + residual + 2 * (raters - residual) / moments.n)


def within_tolerance(sample: WeightedCases) -> FloatArray:
    """The share of cases whose absolute error is at most the tolerance."""
    outside, inside = group_totals(sample.weights, sample.cases.correct.astype(np.intp), 2)
    return ratio(inside, inside + outside)
