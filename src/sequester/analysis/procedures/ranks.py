"""Comparing several procedures over several data sets by their ranks (Demšar 2006)."""

import itertools
import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from sequester.analysis.procedures.checks import between, finite, oriented, rounding_error
from sequester.errors import InputError
from sequester.metrics.arrays import FloatArray

_MOST_ARRANGEMENTS = 300_000
"""The exact test gives way to the approximation once it has weighed this many rank sums."""


@dataclass(frozen=True)
class Friedman:
    """Mean ranks (1 is best), the test that they are all equal, and the pairs that differ."""

    mean_ranks: tuple[float, ...]
    chi2: float
    f: float
    p: float
    method: Literal["exact", "iman_davenport", "wilcoxon"]
    critical_difference: float | None
    different: tuple[tuple[int, int], ...]
    """Pairs of columns, the better one first."""


def friedman_test(
    scores: ArrayLike, *, higher_is_better: bool = True, level: float = 0.95
) -> Friedman:
    """Do k procedures rank alike over N data sets, and if not, which differ?

    `scores` has a row a data set and a column a procedure. Folds of one data set are not data
    sets. Ties take midranks. With mean ranks R, chi2 = 12N/(k(k + 1)) (sum R² - k(k + 1)²/4) and
    F = (N - 1) chi2 / (N(k - 1) - chi2), which is infinite when all data sets agree.

    `p` is exact, over all orders within each data set, when they can be counted: on few data
    sets the F distribution rejects far too often. If it rejects, two procedures differ when
    their mean ranks are Nemenyi's critical difference apart, q sqrt(k(k + 1)/(6N)). Two
    procedures alone get Wilcoxon's signed-rank test, and no critical difference (Demšar 2006).

    >>> result = friedman_test([[0.9, 0.8, 0.7]] * 4)
    >>> result.mean_ranks, round(result.p, 4), result.different
    ((1.0, 2.0, 3.0), 0.0046, ((0, 2),))
    """
    table = oriented(finite(scores, "scores", dimensions=(2,), at_least=2), higher_is_better)
    between(level, "level")
    n, k = table.shape
    if k < 2:
        raise InputError("scores has one column; give a column for each of two or more procedures.")
    ranks = ranks_from_best(table)
    mean_ranks = ranks.mean(axis=0)
    chi2 = 12 * n / (k * (k + 1)) * float(np.sum((mean_ranks - (k + 1) / 2) ** 2))
    unanimous = math.isclose(chi2, n * (k - 1))
    f = math.inf if unanimous else (n - 1) * chi2 / (n * (k - 1) - chi2)
    summary = tuple(mean_ranks.tolist()), chi2, f
    if k == 2:
        p, order = _signed_rank_test(table)
        return Friedman(*summary, p, "wilcoxon", None, (order,) if p <= 1 - level else ())

    exact = math.exp((1 - n) * math.lgamma(k + 1)) if unanimous else _exact_p(ranks)
    p = float(special.fdtrc(k - 1, (k - 1) * (n - 1), f)) if exact is None else exact
    critical = _critical_difference(n, k, level)
    different = tuple(
        (better, worse)
        for better, worse in itertools.permutations(range(k), 2)
        if p <= 1 - level and mean_ranks[worse] - mean_ranks[better] >= critical
    )
    method: Literal["exact", "iman_davenport"] = "iman_davenport" if exact is None else "exact"
    return Friedman(*summary, p, method, critical, different)


def ranks_from_best(scores: FloatArray) -> FloatArray:
    """Rank each row, 1 for the highest. Scores apart by rounding error alone are tied."""
    gaps = scores[:, None, :] - scores[:, :, None]
    tolerance = rounding_error(scores)
    above, alike = (gaps > tolerance).sum(axis=2), (np.abs(gaps) <= tolerance).sum(axis=2)
    return np.asarray(above + (alike + 1) / 2)


@cache
def _critical_difference(n: int, k: int, level: float) -> float:
    from scipy.stats import studentized_range

    q = float(studentized_range.ppf(level, k, np.inf)) / math.sqrt(2)
    return q * math.sqrt(k * (k + 1) / (6 * n))


def _exact_p(ranks: FloatArray) -> float | None:
    """Add one data set at a time to the distribution of the sorted rank sums."""
    k = ranks.shape[1]
    if math.factorial(k) > _MOST_ARRANGEMENTS:
        return None
    orders = np.array(list(itertools.permutations(range(k))))
    sums, chances, weighed = ranks[:1], np.ones(1), 0
    for row in ranks[1:]:
        weighed += len(sums) * len(orders)
        if weighed > _MOST_ARRANGEMENTS:
            return None
        grown = np.sort((sums[:, None, :] + row[orders]).reshape(-1, k), axis=1)
        sums, same = np.unique(grown, axis=0, return_inverse=True)
        shares = np.repeat(chances / len(orders), len(orders))
        chances = np.bincount(same.ravel(), shares).astype(np.float64)
    as_extreme = (sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()
    return min(1.0, float(chances[as_extreme].sum()))


def _signed_rank_test(table: FloatArray) -> tuple[float, tuple[int, int]]:
    """Return Wilcoxon's two-sided p, leaving out ties, and the columns with the better first."""
    from scipy import stats

    steps = np.round((table[:, 0] - table[:, 1]) / (1000 * rounding_error(table) or 1))
    steps = steps[steps != 0]
    if len(steps) < 2:
        return 1.0, (0, 1)
    first_leads = np.sign(steps) @ stats.rankdata(np.abs(steps)) > 0
    return float(stats.wilcoxon(steps).pvalue), (0, 1) if first_leads else (1, 0)
