"""The score to expect from a random search of each length."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.procedures.checks import finite, oriented, paired
from sequester.metrics.arrays import FloatArray


@dataclass(frozen=True)
class SearchCurve:
    """By number of trials, the expected scores of the trial that validates best."""

    budget: tuple[int, ...]
    validation: tuple[float, ...]
    test: tuple[float, ...] | None


def search_curve(
    validation: ArrayLike,
    test: ArrayLike | None = None,
    *,
    higher_is_better: bool = True,
    replace: bool = False,
) -> SearchCurve:
    """What would a random search have scored with fewer trials?

    With the N trials sorted from worst to best by `validation`, trial i is the best of n with
    probability G(i) - G(i - 1). G(i) is C(i, n)/C(N, n), which is unbiased, or with `replace`
    (i/N)^n (Dodge et al. 2019). The same weights on `test` give the score of the chosen trial on
    other cases (Grinsztajn et al. 2022), which may fall as n grows. Tied trials are equally
    likely to be chosen. The trials must be independent draws: an adaptive search's are not.

    >>> curve = search_curve([0.6, 0.7, 0.8, 0.9], [0.6, 0.7, 0.8, 0.5])
    >>> round(curve.validation[1], 4), round(curve.test[1], 4)
    (0.8333, 0.6333)
    """
    inner = finite(validation, "validation")
    outer = inner if test is None else paired(inner, test, ("validation", "test"), at_least=1)[1]
    _, tie, tied = np.unique(
        oriented(inner, higher_is_better), return_inverse=True, return_counts=True
    )
    scores = np.stack([np.bincount(tie, weights=each) / tied for each in (inner, outer)])
    expected = _expected_best(scores, np.cumsum(tied).astype(np.float64), replace=replace)
    return SearchCurve(
        budget=tuple(range(1, len(inner) + 1)),
        validation=tuple(expected[:, 0].tolist()),
        test=None if test is None else tuple(expected[:, 1].tolist()),
    )


def _expected_best(scores: FloatArray, no_better: FloatArray, *, replace: bool) -> FloatArray:
    """`no_better` counts the trials at or below each distinct validation score."""
    trials = int(no_better[-1])
    none_better = np.ones(len(no_better))
    expected = np.empty((trials, len(scores)))
    for drawn in range(trials):
        gone = 0 if replace else drawn
        none_better *= np.maximum(no_better - gone, 0) / (trials - gone)
        expected[drawn] = scores @ np.diff(none_better, prepend=0)
    return expected
