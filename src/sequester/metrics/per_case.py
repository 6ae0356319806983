"""Summaries of one value per case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.averages import Terms
from sequester.metrics.weighted import Weighted


@dataclass(frozen=True)
class ValueCases:
    """The values, none missing."""

    n_weightings: ClassVar[int] = 16

    values: FloatArray
    cluster: IntArray | None = None
    unmet: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def order(self) -> IntArray:
        return np.argsort(self.values, kind="stable")


def values_of_cases(cases: ValueCases) -> Terms:
    """The terms of the mean."""
    return cases.values[:, None], np.ones((len(cases), 1))


def median(sample: Weighted[ValueCases]) -> FloatArray:
    """Return the weighted median, which is midway where the weight divides exactly in half."""
    order = sample.cases.order
    reached = np.cumsum(sample.weights[order], axis=0, dtype=np.float64)
    half, ordered = reached[-1] / 2, sample.cases.values[order]
    below, above = ((reached > half * (1 + side * 1e-12)).argmax(axis=0) for side in (-1, 1))
    return np.where(half > 0, (ordered[below] + ordered[above]) / 2, np.nan)
