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

from sequester.metrics.arrays import FloatArray, IntArray, aligned_zeros
from sequester.metrics.compiled import LaneKernel, inlined
from sequester.metrics.lanes import bands, load, store

Weights = NDArray[np.uint8] | FloatArray
_LONGEST_RUN = 256
"""Neighbours in one group are added in registers, so many at most, to stay in the nearest cache."""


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
    """Return the weight in each group, as (groups, weightings). Negative ones are left out.

    >>> group_totals(np.array([[1.0], [2.0], [4.0]]), np.array([1, -1, 1]), 2).tolist()
    [[0.0], [5.0]]
    """
    totals = aligned_zeros(n_groups, weights.shape[1])
    _add_weights(weights, group, totals)
    return totals


def group_sums(weights: Weights, group: IntArray, n_groups: int, values: FloatArray) -> FloatArray:
    """Return the weighted sum of each column of values, as (groups, columns, weightings)."""
    sums = aligned_zeros(n_groups * values.shape[1], weights.shape[1])
    _add_values(weights, group, values, sums)
    return sums.reshape(n_groups, values.shape[1], weights.shape[1])


@inlined
def _end_of_run(group: IntArray, first: int) -> int:
    end, limit = first + 1, min(len(group), first + _LONGEST_RUN)
    while end < limit and group[np.uint64(end)] == group[first]:  # Unsigned needs no sign check.
        end += 1
    return end


@LaneKernel
def _add_weights(weights: Weights, group: IntArray, totals: FloatArray) -> None:
    end = 0
    while end < len(weights):
        first, end = end, _end_of_run(group, end)
        if group[first] < 0:
            continue
        for band in bands(weights):
            total = load(totals, group[first], band)
            for row in range(first, end):
                total += load(weights, row, band)
            store(totals, group[first], band, total)


@LaneKernel
def _add_values(weights: Weights, group: IntArray, values: FloatArray, sums: FloatArray) -> None:
    """Columns go three at a time, as far as they can, to share the loading of the weights."""
    end, n_columns = 0, values.shape[1]
    while end < len(weights):
        first, end = end, _end_of_run(group, end)
        if group[first] < 0:
            continue
        run = values[first:end]
        for band in bands(weights):
            for column in range(0, n_columns - 2, 3):
                at = group[first] * n_columns + column
                a, b, c = load(sums, at, band), load(sums, at + 1, band), load(sums, at + 2, band)
                for step in range(len(run)):
                    weight = load(weights, first + step, band)
                    a += run[step, column] * weight
                    b += run[step, column + 1] * weight
                    c += run[step, column + 2] * weight
                store(sums, at, band, a)
                store(sums, at + 1, band, b)
                store(sums, at + 2, band, c)
            for column in range(n_columns - n_columns % 3, n_columns):
                at = group[first] * n_columns + column
                total = load(sums, at, band)
                for step in range(len(run)):
                    total += run[step, column] * load(weights, first + step, band)
                store(sums, at, band, total)
