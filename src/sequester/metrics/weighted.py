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
from sequester.metrics.compiled import Kernel, inlined

Weights = NDArray[np.uint8] | FloatArray
_RUN = 8
"""So many neighbours in one group are added in one step, in the same order as one by one."""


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
    totals = aligned_zeros(n_groups, weights.shape[1])
    _add_weights(weights, group, totals)
    return totals


def group_sums(weights: Weights, group: IntArray, n_groups: int, values: FloatArray) -> FloatArray:
    """Return the weighted sum of each column of values, as (groups, columns, weightings)."""
    sums = aligned_zeros(n_groups, values.shape[1], weights.shape[1])
    _add_values(weights, group, values, aligned_zeros(_RUN, weights.shape[1]), sums)
    return sums


@inlined
def _starts_run(group: IntArray, row: int) -> bool:
    if row + _RUN > len(group):
        return False
    alike = 0
    for step in range(_RUN):
        alike += group[row + step] == group[row]
    return alike == _RUN


@Kernel
def _add_weights(weights: Weights, group: IntArray, totals: FloatArray) -> None:
    row = 0
    while row < len(weights):
        target, is_run = group[row], _starts_run(group, row)
        if target >= 0 and is_run:
            run = weights[row : row + _RUN]
            for weighting in range(weights.shape[1]):
                total = totals[target, weighting]
                for step in range(_RUN):
                    total += run[step, weighting]
                totals[target, weighting] = total
        elif target >= 0:
            for weighting in range(weights.shape[1]):
                totals[target, weighting] += weights[row, weighting]
        row += _RUN if is_run else 1


@Kernel
def _add_values(
    weights: Weights, group: IntArray, values: FloatArray, run: FloatArray, sums: FloatArray
) -> None:
    """`run` takes a run's weights as floats, once for all the columns."""
    row, cells, widened = 0, weights.ravel(), run.reshape(-1)
    while row < len(weights):
        target, is_run = group[row], _starts_run(group, row)
        if target >= 0 and is_run:
            first = np.uint64(row * weights.shape[1])  # Unsigned, it needs no check of its sign.
            for cell in range(len(widened)):
                widened[cell] = cells[first + np.uint64(cell)]
            for column in range(values.shape[1]):
                own = values[row : row + _RUN, column]
                # Naming the values keeps them in registers, which a loop over them does not.
                a, b, c, d = own[0], own[1], own[2], own[3]
                e, f, g, h = own[4], own[5], own[6], own[7]
                for lane in range(weights.shape[1]):
                    total = sums[target, column, lane] + a * run[0, lane] + b * run[1, lane]
                    total = total + c * run[2, lane] + d * run[3, lane] + e * run[4, lane]
                    total = total + f * run[5, lane] + g * run[6, lane] + h * run[7, lane]
                    sums[target, column, lane] = total
        elif target >= 0:
            for column in range(values.shape[1]):
                value = values[row, column]
                for lane in range(weights.shape[1]):
                    sums[target, column, lane] += value * weights[row, lane]
        row += _RUN if is_run else 1
