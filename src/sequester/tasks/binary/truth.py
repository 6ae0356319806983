"""The outcome of a binary task."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sequester.analysis.inputs import Truth
from sequester.analysis.task import AnyTask
from sequester.intervals.design import Sampling
from sequester.metrics.arrays import BoolArray, FloatArray, Rows
from sequester.tasks import get_task


@dataclass(frozen=True)
class Binary(Truth):
    """1 is positive, 0 is negative and NaN is a case with no label."""

    y_true: FloatArray
    design: Sampling | None = None

    @property
    def sampling(self) -> Sampling | None:
        return self.design

    @property
    def task(self) -> AnyTask:
        return get_task("binary")

    @property
    def labelled(self) -> BoolArray:
        return ~np.isnan(self.y_true)

    @property
    def sort_keys(self) -> tuple[Rows, ...]:
        return (self.y_true,)

    def take(self, rows: Rows) -> Self:
        return replace(
            self, y_true=self.y_true[rows], design=self.design and self.design.take(rows)
        )
