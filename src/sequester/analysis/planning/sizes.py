"""How many cases, or runs, a question needs. Cases are taken to be independent."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from sequester.analysis.planning.precision import (
    MOST_CASES,
    auc_error,
    auc_power,
    proportion_power,
    smallest_size,
    wilson_width,
)
from sequester.analysis.procedures.checks import between
from sequester.errors import InputError, suggestion
from sequester.intervals.bootstrap import normal_quantile

PLANNED_METRICS = ("accuracy", "sensitivity", "specificity", "auc")
_SMALLEST_LEAD = 1e-6


@dataclass(frozen=True)
class SampleSize:
    """The cases needed in all, and how many of them are expected in each class."""

    n: int
    events: int | None = None
    non_events: int | None = None


def accuracy_spread(n: int, accuracy: float, *, level: float = 0.95) -> tuple[float, float]:
    """Between which values will the accuracy seen on n cases fall, if the truth is `accuracy`?

    These are binomial quantiles (Varoquaux and Colliot 2022). They serve to plan a test set, and
    are no confidence interval for a result.

    >>> accuracy_spread(100, 0.9)
    (0.84, 0.95)
    """
    from scipy.stats import binom

    if not 1 <= n <= MOST_CASES or n != int(n):
        raise InputError(f"n is {n}; set it to a whole number from 1 to {MOST_CASES:,}.")
    between(accuracy, "The expected accuracy")
    between(level, "level")
    low, high = binom.ppf([(1 - level) / 2, (1 + level) / 2], n, accuracy) / n
    return float(low), float(high)


def size_for_width(
    metric: str,
    expected: float,
    *,
    width: float,
    prevalence: float | None = None,
    level: float = 0.95,
) -> SampleSize:
    """How many cases give a confidence interval of this full width around the `expected` value?

    Accuracy, sensitivity and specificity use Wilson's interval, and AUC uses Newcombe's standard
    error. All but accuracy need the `prevalence`.

    >>> size_for_width("sensitivity", 0.9, width=0.1, prevalence=0.25)
    SampleSize(n=564, events=141, non_events=423)
    """
    share = _share_that_counts(metric, prevalence)
    between(expected, "expected")
    between(width, "width")
    between(level, "level")
    z = normal_quantile(level)
    if metric == "auc":
        n = _size_for_auc(lambda n: 2 * z * auc_error(expected, n, share) <= width, share)
        return _by_class(n, prevalence)
    counted = smallest_size(lambda n: wilson_width(expected, n, z) <= width)
    return _by_class(_round_up(counted / share), prevalence)


def size_for_goal(
    metric: str,
    expected: float,
    *,
    above: float,
    power: float = 0.8,
    prevalence: float | None = None,
    level: float = 0.95,
) -> SampleSize:
    """How many cases give this `power` to put the lower confidence limit `above` a bound?

    For a proportion the power is exact, for Wilson's two-sided interval. It rises with n in a
    sawtooth, so the answer is the size from which it never again falls short. For sensitivity
    and specificity, recruit until that class has its count. For AUC the power is a normal
    approximation on the logit scale, with Newcombe's standard error.

    >>> size_for_goal("accuracy", 0.9, above=0.8).n
    112
    """
    share = _share_that_counts(metric, prevalence)
    between(expected, "expected")
    between(above, "above")
    between(power, "power", low=0.5)
    between(level, "level")
    if expected < above + _SMALLEST_LEAD:
        raise InputError(
            f"The expected {metric} is {expected}, so no number of cases will show that it is "
            f"above {above}; lower the goal."
        )
    z = normal_quantile(level)
    if metric == "auc":
        n = _size_for_auc(lambda n: auc_power(n, expected, above, z, share) >= power, share)
        return _by_class(n, prevalence)
    return _by_class(_round_up(_trials_for_power(expected, above, z, power) / share), prevalence)


def runs_needed(*, meaningful: float = 0.75, alpha: float = 0.05, beta: float = 0.05) -> int:
    """How many paired runs should a comparison of two procedures have?

    Noether's formula, (z(1 - alpha) + z(1 - beta))² / (6 (meaningful - 0.5)²), as Bouthillier et
    al. (2021) use it. It is one-sided and made for unpaired ranks, so the rule of
    `probability_of_outperforming` has less power than 1 - beta: 0.83 at the default 29 runs.

    >>> runs_needed(), runs_needed(beta=0.2)
    (29, 17)
    """
    between(meaningful, "meaningful", low=0.5)
    between(alpha, "alpha", high=0.5)
    between(beta, "beta", high=0.5)
    reach = float(special.ndtri(1 - alpha) + special.ndtri(1 - beta))
    return math.ceil(reach**2 / (6 * (meaningful - 0.5) ** 2))


def _size_for_auc(is_enough: Callable[[int], bool], prevalence: float) -> int:
    """An AUC has no variance with under two cases of a class, whatever the formula says."""
    return smallest_size(is_enough, start=_round_up(2 / min(prevalence, 1 - prevalence)))


def _trials_for_power(expected: float, above: float, z: float, power: float) -> int:
    crossing = smallest_size(lambda n: bool(proportion_power(n, expected, above, z) >= power))
    # Each case adds the gap to the expected lead, so the teeth, which are worth about one
    # success, end within a few times 1/gap cases of any crossing.
    sizes = crossing + np.arange(-1, math.ceil(10 / (expected - above)) + 50)
    short = sizes[proportion_power(sizes, expected, above, z) < power]
    return int(short.max()) + 1


def _share_that_counts(metric: str, prevalence: float | None) -> float:
    """Return the share of cases in a proportion's denominator; for AUC, the prevalence."""
    if metric not in PLANNED_METRICS:
        advice = suggestion(metric, PLANNED_METRICS)
        raise InputError(f"There is no size formula for the metric {metric!r}. {advice}")
    if prevalence is not None:
        between(prevalence, "prevalence")
    if metric == "accuracy":
        return 1.0
    if prevalence is None:
        raise InputError(f"A size for {metric} needs the prevalence, the share of positive cases.")
    return 1 - prevalence if metric == "specificity" else prevalence


def _by_class(n: int, prevalence: float | None) -> SampleSize:
    if prevalence is None:
        return SampleSize(n)
    events = round(n * prevalence)
    return SampleSize(n, events, n - events)


def _round_up(size: float) -> int:
    return math.ceil(round(size, 6))
