"""Tests of a mean difference that allow for the overlap between resampled training sets."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from sequester.analysis.procedures.checks import between, paired, rounding_error
from sequester.errors import InputError
from sequester.intervals.bootstrap import student_quantile

_NO_SPREAD = "The differences do not vary between splits, so their error cannot be estimated."


@dataclass(frozen=True)
class CorrectedT:
    """The mean of `a - b` with its limits. `p` is two-sided; `p_greater` tests for `a > b`."""

    difference: float
    low: float
    high: float
    t: float
    df: int
    p: float
    p_greater: float
    reason: str | None = None


@dataclass(frozen=True)
class FiveByTwo:
    """The mean of `a - b`, Dietterich's t with its two-sided `p`, and Alpaydin's F with `f_p`."""

    difference: float
    t: float
    p: float
    f: float
    f_p: float
    reason: str | None = None


def corrected_t_test(
    a: ArrayLike, b: ArrayLike, *, test_to_train: float, level: float = 0.95
) -> CorrectedT:
    """Do two procedures differ in mean score, given that their splits share cases?

    `a[i]` and `b[i]` are scores on split i of J, and `test_to_train` is the size of a test part
    over that of a training part: 1/(K - 1) for K folds. With s² the variance of the differences,
    t = mean / sqrt((1/J + test_to_train) s²) on J - 1 degrees of freedom (Nadeau and Bengio
    2003). The correction is approximate. When s is 0 the test is NaN, with a `reason`.

    >>> result = corrected_t_test([0.82, 0.81, 0.83, 0.8, 0.84], [0.8] * 5, test_to_train=1 / 4)
    >>> round(result.t, 4), round(result.p, 4)
    (1.8856, 0.1324)
    """
    first, second = paired(a, b)
    between(test_to_train, "test_to_train", high=math.inf)
    between(level, "level")
    differences = first - second
    mean, spread = float(differences.mean()), float(differences.std(ddof=1))
    df = len(differences) - 1
    if spread <= rounding_error(first, second):
        return CorrectedT(mean, math.nan, math.nan, math.nan, df, math.nan, math.nan, _NO_SPREAD)
    error = spread * math.sqrt(1 / len(differences) + test_to_train)
    t = mean / error
    margin = error * student_quantile(level, df)
    p, p_greater = float(2 * special.stdtr(df, -abs(t))), float(special.stdtr(df, -t))
    return CorrectedT(mean, mean - margin, mean + margin, t, df, p, p_greater)


def five_by_two_test(a: ArrayLike, b: ArrayLike) -> FiveByTwo:
    """Do two procedures differ, by five rounds of two-fold cross-validation?

    `a[i][j]` is the score on half j of round i, and d = a - b. With s_i² = (d_i1 - d_i2)²/2,
    t = d_11 / sqrt(mean s_i²) on 5 degrees of freedom (Dietterich 1998), and
    F = sum d_ij² / (2 sum s_i²) on 10 and 5 (Alpaydin 1999). Only the first difference enters
    the numerator of t, so fix the seed beforehand. When every s_i is 0 both are NaN.

    >>> a = [[0.04, 0.02], [0.01, 0.03], [0.02, 0.02], [0.05, 0.01], [0, 0.02]]
    >>> round(five_by_two_test(a, np.zeros((5, 2))).p, 4)
    0.0624
    """
    first, second = paired(a, b, dimensions=(2,))
    if first.shape != (5, 2):
        raise InputError(f"a has shape {first.shape}; give five rounds of two scores, (5, 2).")
    differences = first - second
    mean = float(differences.mean())
    variance = float(differences.var(axis=1, ddof=1).mean())
    if math.sqrt(variance) <= rounding_error(first, second):
        return FiveByTwo(mean, math.nan, math.nan, math.nan, math.nan, _NO_SPREAD)
    t = float(differences[0, 0]) / math.sqrt(variance)
    f = float(np.mean(differences**2)) / variance
    p = float(2 * special.stdtr(5, -abs(t)))
    return FiveByTwo(mean, t, p, f, float(special.fdtrc(10, 5, f)))
