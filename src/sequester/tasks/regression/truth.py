"""The outcome of a regression task."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sequester.analysis.inputs import Truth
from sequester.analysis.task import AnyTask
from sequester.metrics.arrays import BoolArray, FloatArray, Rows
from sequester.tasks import get_task


@dataclass(frozen=True)
class Regression(Truth):
    """The true values, with NaN for none. An error of at most `within` counts as right."""

    y_true: FloatArray
    within: float | None = None
    codes_in_rows: str | None = None
    """For subjects' values, the warning of codes for missing that combining has hidden."""

    @property
    def task(self) -> AnyTask:
        return get_task("regression")

    @property
    def labelled(self) -> BoolArray:
        return ~np.isnan(self.y_true)

    @property
    def sort_keys(self) -> tuple[Rows, ...]:
        return (self.y_true,)

    def take(self, rows: Rows) -> Self:
        return replace(self, y_true=self.y_true[rows], codes_in_rows=None)
