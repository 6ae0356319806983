"""Learning curves, and the power law that extends them (Hestness et al. 2017)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.procedures.checks import between, finite, rounding_error
from sequester.errors import InputError, counted
from sequester.metrics.arrays import FloatArray

FEWEST_SIZES = 5
_EXPONENTS = (0.01, 4.0)
_REPLICATES = 1000
_CLEAR_OF_CHANCE = 0.95
"""A size is still at chance while its error is above this share of the chance error."""


@dataclass(frozen=True)
class FittedValue:
    """A fitted value and its limits."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class PowerLaw:
    """error(m) = a m^(-b) + c, as fitted on `sizes`."""

    a: FittedValue
    b: FittedValue
    c: FittedValue
    sizes: tuple[float, ...]

    def error_at(self, sizes: ArrayLike) -> FloatArray:
        """Return the fitted error at each training size."""
        decay = np.asarray(sizes, dtype=np.float64) ** -self.b.estimate
        return np.asarray(self.a.estimate * decay + self.c.estimate)


@dataclass(frozen=True)
class LearningCurve:
    """The mean error by size with its band over runs, and the fit or the `reason` for none."""

    sizes: tuple[float, ...]
    mean: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    fit: PowerLaw | None = None
    needed: FittedValue | None = None
    """The training size that reaches the target; infinite where none does."""
    extrapolated: bool = False
    """Whether that size lies outside the sizes that were fitted."""
    reason: str | None = None


def learning_curve(
    sizes: ArrayLike,
    errors: ArrayLike,
    *,
    target: float | None = None,
    chance: float | None = None,
    test_to_train: float = 0.0,
    level: float = 0.95,
    rng: int | np.random.Generator = 0,
) -> LearningCurve:
    """How does the error fall with more training data, and how much would reach `target`?

    `errors` has one error (never an accuracy) for each of the ascending `sizes`, or one such row
    a run. The band holds the central `level` of the runs and is no confidence interval (Michiels
    et al. 2005). a m^(-b) + c is fitted to the means by least squares, with 0.01 <= b <= 4 and
    0 <= c <= the lowest mean, on five or more sizes past those still at the `chance` error.

    Limits come from the spread of the runs, or of a single curve's residuals. Runs that
    re-split one data set understate the error: give `test_to_train`, as in `corrected_t_test`,
    to widen the limits by the same factor. No limit allows for the power law being wrong.

    >>> errors = [0.3, 0.2, 0.15, 0.125, 0.1125]
    >>> curve = learning_curve([100, 400, 1600, 6400, 25600], errors, target=0.11)
    >>> round(curve.fit.b.estimate, 3), round(curve.needed.estimate), curve.extrapolated
    (0.5, 40000, True)
    """
    amounts, runs = _checked(sizes, errors)
    between(level, "level")
    if not 0 <= test_to_train < math.inf:
        raise InputError(f"test_to_train is {test_to_train}; set it to 0 or more.")
    if target is not None:
        between(target, "target", high=math.inf)
    tails = [(1 - level) / 2, (1 + level) / 2]
    mean = runs.mean(axis=0)
    low, high = np.quantile(runs, tails, axis=0).tolist()
    band = tuple(amounts.tolist()), tuple(mean.tolist()), tuple(low), tuple(high)

    first = 0 if chance is None else int(np.cumprod(mean > _CLEAR_OF_CHANCE * chance).sum())
    amounts, runs, mean = amounts[first:], runs[:, first:], mean[first:]
    if reason := _why_no_fit(amounts, mean):
        return LearningCurve(*band, reason=reason)
    replicates = _replicate_curves(amounts, runs, test_to_train, np.random.default_rng(rng))
    a, b, c = _fit(amounts, np.vstack([mean, replicates]))
    fit = PowerLaw(
        _estimate(a, tails), _estimate(b, tails), _estimate(c, tails), tuple(amounts.tolist())
    )
    if target is None:
        return LearningCurve(*band, fit)
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        needed = _estimate(np.where(target > c, (a / (target - c)) ** (1 / b), np.inf), tails)
    return LearningCurve(*band, fit, needed, not amounts[0] <= needed.estimate <= amounts[-1])


def _checked(sizes: ArrayLike, errors: ArrayLike) -> tuple[FloatArray, FloatArray]:
    amounts = finite(sizes, "sizes")
    runs = np.atleast_2d(finite(errors, "errors", dimensions=(1, 2)))
    if amounts[0] <= 0 or (np.diff(amounts) <= 0).any():
        raise InputError("sizes must be positive and ascending, with none repeated.")
    if runs.shape[1] != len(amounts):
        raise InputError(
            f"errors has {runs.shape[1]} values a run for {counted(len(amounts), 'size')}; "
            "give a row per run and a column a size."
        )
    if runs.min() < 0:
        raise InputError(f"errors holds {runs.min()}; give errors of 0 or more, such as 1 - AUC.")
    return amounts, runs


def _why_no_fit(sizes: FloatArray, mean: FloatArray) -> str | None:
    if len(sizes) < FEWEST_SIZES:
        return (
            f"A power law needs {FEWEST_SIZES} sizes at which the model beats chance, "
            f"and this curve has {len(sizes)}."
        )
    if np.cov(np.log(sizes), mean)[0, 1] >= -rounding_error(mean):
        return "The error does not fall as the training set grows."
    return None


def _replicate_curves(
    sizes: FloatArray, runs: FloatArray, test_to_train: float, rng: np.random.Generator
) -> FloatArray:
    """Draw mean curves that might have been seen, with Student's tails for few runs or sizes."""
    centre = runs.mean(axis=0)
    if len(runs) > 1:
        df = len(runs) - 1
        variance = (1 / len(runs) + test_to_train) / df
        noise = rng.standard_normal((_REPLICATES, len(runs))) @ (runs - centre)
    else:
        a, b, c = _fit(sizes, runs)
        centre, df = a * sizes**-b + c, len(sizes) - 3
        variance = float(np.sum((runs - centre) ** 2)) / df
        noise = rng.standard_normal((_REPLICATES, len(sizes)))
    scale = np.sqrt(variance * df / rng.chisquare(df, (_REPLICATES, 1)))
    return np.asarray(np.maximum(centre + scale * noise, 0))


def _fit(sizes: FloatArray, curves: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Fit every row at once. Given b the model is linear, so only b is searched, on finer grids."""
    errors = curves[:, None, :]
    floor, ceiling = np.log(_EXPONENTS)
    centre, reach = np.full((len(curves), 1), (floor + ceiling) / 2), (ceiling - floor) / 2
    for _ in range(9):
        exponents = np.exp(np.clip(centre + reach * np.linspace(-1, 1, 21), floor, ceiling))
        decay = (sizes / sizes[0]) ** -exponents[..., None]
        centred = decay - decay.mean(axis=2, keepdims=True)
        slope = (centred * errors).sum(axis=2) / (centred**2).sum(axis=2)
        c = np.clip(errors.mean(axis=2) - slope * decay.mean(axis=2), 0, errors.min(axis=2))
        excess = errors - c[..., None]
        scale = (decay * excess).sum(axis=2) / (decay**2).sum(axis=2)
        misfit = ((excess - scale[..., None] * decay) ** 2).sum(axis=2)
        best = np.arange(len(curves)), misfit.argmin(axis=1)
        centre, reach = np.log(exponents[best])[:, None], reach / 10
    return scale[best] * sizes[0] ** exponents[best], exponents[best], c[best]


def _estimate(values: FloatArray, tails: list[float]) -> FittedValue:
    """The first value is the estimate and the rest are replicates, which may be infinite."""
    estimate = float(values[0])
    low, high = np.quantile(values[1:], tails, method="inverted_cdf").tolist()
    return FittedValue(estimate, min(low, estimate), max(high, estimate))
