"""Cases under a block of weights: what every metric is a function of.

Weights have one row per case and one column per weighting. A column of ones gives the estimate,
a column of counts a bootstrap replicate, and a column with a zero a jackknife value. Weightings
lie side by side in memory, so one pass over the cases serves them all in vector registers.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.compiled import Kernel

Weights = NDArray[np.uint8] | FloatArray


class Cases(Protocol):
    """The labels and one model's predictions, none missing, with what can be sorted in advance."""

    n_weightings: ClassVar[int]
    """How many weightings of a large table to take in one pass."""

    def __len__(self) -> int: ...

    @property
    def unmet(self) -> Mapping[str, str]:
        """The needs of metrics that these cases do not meet, each with the reason."""


CasesT = TypeVar("CasesT", bound=Cases)
Summary = TypeVar("Summary")


@dataclass(frozen=True)
class Weighted(Generic[CasesT]):
    """Cases and a block of weights, of shape (cases, weightings)."""

    cases: CasesT
    weights: Weights
    summaries: dict[object, Any] = field(default_factory=dict, repr=False)


def unweighted(cases: CasesT) -> Weighted[CasesT]:
    """Return the cases as they were observed: one weighting, in which each counts once."""
    return Weighted(cases, np.ones((len(cases), 1), dtype=np.uint8))


def shared(
    summarise: Callable[[Weighted[CasesT]], Summary],
) -> Callable[[Weighted[CasesT]], Summary]:
    """Compute a summary once for a block, however many metrics ask for it."""

    @functools.wraps(summarise)
    def once(sample: Weighted[CasesT]) -> Summary:
        if summarise not in sample.summaries:
            sample.summaries[summarise] = summarise(sample)
        summary: Summary = sample.summaries[summarise]
        return summary

    return once


def group_totals(weights: Weights, group: IntArray, n_groups: int) -> FloatArray:
    """Return the weight in each group, as (groups, weightings). Group -1 is left out.

    >>> group_totals(np.array([[1.0], [2.0], [4.0]]), np.array([1, -1, 1]), 2).tolist()
    [[0.0], [5.0]]
    """
    totals = np.zeros((n_groups, weights.shape[1]))
    _add_weights(weights, group, totals)
    return totals


def group_sums(weights: Weights, group: IntArray, n_groups: int, values: FloatArray) -> FloatArray:
    """Return the weighted sum of each column of values, as (groups, columns, weightings)."""
    sums = np.zeros((n_groups, values.shape[1], weights.shape[1]))
    _add_values(weights, group, values, sums)
    return sums


@Kernel
def _add_weights(weights: Weights, group: IntArray, totals: FloatArray) -> None:
    for row in range(weights.shape[0]):
        target = group[row]
        if target >= 0:
            for weighting in range(weights.shape[1]):
                totals[target, weighting] += weights[row, weighting]


@Kernel
def _add_values(weights: Weights, group: IntArray, values: FloatArray, sums: FloatArray) -> None:
    for row in range(weights.shape[0]):
        target = group[row]
        if target < 0:
            continue
        for column in range(values.shape[1]):
            value = values[row, column]
            for weighting in range(weights.shape[1]):
                sums[target, column, weighting] += value * weights[row, weighting]
