"""Means of values that were measured once for each case."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sequester.metrics.arrays import FloatArray, ratio
from sequester.metrics.weighted import Weighted, Weights

Terms = tuple[FloatArray, FloatArray]
"""What each case adds to the numerator and to the denominator, with a column for each class."""

_BLOCK = 10_000


def mean_of_defined(values: FloatArray) -> FloatArray:
    """Average over the first axis, passing over NaN."""
    is_defined = ~np.isnan(values)
    return ratio(np.where(is_defined, values, 0).sum(axis=0), is_defined.sum(axis=0))


@dataclass(frozen=True)
class MeanOfRatios:
    """A ratio of sums in each class, averaged over the classes in which it is defined."""

    select: Callable[[Any], Terms]
    column: int | None = None
    """One class, in place of all."""

    def terms(self, cases: Any) -> Terms:
        above, below = self.select(cases)
        chosen = slice(None) if self.column is None else slice(self.column, self.column + 1)
        return above[:, chosen], below[:, chosen]

    def __call__(self, sample: Weighted[Any]) -> FloatArray:
        return mean_of_defined(ratio(*_sums(self.terms(sample.cases), sample.weights)))

    def standard_error(self, sample: Weighted[Any]) -> FloatArray:
        """By the delta method, over subjects. A subject's rows all have one weight."""
        terms, weights, cluster = self.terms(sample.cases), sample.weights, sample.cases.cluster
        slopes, means = _slopes(terms, weights)
        if cluster is not None:
            weights = weights[np.unique(cluster, return_index=True)[1]]
            above, below = (np.column_stack([np.bincount(cluster, c) for c in t.T]) for t in terms)
            terms = above.astype(np.float64), below.astype(np.float64)
        squares = np.zeros(weights.shape[1])
        for rows in _blocks(len(weights)):
            influence = terms[0][rows] @ slopes - terms[1][rows] @ (slopes * means)
            squares += (weights[rows] * influence**2).sum(axis=0)
        return np.sqrt(squares)

    def influence(self, cases: Any) -> tuple[FloatArray, FloatArray]:
        """Return each case's first-order effect on the value, and its share of the weight."""
        above, below = terms = self.terms(cases)
        slopes, means = _slopes(terms, np.ones((len(above), 1)))
        return (above @ slopes - below @ (slopes * means))[:, 0], (below @ slopes)[:, 0]


def _blocks(size: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, max(size, 1), _BLOCK)]


def _sums(terms: Terms, weights: Weights) -> Terms:
    both = np.hstack(terms)
    above, below = np.split(
        np.sum([both[rows].T @ weights[rows] for rows in _blocks(len(both))], axis=0), 2
    )
    return above, below


def _slopes(terms: Terms, weights: Weights) -> Terms:
    """Return what a unit of each class's numerator adds to the value, and the classes' ratios."""
    above, below = _sums(terms, weights)
    is_defined = below > 0
    slopes = np.where(is_defined, ratio(1, below * is_defined.sum(axis=0)), 0)
    return slopes, np.where(is_defined, ratio(above, below), 0)
