"""The outcome of a survival task."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sequester.analysis.inputs import Truth
from sequester.analysis.task import AnyTask
from sequester.metrics.arrays import BoolArray, FloatArray, Rows
from sequester.tasks import get_task


@dataclass(frozen=True)
class Survival(Truth):
    """`event` is 1 for an event and 0 for censoring. NaN is no label."""

    time: FloatArray
    event: FloatArray
    horizon: float | None = None

    @property
    def task(self) -> AnyTask:
        return get_task("survival")

    @property
    def labelled(self) -> BoolArray:
        return ~(np.isnan(self.time) | np.isnan(self.event))

    @property
    def sort_keys(self) -> tuple[Rows, ...]:
        return (self.time, self.event)

    def take(self, rows: Rows) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])
